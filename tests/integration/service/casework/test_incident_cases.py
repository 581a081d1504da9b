"""An incident as a case: its deadline, telling the regulator, and its report."""

from datetime import UTC, datetime
from functools import partial

import pytest

from domain.casework.incident import working_days_after
from service.core.free_text import erase
from service.integrity.last_check import last_checks
from service.notices.matters import survey
from tests.support import slices
from tests.support.clock import set_clock
from tests.support.rounds import win
from tests.support.sheets import at, statement

TOLD = "The regulator was told"


@pytest.fixture
def clock(monkeypatch):
    return partial(set_clock, monkeypatch)


@pytest.fixture
def file(clock, cutcard, history):
    """A short payment, which is detected on Monday 2 March at 09:00."""
    clock("03-02 09:00")
    cutcard("import", file := history(win(paid=17, time=at(0), table="t1")))
    return file


@pytest.fixture
def address(file, cutcard):
    return f"/incidents/{cutcard('incidents', '--json').json['id']}"


@pytest.fixture
def regulator(cutcard):
    def notifications():
        listed = cutcard("incidents", "--json").json["regulator"]
        return [(each["status"], each["deadline"][5:16].replace("T", " ")) for each in listed]

    return notifications


def deadline_notices(dashboard, at):
    found = survey(dashboard.home.path, last_checks(dashboard.home), at)
    assert found.error is None
    return [matter.line for matter in found.matters if matter.kind == "deadline"]


@pytest.mark.parametrize(
    ("day", "days", "due"), [(2, 5, 9), (6, 1, 9), (7, 1, 9), (8, 5, 13), (4, 10, 18)]
)
def test_working_days_leave_out_weekends(day, days, due):
    time = datetime(2026, 3, day, 23, 59, tzinfo=UTC)
    assert working_days_after(time, days) == time.replace(day=due)


def test_a_deadline_is_shown_and_sent_once_it_is_near(address, clock, dashboard, regulator):
    assert regulator() == [("due", "03-09 09:00")]
    assert deadline_notices(dashboard, clock("03-05 08:59")) == []
    assert "To tell the regulator" not in dashboard.user().get("/").text
    (line,) = deadline_notices(dashboard, clock("03-05 09:00"))
    assert line.endswith("is due: the regulator has to be told by 2026-03-09 09:00:00 UTC.")
    assert "To tell the regulator" in dashboard.user().get("/").text
    (line,) = deadline_notices(dashboard, at := clock("03-09 09:01"))
    assert "is overdue" in line
    assert dashboard.user().get("/incidents?show=due").links(address)
    dashboard.user().get(address).submit("There is no need", reason="three euros")
    assert (deadline_notices(dashboard, at), regulator()) == ([], [("not needed", "03-09 09:00")])
    assert dashboard.user().get("/incidents.csv?show=due").rows == []


def test_a_new_setting_moves_no_older_deadline(file, clock, cutcard, history):
    clock("03-03 09:00")
    cutcard("settings", "regulator-days", "1")
    cutcard("import", history(win(paid=17)), "--source", "other")
    listed = cutcard("incidents", "--json").lines
    deadlines = {each["source"]: each["regulator"][0]["deadline"][:10] for each in listed}
    assert deadlines == {"default": "2026-03-09", "other": "2026-03-04"}


def test_a_telling_is_late_or_in_time_and_can_be_corrected(
    address, clock, cutcard, dashboard, regulator
):
    clock("03-10 12:00")
    page = dashboard.user().get(address)
    assert "in the future" in page.submit(TOLD, told_at="2026-03-10T12:01", reference="x").text
    assert "The reference is one line" in page.submit(TOLD, reference="a\nb").text
    for _ in range(2):
        told = page.submit(TOLD, reference="<b>R-1")
        assert "told late at 2026-03-10 12:00 UTC, under the reference <b>R-1" in told.text
    assert "analyst has changed this" in page.submit(TOLD, reference="R-2").text
    assert "told late (due 2026-03-09" in " ".join(cutcard("incidents").out.split())
    corrected = told.submit("Correct it", told_at="2026-03-09T09:00")
    assert corrected.text.count("analyst recorded that the regulator was told") == 2
    assert regulator() == [("told", "03-09 09:00")]


def test_staff_may_have_known_earlier_but_not_later(address, cutcard, dashboard, regulator):
    page = dashboard.user().get(address)
    assert "only an earlier time" in page.submit("Set the dates", detected_at="2026-03-03").text
    assert "before the detection" in page.submit("Set the dates", deadline="2026-02-01").text
    page = page.submit("Set the dates", detected_at="2026-02-20T10:00")
    assert "as set by analyst. Cutcard detected it at 2026-03-02" in page.text
    assert regulator() == [("overdue", "02-27 10:00")]
    page = page.submit("Set the dates", deadline="2026-04-01T00:00")
    assert regulator() == [("due", "04-01 00:00")]
    assert "set by analyst, in place of 2026-02-27 10:00" in page.text
    assert "The deadline was set by analyst" in " ".join(cutcard("incidents").out.split())
    assert cutcard("incidents", "--json").json["regulator"][0]["deadline_set_by"] == "analyst"
    page.submit("Set the dates", detected_at="", deadline="")
    assert regulator() == [("due", "03-09 09:00")]


def test_findings_after_a_telling_get_a_deadline_of_their_own(
    address, clock, cutcard, history, dashboard, regulator
):
    clock("03-03 09:00")
    cutcard("import", history(win("b", paid=17)))
    clock("06-01 09:00")
    cutcard("import", history(win("c", paid=17)))
    page = dashboard.user().get(address).submit(TOLD, told_at="2026-03-04T10:00", reference="R-1")
    assert regulator() == [("told", "03-09 09:00"), ("due", "06-08 09:00")]
    page = page.submit("There is no need", reason="covered by R-1")
    clock("07-01 09:00")
    cutcard("import", history(win("d", paid=17)))
    dashboard.user().get(address).submit("Correct it to no need", reason="as before")
    assert [status for status, _ in regulator()] == ["told", "not needed", "due"]


def test_a_telling_before_the_detection_covers_no_later_fault(
    address, clock, cutcard, history, dashboard, regulator
):
    for time, round_ in ("03-02 10:00", "b"), ("06-01 09:00", "c"):
        clock(time)
        cutcard("import", history(win(round_, paid=17)))
    clock("08-03 09:00")
    dashboard.user().get(address).submit(TOLD, told_at="2026-03-01T22:00", reference="R-1")
    assert regulator() == [("told", "03-09 09:00"), ("overdue", "06-08 09:00")]


def test_findings_that_a_correction_uncovers_keep_their_deadline(
    address, clock, cutcard, history, dashboard, regulator
):
    for day, round_ in ("03-04", "b"), ("06-01", "c"), ("07-01", "d"):
        clock(f"{day} 09:00")
        cutcard("import", history(win(round_, paid=17)))
        page = dashboard.user().get(address).submit(TOLD, reference=round_)
    assert [status for status, _ in regulator()] == ["told"] * 3
    form = page.form("Correct it")
    page.visitor.post(form["action"], form["fields"] | {"number": 1, "told_at": "2026-03-03T09:00"})
    assert regulator()[1:] == [("told late", "03-11 09:00"), ("told", "07-08 09:00")]
    assert "told late" in dashboard.user().get("/incidents").text


def test_dates_that_were_set_for_findings_that_have_gone_lapse(
    address, file, clock, cutcard, history, dashboard, regulator
):
    dashboard.user().get(address).submit("Set the dates", deadline="2026-12-01T00:00")
    cutcard("retract", file.name, "--reason", "a test file")
    clock("06-01 09:00")
    cutcard("import", history(win("b", paid=17)))
    clock("07-01 09:00")
    assert regulator() == [("overdue", "06-08 09:00")]


@pytest.mark.parametrize(("has_owner", "status"), [(False, "not recorded"), (True, "overdue")])
def test_an_old_closed_incident_is_left_alone_unless_it_was_taken_up(
    address, clock, dashboard, regulator, has_owner, status
):
    page = dashboard.accept(address, reason="waived", even_if_owed="on")
    if has_owner:
        page.submit("Set the owner", owner="analyst")
    assert "✓ closed" in page.text
    assert deadline_notices(dashboard, clock("04-08 09:00"))
    assert bool(deadline_notices(dashboard, clock("04-08 09:01"))) == has_owner
    assert regulator() == [(status, "03-09 09:00")]
    assert status in dashboard.user().get(address).text


def test_a_case_outlives_its_findings(address, file, clock, cutcard, dashboard):
    dashboard.user().get(address).submit("Add the note", note="Asked the supplier")
    cutcard("retract", file.name, "--reason", "a test file")
    assert deadline_notices(dashboard, clock("03-20 09:00")) == []
    page = dashboard.user().get("/incidents?show=all").follow("Hands were paid")
    assert "Asked the supplier" in page.text
    assert "No deadline is running" in page.text
    page = page.submit(TOLD, told_at="2026-03-03T09:00", reference="R-1")
    assert "told in time" in page.follow("Printable report").text
    assert "(no finding is left)" in cutcard("incidents").out


def test_a_statement_that_comes_again_keeps_the_clock_of_a_case(
    clock, cutcard, history, dashboard, regulator
):
    clock("03-02 09:00")
    cutcard("import", history(win(time="2026-03-01T09:00:00Z")), rows := statement("1 bet 10 r"))
    page = dashboard.user().get("/incidents").follow("did not pay")
    page.submit("Set the owner", owner="analyst")
    clock("03-06 09:00")
    cutcard("retract", rows.name, "--reason", "to send it again")
    cutcard("import", rows)
    assert regulator() == [("due", "03-09 09:00")]


def test_an_unknown_incident_takes_no_note(address, dashboard):
    analyst = dashboard.user()
    fields = analyst.get(address).form("Add the note")["fields"] | {"note": "x"}
    assert analyst.post("/incidents/0123456789ab/notes", fields).status == 404
    assert analyst.get("/incidents/0123456789ab/report").status == 404


def test_the_report_has_the_money_the_timeline_and_the_checkpoint(
    address, clock, cutcard, history, dashboard
):
    cutcard("settings", "operator", "Example & Co")
    dashboard.make_good(address)
    cutcard("import", statement("1 bet 10 r", "2 win 17 r", "3 adjustment 2 r"))
    clock("03-03 09:00")
    cutcard("import", history(win("b", paid=13, time=at(9)), win("c", paid=12.5, time=at(9))))
    dashboard.accept("/round?source=default&id=b", reason="paid by voucher")
    clock("03-04 09:00")
    page = dashboard.user().get(address).submit("Add the note", note="<i>Fixed")
    text = page.follow("Printable report").text
    assert "Example & Co" in text
    assert "Written offUnresolved EUR17.50 2.00 1.00 7.00 7.50" in text
    told = "Cutcard detected the first", "approved adjustment", "approved write-off", "<i>Fixed"
    places = [text.index(words) for words in told]
    assert places == sorted(places)
    assert " ".join(dashboard.home.journal.seal().signed.split()) in text
    erase(dashboard.home, "p", "admin")
    text = page.follow("Printable report").text
    assert "Fixed" not in text
    assert "voucher" not in text


def test_what_repaid_a_wallets_fault_stays_in_its_report(cutcard, history, dashboard, home):
    def underpaid(title):
        report = dashboard.user().get("/incidents?show=all").follow(title).follow("Printable")
        return report.text.partition("Written offUnresolved EUR")[2].split()[:5]

    cutcard("import", history(win(time=at(0))), statement("1 bet 10 r"))
    dashboard.make_good(round_ := "/round?source=default&id=r")
    cutcard("import", statement("2 adjustment 20 r"))
    assert underpaid("did not pay") == ["20.00", "20.00", "0.00", "0.00", "0.00"]
    cutcard("import", statement("3 adjustment 20 r"))
    dashboard.accept(round_, reason="paid twice")
    assert underpaid("did not pay") == ["20.00", "20.00", "0.00", "0.00", "0.00"]
    assert underpaid("other amounts") == ["0.00"] * 5
    slices.check(home)

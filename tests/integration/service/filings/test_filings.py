from collections import Counter
from decimal import Decimal
from hashlib import sha256
from pathlib import Path
from zoneinfo import available_timezones

import pytest

from service.casework import disputes
from service.core.free_text import new_id
from service.core.home import now, open_home
from service.jobs.jobs import Job, State
from service.jobs.uploads import Upload
from service.jobs.worker import work
from service.reports.kinds import revenue
from tests.support.clock import set_clock
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import at

MARCH = "--from", "2026-03-01", "--to", "2026-03-31"
PAGE = "/reports/revenue?from=2026-03-01&to=2026-03-31"
APRIL = "2026-04-10T12:00:00Z"
WARNING = "Filed figures have changed"


def won_by(player, id="a", **more):
    return round_("TS 8H", box(hand("KH QD", paid=20), player=player), id=id, time=at(1), **more)


@pytest.fixture
def file(cutcard):
    def mark(kind="revenue", *options):
        cutcard("report", kind, *MARCH, "--mark-filed", "--output", "filed.csv", *options)
        return cutcard("filings", "--json").lines[-1]["filing"]

    return mark


@pytest.fixture
def first(cutcard, history):
    cutcard("import", path := history(won_by("p")))
    return path


def states(cutcard):
    return [line["state"] for line in cutcard("filings", "--json").lines]


def restated(cutcard, filing):
    result = cutcard("filings", "restate", filing, "--format", "json")
    return [
        [dict(zip(section["columns"], row, strict=True)) for row in section["rows"]]
        for section in result.json["sections"]
    ]


def test_a_filing_keeps_the_digest_of_the_file_and_gives_the_file_again(
    cutcard, history, first, file
):
    filing = file("revenue", "--reference", "R-1")
    (listed,) = cutcard("filings", "--json").lines
    sent = Path("filed.csv").read_bytes()
    assert (listed["state"], listed["reference"]) == ("unchanged", "R-1")
    assert listed["sha256"]["csv"] == sha256(sent).hexdigest()
    cutcard("retract", first.name, "--reason", "a mistake")
    again = cutcard("filings", "reproduce", filing)
    assert (again.status, again.out.encode()) == (0, sent)
    as_json = cutcard("report", "revenue", *MARCH, "--at", "filed.csv", "--format", "json")
    assert sha256(as_json.out.encode()).hexdigest() == listed["sha256"]["json"]
    assert f"filing {filing} again, byte for byte" in as_json.err


def test_a_later_period_leaves_a_filing_alone(cutcard, history, first, file, dashboard):
    file()
    cutcard("import", history(win("april", time=APRIL)))
    assert (cutcard("filings").status, states(cutcard)) == (0, ["unchanged"])
    assert WARNING not in dashboard.user("viewer").get("/").text


@pytest.mark.parametrize("batch", [25_000, 12])
def test_a_restatement_names_each_cause_and_they_add_up(
    cutcard, history, first, file, dashboard, monkeypatch, batch
):
    monkeypatch.setattr("service.filings.tracing.EVENTS_PER_BATCH", batch)
    cutcard("import", history(win("resettled", time=at(5))))
    filing = file()
    cutcard("import", history(win("april", time=APRIL)))
    cutcard(
        "import",
        late := history(
            win("l1", time=at(2)), win("l2", paid=0, time=at(2000)), win("l3", time=at(3))
        ),
    )
    cutcard("import", history(win("april-2", time=APRIL)))
    cutcard("retract", first.name, "--reason", "sent in error")
    cutcard("import", history(win("resettled", paid=17, time=at(5))))
    cutcard("accept", "resettled", "--reason", "the supplier says so")

    totals, causes, rows = restated(cutcard, filing)
    revenue_now = next(x for x in totals if (x["Row"], x["Column"]) == ("all, EUR", "Revenue"))
    assert [revenue_now[x] for x in ("As filed", "Now", "Change")] == ["-20.00", "-17.00", "3.00"]
    on_revenue = [x for x in causes if (x["Row"], x["Column"]) == ("all, EUR", "Revenue")]
    assert [x["Change"] for x in on_revenue] == ["-10.00", "10.00", "3.00"]
    assert on_revenue[0]["Cause"].endswith(f"of {late.name}")
    assert on_revenue[1]["Cause"].endswith(f"of {first.name}: sent in error")
    assert "default/resettled was accepted: the supplier says so" in on_revenue[2]["Cause"]
    assert len({x["Cause"] for x in causes}) == 3
    moved = Counter()
    for cause in causes:
        moved[cause["Row"], cause["Column"]] += Decimal(cause["Change"])
    assert moved == {(x["Row"], x["Column"]): Decimal(x["Change"]) for x in totals}
    assert ("2026-03-02, default, main bet, EUR", "", "10.00") in [
        (x["Row"], x["As filed"], x["Now"]) for x in rows
    ]
    assert cutcard("filings").status == 1
    assert WARNING in dashboard.user("viewer").get("/").text


def test_an_adjustment_moves_the_findings_of_a_filed_period(cutcard, history, file, dashboard):
    cutcard("import", history(win("short", paid=17, time=at(1))))
    filing = file("findings")
    dashboard.make_good("/round?id=short")
    proposed, cause = restated(cutcard, filing)[1]
    assert (proposed["Cause"][:19], proposed["Row"]) == ("Adjustment proposed", "No total")
    assert cause["Cause"].startswith("Adjustment approved A-")
    assert (cause["By"], cause["Column"], cause["Change"]) == ("admin", "Open underpaid", "-3.00")


def test_money_that_moves_between_players_is_a_change_though_no_total_moves(
    cutcard, history, first, file, dashboard
):
    filing = file("balances")
    cutcard("import", history(won_by("q")))
    cutcard("accept", "a", "--reason", "the wrong player")
    assert "its rows have changed" in dashboard.user("viewer").get("/").text
    totals, (cause,), rows = restated(cutcard, filing)
    assert {x["Change"] for x in totals} == {"0.00"}
    assert (cause["Row"], cause["Cause"][:15]) == ("No total", "Another version")
    closing = {x["Row"]: x["Change"] for x in rows if x["Column"] == "Closing"}
    assert closing == {"p, EUR": "-10.00", "q, EUR": "10.00"}


def test_rows_that_come_in_another_order_are_no_change(cutcard, history, file):
    cutcard("import", again := history(win("c", paid=17, time=at(1))))
    cutcard("import", history(win("d", paid=17, time=at(1))))
    file("findings")
    cutcard("retract", again.name, "--reason", "to add tags")
    cutcard("import", again)
    assert states(cutcard) == ["unchanged"]


def test_an_import_that_changes_only_rows_is_named_among_others(cutcard, history, first, file):
    cutcard("import", history(win("short", paid=17, time=at(2))))
    filing = file("findings")
    cutcard("import", history(win("april", time=APRIL)))
    cutcard("import", conflict := history(won_by("q")))
    cutcard("import", history(win("april-2", time=APRIL)))
    causes = restated(cutcard, filing)[1]
    assert {x["Cause"].partition(", of ")[2] for x in causes} == {conflict.name}


def test_acceptances_in_a_row_each_have_their_own_change(cutcard, history, first, file):
    cutcard("import", history(win("a", paid=17, time=at(1))))
    filing = file()
    cutcard("accept", "a", "--reason", "there")
    cutcard("accept", "a", "--version", 1, "--reason", "and back")
    causes = restated(cutcard, filing)[1]
    on_revenue = [x for x in causes if (x["Row"], x["Column"]) == ("all, EUR", "Revenue")]
    assert [x["Change"] for x in on_revenue] == ["3.00", "-3.00"]


def test_a_note_is_not_the_cause_of_the_dispute_before_it(cutcard, first, file, home, monkeypatch):
    filing = file("disputes")
    set_clock(monkeypatch, "03-02 09:00")
    with open_home(home) as opened:
        disputes.open_dispute(opened, id_ := new_id("D"), "p", "I won", ["a"], None, "a")
        disputes.add_note(opened, id_, new_id("N"), "Seen", "b")
    (cause,) = restated(cutcard, filing)[1]
    assert (cause["Cause"], cause["By"]) == (f"Dispute opened {id_}", "a")


def test_a_currency_that_comes_with_other_decimals_moves_no_filed_total(cutcard, history, file):
    cutcard("import", history(won_by("p", currency_digits=4)))
    file()
    cutcard("import", history(win("late", time=at(2))))
    changes = cutcard("filings", "--json").json["changes"]
    assert {(x["row"], x["filed"]) for x in changes} == {
        ("main bet, EUR", None),
        ("all, EUR", None),
    }


def test_a_page_that_cannot_read_the_rows_says_so_and_goes_by_the_last_whole_comparison(
    cutcard, history, first, file, dashboard, monkeypatch
):
    for page in "overview", "reports":
        monkeypatch.setattr(f"web.pages.{page}.ROWS_FOR_A_PAGE", 0)
    file("balances")
    cutcard("retract", first.name, "--reason", "the wrong player")
    cutcard("import", history(won_by("q")))
    viewer = dashboard.user("viewer")
    assert "rows were not compared" in viewer.get("/reports/balances").text
    assert WARNING not in viewer.get("/").text
    assert cutcard("filings").status == 1
    assert WARNING in viewer.get("/").text


def test_a_release_that_derives_a_figure_differently_says_so(
    cutcard, first, file, dashboard, monkeypatch
):
    filing = file()
    cells = revenue._cells
    monkeypatch.setattr(revenue, "_cells", lambda bet, found: cells(bet, found._replace(paid=1999)))
    for module in "records", "comparing":
        monkeypatch.setattr(f"service.filings.{module}.this_release", lambda: "9.0")
    assert "may have derived it differently" in dashboard.user("viewer").get("/").text
    for again in (
        ("filings", "reproduce", filing),
        ("report", "revenue", *MARCH, "--at", "filed.csv"),
    ):
        result = cutcard(*again)
        assert result.status == 1
        assert "and this is 9.0" in result.err
        assert "Paid: filed as 20.00, derived as 19.99" in result.err
    assert {x["Cause"] for x in restated(cutcard, filing)[1]} == {
        "Release 9.0 derives it differently"
    }


def test_an_accepted_change_is_quiet_until_the_next(cutcard, history, first, file):
    filing = file()
    assert "no change to accept" in cutcard("filings", "accept", filing, "--reason", "x").err
    cutcard("import", history(win("late", time=at(2))))
    cutcard("filings", "accept", filing, "--reason", "too small to restate")
    assert (cutcard("filings").status, states(cutcard)) == (0, ["accepted"])
    cutcard("import", history(win("later", time=at(3))))
    assert states(cutcard) == ["changed"]


def test_filing_again_replaces_a_filing_until_that_is_withdrawn(cutcard, history, first, file):
    file()
    cutcard("import", history(win("late", time=at(2))))
    second = file()
    assert states(cutcard) == ["replaced", "unchanged"]
    cutcard("filings", "withdraw", second.lower(), "--reason", "never sent")
    assert states(cutcard) == ["changed", "withdrawn"]
    assert cutcard("verify", "--json").json["intact"]


def test_marking_the_same_checkpoint_twice_makes_one_filing(cutcard, first, file):
    cutcard("checkpoint", "--output", "then.txt")
    assert file("revenue", "--at", "then.txt") == file("revenue", "--at", "then.txt")
    assert states(cutcard) == ["unchanged"]


def test_a_report_that_cannot_be_written_is_not_marked_as_filed(cutcard, first):
    assert cutcard("report", "revenue", *MARCH, "--mark-filed", "--output", "no/folder").status == 2
    assert states(cutcard) == []


@pytest.fixture
def jobs_inline(monkeypatch):
    def start(job, step, by):
        job.make_folder()
        work(Upload(job.home, job.name), State(step, by, now()))

    monkeypatch.setattr(Job, "start", start)


def test_an_analyst_files_and_restates_in_the_dashboard(
    cutcard, history, first, dashboard, jobs_inline
):
    analyst = dashboard.user()
    assert not dashboard.user("viewer").get(PAGE).offers("Mark as filed")
    report = analyst.get(PAGE)
    filed = report.submit("Mark as filed", reference="<b>R-1</b>")
    assert report.submit("Mark as filed", reference="<b>R-1</b>").url == filed.url
    assert "Reference<b>R-1</b>" in filed.text.replace("Reference ", "Reference")
    sent = filed.follow("Download as filed").response.data
    assert sha256(sent).hexdigest() == cutcard("filings", "--json").json["sha256"]["csv"]

    cutcard("import", late := history(win("late", time=at(2))))
    next(dashboard.home.path.glob("jobs/F-*/filed.csv")).write_text("edited")
    changed = analyst.get("/").follow("Daily gaming revenue, 2026-03-01 to 2026-03-31")
    assert "all, EUR Revenue -10.00 -20.00 -10.00" in changed.text
    assert "Download as filed" not in changed.text
    worked = changed.submit("Work out the restatement")
    assert worked.text.count(late.name) == 1  # However many totals it moved.
    assert late.name in worked.follow("Download as CSV").response.text
    assert worked.follow("Download as XLSX").response.data[:2] == b"PK"
    assert worked.follow("Download as filed").response.data == sent

    cutcard("import", history(win("later", time=at(3))))
    assert "changed again" in worked.submit("Accept the change", reason="small").text
    page = analyst.get(worked.url)
    assert "out of date" in page.text
    page.submit("Accept the change", reason="small")
    assert WARNING not in analyst.get("/").text
    assert analyst.get("/activity").follow(page.url.split("/")[-1]).offers("Withdraw")


def test_totals_that_changed_under_the_page_are_not_filed(cutcard, history, first, dashboard):
    report = dashboard.user().get(PAGE)
    cutcard("import", history(win("late", time=at(2))))
    assert "have changed since you opened the page" in report.submit("Mark as filed").text
    assert states(cutcard) == []


@pytest.mark.skipif("localtime" not in available_timezones(), reason="this system has no such zone")
def test_a_report_in_the_machines_own_zone_is_not_filed(cutcard, first, dashboard):
    refusal = dashboard.user().get(f"{PAGE}&zone=localtime").submit("Mark as filed")
    assert states(cutcard) == []
    assert "Name the zone" in refusal.text
    assert "name the zone" in cutcard("report", "revenue", *MARCH, "--timezone=localtime").err


def test_an_unknown_filing_is_named(cutcard, first, dashboard):
    assert "Unknown filing" in cutcard("filings", "restate", "F-0").err
    assert dashboard.user().get("/reports/filings/F-0/progress.json").status == 404

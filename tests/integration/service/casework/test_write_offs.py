"""Writing off what a player is owed takes two people, if the home's setting says so."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from domain.casework.events import AcceptanceMade, FindingAccepted
from domain.errors import InputError
from service.casework import acceptances, write_offs
from service.core.free_text import erase, new_id
from service.core.home import now
from service.core.settings import change_setting
from service.integrity.last_check import last_checks
from service.notices.matters import survey
from tests.support import slices
from tests.support.rounds import win
from tests.support.sheets import at, statement

ROUND = "/round?source=default&id=r"


@pytest.fixture
def short(cutcard, history):
    cutcard("import", file := history(win(paid=17, time=at(0))))
    return file


@pytest.fixture
def states(cutcard):
    return lambda: sorted(finding["state"] for finding in cutcard("findings", "--json").lines)


def propose(dashboard):
    return dashboard.user().get(ROUND).submit("Accept", reason="paid by voucher")


def test_a_debt_stays_open_until_another_analyst_approves(short, dashboard, cutcard, states, home):
    analyst, admin = dashboard.user(), dashboard.user("admin")
    form, other_form = analyst.get(ROUND), admin.get(ROUND)
    for _ in range(2):
        proposed = form.submit("Accept", reason="paid by voucher")
        assert "3.00 EUR owed to players" in proposed.text
    assert "awaits approval" in other_form.submit("Accept", reason="me too").text
    assert "1 write-off to approve" in analyst.get("/").text
    assert analyst.get("/adjustments").links(proposed.url)
    matters = survey(home, last_checks(dashboard.home), now()).matters
    assert [matter.page for matter in matters if matter.kind == "adjustment"] == [proposed.url]
    assert not proposed.offers("Approve")
    assert not analyst.get(ROUND).offers("Accept")
    own = analyst.post(f"{proposed.url}/approve", proposed.form("Withdraw")["fields"])
    assert "another person has to" in own.text
    assert (states(), cutcard("findings").status) == (["open"], 1)

    before, approving = slices.snapshot(home), admin.get(proposed.url)
    assert "is approved" in approving.submit("Approve").text
    assert (states(), cutcard("findings").status) == (["accepted"], 0)
    slices.check_since(home, before)
    assert "who approved write-off" in analyst.get(ROUND).text
    analyst.get(ROUND).submit("Reopen it")
    assert "approved already" in approving.submit("Approve").text
    form.submit("Accept", reason="paid by voucher")
    assert states() == ["open"]
    assert cutcard("verify", "--json").json["intact"]


def test_one_debt_makes_a_whole_incident_wait(cutcard, history, dashboard, states):
    cutcard("import", history(win(paid=17), win("b", paid=23), win("c", paid=23)))
    dashboard.user().get("/round?source=default&id=c").submit("Accept", reason="keep it")
    assert states() == ["accepted", "open", "open"]
    page = dashboard.user().get("/incidents").follow("Hands were paid")
    proposed = page.submit("Accept", reason="waived", even_if_owed="on")
    assert "3.00 EUR owed to players, not to be paid 2 findings" in proposed.text
    assert states() == ["accepted", "open", "open"]
    dashboard.user("admin").get(proposed.url).submit("Approve")
    assert states() == ["accepted"] * 3


def test_an_amount_that_is_not_known_takes_two(cutcard, dashboard, states):
    cutcard("import", statement("1 bet 10 r"))
    assert "1 amount not known" in propose(dashboard).text
    assert states() == ["open"]


def test_a_declined_write_off_frees_its_findings(short, dashboard, states):
    page = dashboard.user("admin").get(propose(dashboard).url)
    for _ in range(2):
        assert "Declined by admin" in page.submit("Decline", reason="we pay p").text
    assert "admin has declined it" in page.submit("Approve").text
    assert states() == ["open"]
    assert erase(dashboard.home, "p", "admin") == 2
    assert propose(dashboard).url != page.url


@pytest.mark.parametrize("change", ["other money", "in an adjustment", "been retracted"])
def test_approval_is_refused_if_the_facts_have_changed(cutcard, history, dashboard, states, change):
    cutcard("import", history(win(time=at(0))), rows := statement("1 bet 10 r", "2 win 19 r"))
    page = dashboard.user("admin").get(propose(dashboard).url)
    if change == "other money":
        cutcard("import", statement("3 bet 5 r"))
    elif change == "in an adjustment":
        dashboard.user().get(ROUND).submit("Propose", reason="as found")
    else:
        cutcard("retract", rows.name, "--reason", "a mistake")
    refused = page.submit("Approve")
    assert (refused.status, refused.offers("Approve")) == (422, False)
    assert change in refused.text
    assert "accepted" not in states()


def test_answers_at_once_count_once(short, dashboard, states):
    home, id_ = dashboard.home, propose(dashboard).url.rpartition("/")[2]

    def answer(name):
        with suppress(InputError):
            if name != "c":
                return write_offs.approve(home, id_, name)
            write_offs.decline(home, id_, "no", name)
            return True

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(answer, "bcd")).count(True) == 1
    is_approved = write_offs.load_write_off(home, id_).state == "approved"
    assert states() == ["accepted" if is_approved else "open"]


def test_with_the_setting_off_one_analyst_accepts_as_before(short, dashboard, cutcard):
    home, finding = dashboard.home, cutcard("findings", "--json").json["id"]
    change_setting(home, "two-person-write-off", "off", "admin")
    before = home.journal.last_position()
    assert acceptances.accept_finding(home, id_ := new_id("C"), finding, "small", "a")
    assert list(map(type, home.journal.read(f"acceptance/{id_}"))) == [
        AcceptanceMade,
        FindingAccepted,
    ]
    assert home.journal.last_position() == before + 2


def test_turning_the_setting_on_catches_an_acceptance_on_its_way(
    short, dashboard, cutcard, monkeypatch, states
):
    home, finding = dashboard.home, cutcard("findings", "--json").json["id"]
    change_setting(home, "two-person-write-off", "off", "admin")
    monkeypatch.setattr(
        acceptances, "now", lambda: change_setting(home, "two-person-write-off", "on", "b") or now()
    )
    assert not acceptances.accept_finding(home, new_id("C"), finding, "small", "a")
    assert states() == ["open"]


def test_play_money_has_no_deadline(cutcard, monkeypatch, request):
    monkeypatch.setattr(  # The table makes no fault by itself.
        "replay.referee.referee.check_cards", lambda review, *_: review.report("cards", "decks", "")
    )
    cutcard("simulate", "--rounds", 1, "--seed", 1)
    incident = cutcard("incidents", "--json").lines[0]
    assert (incident["book"], incident["regulator"]) == ("play", [])
    dashboard = request.getfixturevalue("dashboard")  # Now that the home is a sandbox.
    page = dashboard.user().get(f"/incidents/{incident['id']}")
    assert "Play money has no deadline" in page.text
    assert not page.offers("The regulator was told")

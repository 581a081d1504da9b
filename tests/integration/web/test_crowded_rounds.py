"""Lists and summaries of rounds that have many players."""

import csv
import io

import pytest

from projections.queries import listed_rounds
from service.reports.kinds import unsettled
from tests.support.live import behind, cards_only
from tests.support.rounds import hand, round_
from tests.support.sheets import at

PLAYERS = 60


def crowded(id, paid, dealer="TS 8H", players=PLAYERS, stake=2, **more):
    """Each player bets behind a 20, and the last is paid nothing."""
    bets = [
        behind((stake, paid if n else 0), player=f"b{n:04}", opening=stake) for n in range(players)
    ]
    return round_(dealer, cards_only(hand("KH QD"), behind=bets[::-1]), id=id, time=at(0), **more)


@pytest.fixture
def imported(cutcard, history):
    return cutcard("import", history(*(crowded(f"r{n}", paid=3) for n in range(3))))


def test_a_summary_counts_the_findings_and_debts_that_it_does_not_list(cutcard, imported):
    summary = " ".join(imported.out.split())
    assert summary.count("and 40 more payout findings, which `cutcard findings` lists") == 3
    assert "b0000 12.00 0.00" in summary
    assert "10 other players 30.00 0.00 in all 189.00 0.00" in summary
    assert cutcard("findings").out.count("payout  ") == 3 * PLAYERS


@pytest.mark.usefixtures("imported")
def test_a_row_gives_totals_in_place_of_every_name_and_debt(dashboard):
    listed = dashboard.user("viewer").get("/rounds").text
    assert listed.count("60 players 120.00 EUR 177.00 EUR 63.00 EUR in all, for 60 players") == 3
    assert "b00" not in listed


@pytest.mark.usefixtures("imported")
def test_a_players_rounds_have_their_own_money_and_lead_to_them(dashboard):
    viewer = dashboard.user("viewer")
    listed = viewer.get("/rounds?q=b0007")
    assert listed.text.count("20 against 18 2.00 EUR 3.00 EUR 1.00 EUR") == 3
    for page in listed, viewer.get("/player?id=b0007"):
        assert {link.rpartition("&")[2] for link in page.links("/round?")} == {"player=b0007"}
    sheet = csv.DictReader(io.StringIO(viewer.get("/rounds.csv?q=b0000").response.text))
    debts = [(x["player"], x["owed"], x["still_owed"]) for x in sheet]
    assert debts == [("b0000", "4.00", "4.00")] * 3


def test_a_finding_against_the_whole_round_has_one_line_for_all_its_players(
    cutcard, history, dashboard
):
    cutcard("import", history(crowded("r", paid=0, dealer="TS 3H")))
    viewer = dashboard.user("viewer")
    pages = [viewer.get(link) for link in viewer.get("/incidents").links("/incidents/")]
    assert any("open not known in all, for 60 players" in page.text for page in pages)


@pytest.mark.usefixtures("imported")
def test_a_page_of_crowded_rounds_ends_early_and_none_is_lost(dashboard, monkeypatch):
    monkeypatch.setattr(listed_rounds, "ENTRIES_PER_READ", 100)
    viewer = dashboard.user("viewer")
    first = viewer.get("/api/v1/rounds").response.json
    last = viewer.get(f"/api/v1/rounds?cursor={first['next']}").response.json
    assert [[x["round"] for x in page["rounds"]] for page in (first, last)] == [
        ["r2", "r1"],
        ["r0"],
    ]
    assert (last["next"], len(last["rounds"][0]["players"])) == (None, PLAYERS)
    assert "r0" in viewer.get("/rounds").follow("Played earlier").text
    assert len(viewer.get("/rounds.csv").response.text.splitlines()) == 1 + 3 * PLAYERS


def test_a_void_round_is_read_once_for_all_its_players(cutcard, history, dashboard, monkeypatch):
    cutcard("import", history(crowded("r", paid=2, status="void", reason="misdeal")))
    reads, read = [], unsettled._void_reason
    monkeypatch.setattr(unsettled, "_void_reason", lambda *given: reads.append(1) or read(*given))
    sheet = dashboard.user().get("/reports/unsettled.csv?from=2026-03-01&to=2026-03-01")
    assert (sheet.response.text.count("misdeal"), len(reads)) == (PLAYERS, 1)

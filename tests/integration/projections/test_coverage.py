"""The share of rounds and stakes that was verified, and the reasons for the rest."""

import csv
import io
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from random import Random
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from openpyxl import load_workbook
from sqlalchemy import true

from projections.rounds import coverage_writer, projection
from projections.rounds.coverage import coverage_in, coverage_where
from projections.runner import views
from service.core.home import open_home
from tests.support.rounds import NOON, OPEN, SETTLED, bet, box, hand, round_, win
from tests.support.sheets import at, statement
from tests.support.views import rows

WHY = "--reason", "a mistake"
MARCH = "from=2026-03-01&to=2026-03-31"


def with_bets(id, *names, **more):
    """A right round on a bet of 10, with 1 on each of some bets that have no rules."""
    bets = [bet(1, 0, name=name) for name in names]
    return round_("TS 8H", box(hand("KH QD", paid=20), other_bets=bets), id=id, **more)


def in_two_currencies(id, paid=20, **more):
    boxes = box(hand("KH QD", paid=20)), box(hand("KS QS", paid=paid), number=2, currency="GBP")
    return round_("TS 8H", *boxes, id=id, **more)


def coverage(cutcard, home="cutcard-data"):
    verified = cutcard("--home", home, "verify", "--json").json
    assert verified["intact"]
    return verified["coverage"]


def reasons(book):
    return [
        (
            x["word"] or x["kind"],
            x["rounds"],
            x["alone"],
            {y["currency"]: y["staked"] for y in x["stakes"]},
        )
        for x in book["reasons"]
    ]


@pytest.fixture
def mixed(history):
    return history(
        win("right", time=at(0)),
        in_two_currencies("both", time=at(1)),
        in_two_currencies("short", paid=19, time=at(2)),
        with_bets("j1", "jackpot", time=at(3)),
        with_bets("j2", "jackpot", time=at(4)),
        with_bets("j3", "jackpot", "lucky", time=at(5)),
    )


def test_each_currency_has_its_share_and_a_round_counts_under_each_reason(cutcard, home, mixed):
    cutcard("import", mixed)
    (book,) = coverage(cutcard)
    assert (book["rounds"], book["verified"], book["percent"]) == (6, 2, 33.3)
    assert book["stakes"] == [
        {"currency": "EUR", "staked": "64.00", "verified": "20.00", "percent": 31.2},
        {"currency": "GBP", "staked": "20.00", "verified": "10.00", "percent": 50},
    ]
    assert reasons(book) == [
        ("jackpot", 3, 2, {"EUR": "34.00"}),
        ("fault", 1, 1, {"EUR": "10.00", "GBP": "10.00"}),
        ("lucky", 1, 0, {"EUR": "12.00"}),
    ]
    assert {"check": "wallet", "rounds": 2} in book["unchecked"]
    with open_home(home) as opened, opened.views.current() as connection:
        assert coverage_where(connection, true()) == [coverage_in(connection, "real")]


def test_the_summary_says_what_would_clear_each_reason(cutcard, mixed):
    summary = " ".join(cutcard("check", mixed).out.split())
    for words in (
        "rounds 33.3% 2 of 6 stakes in EUR 31.2% 20.00 of 64.00",
        "3 rounds (50%), 34.00 EUR (53.1%); 1 has another reason too",
        "What would clear it: add rules for the bet `jackpot`",
        "j3: there are no rules for the bet `jackpot`; there are no rules for the bet `lucky`",
        "counts under each",
        "wallet 6 rounds",
    ):
        assert words in summary


def test_a_share_does_not_pass_for_that_of_a_file_with_rejected_rounds(cutcard, history):
    assert "Verified, of what could be judged" in cutcard("check", history(win(), {})).out


def test_an_import_counts_its_own_rounds_and_the_books_stay_apart(cutcard, history, mixed):
    cutcard("simulate", "--rounds", 3, "--seed", 1)
    cutcard("import", mixed)
    later = cutcard("import", history(with_bets("x", "lucky"))).out
    assert ("1 round (100%), 11.00 EUR (100%)\n" in later, "jackpot" in later) == (True, False)
    books = [(x["book"], x["verified"], x["rounds"]) for x in coverage(cutcard)]
    assert books == [("real", 2, 7), ("play", 3, 3)]


def test_it_follows_every_correction(cutcard, history, home, mixed, monkeypatch):
    def counts():
        (book,) = coverage(cutcard)
        return book["verified"], {word: rounds for word, rounds, _, _ in reasons(book)}

    cutcard("import", mixed, history(OPEN))
    assert counts() == (2, {"jackpot": 3, "fault": 1, "lucky": 1, "open": 1})
    cutcard("import", history(SETTLED), history(win("j3", time=at(5))))
    assert counts() == (3, {"jackpot": 2, "fault": 2})
    cutcard("accept", "j3", *WHY)
    assert counts() == (4, {"jackpot": 2, "fault": 1})
    cutcard("import", wallet := statement("1 bet 10 right", "2 win 19 right"), "--extract")
    assert counts() == (3, {"jackpot": 2, "fault": 2})
    kept = rows(home)
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 7)
    cutcard("rebuild")
    assert rows(home) == kept
    cutcard("retract", wallet.name, *WHY)
    cutcard("retract", mixed.name, *WHY)
    cutcard("--home", "clean", "import", history(SETTLED, win("j3", time=at(5))))
    assert coverage(cutcard) == coverage(cutcard, "clean")


def test_it_follows_a_round_that_gets_more_players(cutcard, history):
    first = win(partial=True)
    theirs = box(hand("KS QS", paid=20), number=2, player="q", currency="GBP")
    later = round_("TS 8H", theirs | {"other_bets": [bet(1, 0, name="jackpot")]}, partial=True)
    cutcard("import", history(first))
    (before,) = coverage(cutcard)
    cutcard("import", file := history(later))
    (book,) = coverage(cutcard)
    assert (before["percent"], book["percent"], book["rounds"]) == (100, 0, 1)
    assert reasons(book) == [("jackpot", 1, 1, {"EUR": "10.00", "GBP": "11.00"})]
    cutcard("retract", file.name, *WHY)
    assert coverage(cutcard) == [before]


def test_stakes_too_large_for_their_column_are_counted_exactly(cutcard, mixed, monkeypatch):
    monkeypatch.setattr(projection, "MAX_STAKED", 1050)
    assert "20.00 of 64.00" in " ".join(cutcard("import", mixed).out.split())
    assert reasons(*coverage(cutcard))[0] == ("jackpot", 3, 2, {"EUR": "34.00"})


def test_many_words_are_counted_and_the_report_lists_them_all(cutcard, history, dashboard):
    rounds = [with_bets(f"{n}", f"bet-{min(n, 30):02}", time=at(n)) for n in range(33)]
    imported = cutcard("import", history(*rounds))
    assert "and 21 more reasons" in imported.out
    (book,) = coverage(cutcard)
    assert [x["word"] for x in book["reasons"]][:3] == ["bet-30", "bet-00", "bet-01"]
    viewer = dashboard.user("viewer")
    overview = viewer.get("/")
    assert "And 26 more reasons" in overview.text
    sheet = overview.follow("All of them").follow("Download as CSV").response.text
    assert sheet.count("add rules for the bet") == 31
    facts = viewer.get(f"/reports/revenue?{MARCH}").text
    assert "add rules for the bet `bet-30`" in facts
    assert "28 more reasons" in facts


def test_a_round_counts_under_its_first_reasons_only(cutcard, history, monkeypatch):
    monkeypatch.setattr(coverage_writer, "MAX_REASONS_COUNTED", 2)
    cutcard("import", history(with_bets("r", "a", "b", "c")))
    assert [reason[:3] for reason in reasons(*coverage(cutcard))] == [("a", 1, 0), ("b", 1, 0)]


def test_a_report_counts_the_rounds_of_its_days_in_any_zone(cutcard, history, dashboard):
    random = Random(1)
    played = [
        (NOON + timedelta(minutes=random.randrange(100 * 1440)), random.choice(["", "a", "b"]))
        for _ in range(120)
    ]
    rounds = (
        with_bets(f"{n}", *name, time=time.isoformat()) for n, (time, name) in enumerate(played)
    )
    cutcard("import", history(*rounds))
    for zone in "UTC", "Asia/Kathmandu", "America/St_Johns":
        days = sorted(time.astimezone(ZoneInfo(zone)).date() for time, _ in played)
        for first, last in (days[5], days[110]), (days[40], days[45]):
            wanted = Counter(
                name
                for time, name in played
                if first <= time.astimezone(ZoneInfo(zone)).date() <= last
            )
            address = f"/reports/verified.csv?from={first}&to={last}&zone={zone}"
            lines = list(csv.reader(io.StringIO(dashboard.user().get(address).response.text)))
            totals = lines[lines.index(["Rounds by reason: totals"]) + 2]
            assert totals[:2] == [str(wanted.total()), str(wanted[""])]
            stakes = {x[0][-2]: Decimal(x[2]) for x in lines if x[1:2] == ["EUR"]}
            assert stakes == {name: 11 * count for name, count in wanted.items() if name}


def test_a_reason_leads_to_its_rounds(cutcard, dashboard, mixed):
    cutcard("import", mixed)
    overview = dashboard.user("viewer").get("/")
    assert "31.2% of the stakes in EUR" in overview.text
    assert "the money against a wallet statement (2 rounds)" in overview.text
    listed = overview.follow("there are no rules for the bet `lucky`").text
    assert ("j3" in listed, "j2" in listed, "the bet `jackpot`" in listed) == (True, False, True)

    def found(query):
        reply = dashboard.user("viewer").get(f"/api/v1/rounds?{query}").response
        return [x["round"] for x in reply.json["rounds"]] if "rounds" in reply.json else reply.text

    assert found("reason=no-rules:jackpot") == ["j3", "j2", "j1"]
    assert found("reason=no-rules:jackpot&player=p&min_stake=12") == ["j3"]
    assert found("reason=fault") == found("reason=fault&kind=payout") == ["short"]
    assert found("reason=cash-out") == []
    assert "KIND:WORD" in found("reason=jackpot")


def test_a_word_stays_text(cutcard, history, dashboard):
    word = "=1+1:<b>{0}\x1b[2J"
    summary = cutcard("import", history(with_bets("r", word, time=at(0)))).out
    assert ("\x1b" in summary, summary.count("=1+1:<b>{0}\\x1b[2J")) == (False, 3)
    viewer = dashboard.user("viewer")
    for address in "/", f"/rounds?reason=no-rules:{quote(word)}", f"/reports/verified?{MARCH}":
        assert "the bet `=1+1:&lt;b&gt;{0}" in viewer.get(address).response.text
    book = load_workbook(io.BytesIO(viewer.get(f"/reports/verified.xlsx?{MARCH}").response.data))
    cell = book["Rounds by reason"]["A2"]
    assert (cell.data_type, "=1+1" in cell.value) == ("s", True)

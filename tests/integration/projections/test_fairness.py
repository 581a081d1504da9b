"""The tests of the cards: they are kept up as rounds are imported and corrected."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from bench.rigged import Server
from importers.history.json_format import history_json
from projections.fairness import feeding
from projections.runner import views
from replay.fairness.catalogue import TESTS
from tests.support.rounds import bet, box, hand, round_, rules, win
from tests.support.seats import Player
from tests.support.supplier_files import as_file, liqd_bet, liqd_capture, stake_bet

WHY = ["--reason", "a mistake"]


@pytest.fixture
def dealt(history):
    """Files of rounds, each going on from the one before."""
    server = Server(rules(), Random(2))

    def write(rounds, fault=None, **changes):
        server.fault = fault
        records = (replace(server.round(), **changes) for _ in range(rounds))
        return history(*(history_json(record, server.rules) for record in records))

    return write


def alarms(cutcard):
    return {x["test"]: x for x in cutcard("fairness", "--json").lines if x["alarm"]}


def test_a_shoe_short_of_tens_pays_correctly_and_raises_an_alarm_that_says_since_when(
    cutcard, dealt, dashboard
):
    assert cutcard("import", dealt(500)).status == cutcard("fairness").status == 0
    assert "alarm" not in dashboard.user().get("/").text
    assert cutcard("import", dealt(500, "short-of-tens")).status == 0
    alarm = alarms(cutcard)["rank-ten-value"]
    assert alarm["scope"] == "default, table t1, five-box"
    assert alarm["p"] < 0.01
    assert alarm["episode"]["from"]["round"] in ("r-401", "r-501", "r-601")
    seen, expected = alarm["episode"]["observed"], round(alarm["episode"]["expected"])
    assert seen < 0.85 * expected
    assert f"were ten-value cards, where {expected:,} were expected" in alarm["message"]
    told = cutcard("fairness")
    assert (told.status, alarm["message"] in told.out, cutcard("verify").status) == (1, True, 0)
    overview = dashboard.user("viewer").get("/")
    assert alarm["message"] in overview.text
    page = overview.follow("table t1")
    assert (alarm["message"] in page.text, "<polygon" in page.response.text) == (True, True)
    assert page.follow("The first round").url.endswith(alarm["episode"]["from"]["round"])
    assert alarm in dashboard.user().get("/fairness").follow("JSON").response.json["tests"]
    assert cutcard("import", dealt(600)).status == 0
    assert alarms(cutcard)["rank-ten-value"]["episode"]["to"]["round"] in ("r-1000", "r-1100")


def test_a_card_that_the_decks_cannot_hold_is_an_alarm_at_once(cutcard, history):
    cutcard("import", history(*(win(f"r{n}", shoe="s") for n in range(9))))
    (alarm,) = alarms(cutcard).values()
    assert (alarm["test"], alarm["p"], alarm["observed"]) == ("impossible-cards", 0, 1)
    assert "The first is r6" in alarm["message"]


def test_what_the_rounds_cannot_support_is_not_run(cutcard, dealt, history):
    def not_run():
        return {x["test"]: x for x in cutcard("fairness", "--json").lines if x["p"] is None}

    lines = [json.loads(x) for x in dealt(200, shoe=None).read_text().splitlines()]
    for written in lines:
        del written["boxes"][0]["pairs"]
        for cards in written["dealer"], *(x["cards"] for x in written["boxes"][0]["hands"]):
            cards[:] = [card[0] for card in cards]
    cutcard("import", history(*lines[:99]))
    assert not_run().keys() == TESTS.keys()
    assert "the first look comes at 100 rounds, with 1 to go" in cutcard("fairness").out
    cutcard("import", history(*lines))
    assert {x.partition("-")[0] for x in not_run()} == {
        "pairs",
        "suit",
        "return",
        "double",
        "impossible",
    }
    assert {x["status"] for x in not_run().values()} == {"not run"}
    reasons = {test: line["why_not_run"] for test, line in not_run().items()}
    assert reasons["pairs-mixed"] == reasons["suit-clubs"]
    assert reasons["suit-clubs"] == "the cards tested so far are recorded without their suits"
    assert reasons["return-pairs"] == "no settled round has a Perfect Pairs bet"
    assert reasons["impossible-cards"] == "no round has a shoe id"
    assert (
        reasons["return-main"] == "the ruleset does not say what return to expect (`expected_rtp`)"
    )
    assert re.fullmatch(
        r"it needs 5 expected cases, and had 4\.\d at the last look", reasons["double-tens"]
    )
    told = " ".join(cutcard("fairness").out.split())
    assert all(why in told for why in reasons.values())
    assert "tolerance of 5%" in told


def test_a_round_counts_once_it_has_ended_and_gives_no_hole_card_away_before(cutcard, history):
    cutcard("import", history(round_("TS 8H", hand("KH QD", "", None), status="open")))
    assert cutcard("fairness", "--json").lines == []
    cutcard("import", history(win()))
    assert cutcard("fairness", "--json").lines[0]["trials"] == 1


def test_corrections_leave_the_tests_as_if_the_mistake_had_never_been(
    cutcard, dealt, history, monkeypatch
):
    monkeypatch.setattr(feeding, "BLOCKS_PER_SNAPSHOT", 2)
    first, wrong, last = dealt(330), dealt(300, "short-of-tens"), dealt(150)
    *before, resettled = (json.loads(x) for x in last.read_text().splitlines())
    resettled["boxes"][0]["hands"][0]["paid"] = "1.00"
    for file in first, wrong, last, history(resettled):
        cutcard("import", file)
    assert alarms(cutcard)
    cutcard("retract", wrong.name, *WHY)
    cutcard("accept", resettled["round"], *WHY)
    cutcard("--home", "clean", "import", first, history(*before, resettled))
    for command in "fairness", "returns":
        assert cutcard(command, "--json").out == cutcard("--home", "clean", command, "--json").out
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 333)
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.parametrize("events", [7, 150])
def test_the_tests_do_not_depend_on_how_the_rounds_arrive(cutcard, dealt, monkeypatch, events):
    files = [
        dealt(n, table=table, shoe=shoe)
        for n, table, shoe in ((70, "a", None), (9, "b", "s"), (45, "a", None))
    ]
    cutcard("import", *files, dealt(105))
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", events)
    assert cutcard("verify", "--json").json["intact"]


def test_a_table_is_found_among_many_and_its_name_stays_text(
    cutcard, history, dashboard, monkeypatch
):
    monkeypatch.setattr("web.pages.fairness.MAX_TABLES", 1)
    monkeypatch.setattr("web.pages.fairness.TABLES_PER_JSON_PAGE", 1)
    name = "<script>"
    cutcard(
        "import",
        history(win(table="1"), *(win(name * n, table=name, shoe="s") for n in range(1, 9))),
    )
    viewer = dashboard.user("viewer")
    assert "the first of many" in viewer.get("/fairness").text
    for address in "/", "/fairness?table=<script>", "/fairness/2":
        page = viewer.get(address)
        assert (name in page.text, name in page.response.text) == (True, False)
    first = viewer.get("/fairness.json").response.json
    last = viewer.get(f"/fairness.json?cursor={first['next']}").response.json
    assert [{x["table"] for x in page["tests"]} for page in (first, last)] == [{name}, {"1"}]
    assert last["next"] is None
    assert viewer.get(f"/fairness/{10**30}").status == 404


def test_a_retraction_keeps_the_order_in_which_rounds_ended(cutcard, dealt, history):
    rounds = [json.loads(x) for x in dealt(120).read_text().splitlines()]
    late = round_("TS 8H", hand("KH QD", "", None), status="open", table="t1", shoe="s-1")
    cutcard("import", history(late, *rounds, win(table="t1", shoe="s-1")))
    before, mistake = cutcard("fairness", "--json").out, history(win("x", table="t1"))
    cutcard("import", mistake)
    cutcard("retract", mistake.name, *WHY)
    assert cutcard("fairness", "--json").out == before


def test_play_money_is_tested_apart(cutcard, dealt, dashboard):
    cutcard("import", dealt(100))
    before = cutcard("fairness", "--json").lines
    Player(dashboard).deal(5).finish()
    assert cutcard("fairness", "--book", "real", "--json").lines == before
    assert [x["book"] for x in cutcard("returns", "--by", "ruleset", "--json").lines] == [
        "real",
        "real",
        "play",
    ]
    assert dashboard.user().get("/fairness").links("/fairness/") == ["/fairness/1"]


def test_returns_by_table_bet_currency_and_period(cutcard, history, dashboard):
    insured = box(hand("KH QD"), insurance=bet(5, 15), pairs=bet(2, 0))
    cutcard(
        "import",
        history(
            win("a", time="2026-03-01T10:00:00Z", table="t1"),
            round_("AS KD", insured, id="b", time="2026-03-31T23:59:00Z", table="t1"),
            round_(
                "TS 8H",
                hand("5H 6D 9C", "double", 40, 20),
                id="c",
                time="2026-04-01T00:00:00Z",
                table="t2",
            ),
            win("d", time="2026-04-02T10:00:00Z", table="t2", currency="JPY"),
            round_("TS 8H", hand("KH QD", "", 10), id="e", table="t2", status="void", reason="x"),
        ),
    )

    def rows(*options):
        keys = "table", "period", "bet", "currency", "staked", "return"
        found = cutcard("returns", *options, "--json").lines
        return [" ".join(str(x[key]) for key in keys if x[key] is not None) for x in found]

    assert rows("--to", "2026-03-31") == [
        "t1 main EUR 20.00 1.0",
        "t1 insurance EUR 5.00 3.0",
        "t1 pairs EUR 2.00 0.0",
    ]
    assert rows("--table", "t2", "--each", "day") == [
        "t2 2026-04-01 main EUR 10.00 3.0",
        "t2 2026-04-02 main JPY 10 2.0",
    ]
    assert rows("--by", "ruleset")[0] == "main EUR 30.00 1.666667"
    assert "94.21%" in cutcard("returns").out
    page = dashboard.user().get("/fairness?from=2026-04-01&each=month")
    assert "2026-04 main 1 10.00 EUR 300.00% too few not declared" in page.text


def test_paid_over_staked_is_of_the_30_days_that_end_today_or_with_the_period(
    cutcard, history, dashboard, monkeypatch
):
    monkeypatch.setattr("cli.commands.fairness.now", lambda: datetime(2026, 3, 31, tzinfo=UTC))
    doubled = hand("5H 6D 9C", "double", 40, 20)
    cutcard(
        "import",
        history(
            win("before", time="2026-03-01T23:59:59Z"),
            round_("TS 8H", doubled, id="first", time="2026-03-02T00:00:00Z"),
            round_("TS 8H", hand("KH 7D"), id="last", time="2026-03-31T23:59:59Z"),
            win("after", time="2026-04-01T00:00:00Z"),
        ),
    )
    recent = cutcard("returns", "--json").json["last_30_days"]
    figures = [recent[key] for key in ("from", "to", "staked", "paid", "paid_over_staked", "low")]
    assert figures == ["2026-03-02", "2026-03-31", "30.00", "40.00", 1.333333, None]
    assert "133.33%  none: too few bets" in cutcard("returns").out
    assert cutcard("returns", "--to=2026-03-01", "--json").json["last_30_days"]["paid"] == "20.00"
    assert "No settled round is in those days" in cutcard("returns", "--to=0001-01-02").out
    viewer = dashboard.user("viewer")
    for address in "/fairness", "/fairness/1":
        assert "main 2 30.00 EUR 40.00 EUR 133.33%" in viewer.get(f"{address}?to=2026-03-31").text
    (row,) = viewer.get("/fairness.json?to=2026-03-31").response.json["returns"]
    assert row["last_30_days"] == recent


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["fairness", "--table", "t9"], "No finished round has that"),
        (["returns", "--from", "2026-02-02", "--to", "2026-02-01"], "ends before it starts"),
        (["returns", "--from", "March"], "does not match"),
    ],
)
def test_a_wrong_call_says_why(cutcard, history, arguments, why):
    cutcard("import", history(win()))
    refused = cutcard(*arguments)
    assert (refused.status, why in refused.err) == (2, True)


def test_an_expected_return_is_read_in_any_spelling_and_is_not_inherited(cutcard):
    def declared(text):
        Path("other.toml").write_text(text)
        told = cutcard("rules", "other.toml", "--json")
        return told.err or told.json["settings"].get("expected_rtp")

    spellings = "0.9948", "99.48", '"99.48%"'
    assert {declared(f'extends = "chips"\nexpected_rtp = {x}') for x in spellings} == {"0.9948"}
    Path("other.toml").rename("house.toml")
    assert declared('extends = "house.toml"\ndecks = 2') is None
    assert "must be a return such as" in declared('extends = "chips"\nexpected_rtp = 0.0052')


def test_suppliers_rounds_are_tested_at_exact_chances(cutcard):
    files = (
        as_file(list(map(stake_bet, range(200)))),
        as_file(liqd_capture(map(liqd_bet, range(100)))),
    )
    cutcard("import", *files)
    tested = cutcard("fairness", "--json")
    results = {(line["source"], line["test"]): line for line in tested.lines}
    assert tested.status == 0
    spades = results["stake", "suit-spades"]
    assert spades["expected"] == spades["trials"] / 4
    assert results["stake", "impossible-cards"]["status"] == "not run"
    assert results["liqd", "wins-21+3"]["status"] == "no alarm"
    assert "tolerance" not in cutcard("fairness").out

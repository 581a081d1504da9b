"""The tests of the cards: their chances are exact, they catch faults, and they are kept up."""

import json
from collections import Counter
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import permutations
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from bench.rigged import STYLES, Server
from domain.cards import DECK
from domain.rules import side_bets_of
from domain.side_bets.returns import exact_return
from importers.history.json_format import history_json
from projections.fairness import projection
from projections.runner import views
from replay.fairness import e_values, vectors
from replay.fairness.catalogue import TESTS
from replay.fairness.monitor import Record, Watch, Workings, alpha_share_of, prior_of_start
from replay.fairness.returns import money_in, returns_of
from replay.fairness.sums import UNIT, add_all
from replay.fairness.trials import RoundWalker, Trials
from replay.fairness.unseen import ImpossibleCardError, Unseen
from tests.support.rounds import NOON, bet, box, hand, read, round_, rules, win
from tests.support.seats import Player

WHY = ["--reason", "a mistake"]


def walked(written, seen=(), **settings):
    """Each test's trials, what was seen, and what was expected, from one deck."""
    ruleset, draws = rules(decks=1, **settings), Trials()
    RoundWalker(ruleset, Unseen(1, seen), draws).walk(read(written, ruleset)[0])
    return {test: (n, came / UNIT, due / UNIT) for test, (n, came, due, *_) in draws.sums().items()}


def about(trials, seen, expected):
    return pytest.approx((trials, seen, expected), abs=1e-5)


def test_each_card_is_held_against_what_was_left_when_it_came():
    found = walked(round_("6S TH 9D", hand("KH 3D 2C", "hit stand", 20)), seen=["QS", "QC"])
    assert found["player-blackjacks"] == about(1, 0, 4 / 49)
    assert found["player-busts"] == about(1, 0, (13 + 4) / 47)
    assert found["hole-card-tens"] == about(1, 1, 13 / 46)
    assert found["hole-card-17s"] == about(1, 0, 4 / 46)
    assert found["dealer-busts"] == about(1, 1, (3 + 4 + 4 + 4 + 12) / 45)
    assert found["pairs-coloured"] == about(1, 0, 1 / 49)
    assert found["pairs-mixed"] == about(1, 0, 2 / 49)
    assert found["rank-Q"] == about(2, 0, 2 / 14 + 2 / 13)
    assert not {"pairs-perfect", "dealer-blackjacks", "double-tens"} & found.keys()


def test_rows_add_and_multiply_as_their_numbers_do():
    row = vectors.pack([3, 0, 128]) * UNIT * 10**6 + vectors.unit_vector(1)
    numbers = (3 * 10**15, 1, 128 * 10**15)
    assert vectors.unpack(row, 3) == tuple(vectors.element_at(row, x) for x in range(3)) == numbers
    assert row & vectors.TOTAL == sum(numbers)
    assert vectors.masked_sum(vectors.mask_of([1, 2]), row) == sum(numbers[1:])


def test_the_last_card_after_a_look_can_only_be_the_hole_card():
    left = ["AS", "9H", "2D", "5C"]
    found = walked(round_("AS", hand("9H 2D 5C", "hit")), set(DECK) - set(left), peek="ace")
    assert found["rank-5"] == about(4, 1, 1 / 4 + 1 / 3 + 1 / 2)


def test_a_split_box_is_tested_on_the_two_cards_that_it_was_dealt():
    hands = (
        hand("8S AH", "split split stand", 20),
        hand("8C 9D", paid=10),
        hand("8D 2C TC", "double", 40, 20),
    )
    found = walked(round_("7S TH", *hands))
    assert (found["pairs-coloured"][1], "player-blackjacks" in found) == (1, False)
    assert found["rank-8"] == about(
        9, 3, 4 / 52 + 3 / 51 + 2 / 50 + 2 / 49 + sum(1 / n for n in range(44, 49))
    )
    assert found["double-tens"] == about(1, 1, 16 / 45)


def test_a_hole_card_that_nobody_needed_is_never_a_trial():
    bust = hand("KH 6D QC", "hit")
    assert walked(round_("AS KD", bust)) == walked(round_("AS", bust))
    assert "dealer-blackjacks" not in walked(round_("AS KD", bust))
    assert walked(round_("AS", bust), peek="ace")["dealer-blackjacks"] == about(1, 0, 15 / 49)


@pytest.mark.parametrize("peek", ["never", "ace-or-ten"])
def test_over_every_order_of_a_small_shoe_what_is_seen_is_exactly_what_is_expected(peek):
    left = ["AS", "KH", "KD", "QH", "6C", "6S", "9D"]
    ruleset, draws = rules(decks=1, peek=peek, cut_card=1), Trials()
    seen = [card for card in DECK if card not in left]
    for order in permutations(left):
        server = Server(ruleset, Random(1), "random", logs_idle_hole_card=False, cards=list(order))
        server._choose = lambda _, cards, up: "hit" if len(cards) == 2 and up < "K" else "stand"
        RoundWalker(ruleset, Unseen(1, seen), draws).walk(server.round())
    found = draws.sums()
    assert {"dealer-busts", "player-busts", "dealer-blackjacks", "pairs-coloured"} < found.keys()
    for test, (_, came, due, *_) in found.items():
        assert came / UNIT == pytest.approx(due / UNIT, abs=0.01), test


@pytest.mark.parametrize("slack", [1, Fraction(105, 100), Fraction(100, 105)])
def test_no_wager_gains_on_average_in_a_fair_game(slack):
    """Over every outcome of three trials, whose odds are off by as much as is tolerated."""
    chances, mean = [Fraction(1, 50), Fraction(3, 10), Fraction(6, 10)], Counter()
    for outcome in range(8):
        came, weight = [outcome >> n & 1 for n in range(3)], 1
        for x, p in zip(came, chances, strict=True):
            real = p * slack / (1 + p * (slack - 1))
            weight *= real if x else 1 - real
        sums = [3, sum(came) * UNIT, int(sum(chances) * UNIT)]
        parts = (sums, None) if slack == 1 else (None, sums)
        for size, grown in enumerate(e_values.e_values_of("dealer-busts", *parts, rules())):
            mean[size] += float(weight) * float(grown)
    assert 0.99 < max(mean.values()) <= 1 + 1e-9


def test_no_wager_on_a_return_gains_on_average():
    for test, results in (
        ("return-main", {-6: 0.1, 2: 0.8, 0: 0.1}),
        ("return-pairs", {31: 1 / 31, 0: 30 / 31}),
    ):
        mean = Counter()
        for returned, chance in results.items():
            sums = [1, returned * UNIT, UNIT, (returned - 1) ** 2 * UNIT]
            for size, grown in enumerate(e_values.e_values_of(test, sums, None, rules())):
                mean[size] += chance * float(grown)
        assert 0.99 < max(mean.values()) <= 1


def test_the_risk_of_a_false_alarm_is_shared_out_no_more_than_once():
    shares = (
        alpha_share_of(b, n, x, rules())
        for b in ("real", "play")
        for n in range(1, 500)
        for x in TESTS
    )
    assert 0.99 < sum(shares) <= 1
    assert 0.99 < sum(map(prior_of_start, range(20_000))) <= 1


def test_perfect_pairs_has_its_known_returns():
    pairs = side_bets_of(rules())["pairs"]
    edges = [1 - exact_return(pairs, rules(decks=n)).mean for n in (6, 8)]
    assert edges == pytest.approx([18 / 311, 14 / 415], abs=1e-12)


def watched(rounds, ruleset=None, written=None, **options):
    ruleset = ruleset or rules(expected_rtp="99.48%")
    server, shoes = Server(ruleset, Random(1), **options), {None: None}
    watch = Watch(ruleset, "real", 1, Record(), Workings())
    for _ in range(rounds):
        record = server.round()
        if record.shoe not in shoes:
            shoes[record.shoe] = Unseen(ruleset.decks)
        for each in written(record) if written else [record]:
            watch.take(each, shoes[record.shoe])
    return watch.record


@pytest.mark.parametrize("style", STYLES)
def test_no_style_of_play_raises_an_alarm_or_hides_a_fault(style):
    assert watched(2000, style=style).alarms == {}
    assert "dealer-busts" in watched(4000, style=style, fault="safe-cards").alarms


def x_for_tens(record):
    for cards in record.dealer, *(x.cards for each in record.boxes for x in each.hands):
        cards[:] = ["X" if card[0] in "TJQK" else card for card in cards]
    return [record]


def a_round_for_each_seat(record):
    return [replace(record, boxes=[each]) for each in record.boxes * 8]


def test_tens_without_a_rank_do_not_skew_the_pairs():
    _, seen, expected = watched(3000, written=x_for_tens).totals["pairs-mixed"]
    assert seen / expected == pytest.approx(1, abs=0.2)


def test_a_dealers_hand_that_is_logged_for_each_seat_is_tested_once():
    once, often = (
        watched(100, names_shoes=False, written=x) for x in (None, a_round_for_each_seat)
    )
    assert often.totals["dealer-blackjacks"] == once.totals["dealer-blackjacks"]


def test_a_source_that_logs_no_hole_card_has_no_test_of_it():
    def up_card_alone(record):
        return [replace(record, dealer=record.dealer[:1])]

    assert "dealer-blackjacks" not in watched(100, rules(peek="ace"), up_card_alone).totals


def test_rounds_that_come_in_reverse_are_not_held_against_their_shoe():
    minutes = iter(range(100))

    def earlier(record):
        return [replace(record, time=NOON - timedelta(minutes=next(minutes)))]

    assert watched(100, written=earlier).without_shoe == 99


def test_a_look_that_leaves_no_possible_hole_card_is_an_impossible_card():
    left = ["AS", "9H", "9D", "KS", "KH"]
    with pytest.raises(ImpossibleCardError):
        walked(round_("AS", hand("9H 9D KS", "hit")), set(DECK) - set(left), peek="ace")


def test_insurance_out_of_the_bet_is_part_of_its_return():
    insured = box(hand("KH QD", stake=50), bet=100, insurance=bet(50, 0))
    record, chips = read(round_("AS 9D", insured, ruleset="chips", currency="CHIP"))
    assert [(x.bet, x.actual) for x in returns_of(money_in(record, chips), chips)] == [("main", 0)]


def test_broken_pairs_are_caught():
    assert "pairs-perfect" in watched(9000, fault="broken-pairs").alarms


def test_the_main_bets_return_alarms_only_when_it_is_too_high():
    assert list(watched(3000, rules(expected_rtp=Decimal("0.8"))).alarms) == ["return-main"]
    assert watched(3000, rules(expected_rtp=Decimal("1.2"))).alarms == {}


def test_the_margin_allows_for_one_large_bet():
    def margin(last_bet, last_paid):
        money = {}
        for number, stake in enumerate([10] * 399 + [last_bet]):
            paid = last_paid if number == 399 else 2 * stake * (number % 2)
            played = box(hand("KH QD", paid=paid, stake=stake), bet=stake)
            add_all(money, money_in(read(round_("TS 8H", played))[0], rules()))
        return returns_of(money, rules())[0].margin

    assert margin(10, 20) == pytest.approx(1.96 / 20)
    assert margin(10**6, 10**6) > 1.8
    assert margin("0.01", 20) == pytest.approx(1.96 / 20, rel=0.02)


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
    cutcard, dealt, desk
):
    assert cutcard("import", dealt(500)).status == cutcard("fairness").status == 0
    assert "alarm" not in desk.user().get("/").text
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
    overview = desk.user("viewer").get("/")
    assert alarm["message"] in overview.text
    page = overview.follow("table t1")
    assert (alarm["message"] in page.text, "<polygon" in page.response.text) == (True, True)
    assert page.follow("The first round").url.endswith(alarm["episode"]["from"]["round"])
    assert alarm in desk.user().get("/fairness").follow("JSON").response.json["tests"]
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
    cutcard("import", history(*lines))
    assert {x.partition("-")[0] for x in not_run()} == {
        "pairs",
        "suit",
        "return",
        "double",
        "impossible",
    }
    assert {x["status"] for x in not_run().values()} == {"not run"}
    told = cutcard("fairness").out
    assert "no cards with ranks and suits" in told
    assert "tolerance of 5%" in told


def test_a_round_counts_once_it_has_ended_and_gives_no_hole_card_away_before(cutcard, history):
    cutcard("import", history(round_("TS 8H", hand("KH QD", "", None), status="open")))
    assert cutcard("fairness", "--json").lines == []
    cutcard("import", history(win()))
    assert cutcard("fairness", "--json").lines[0]["trials"] == 1


def test_corrections_leave_the_tests_as_if_the_mistake_had_never_been(
    cutcard, dealt, history, monkeypatch
):
    monkeypatch.setattr(projection, "BLOCKS_PER_SNAPSHOT", 2)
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


def test_a_table_is_found_among_many_and_its_name_stays_text(cutcard, history, desk, monkeypatch):
    monkeypatch.setattr("web.pages.fairness.MAX_TABLES", 1)
    monkeypatch.setattr("web.pages.fairness.TABLES_PER_JSON_PAGE", 1)
    name = "<script>"
    cutcard(
        "import",
        history(win(table="1"), *(win(name * n, table=name, shoe="s") for n in range(1, 9))),
    )
    viewer = desk.user("viewer")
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


def test_play_money_is_tested_apart(cutcard, dealt, desk):
    cutcard("import", dealt(100))
    before = cutcard("fairness", "--json").lines
    Player(desk).deal(5).finish()
    assert cutcard("fairness", "--book", "real", "--json").lines == before
    assert [x["book"] for x in cutcard("returns", "--by", "ruleset", "--json").lines] == [
        "real",
        "real",
        "play",
    ]
    assert desk.user().get("/fairness").links("/fairness/") == ["/fairness/1"]


def test_returns_by_table_bet_currency_and_period(cutcard, history, desk):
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
    page = desk.user().get("/fairness?from=2026-04-01&each=month")
    assert "2026-04 main 1 10.00 EUR 300.00% too few not declared" in page.text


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

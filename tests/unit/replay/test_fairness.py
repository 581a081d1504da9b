"""The tests of the cards: their chances are exact, and they catch faults."""

from collections import Counter
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import permutations
from random import Random

import pytest
from msgspec.structs import replace

from bench import bands
from bench.rigged import STYLES, Server
from domain.cards import DECK
from domain.rules import side_bets_of
from domain.side_bets.returns import exact_return
from replay.fairness import e_values, vectors
from replay.fairness.catalogue import TESTS
from replay.fairness.digest import digest_of_round
from replay.fairness.money import Bet, bets_in, sums_of
from replay.fairness.monitor import (
    Monitor,
    MonitorResults,
    MonitorState,
    alpha_share_of,
    prior_of_start,
)
from replay.fairness.returns import payouts_of, returns_of
from replay.fairness.sums import UNIT, add_all
from replay.fairness.trials import RoundWalker, Trials
from replay.fairness.unseen import ImpossibleCardError, Unseen
from tests.support.rounds import NOON, bet, box, hand, read, round_, rules


def walked(written, seen=(), **settings):
    """Each test's trials, what was seen, and what was expected, from one deck."""
    ruleset, trials = rules(decks=1, **settings), Trials()
    RoundWalker(ruleset, Unseen(1, seen), trials).walk(digest_of_round(*read(written, ruleset)))
    return {
        test: (n, came / UNIT, due / UNIT) for test, (n, came, due, *_) in trials.sums().items()
    }


def about(trials, seen, expected):
    return pytest.approx((trials, seen, expected), abs=1e-5)


def test_each_card_is_compared_with_what_was_left_when_it_came():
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


def test_vectors_add_and_multiply_as_their_numbers_do():
    row = vectors.pack([3, 0, 128]) * UNIT * 10**6 + vectors.unit_vector(1)
    numbers = (3 * 10**15, 1, 128 * 10**15)
    assert (
        vectors.unpack(row, 3)
        == tuple(vectors.element_at(row, index) for index in range(3))
        == numbers
    )
    assert row & vectors.TOTAL == sum(numbers)
    assert vectors.digit_sum(row & vectors.mask_of([1, 2])) == sum(numbers[1:])


def test_the_last_card_after_a_peek_can_only_be_the_hole_card():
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
    ruleset, trials = rules(decks=1, peek=peek, cut_card=1), Trials()
    seen = [card for card in DECK if card not in left]
    for order in permutations(left):
        server = Server(ruleset, Random(1), "random", logs_idle_hole_card=False, cards=list(order))
        server._choose = lambda _, cards, up: "hit" if len(cards) == 2 and up < "K" else "stand"
        RoundWalker(ruleset, Unseen(1, seen), trials).walk(digest_of_round(server.round(), ruleset))
    found = trials.sums()
    assert {"dealer-busts", "player-busts", "dealer-blackjacks", "pairs-coloured"} < found.keys()
    for test, (_, came, due, *_) in found.items():
        assert came / UNIT == pytest.approx(due / UNIT, abs=0.01), test


@pytest.mark.parametrize("slack", [1, Fraction(105, 100), Fraction(100, 105)])
def test_no_e_value_averages_over_one_in_a_fair_game(slack):
    """Over every outcome of three trials, whose odds are off by as much as is tolerated."""
    chances, mean = [Fraction(1, 50), Fraction(3, 10), Fraction(6, 10)], Counter()
    for outcome in range(8):
        came, weight = [outcome >> n & 1 for n in range(3)], 1
        for occurred, chance in zip(came, chances, strict=True):
            real = chance * slack / (1 + chance * (slack - 1))
            weight *= real if occurred else 1 - real
        sums = [3, sum(came) * UNIT, int(sum(chances) * UNIT)]
        parts = (sums, None) if slack == 1 else (None, sums)
        for size, e_value in enumerate(e_values.e_values_of("dealer-busts", *parts, rules())):
            mean[size] += float(weight) * float(e_value)
    assert 0.99 < max(mean.values()) <= 1 + 1e-9


def test_no_e_value_of_a_return_averages_over_one():
    for test, results in (
        ("return-main", {-6: 0.1, 2: 0.8, 0: 0.1}),
        ("return-pairs", {31: 1 / 31, 0: 30 / 31}),
    ):
        mean = Counter()
        for returned, chance in results.items():
            sums = [1, returned * UNIT, UNIT, (returned - 1) ** 2 * UNIT]
            for size, e_value in enumerate(e_values.e_values_of(test, sums, None, rules())):
                mean[size] += chance * float(e_value)
        assert 0.99 < max(mean.values()) <= 1


def test_the_risk_of_a_false_alarm_is_shared_out_no_more_than_once():
    shares = (
        alpha_share_of(book, number, test, rules())
        for book in ("real", "play")
        for number in range(1, 500)
        for test in TESTS
    )
    assert 0.99 < sum(shares) <= 1
    assert 0.99 < sum(map(prior_of_start, range(20_000))) <= 1


def test_perfect_pairs_has_its_known_returns():
    pairs = side_bets_of(rules())["pairs"]
    edges = [1 - exact_return(pairs, rules(decks=n)).mean for n in (6, 8)]
    assert edges == pytest.approx([18 / 311, 14 / 415], abs=1e-12)


def monitored(rounds, ruleset=None, written=None, **options):
    ruleset = ruleset or rules(expected_rtp="99.48%")
    server, shoes = Server(ruleset, Random(1), **options), {None: None}
    monitor = Monitor(ruleset, "real", 1, MonitorResults(), MonitorState())
    for _ in range(rounds):
        record = server.round()
        if record.shoe not in shoes:
            shoes[record.shoe] = Unseen(ruleset.decks)
        for each in written(record) if written else [record]:
            monitor.add_round(digest_of_round(each, ruleset), shoes[record.shoe])
    return monitor.results


@pytest.mark.parametrize("style", STYLES)
def test_no_style_of_play_raises_an_alarm_or_hides_a_fault(style):
    assert monitored(2000, style=style).alarms == {}
    assert "dealer-busts" in monitored(4000, style=style, fault="safe-cards").alarms


def x_for_tens(record):
    for cards in record.dealer, *(played.cards for each in record.boxes for played in each.hands):
        cards[:] = ["X" if card[0] in "TJQK" else card for card in cards]
    return [record]


def a_round_for_each_seat(record):
    return [replace(record, boxes=[each]) for each in record.boxes * 8]


def test_tens_without_a_rank_do_not_skew_the_pairs():
    _, seen, expected = monitored(3000, written=x_for_tens).totals["pairs-mixed"]
    assert seen / expected == pytest.approx(1, abs=0.2)


def test_a_dealers_hand_that_is_logged_for_each_seat_is_tested_once():
    once, often = (
        monitored(100, names_shoes=False, written=written)
        for written in (None, a_round_for_each_seat)
    )
    assert often.totals["dealer-blackjacks"] == once.totals["dealer-blackjacks"]


def test_a_source_that_logs_no_hole_card_has_no_test_of_it():
    def up_card_alone(record):
        return [replace(record, dealer=record.dealer[:1])]

    assert "dealer-blackjacks" not in monitored(100, rules(peek="ace"), up_card_alone).totals


def test_rounds_that_come_in_reverse_are_not_compared_with_their_shoe():
    minutes = iter(range(100))

    def earlier(record):
        return [replace(record, time=NOON - timedelta(minutes=next(minutes)))]

    assert monitored(100, written=earlier).without_shoe == 99


def test_a_peek_that_leaves_no_possible_hole_card_is_an_impossible_card():
    left = ["AS", "9H", "9D", "KS", "KH"]
    with pytest.raises(ImpossibleCardError):
        walked(round_("AS", hand("9H 9D KS", "hit")), set(DECK) - set(left), peek="ace")


def test_insurance_out_of_the_bet_is_part_of_its_return():
    insured = box(hand("KH QD", stake=50), bet=100, insurance=bet(50, 0))
    record, chips = read(round_("AS 9D", insured, ruleset="chips", currency="CHIP"))
    assert [
        (figures.bet, figures.actual)
        for figures in returns_of(sums_of(bets_in(record, chips)), chips)
    ] == [("main", 0)]


def test_broken_pairs_are_caught():
    assert "pairs-perfect" in monitored(9000, fault="broken-pairs").alarms


def test_the_main_bets_return_alarms_only_when_it_is_too_high():
    assert list(monitored(3000, rules(expected_rtp=Decimal("0.8"))).alarms) == ["return-main"]
    assert monitored(3000, rules(expected_rtp=Decimal("1.2"))).alarms == {}


def test_the_margin_allows_for_one_large_bet():
    def margin(last_bet, last_paid):
        money = {}
        for number, stake in enumerate([10] * 399 + [last_bet]):
            paid = last_paid if number == 399 else 2 * stake * (number % 2)
            played = box(hand("KH QD", paid=paid, stake=stake), bet=stake)
            add_all(money, sums_of(bets_in(read(round_("TS 8H", played))[0], rules())))
        return returns_of(money, rules())[0].margin

    assert margin(10, 20) == pytest.approx(1.96 / 20)
    assert margin(10**6, 10**6) > 1.8
    assert margin("0.01", 20) == pytest.approx(1.96 / 20, rel=0.02)


def payouts(*played, ruleset=None):
    ruleset = ruleset or rules()
    bets = [bet for one in played for bet in bets_in(read(one, ruleset)[0], ruleset)]
    return payouts_of(sums_of(bets), ruleset)


def test_paid_over_staked_counts_doubles_splits_and_insurance_but_no_void_round():
    main, pairs = payouts(
        round_("TS 8H", hand("5H 6D 9C", "double", 40, 20)),
        round_("TS 8H", box(hand("9H KD", "split stand", 20), hand("9D 7C"), pairs=bet(2, 22))),
        round_("AS KD", box(hand("KH QD"), insurance=bet(5, 15))),
        round_("TS 8H", hand("KH QD", "", 10), status="void", reason="misdeal"),
    )
    assert (main.bet, main.bets, main.staked, main.paid) == ("main", 3, 5500, 7500)
    assert (main.band, main.why_no_band, main.expected) == (None, "too few bets", None)
    assert (pairs.actual, pairs.expected_lies) == (11, None)


def test_paid_over_staked_has_no_band_while_a_few_stakes_outweigh_the_rest():
    small, large = (
        round_("TS 8H", box(hand("KH 7D", stake=stake), bet=stake)) for stake in (1, 1000)
    )
    assert payouts(*[small] * 100)[0].band
    assert payouts(*[small] * 100, large)[0].why_no_band == "too few bets for such uneven stakes"


@pytest.mark.parametrize(("wins", "lies"), [(10, "above"), (85, "inside"), (200, "below")])
def test_a_side_bets_expected_figure_is_placed_against_its_band(wins, lies):
    won, lost = (Bet("pairs EUR 2", net, [100], 1) for net in (1000, -100))
    (figures,) = payouts_of(sums_of([won] * wins + [lost] * (1000 - wins)), rules())
    assert (figures.expected_lies, figures.band[0] >= 0) == (lies, True)


def test_the_band_of_paid_over_staked_holds_the_true_figure_about_19_times_in_20():
    counts = bands.coverage(bands.play("random", 20_000), 100)["main"]
    assert counts.total() == 200
    assert 0.91 < counts["inside"] / 200 < 0.99

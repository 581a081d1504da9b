"""The fairness tests at live tables: cards count once, and what is not understood is no alarm."""

from itertools import permutations
from random import Random

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from domain.cards import DECK
from domain.rounds.record import HandRecord, Unknown
from domain.rules import side_bets_of
from domain.side_bets.returns import exact_return
from importers.history.json_format import history_json
from replay.fairness import gaps
from replay.fairness.digest import Digest, bets_of, digest_of_round
from replay.fairness.money import bets_in, main_result, sums_of
from replay.fairness.returns import returns_of
from replay.fairness.sums import UNIT
from replay.fairness.trials import RoundWalker, Trials, TrialScope
from replay.fairness.unseen import Unseen
from tests.support.live import behind, cards_only, verdict_under
from tests.support.live_tables import SEVEN_SEATS, SHARED, LiveTable, monitored
from tests.support.rounds import bet, box, hand, read, round_

GAMES = pytest.mark.parametrize("rules", [SHARED, SEVEN_SEATS], ids=["shared", "seven seats"])
ASSUMED = replace(SEVEN_SEATS, assumed=True)
ODD_SPLIT = (Unknown("form", "splitHands"),)


def dealt(rules, rounds, **options):
    table = LiveTable(rules, Random(1), **options)
    return [table.round() for _ in range(rounds)]


def alarms(records, rules):
    results = monitored(records, rules)
    return set(results.alarms) | ({"impossible-cards"} if results.impossible else set())


@GAMES
def test_the_referee_finds_no_fault_with_the_simulated_tables(rules):
    for record in dealt(rules, 150):
        verdict = verdict_under(rules, history_json(record, rules))
        cashed_out = any(x.chose("cash-out") for each in record.bettors for x in each.hands)
        assert verdict["verdict"] == ("unverifiable" if cashed_out else "verified"), verdict


@GAMES
@pytest.mark.parametrize("names_shoes", [True, False])
def test_a_fair_live_table_raises_no_alarm(rules, names_shoes):
    records = dealt(rules, 1500, names_shoes=names_shoes, logs_idle_hole_card=False)
    assert alarms(records, rules) == set()


def test_counting_each_box_of_a_shared_hand_would_raise_alarms():
    unlimited = replace(SHARED, decks=1000, shared_hand=False)
    records = dealt(SHARED, 300, players=40, names_shoes=False)
    assert alarms(records, SHARED) == set()
    assert any(test.startswith("rank-") for test in alarms(records, unlimited))


@pytest.mark.parametrize("rules", [SHARED, SEVEN_SEATS, ASSUMED])
def test_a_rigged_live_table_is_caught(rules):
    assert "dealer-busts" in alarms(dealt(rules, 1000, saves_dealer=0.4), rules)


def test_more_players_on_the_same_cards_add_no_trial_and_do_not_narrow_a_margin():
    few = dealt(SHARED, 200, players=4)
    many = [replace(record, boxes=record.boxes * 25) for record in few]
    once, often = monitored(few, SHARED), monitored(many, SHARED)
    assert once.totals == often.totals
    assert {"return-pairs", "return-bust", "return-main", "double-tens"} < once.totals.keys()
    for ours, theirs in zip(*(returns_of(x.money, SHARED) for x in (once, often)), strict=True):
        assert (theirs.bets, theirs.staked) == (ours.bets, 25 * ours.staked)
        assert theirs.margin == pytest.approx(ours.margin)


def test_bets_behind_a_box_are_one_bet_with_it():
    rules = replace(SEVEN_SEATS, side_bets=(replace(side_bets_of(SHARED)["pairs"], name="twins"),))

    def money(*boxes):
        return sums_of(bets_in(read(round_("TS 8H", *boxes), rules)[0], rules))

    twins = [bet(1, 0, name="twins")]
    bets = [behind((2, 4), player=f"b{n}", other_bets=twins) for n in range(5)]
    alone = box(hand("KH QD", paid=20), other_bets=[bet(5, 0, name="twins")])
    assert money(cards_only(hand("KH QD"), behind=bets)) == money(alone)


@pytest.mark.parametrize(
    ("peek", "knows"), [("ace", True), ("never", False), ("ace-or-ten", False)]
)
def test_over_every_order_of_a_small_shoe_a_shared_hand_has_exactly_what_is_expected(peek, knows):
    left = ["AS", "KH", "KD", "8C", "8S", "9D", "QC"]
    rules, trials = replace(SHARED, decks=1, peek=peek), Trials()
    seen = [card for card in DECK if card not in left]
    table = LiveTable(replace(rules, decks=0), Random(1), players=3)
    # One stands, one hits once, and one splits what can be split. The dealer draws once at most.
    table._choose = lambda box, cards, _: (
        "hit"
        if box.number == 2 and len(cards) == 2
        else "split"
        if box.number == 3 and len(box.hands) == 1 and cards[0][0] == cards[1][0]
        else "stand"
    )
    table._dealer_draws_on = lambda cards: len(cards) == 2 and "8" in cards[0] + cards[1]
    for order in permutations(left):
        table.cards = list(order)
        walker = RoundWalker(rules, Unseen(1, seen), trials, TrialScope(knows_the_peek=knows))
        walker.walk(digest_of_round(table.round(), rules))
    found = trials.sums()
    assert {"dealer-busts", "player-busts", "dealer-blackjacks", "pairs-coloured"} < found.keys()
    for test, (_, came, due, *_) in found.items():
        assert came / UNIT == pytest.approx(due / UNIT, abs=0.01), test


def test_a_shared_hand_that_was_split_again_keeps_its_cards_without_the_decisions():
    again = box(*(hand(cards, None) for cards in ("8S 2C", "8H 3C", "8D 4C")))
    written = round_("TS 8C", again, box(hand("8S 8H", None), number=2, player="q"))
    cards = digest_of_round(*read(written, replace(SHARED, max_hands=3))).cards
    assert cards == "8S 8H 8D 2C 3C 4C TS 8C"


def test_the_dealer_is_not_tested_against_a_hand_that_cashed_out():
    written = round_("TS 4H", hand("KH 6D", "cash-out", 9))
    assert not digest_of_round(*read(written, SEVEN_SEATS)).has_a_live_hand


@pytest.mark.parametrize("actions", ["cash-out", None])
def test_the_price_of_a_cash_out_counts_in_the_return_and_not_in_its_test(actions):
    record, rules = read(round_("TS 4H", hand("KH 6D", actions, 15)), SEVEN_SEATS)
    assert returns_of(sums_of(bets_in(record, rules)), rules)[0].actual == 1.5
    assert main_result(record, rules) == (1000, -1000)


def test_a_cash_out_loses_the_insurance_that_came_out_of_its_bet_too():
    """Or else insuring and cashing out would count as a surrender, which the rules lack."""
    insured = box(hand("KH 6D", "cash-out", 2, stake=5), insurance=bet(5, 0))
    record, rules = read(round_("AS 4H", insured), replace(SEVEN_SEATS, insurance="from-bet"))
    assert main_result(record, rules) == (1000, -1000)


def test_a_bet_on_the_dealers_bust_has_its_exact_return_where_22_pushes():
    bust = side_bets_of(SHARED)["bust"]
    assert exact_return(bust, SHARED) == exact_return(bust, replace(SHARED, dealer_22="busts"))
    results = monitored(dealt(SHARED, 6000, players=1), SHARED)
    (figures,) = (x for x in returns_of(results.money, SHARED) if x.bet == "bust")
    assert figures.actual == pytest.approx(figures.expected, abs=figures.margin)


def test_a_game_with_unknown_rules_has_money_and_no_trials():
    records, rules = dealt(SHARED, 300, lacks="9T"), replace(SHARED, unknown_rules="no nines")
    assert "rank-9" in alarms(records, SHARED)
    results = monitored(records, rules)
    assert (results.totals, results.tested, results.impossible) == ({}, 0, 0)
    assert results.money == monitored(records, SHARED).money
    assert [x.expected for x in returns_of(results.money, rules)[1:]] == [None, None]


def test_rounds_of_an_unknown_game_are_left_out_and_the_others_are_tested():
    other = dealt(SHARED, 300, lacks="9T", names_shoes=False)
    other = [replace(record, unknown=(Unknown("game", "power"),)) for record in other]
    own = dealt(SEVEN_SEATS, 300, names_shoes=False)
    mixed = monitored([x for two in zip(other, own, strict=True) for x in two], SEVEN_SEATS)
    assert (mixed.totals, mixed.tested) == (monitored(own, SEVEN_SEATS).totals, 300)


def test_a_status_that_comes_of_the_cards_pauses_the_tests_and_a_lone_one_does_not(monkeypatch):
    monkeypatch.setattr(gaps, "PAUSE_ROUNDS", 100)
    records, odd = dealt(SEVEN_SEATS, 600), (Unknown("status", "DealerBust"),)
    has_bust = [len(record.dealer) > 2 and record.dealer[-1][0] in "TJQK" for record in records]
    kept = [record for record, bust in zip(records, has_bust, strict=True) if not bust]
    assert "dealer-busts" in alarms(kept, SEVEN_SEATS)
    marked = [replace(x, unknown=odd * bust) for x, bust in zip(records, has_bust, strict=True)]
    assert alarms(marked, SEVEN_SEATS) == set()

    def tested(*numbers):
        marked = [replace(x, unknown=odd * (n in numbers)) for n, x in enumerate(records)]
        return monitored(marked, SEVEN_SEATS).tested

    assert (tested(10, 300), tested(10, 50)) == (598, 498)


def with_splits_in_an_unknown_form(records, word=ODD_SPLIT):
    """A box that split shows its first hand alone, so its second card is not the one dealt."""
    for record in records:
        boxes = [
            replace(
                x, hands=[HandRecord(x.hands[0].cards, None, x.bet, 0)], behind=[], unknown=word
            )
            if x.hands[1:]
            else x
            for x in record.boxes
        ]
        yield replace(record, boxes=boxes)


def test_splits_in_an_unknown_form_leave_only_the_dealer_tested():
    records = dealt(SEVEN_SEATS, 2500, players=9)
    assert "pairs-mixed" in alarms(with_splits_in_an_unknown_form(records, ()), SEVEN_SEATS)
    without = [x for x in records if not any(each.hands[1:] for each in x.boxes)]
    assert "return-pairs" in alarms(without, SEVEN_SEATS)
    assert alarms(with_splits_in_an_unknown_form(records), SEVEN_SEATS) == set()
    rigged = with_splits_in_an_unknown_form(dealt(SEVEN_SEATS, 1000, saves_dealer=0.4))
    assert "dealer-busts" in alarms(rigged, SEVEN_SEATS)


def test_an_unknown_bet_with_no_cards_takes_no_round_out_of_the_tests():
    records, rules = dealt(SEVEN_SEATS, 200, players=1), replace(ASSUMED, side_bets=())
    stray = replace(records[0].boxes[0], number=8, behind=[], hands=[HandRecord([], None, 5, 0)])
    stray.unknown = (Unknown("bet", "Cover"),)
    marked = [replace(x, boxes=x.boxes + [stray] * (x.dealer[0][0] == "A")) for x in records]
    assert monitored(marked, rules).totals == monitored(records, rules).totals


def test_a_box_with_an_unknown_decision_is_tested_as_usual_but_for_its_returns():
    records, word = dealt(SEVEN_SEATS, 200), (Unknown("decision", "TakeCover"),)
    marked = [
        replace(x, boxes=[replace(each, unknown=word * (x.dealer[0] < "B")) for each in x.boxes])
        for x in records
    ]
    usual, found = (monitored(x, SEVEN_SEATS) for x in (records, marked))
    differ = {test for test in usual.totals if usual.totals[test] != found.totals.get(test)}
    assert differ == {"return-main", "return-pairs", "return-bust"}


@pytest.mark.parametrize("logs_idle_hole_card", [True, False])
@pytest.mark.parametrize("peek", ["never", "ace-or-ten"])
def test_a_table_that_differs_from_the_assumed_rules_raises_no_alarm(peek, logs_idle_hole_card):
    real = replace(SEVEN_SEATS, peek=peek, dealer="hit-soft-17", decks=6, side_bets=())
    records = dealt(real, 3000, players=1, logs_idle_hole_card=logs_idle_hole_card)
    results = monitored(records, ASSUMED)
    assert (results.alarms, results.impossible) == ({}, 0)
    is_stopped = bool(results.gaps.why_not_run("dealer-blackjacks", ASSUMED))
    assert is_stopped != logs_idle_hole_card
    if not is_stopped:
        _, seen, expected = results.totals["dealer-blackjacks"]
        assert seen == pytest.approx(expected, rel=0.15)


def test_a_peek_for_insurance_that_is_not_in_the_record_is_allowed_for():
    rules = replace(SEVEN_SEATS, peek="when-insured")
    records = [replace(x, is_partial=True) for x in dealt(SEVEN_SEATS, 200, players=1)]
    could_make_one = sum(record.dealer[0][0] in "ATJQK" for record in records)
    assert monitored(records, rules).totals["dealer-blackjacks"][0] == could_make_one


@pytest.mark.parametrize("stake", [100, 10**15 - 1])
def test_a_digest_passes_through_messagepack_whatever_its_round_paid(stake):
    (record,) = dealt(SHARED, 1, players=1)
    first = record.boxes[0]
    hands = [HandRecord(first.first_two_cards, [], 1, stake)] * 4
    boxes = [replace(first, number=n, bet=stake, hands=hands) for n in range(5000)]
    digest = digest_of_round(replace(record, boxes=boxes), SHARED)
    received = msgpack.decode(msgpack.encode(digest), type=Digest)
    assert received == digest
    assert sums_of(bets_of([received]))["main EUR 2"][:3] == [1, 5000 * stake, 20_000 * (stake - 1)]

"""The fairness tests under infinite decks and with named side bets."""

from random import Random

import pytest

from domain.cards import DECK
from domain.money import currency_named
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord, SideBetRecord
from domain.rules import odds_value, side_bets_of
from domain.side_bets import win_on
from domain.side_bets.kind import Deal
from replay.fairness.catalogue import TESTS
from replay.fairness.catalogue import tests_under as catalogue_of
from replay.fairness.digest import digest_of_round
from replay.fairness.monitor import Monitor, MonitorResults, MonitorState, alpha_share_of
from replay.fairness.sums import UNIT
from replay.fairness.unseen import Draws, Unseen
from tests.support.online import ONLINE, online
from tests.support.rounds import rules

BETS = {"21+3": 3, "lucky-ladies": 2}  # With the number of cards that each looks at.


def deals(ruleset, rounds, breaks_flushes=False):
    """Three boxes that stand on two cards, each with both side bets."""
    random, shoe, shoes = Random(1), [], 0
    for number in range(rounds):
        if ruleset.deck_count is None:
            shoe = random.choices(DECK, k=20)
        elif len(shoe) < 100:
            shoe, shoes = random.sample(DECK * ruleset.decks, 52 * ruleset.decks), shoes + 1
        hands = [[shoe.pop(), shoe.pop()] for _ in range(3)]
        while breaks_flushes and hands[0][0][1] == hands[0][1][1] == shoe[-1][1]:
            shoe.insert(0, shoe.pop())
        dealer, boxes = [shoe.pop(), shoe.pop()], []
        for box, cards in enumerate(hands, 1):
            bets = []
            for name, looks_at in BETS.items():
                win = win_on(side_bets_of(ruleset)[name], Deal((*cards, dealer[0])[:looks_at]))
                bets.append(
                    SideBetRecord(100, int(100 + 100 * odds_value(win[1])) if win else 0, name)
                )
            hand = HandRecord(cards, [], 100, 0)
            boxes.append(BoxRecord(box, "p", currency_named("EUR"), 100, [hand], other_bets=bets))
        yield RoundRecord(str(number), "s", boxes, dealer, shoe=str(shoes))


def monitored(ruleset, rounds, **fault):
    monitor, shoes = Monitor(ruleset, "real", 1, MonitorResults(), MonitorState()), {}
    for record in deals(ruleset, rounds, **fault):
        if ruleset.deck_count and record.shoe not in shoes:
            shoes[record.shoe] = Unseen(ruleset.decks)
        monitor.add_round(digest_of_round(record, ruleset), shoes.get(record.shoe))
    return monitor.results


@pytest.mark.parametrize("decks", [8, "infinite"])
def test_fair_side_bets_raise_no_alarm_and_broken_flushes_do(decks):
    fair = monitored(online(decks=decks), 2000)
    assert (fair.alarms, fair.impossible, fair.without_shoe) == ({}, 0, 0)
    for name in BETS:
        _, seen, expected = fair.totals[f"wins-{name}"]
        assert seen / UNIT == pytest.approx(expected / UNIT, rel=0.2)
        assert fair.totals[f"return-{name}"][0] > 1990  # One trial a round, not one a box.
    assert "wins-21+3" in monitored(online(decks=decks), 1500, breaks_flushes=True).alarms


def test_a_side_bet_that_never_pays_is_too_low_a_return():
    ruleset = online(decks="infinite", side_bets={"x": {"kind": "pair", "pays": {"mixed": 24}}})
    monitor = Monitor(ruleset, "real", 1, MonitorResults(), MonitorState())
    for record in deals(online(decks="infinite"), 1500):
        record.boxes[0].other_bets = [SideBetRecord(100, 0, "x")]
        monitor.add_round(digest_of_round(record, ruleset), None)
    assert list(monitor.results.alarms) == ["return-x"]


def test_infinite_decks_give_every_card_the_same_chances():
    def chances(unseen):
        draws = Draws()
        unseen.draw("KS", draws)
        return draws.of_values, draws.of_tens, draws.of_suits

    infinite = Unseen(None)
    assert [chances(infinite) for _ in range(9)] == [chances(Unseen(1))] * 9


def test_side_bets_divide_their_tables_share_and_leave_other_rulesets_alone():
    def shares(ruleset):
        return [alpha_share_of("real", 1, test, ruleset) for test in catalogue_of(ruleset)]

    assert catalogue_of(rules()) == TESTS
    assert float(sum(shares(ONLINE))) == pytest.approx(float(sum(shares(rules()))))
    assert len(shares(ONLINE)) == len(TESTS) + 11


@pytest.mark.parametrize("ten", ["X", "X{suit}"])
def test_tens_without_their_rank_do_not_move_a_side_bets_test(ten):
    ruleset = online(decks="infinite")
    monitor = Monitor(ruleset, "real", 1, MonitorResults(), MonitorState())
    for record in deals(ruleset, 4000):
        for cards in record.dealer, *(box.hands[0].cards for box in record.boxes):
            cards[:] = [ten.format(suit=card[1]) if card[0] in "TJQK" else card for card in cards]
        monitor.add_round(digest_of_round(record, ruleset), None)
    for name in BETS:
        _, seen, expected = monitor.results.totals[f"wins-{name}"]
        assert seen == pytest.approx(expected, rel=0.2)


def test_seats_logged_as_rounds_without_suits_raise_no_alarm_under_infinite_decks():
    ruleset = online(decks="infinite", side_bets={})
    monitor = Monitor(ruleset, "real", 1, MonitorResults(), MonitorState())
    for record in deals(online(decks="infinite"), 1500):
        for box in record.boxes:
            box.hands[0].cards[:] = [card[0] for card in box.hands[0].cards]
            seat = RoundRecord("r", "s", [box], [card[0] for card in record.dealer])
            monitor.add_round(digest_of_round(seat, ruleset), None)
    assert monitor.results.totals["hole-card-tens"][0] <= 1500
    assert monitor.results.alarms == {}

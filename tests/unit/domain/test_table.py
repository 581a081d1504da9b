"""Shoes are stacked in the order of the deal: boxes, hole card, boxes, up card."""

import pytest

from domain.errors import RefusedError
from domain.events import RoundOpened, ShoeCommitted, ShoeRetired, ShoeShuffled
from domain.rounds.fold import fold
from domain.table.account import Account
from domain.table.round import Round
from tests.support.rounds import NOON, verdict_of
from tests.support.tables import Seat

CHIPS = {"base": "chips"}
LATE = {"peek": "ace", "surrender": "late"}

# fmt: off
GAMES = {
    "a win pays even money": ("KS 8H QD TC", {}, 100, "stand", 100),
    "blackjack pays 3 to 2, rounded down": ("AS 6H KD TC", {}, 505, "", 757),
    "blackjacks push": ("AS AH KD TC", {}, 100, "", 0),
    "play moves on at 21": ("5S 8H 6D TC KS", {}, 100, "hit", 100),
    "the dealer stands on soft 17": ("KS AH 8D 6C", {}, 100, "stand", 100),
    "or hits it": ("KS AH 8D 6C 4S", {"dealer": "hit-soft-17"}, 100, "stand", -100),
    "the dealer draws nothing against a bust": ("KS 2H 6D 3C QS", {}, 100, "hit", -100),
    "a double gets one card": ("5S 7H 4D TC 9S", {}, 100, "double", 200),
    "a resplit with a double": ("8S 7H 8D TC 8C 3S KD KS 9S", {}, 100, "split split double stand stand", 300),
    "split aces get one card, and 21 is no blackjack": ("AS 9H AD TC KS AC", {}, 100, "split", 0),
    "dealer blackjack takes a double": ("5S AH 6D TC 9S", {}, 100, "double", -200),
    "or just the opening bet": ("5S AH 6D TC 9S", {"dealer_blackjack_takes": "opening-bet"}, 100, "double", -100),
    "or ends the round at once": ("5S AH 6D TC", {"peek": "ace-or-ten"}, 100, "", -100),
    "insurance pays 2 to 1": ("KS KH 9D AC", {}, 100, "insure stand", 0),
    "insurance is lost": ("KS 7H 9D AC", {}, 100, "insure stand", 50),
    "blackjack is not offered insurance": ("KS 7H AD AC", {}, 100, "", 150),
    "surrender returns half": ("KS 7H 6D TC", LATE, 101, "surrender", -51),
    "the chips dealer wins ties": ("KS 9H 9D TC", CHIPS, 100, "stand", -100),
    "he stands on 13 against 12": ("KS 3H 2D TC", CHIPS, 100, "stand", -100),
    "he hits 20 against 21": ("5S KH 6D TC QS 5C", CHIPS, 100, "hit", 100),
    "four free hands each return twice the bet": ("8S 6H 8D TC 8C 8H KS KD KC KH QS", CHIPS, 100, "split split split stand stand stand stand", 700),
    "chips insurance breaks even on blackjack": ("KS KH 9D AC", CHIPS, 100, "insure", 0),
    "and on a win, to within a chip": ("KS 5H 9D AC TS 9S", CHIPS, 25, "insure stand", 1),
    "a shoe that runs out voids the round": ("5S 7H 4D TC", {}, 100, "double", 0),
    "even in the deal": ("5S 7H", {}, 100, "", 0),
    "a void round returns insurance before he looks": ("KS 2H 9D AC", {}, 100, "insure void", 0),
    "a round voided as he draws keeps it": ("KS 2H 9D AC 2D", {}, 100, "insure stand", -50),
    "a void round keeps insurance once he has looked": ("KS 5H 9D AC", CHIPS, 100, "insure void", -50),
}

REFUSALS = {
    "double on three cards": ("2S 7H 3D TC 4S", {}, "hit", "double", "double"),
    "split unlike cards": ("9S 7H 8D TC", {}, "", "split", "split"),
    "split king and ten by rank": ("KS 7H TD TC", CHIPS, "", "split", "split"),
    "a fourth hand": ("8S 7H 8D TC 8C 8H", {}, "split split", "split", "split"),
    "double a split hand": ("8S 7H 8D TC 3C", CHIPS, "split", "double", "double"),
    "hit a split ace": ("AS 7H AD TC AC", {"resplit_aces": True}, "split", "hit", "split"),
    "surrender": ("TS 7H 6D TC", {}, "", "surrender", "surrender"),
    "insure under a ten": ("TS 7H 6D TC", {}, "", "insure", "insurance"),
    "hit before answering": ("TS 7H 6D AC", {}, "", "hit", "insurance"),
    "hit when it is over": ("TS 7H 9D TC", {}, "stand", "hit", "turn"),
    "double without the money": ("5S 7H 6D TC", {"funds": 199}, "", "double", "funds"),
    "split without the money": ("8S 7H 8D TC", {"funds": 199}, "", "split", "funds"),
    "insure without the money": ("8S 7H 8D AC", {"funds": 149}, "", "insure", "funds"),
}
# fmt: on


@pytest.mark.parametrize("name", GAMES)
def test_the_table_plays_and_pays_by_its_rules(name):
    cards, settings, bet, moves, net = GAMES[name]
    seat = Seat(cards, **settings).deal(bet).play(moves)
    assert seat.table.round.is_over
    assert seat.net == net
    assert (fold(seat.events).status == "void") == ("void" in name or "in the deal" in name)
    assert verdict_of(seat.events, seat.rules)["verdict"] == "verified"


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refused_move_is_named_and_changes_nothing(name):
    cards, settings, before, move, rule = REFUSALS[name]
    seat = Seat(cards, **settings).deal(100).play(before)
    state = (seat.table.round.version, seat.account.balance, seat.account.version)
    with pytest.raises(RefusedError, match=f"Cannot {move}: ") as refusal:
        seat.play(move)
    assert refusal.value.rule == rule
    assert (seat.table.round.version, seat.account.balance, seat.account.version) == state


def test_five_boxes_are_dealt_in_order_and_pairs_are_paid_before_play():
    seat = Seat("2S 3S 4S 5S KS 9H 2S 3C 4H 6S QS TC").deal(*[100] * 5, pairs=10)
    assert seat.net == -550 + 310 + 110 + 60
    hands = [" ".join(box.hands[0].cards) for box in fold(seat.events).boxes]
    assert hands == ["2S 2S", "3S 3C", "4S 4H", "5S 6S", "KS QS"]
    assert fold(seat.events).dealer == ["TC", "9H"]


def test_a_free_split_and_insurance_from_the_bet_need_no_more_money():
    seat = Seat("8S 7H 8D AC 3C", "chips", funds=100).deal(100).play("insure split")
    assert len(seat.table.round.boxes[1].hands) == 2
    assert seat.account.balance == 0


def test_only_the_player_whose_turn_it_is_may_act():
    seat = Seat("TS 7H 6D TC").deal(100)
    with pytest.raises(RefusedError, match="it is p's turn"):
        seat.table.decide("q", "hit", NOON)


@pytest.mark.parametrize(
    ("settings", "act", "reason"),
    [
        ({}, lambda s: s.table.bets.add(s.account, 6, 100), "no box 6"),
        ({}, lambda s: s.table.bets.add(s.account, 1, 0), "more than nothing"),
        ({}, lambda s: s.table.bets.add_pairs(s.account, 1, 100), "no main bet"),
        ({}, lambda s: s.deal(), "no box has a bet"),
        ({"funds": 150}, lambda s: s.deal(100, 100), "it takes 2.00, and p has 1.50"),
        ({"max_bet": 1}, lambda s: s.deal(101), "largest bet is 1"),
        (CHIPS, lambda s: s.deal(19), "smallest bet of 20"),
        (CHIPS, lambda s: s.deal(20, pairs=5), "no Perfect Pairs"),
        ({"funds": 5}, lambda s: s.account.withdraw(6, NOON), "p has 0.05"),
    ],
)
def test_bets_and_withdrawals_outside_the_rules_or_the_funds_are_refused(settings, act, reason):
    seat = Seat("TS 7H 6D TC", **settings)
    with pytest.raises(RefusedError, match=reason):
        act(seat)
    assert (seat.table.round, seat.net) == (None, 0)


def test_bets_may_be_raised_and_removed_until_the_deal():
    seat = Seat("TS 7H 6D TC")
    bets, other = seat.table.bets, Account("q", seat.table.currency)
    for box in (2, 3, 3):
        bets.add(seat.account, box, 100)
    bets.remove(seat.account, 2)
    with pytest.raises(RefusedError, match="box 3 is taken by p"):
        bets.remove(other, 3)
    assert [(box.number, box.bet) for box in fold(seat.deal().events).boxes] == [(3, 200)]


def test_money_withdrawn_after_betting_cannot_be_dealt_for():
    seat = Seat("TS 7H 6D TC", funds=100)
    seat.table.bets.add(seat.account, 1, 100)
    seat.account.withdraw(1, NOON)
    with pytest.raises(RefusedError, match="Cannot deal"):
        seat.deal()


def test_the_shoe_is_shuffled_again_after_the_round_in_which_the_cut_card_comes_out():
    seat = Seat("KS 8H QD TC " * 4, cut_card="0.4")
    for _ in range(3):
        seat.deal(100).play("stand")
    opened = [event for event in seat.events if isinstance(event, RoundOpened)]
    assert [(event.shoe, event.cards_before) for event in opened] == [
        ("t-s1", 0),
        ("t-s1", 4),
        ("t-s2", 0),
    ]
    shoes = [
        (entry.originator_id, type(entry.event))
        for entry in seat.entries
        if "shoe/" in entry.originator_id
    ]
    assert shoes == [
        ("shoe/t-s1", ShoeCommitted), ("shoe/t-s1", ShoeShuffled), ("shoe/t-s2", ShoeCommitted),
        ("shoe/t-s1", ShoeRetired), ("shoe/t-s2", ShoeShuffled), ("shoe/t-s3", ShoeCommitted),
    ]  # fmt: skip


def test_a_round_resumes_from_its_events():
    seat = Seat("8S 7H 8D AC 3C").deal(100).play("insure split")
    assert vars(Round(seat.rules, seat.events)) == vars(seat.table.round)

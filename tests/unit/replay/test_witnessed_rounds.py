"""Our own table's rounds show the order of events, and get none of an import's slack."""

from msgspec.structs import replace

from domain import events as e
from tests.support.rounds import outcome, rules, verdict_of
from tests.support.tables import Seat


def found(events, ruleset=None):
    return outcome(verdict_of(events, ruleset or rules()))[0]


def index_of(events, kind, **fields):
    return next(
        index
        for index, event in enumerate(events)
        if type(event) is kind and all(getattr(event, k) == v for k, v in fields.items())
    )


def moved(events, source, target):
    events = list(events)
    events.insert(target, events.pop(source))
    return events


def test_the_hole_card_must_come_between_the_first_and_second_cards():
    events = Seat("KS 8H QD TC").deal(100).play("stand").events
    hole = index_of(events, e.CardDealt, to="hole")
    assert found(moved(events, hole, hole + 1)) == "play/deal"


def test_boxes_must_play_in_order():
    events = Seat("KS KD 8H QD QS TC").deal(100, 100).play("stand stand").events
    first = index_of(events, e.DecisionMade)
    assert found(moved(events, first, first + 1)) == "play/turn"


def test_a_hit_must_come_before_its_card():
    events = Seat("5S 8H 6D TC KS").deal(100).play("hit").events
    hit = index_of(events, e.DecisionMade)
    assert found(moved(events, hit, hit + 1)) == "play/turn"


def test_the_dealer_must_not_draw_before_the_players_are_done():
    events = Seat("KS 6H QD TC 2S").deal(100).play("stand").events
    stand = index_of(events, e.DecisionMade)
    assert found(moved(events, stand, stand + 1)) == "play/turn"


def test_a_pairs_bet_must_come_before_the_cards():
    events = Seat("KS 8H KS TC").deal(100, pairs=10).play("stand").events
    assert found(moved(events, index_of(events, e.SideBetPlaced), 6)) == "play/turn"


def test_a_stand_must_be_logged_exactly_where_one_is_needed():
    events = Seat("KS 8H QD TC").deal(100).play("stand").events
    assert found([event for event in events if type(event) is not e.DecisionMade]) == "play/turn"
    events = Seat("KS 8H AD TC").deal(100).events
    assert found([*events[:-2], e.DecisionMade(1, 1, "stand"), *events[-2:]]) == "play/turn"


def test_the_dealer_must_not_play_on_when_no_hand_depends_on_him():
    events = Seat("KS 2H 6D 3C QS").deal(100).play("hit").events
    assert found([*events[:-1], e.CardDealt("5S", "draw"), events[-1]]) == "dealer/dealer"


def test_the_dealer_must_look_exactly_when_the_rules_say():
    peeking = Seat("KS 8H QD TC", peek="ace-or-ten").deal(100).play("stand")
    assert found(peeking.events) == "dealer/peek"
    unlooked = [event for event in peeking.events if event != e.DealerLooked()]
    assert found(unlooked, peeking.rules) == "dealer/peek"


def test_a_bet_that_is_never_settled_was_paid_nothing():
    events = Seat("KS 8H QD TC").deal(100).play("stand").events
    unpaid = [event for event in events if type(event) is not e.BetSettled]
    assert outcome(verdict_of(unpaid, rules())) == ("payout/payout", {"p": "2.00"})


def test_play_money_has_no_wallet_to_check():
    events = Seat("KS 8H QD TC").deal(100).play("stand").events
    assert "wallet" not in verdict_of(events, rules())["unchecked"]
    events[0] = replace(events[0], book="real")
    assert "wallet" in verdict_of(events, rules())["unchecked"]

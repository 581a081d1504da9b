"""Which doubles and splits a game makes with a free wager, in place of the player's money."""

from domain.rounds.record import BoxRecord, HandRecord
from domain.rules import Ruleset, is_in_totals
from domain.scoring import VALUE, count


def is_split_with_a_free_bet(rules: Ruleset, box: BoxRecord) -> bool:
    """Whether each of the box's hands after the first carries a free wager."""
    if rules.free_bets is None or rules.free_bets.split == "none" or not box.hands[0].cards:
        return False
    return rules.free_bets.split == "all" or VALUE[box.hands[0].cards[0][0]] != 10


def doubles_with_a_free_bet(rules: Ruleset, hand: HandRecord) -> bool:
    """Whether a double on the hand's first two cards is free, if it is made."""
    if rules.free_bets is None or rules.free_bets.double == "none":
        return False
    total, is_soft = count(hand.cards[:2])
    return rules.free_bets.double == "any-two" or (
        not is_soft and is_in_totals(total, rules.free_bets.double)
    )

"""What a hand with free wagers was due. A free wager wins its size, and returns nothing else."""

from collections.abc import Callable

from msgspec.structs import replace

from domain.rounds.free_bets import doubles_with_a_free_bet, is_split_with_a_free_bet
from domain.rounds.record import BoxRecord
from replay.reasons import Reason
from replay.referee.due import Due, any_of
from replay.referee.hands import Hand
from replay.review import Review


def due_with_free_bets(
    review: Review, box: BoxRecord, hand: Hand, due_on: Callable[[Hand], Due]
) -> Due:
    """Settle the hand as if its free wagers were staked, and then take them back.

    `due_on` settles a hand that carries only the player's own money. Whatever was charged for a
    free wager is due back on top.
    """
    rules, bet, stake = review.rules, review.bet_in_play(box), hand.record.stake
    is_free_split = hand.number > 1 and is_split_with_a_free_bet(rules, box)
    doubles_free = doubles_with_a_free_bet(rules, hand.record)
    wagers = is_free_split + (hand.doubled and doubles_free)
    charge = min(max(stake - (1 + hand.doubled - wagers) * bet, 0), wagers * bet)

    # A free wager leaves no trace in the stake, so the record may not show how many there were.
    possible, doubt = [wagers], None
    if doubles_free and _may_have_doubled(review, hand):
        possible, doubt = [wagers, wagers + 1], Reason("actions")
    if box.is_behind and not charge:
        possible, doubt = list(range(possible[-1] + 1)), doubt or Reason("behind")
    if possible == [0]:
        return due_on(hand)

    amounts: list[int] = []
    for free in (count * bet for count in possible):
        due = due_on(replace(hand, record=replace(hand.record, stake=stake - charge + free)))
        amounts += (max(amount - free, 0) + charge for amount in due.amounts)
        if due.bounds:
            due.bounds = charge, due.bounds[1] - free + charge
    due.amounts = any_of(*amounts)
    due.reason = doubt if due.amounts[1:] else due.reason
    due.why += ". A free bet returns only what it wins"
    if charge:
        due.why += f", and the {box.currency.format(charge)} charged for it is due back"
    return due


def _may_have_doubled(review: Review, hand: Hand) -> bool:
    """Whether the hand's one draw may have been a double that the source leaves out."""
    is_allowed = review.rules.double_after_split or not hand.is_split
    return is_allowed and hand.record.decisions is None and hand.actions == ["hit"]

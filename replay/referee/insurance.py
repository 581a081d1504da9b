"""Was insurance on offer and rightly charged, and what was it due?"""

from domain.rounds.record import BoxRecord, SideBetRecord
from replay.arithmetic import half_of, payout_at
from replay.referee.dealer import DealerHand
from replay.referee.due import (
    Due,
    any_of,
    returned_as_not_offered,
    returned_by_a_void,
    settlement_of,
)
from replay.review import Review
from replay.verdict import Settlement


def settle_insurance(
    review: Review, box: BoxRecord, bet: SideBetRecord, dealer: DealerHand
) -> Settlement:
    """Report insurance that was wrongly taken or priced, and work out what it was due."""
    if box.insurance_declined:
        message = f"Insurance was declined, and {box.currency.format(bet.stake)} was taken for it."
        cause = "Insurance was charged though it was declined"
        review.report("stake", "insurance", message, box, bet="insurance", cause=cause)
        due = Due("insurance", "Insurance that was declined is returned", (bet.stake,))
    elif reason := review.why_no_insurance(box):
        message = f"Insurance was taken, but {reason}."
        review.report("play", "insurance", message, box, bet="insurance")
        due = returned_as_not_offered(bet.stake, "insurance")
    else:
        _check_price(review, box, bet.stake)
        due = _due(review, bet.stake, dealer)
    return settlement_of(box, "insurance", bet, due)


def _check_price(review: Review, box: BoxRecord, stake: int) -> None:
    half, money = half_of(review.rules, box.bet), box.currency.format
    for_less = review.rules.insure_for_less
    if stake == half or (for_less and 0 < stake < half):
        return
    message = (
        f"Insurance on a bet of {money(box.bet)} is {'up to ' if for_less else ''}{money(half)}, "
        f"and {money(stake)} was taken."
    )
    review.report("stake", "insurance", message, box, bet="insurance")


def _due(review: Review, stake: int, dealer: DealerHand) -> Due:
    """Work out what insurance was due. A void returns it unless the dealer saw the hole card."""
    if dealer.hole_card_seen is False:
        return returned_by_a_void(stake)
    decided = _due_once_decided(review, stake)
    if dealer.hole_card_seen:
        return decided
    review.unchecked.add("actions")
    why = "The record does not show whether the dealer looked before the round was voided"
    return Due("insurance", why, any_of(stake, *decided.amounts))


def _due_once_decided(review: Review, stake: int) -> Due:
    odds = review.rules.insurance_pays
    won = payout_at(review.rules, stake, odds)
    if review.dealer_blackjack is None:
        return Due("insurance", "Insurance depends on the unseen hole card", (0, won))
    if review.dealer_blackjack:
        return Due("insurance", f"The dealer had blackjack, so insurance pays {odds}", (won,))
    return Due("insurance", "The dealer had no blackjack, so insurance loses", (0,))

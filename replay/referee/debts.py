"""Add up what each player of a faulty round is owed, or was overpaid."""

from domain.money import Currency
from replay.review import Review
from replay.verdict import Debt, Settlement


def debts_of(review: Review, settlements: list[Settlement]) -> list[Debt]:
    """Return due less paid, for each player and currency where that is not zero."""
    owed: dict[tuple[str, Currency], int | None] = {}
    for bet in settlements:
        account = bet.player, bet.currency
        so_far = owed.setdefault(account, 0)
        if _is_unknown_through_a_fault(review, bet):
            owed[account] = None
        elif so_far is not None and bet.due is not None and bet.paid is not None:
            owed[account] = so_far + bet.due - bet.paid
    return [
        Debt(player, currency, amount) for (player, currency), amount in owed.items() if amount != 0
    ]


def _is_unknown_through_a_fault(review: Review, bet: Settlement) -> bool:
    """Whether the bet's due is unknown and a fault is involved, not only a gap in the record."""
    if bet.due is not None:
        return False
    if bet.reason:
        return bet.is_wrong
    if bet.bet == "main" and not bet.amounts:
        return review.is_settled or bet.box in review.misplayed_boxes
    if not bet.amounts and bet.bet == "other":
        return review.is_settled  # The dealer did not deal or draw the cards that would decide it.
    return bet.is_wrong

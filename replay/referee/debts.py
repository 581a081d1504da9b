"""Add up what each player of a faulty round is owed, or was overpaid."""

from domain.money import Currency
from replay.review import Review
from replay.verdict import Debt, Settlement


def debts_of(review: Review, settlements: list[Settlement]) -> list[Debt]:
    """Return due less paid, for each player and currency where that is not zero."""
    bounds: dict[tuple[str, Currency], tuple[int, int] | None] = {}
    unknown = set()
    for bet in settlements:
        account = bet.player, bet.currency
        so_far = bounds.setdefault(account, (0, 0))
        if _is_unknown_through_a_fault(review, bet):
            unknown.add(account)
        elif bet.due is None or bet.paid is None:
            continue
        due = () if bet.presumed else bet.bounds or bet.amounts
        if so_far and due and bet.paid is not None:
            bounds[account] = so_far[0] + min(due) - bet.paid, so_far[1] + max(due) - bet.paid
        else:
            bounds[account] = None
    return [
        Debt(*account, owed[0]) if owed and account not in unknown else Debt(*account, None, owed)
        for account, owed in bounds.items()
        if account in unknown or owed != (0, 0)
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

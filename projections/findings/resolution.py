"""Work out the state of a finding, from its claims and the lines of adjustments on its round."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from domain.money import Currency, rescale
from projections.db.columns import AnyRow
from projections.db.reading import currency_of
from replay.findings.claims import Claim
from replay.verdict import Finding

State = Literal["open", "proposed", "adjusted", "accepted"]
UNRESOLVED = ("open", "proposed")


class _Line(NamedTuple):
    finding: str
    state: str
    amount: int
    unpaid: int


def resolve(
    finding: Finding, claims: Sequence[Claim], lines: Mapping[str, Sequence[AnyRow]]
) -> tuple[State, list[int | None]]:
    """Return the finding's state, leaving acceptances aside, and what remains of each claim.

    `lines` are those on its round, by player.
    """
    if not lines:
        return "open", [claim.owed for claim in claims]
    is_of_wallet = finding.kind == "wallet"
    corrects = "wallet" if is_of_wallet else "settlement"
    remainder_of = _wallet_remainder if is_of_wallet else _settlement_remainder
    # The charge for a free bet is due back as part of its hand's payout.
    is_settled_by_a_payout = finding.kind == "payout" or finding.rule == "free_bets"
    remaining, is_adjusted, is_proposed = [], False, False
    for claim in claims:
        of_player = [
            _line_of(row, claim.currency)
            for row in lines.get(claim.player, ())
            if (row.corrects, row.currency) == (corrects, claim.currency.code)
        ]
        # A wallet finding gets another id as rows come in, and is still the same debt.
        of_finding = [line for line in of_player if is_of_wallet or line.finding == finding.id]
        approved = [line for line in of_finding if line.state == "approved"]
        left, is_covered = remainder_of(claim, approved)
        is_set_off = is_settled_by_a_payout and claim.owed == 0
        remaining.append(left)
        is_adjusted |= is_covered or (is_set_off and _approved_total(of_player) != 0)
        is_proposed |= any(line.state == "proposed" for line in of_finding)
    if is_adjusted and all(left == 0 for left in remaining):
        return "adjusted", remaining
    return "proposed" if is_proposed else "open", remaining


def _line_of(row: AnyRow, currency: Currency) -> _Line:
    """Restate a line in a claim's digits, which a later wallet row may have made finer."""
    stored = currency_of(row)
    amount, unpaid = rescale(row.amount, stored, currency), rescale(row.unpaid, stored, currency)
    return _Line(row.finding, row.state, amount, unpaid)


def _settlement_remainder(claim: Claim, approved: Sequence[_Line]) -> tuple[int | None, bool]:
    """Return what remains of a claim on a settlement, and whether an adjustment covers it."""
    total = _approved_total(approved)
    if claim.owed is None:
        return 0 if total else None, total != 0
    return claim.owed - total, total != 0


def _wallet_remainder(claim: Claim, approved: Sequence[_Line]) -> tuple[int | None, bool]:
    """Return what remains of a claim on the wallet, and whether an adjustment covers it.

    Only unpaid amounts are taken off, since the claim already allows for what was paid.
    """
    unpaid = sum(line.unpaid for line in approved)
    if claim.owed is not None:
        return claim.owed - unpaid, unpaid != 0
    is_given_back = _approved_total(approved) != 0 and claim.wallet_net == -unpaid
    return 0 if is_given_back else None, is_given_back


def _approved_total(lines: Sequence[_Line]) -> int:
    """Add up the approved lines. A reversal brings the total back to nothing."""
    return sum(line.amount for line in lines if line.state == "approved")

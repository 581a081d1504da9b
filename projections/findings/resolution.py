"""The state of a finding, from its claims and the lines of adjustments on its round."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from domain.money import Currency, rescaled
from projections.db.columns import AnyRow
from replay.findings.claims import Claim
from replay.verdict import Finding

State = Literal["open", "proposed", "adjusted", "accepted"]
UNRESOLVED = ("open", "proposed")


class _Line(NamedTuple):
    finding: str
    state: str
    amount: int
    unpaid: int


def _line_of(row: AnyRow, currency: Currency) -> _Line:
    """Restate a line in a claim's digits, which a later wallet row may have made finer."""
    its = Currency(row.currency, row.digits)
    amount, unpaid = rescaled(row.amount, its, currency), rescaled(row.unpaid, its, currency)
    return _Line(row.finding, row.state, amount, unpaid)


def resolve(
    finding: Finding, claims: Sequence[Claim], lines: Sequence[AnyRow]
) -> tuple[State, list[int | None]]:
    """The state unless it is accepted, and what remains of each claim."""
    remaining, is_adjusted, is_proposed = [], False, False
    for claim in claims:
        whose = (
            "wallet" if finding.kind == "wallet" else "settlement",
            claim.player,
            claim.currency.code,
        )
        his = [
            _line_of(x, claim.currency)
            for x in lines
            if (x.corrects, x.player, x.currency) == whose
        ]
        # A wallet finding gets another id as rows come in, and is still the same debt.
        its = [x for x in his if finding.kind == "wallet" or x.finding == finding.id]
        approved = [x for x in its if x.state == "approved"]
        left, is_covered = (_of_a_wallet if finding.kind == "wallet" else _of_a_settlement)(
            claim, approved
        )
        is_set_off = finding.kind == "payout" and claim.owed == 0
        remaining.append(left)
        is_adjusted |= is_covered or (is_set_off and _total(his) != 0)
        is_proposed |= any(x.state == "proposed" for x in its)
    if is_adjusted and all(left == 0 for left in remaining):
        return "adjusted", remaining
    return "proposed" if is_proposed else "open", remaining


def _of_a_settlement(claim: Claim, approved: Sequence[_Line]) -> tuple[int | None, bool]:
    total = _total(approved)
    if claim.owed is None:
        return 0 if total else None, total != 0
    return claim.owed - total, total != 0


def _of_a_wallet(claim: Claim, approved: Sequence[_Line]) -> tuple[int | None, bool]:
    """What the wallet has paid has left the finding already."""
    unpaid = sum(line.unpaid for line in approved)
    if claim.owed is not None:
        return claim.owed - unpaid, unpaid != 0
    is_given_back = _total(approved) != 0 and claim.wallet_net == -unpaid
    return 0 if is_given_back else None, is_given_back


def _total(lines: Sequence[_Line]) -> int:
    """A reversal brings it back to nothing."""
    return sum(line.amount for line in lines if line.state == "approved")

"""Work out what each player of a round is still owed, after payments and acceptances.

A verdict's debts are as found, and never change.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, select

from domain.money import Currency, rescale
from projections.adjustments.tables import LINES
from projections.db.bulk import rows_where
from projections.db.columns import unindexed
from projections.db.reading import currency_of
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import CLAIMS, FINDINGS
from projections.rounds.tables import ROUNDS
from projections.wallet.queries import names_the_round
from replay.verdict import Debt, debt_json


@dataclass(frozen=True)
class Outstanding:
    """A player's due from settlement errors and wallet errors together. Below zero is overpaid."""

    player: str
    currency: Currency
    unresolved: int | None  # Neither approved nor accepted. None if it cannot be known.
    unpaid: int  # Approved, and in no wallet statement yet.

    @property
    def total(self) -> int | None:
        return None if self.unresolved is None else self.unresolved + self.unpaid


@dataclass(frozen=True)
class _Part:
    state: str  # "unresolved", "resolved" or "unpaid".
    currency: Currency
    amount: int | None


def outstanding_in(
    connection: Connection, positions: Collection[int], only: str | None = None
) -> dict[int, list[Outstanding]]:
    """Return what is left of the rounds at these positions. Players who are square are left out.

    `only` keeps to one player.
    """
    claims, findings, lines, rounds = CLAIMS.c, FINDINGS.c, LINES.c, ROUNDS.c
    parts: dict[tuple[int, str, str], list[_Part]] = defaultdict(list)
    its_finding = (findings.position == claims.position) & (findings.number == claims.number)
    query = select(CLAIMS, findings.state).join(FINDINGS, its_finding)
    if only:
        query = query.where(unindexed(claims.player) == only)
    for row in rows_where(connection, query, claims.position, positions):
        state = "unresolved" if row.state in UNRESOLVED else "resolved"
        part = _Part(state, currency_of(row), row.remaining)
        parts[row.position, row.player, row.currency].append(part)
    query = select(rounds.position, lines.player, lines.currency, lines.digits, lines.unpaid)
    query = query.join(LINES, names_the_round(LINES)).where(lines.unpaid != 0)
    if only:
        query = query.where(unindexed(lines.player) == only)
    for row in rows_where(connection, query, rounds.position, positions):
        part = _Part("unpaid", currency_of(row), row.unpaid)
        parts[row.position, row.player, row.currency].append(part)
    found: dict[int, list[Outstanding]] = {position: [] for position in positions}
    for (position, player, _), of_player in sorted(parts.items()):
        left = _add_up(player, of_player)
        if left.unresolved != 0 or left.unpaid:
            found[position].append(left)
    return found


def still_owed_json(outstanding: Iterable[Outstanding]) -> list[dict[str, Any]]:
    debts = (Debt(left.player, left.currency, left.total) for left in outstanding)
    return [debt_json(debt) for debt in debts if debt.amount != 0]


def _add_up(player: str, parts: list[_Part]) -> Outstanding:
    """Add up one currency's amounts in the finest digits that any of them has."""
    currency = max(part.currency for part in parts)
    sums: dict[str, int] = defaultdict(int)
    for part in parts:
        sums[part.state] += rescale(part.amount or 0, part.currency, currency)
    if any(part.amount is None and part.state == "unresolved" for part in parts):
        return Outstanding(player, currency, None, sums["unpaid"])
    # A wallet that paid what the game left out makes two findings, and only one may be accepted.
    is_square = sums["unresolved"] + sums["resolved"] == 0
    return Outstanding(player, currency, 0 if is_square else sums["unresolved"], sums["unpaid"])

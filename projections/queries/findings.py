"""List findings as the commands and the API print them, for all rounds or for those selected."""

from collections.abc import Collection, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from domain.streams import RoundKey
from projections.db.bulk import rows_where
from projections.db.columns import AnyRow
from projections.findings.queries import finding_of
from projections.findings.tables import FINDINGS
from projections.queries.selection import findings_in_scope
from projections.wallet.tables import TRANSACTIONS
from replay.verdict import Finding, finding_json

_finding = FINDINGS.c
_UNMATCHED = select(FINDINGS).where(_finding.is_unmatched)
_AT_THE_CASHIER = (
    _UNMATCHED.add_columns(TRANSACTIONS.c.id.label("transaction_id"))
    .join_from(FINDINGS, TRANSACTIONS, _finding.position == TRANSACTIONS.c.position)
    .where(TRANSACTIONS.c.round.is_(None))
)


class ListedFinding(NamedTuple):
    """A finding, with the round that it is on and its state."""

    source: str
    round: str | None  # None for a conflict over a deposit or withdrawal.
    finding: Finding
    state: str
    incident: str | None = None


def all_findings(connection: Connection) -> Iterator[ListedFinding]:
    """Yield the findings on recorded rounds in the order recorded, and then the others."""
    query = select(FINDINGS).where(~_finding.is_unmatched).order_by(*FINDINGS.primary_key)
    yield from map(listed_finding_of, connection.execute(query))
    yield from unmatched_findings(connection)


def unmatched_findings(connection: Connection, selected: bool = False) -> Iterator[ListedFinding]:
    """Yield the findings on wallet rows that match no recorded round, by source and round."""
    query = select(FINDINGS).where(_finding.is_unmatched, findings_in_scope(selected))
    query = query.order_by(_finding.round.is_(None), _finding.source, _finding.round)
    return map(listed_finding_of, connection.execute(query.order_by(*FINDINGS.primary_key)))


def unmatched_findings_on(
    connection: Connection, rounds: Collection[RoundKey], cashier_rows: Collection[tuple[str, str]]
) -> list[ListedFinding]:
    """Return those `unmatched_findings` that are on these rounds, deposits and withdrawals.

    Each is given by its source and its id.
    """
    keys, ids = set(rounds), {round_id for _, round_id in rounds}
    found = rows_where(connection, _UNMATCHED, _finding.round, ids)
    on_rounds = [row for row in found if (row.source, row.round) in keys]
    on_rounds.sort(key=attrgetter("source", "round", "position", "number"))
    keys, ids = set(cashier_rows), {id_ for _, id_ in cashier_rows}
    found = rows_where(connection, _AT_THE_CASHIER, TRANSACTIONS.c.id, ids)
    at_the_cashier = [row for row in found if (row.source, row.transaction_id) in keys]
    at_the_cashier.sort(key=attrgetter("source", "position", "number"))
    return list(map(listed_finding_of, on_rounds + at_the_cashier))


def listed_finding_of(row: AnyRow) -> ListedFinding:
    return ListedFinding(row.source, row.round, finding_of(row), row.state, row.incident)


def listed_finding_json(found: ListedFinding) -> dict[str, Any]:
    return {
        "round": found.round,
        "source": found.source,
        **finding_json(found.finding),
        "state": found.state,
        "incident": found.incident,
    }

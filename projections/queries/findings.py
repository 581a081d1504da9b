"""List findings as the commands and the API print them, for all rounds or for those selected."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from projections.db.columns import AnyRow
from projections.findings.queries import finding_of
from projections.findings.tables import FINDINGS
from projections.queries.selection import findings_in_scope
from replay.verdict import Finding, finding_json

_finding = FINDINGS.c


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

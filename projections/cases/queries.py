"""Read incidents' case files, and list write-offs."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from domain import stored
from domain.casework.incident import CaseFile
from domain.times import from_microseconds
from projections.cases.tables import CASE_EVENTS, WRITE_OFFS
from projections.db.bulk import rows_where
from projections.db.reading import optional_time


class ListedWriteOff(NamedTuple):
    id: str
    state: str
    incident: str
    findings: int
    proposed_by: str
    proposed_at: datetime
    answered_by: str | None
    answered_at: datetime | None


def case_files(connection: Connection, incidents: Collection[str]) -> dict[str, CaseFile]:
    """Return the file of each incident, which is empty if nobody has worked on it."""
    files = {id_: CaseFile() for id_ in incidents}
    query = select(CASE_EVENTS).order_by(CASE_EVENTS.c.position)
    for position, id_, topic, body in rows_where(connection, query, CASE_EVENTS.c.incident, files):
        files[id_].take(stored.decode("the journal", position, topic, body.encode()))
    return files


def incidents_with_a_file(connection: Connection) -> list[str]:
    """Return the incidents that staff have worked on, the one taken up last first."""
    events = CASE_EVENTS.c
    query = select(events.incident).group_by(events.incident)
    return list(connection.scalars(query.order_by(func.min(events.position).desc())))


def latest_write_offs(
    connection: Connection, limit: int | None, **filters: str
) -> list[ListedWriteOff]:
    """Return write-offs, the latest first. `filters` are values of their columns."""
    query = select(WRITE_OFFS).filter_by(**filters).order_by(WRITE_OFFS.c.position.desc())
    return [
        ListedWriteOff(
            row.id,
            row.state,
            row.incident,
            row.findings,
            row.proposed_by,
            from_microseconds(row.proposed_us),
            row.answered_by,
            optional_time(row.answered_us),
        )
        for row in connection.execute(query.limit(limit))
    ]


def count_waiting_write_offs(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(WRITE_OFFS.c.state == "proposed")) or 0

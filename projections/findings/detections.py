"""Read when incidents' findings were detected, at a small cost for each incident."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, func, select

from domain.times import from_microseconds, to_microseconds
from projections.db.bulk import is_empty, rows_where
from projections.findings.tables import CLEARED, FINDINGS, INCIDENT_COUNTS

_NEXT_DETECTIONS = select(
    *(
        select(func.min(table.c.detected_us))
        .where(table.c.incident == bindparam("id"), table.c.detected_us > bindparam("after_us"))
        .scalar_subquery()
        for table in (FINDINGS, CLEARED)
    )
)


class Detections(NamedTuple):
    """When an incident's first and last findings were detected."""

    book: str
    began: datetime  # When its first round was played, or else recorded.
    first: datetime
    last: datetime


def detections_of(connection: Connection, incidents: Collection[str]) -> dict[str, Detections]:
    """Return the times of those incidents that have findings. Each is one look into an index."""
    found: dict[str, Detections] = {}
    counted = INCIDENT_COUNTS.c.incident
    for table in FINDINGS, CLEARED:
        if is_empty(connection, table):
            continue
        its = table.c
        ends = func.min(its.at_us), func.min(its.detected_us), func.max(its.detected_us)
        parts = [select(its.book).limit(1), *map(select, ends)]
        cells = (part.where(its.incident == counted).scalar_subquery() for part in parts)
        query = select(counted, *cells).group_by(counted)
        for id_, book, *times in rows_where(connection, query, counted, incidents):
            if book is not None:
                new = Detections(book, *map(from_microseconds, times))
                found[id_] = _together(found[id_], new) if id_ in found else new
    return found


def next_detection(connection: Connection, incident: str, after: datetime) -> datetime | None:
    """Return the first time after this at which one of the incident's findings was detected."""
    asked = {"id": incident, "after_us": to_microseconds(after)}
    times = [at for at in connection.execute(_NEXT_DETECTIONS, asked).one() if at is not None]
    return from_microseconds(min(times)) if times else None


def _together(one: Detections, other: Detections) -> Detections:
    began, first = min(one.began, other.began), min(one.first, other.first)
    return Detections(one.book, began, first, max(one.last, other.last))

"""Read the audit log: who did what, and when."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select, text

from domain.times import from_microseconds
from projections.activity.tables import ACTIVITY


class Activity(NamedTuple):
    position: int
    by: str
    at: datetime
    action: str  # The event's topic without its version, or a `staff-acted` event's own word.
    subject: str | None
    detail: str | None


def latest(
    connection: Connection, limit: int, before: int | None = None, by: str | None = None
) -> list[Activity]:
    """Return a page of the log, the latest first: one person's entries, or everyone's."""
    query = select(ACTIVITY).order_by(ACTIVITY.c.position.desc()).limit(limit)
    if before:
        query = query.where(ACTIVITY.c.position < before)
    if by:
        query = query.filter_by(by=by)
    return [
        Activity(position, name, from_microseconds(at_us), action, subject, detail)
        for position, name, at_us, action, subject, detail in connection.execute(query)
    ]


def was_erased(connection: Connection, player: str) -> bool:
    """Return whether the free text about a player has ever been erased."""
    is_erasure = text("action = 'texts-erased'")  # A bound value would not use the partial index.
    query = select(ACTIVITY.c.position).where(is_erasure).filter_by(subject=player)
    return connection.scalar(query.limit(1)) is not None

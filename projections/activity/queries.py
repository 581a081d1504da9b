"""Read the audit log: who did what, and when."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select, text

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
    return list(_read(connection, query))


def concerning(connection: Connection, name: str, actions: Sequence[str]) -> Iterator[Activity]:
    """Yield all that someone did, and those of some actions that were done to them."""
    entry = ACTIVITY.c
    is_theirs = (entry.by == name) | (entry.action.in_(actions) & (entry.subject == name))
    return _read(connection, select(ACTIVITY).where(is_theirs).order_by(entry.position))


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Activity]:
    for position, name, at_us, action, subject, detail in connection.execute(query):
        yield Activity(position, name, from_microseconds(at_us), action, subject, detail)


def last_sign_ins(connection: Connection, names: Collection[str]) -> dict[str, datetime]:
    """Return when each of these users last signed in, leaving out those who never have."""
    query = (
        select(ACTIVITY.c.by, func.max(ACTIVITY.c.at_us))
        .where(ACTIVITY.c.by.in_(names), ACTIVITY.c.action == "signed-in")
        .group_by(ACTIVITY.c.by)
    )
    return {name: from_microseconds(at_us) for name, at_us in connection.execute(query)}


def was_erased(connection: Connection, player: str) -> bool:
    """Return whether the free text about a player has ever been erased."""
    is_erasure = text("action = 'texts-erased'")  # A bound value would not use the partial index.
    query = select(ACTIVITY.c.position).where(is_erasure).filter_by(subject=player)
    return connection.scalar(query.limit(1)) is not None

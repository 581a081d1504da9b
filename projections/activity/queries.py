"""Read the audit log: who did what, and when."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, select, text

from domain import events as e
from domain.casework import events as d
from domain.stored import TOPICS
from domain.streams import ROUND_PREFIX, is_token
from domain.times import from_microseconds, to_microseconds
from journal.reader import Run
from projections.activity.tables import ACTIVITY
from projections.db.bulk import insert_rows

_NAMING_SOMEONE = frozenset(
    {e.ImportStarted, e.ImportRetracted, e.VersionAccepted, e.KeyReplaced}
    | {e.ShoeRetired, e.RoundVoided}
    | {kind for kind in TOPICS if issubclass(kind, d.Act)}
)


class Activity(NamedTuple):
    position: int
    by: str
    at: datetime
    action: str  # The event's topic without its version, or a `staff-acted` event's own word.
    subject: str | None
    detail: str | None


def note(connection: Connection, runs: Sequence[Run]) -> None:
    rows = []
    for run in runs:
        if _NAMING_SOMEONE.isdisjoint(map(type, run.events)):
            continue
        events: Sequence[Any] = run.events
        for position, event in enumerate(events, run.position):
            # A game server's batches are in the list of imports, and would drown this one.
            if type(event) in _NAMING_SOMEONE and event.by and not is_token(event.by):
                what = _described(run.stream, event)
                rows.append((position, event.by, to_microseconds(event.at), *what))
    insert_rows(connection, ACTIVITY, rows)


def _described(stream: str, event: e.Event) -> tuple[str, str | None, str | None]:
    action, subject = TOPICS[type(event)].partition("/")[0], stream.partition("/")[2] or None
    match event:
        case d.StaffActed():
            # PostgreSQL cannot hold a NUL, and a sealed event cannot be put right.
            subject, detail = (x and x.replace("\0", "%00") for x in (event.subject, event.detail))
            return event.action, subject, detail
        case e.VersionAccepted() | e.RoundVoided():
            source, _, round_id = stream.removeprefix(ROUND_PREFIX).split("/", 2)
            return action, f"{source}/{round_id}", event.reason
        case d.GameOffered():
            return action, subject, f"digest {event.ruleset[:12]}"
        case d.AcceptanceMade():
            return action, event.incident, f"{event.findings:,} in all"
        case d.FindingReopened():
            return action, event.finding, None
        case d.DisputeRoundAdded() | d.DisputeRoundRemoved():
            return action, subject, f"{event.source}/{event.round}"
        case e.ImportRetracted() | e.KeyReplaced() | e.ShoeRetired():
            return action, subject, event.reason
    details = (getattr(event, name, None) for name in ("file", "owner", "outcome"))
    return action, subject, next(filter(None, details), None)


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

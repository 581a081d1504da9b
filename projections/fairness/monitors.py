"""Keep the row of each fairness monitor: create it, note its closings, and rewind it.

A closing restarts the monitor's tests when its next round comes. Until then, the stored results
are those from before, and `results_of` gives the ones that count.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, select

from domain.casework.events import AlarmClosed
from domain.errors import DamagedJournalError
from domain.events import Book, PartRecorded, RoundOpened
from domain.streams import ALARM_PREFIX, round_key_of
from domain.times import to_microseconds
from journal.reader import Run
from projections.db.bulk import in_chunks, insert_rows
from projections.db.columns import AnyRow, as_json, from_json, key_of
from projections.fairness.tables import (
    MONITOR_BLOCKS,
    MONITOR_DAYS,
    MONITOR_SHOES,
    MONITORS,
    Block,
    Closing,
)
from replay.fairness.monitor import MonitorResults, MonitorState

_monitor = MONITORS.c

# Building a statement costs more than running it, and every post runs these.
_KEYS = select(_monitor.key).where(_monitor.key.in_(bindparam("keys", expanding=True)))
_UPDATE = MONITORS.update().where(_monitor.id == bindparam("monitor"))


Subject = tuple[Book, str, str | None, str]  # A monitor's book, source, table and ruleset.


class RewindPoint(NamedTuple):
    """A point that a monitor can go on from."""

    block: int  # The first that it has yet to take.
    reach: int  # Where the last round before that block ended.
    results: str
    state: str


def key_for(event: RoundOpened | AlarmClosed) -> str:
    """Return the key of the monitor that a round or an alarm belongs to."""
    return key_of(event.book, event.source, event.table, event.ruleset)


def closings_in(runs: Iterable[Run]) -> list[tuple[str, Closing]]:
    """Return the closings of alarms among these events, each with its monitor's key."""
    return [
        (key_for(event), Closing(at, event.tested_to, event.number, to_microseconds(event.at)))
        for run in runs
        if run.stream.startswith(ALARM_PREFIX)
        for at, event in enumerate(run.events, run.position)
        if type(event) is AlarmClosed
    ]


def closings_of(row: AnyRow) -> list[Closing]:
    return from_json(row.closings, list[Closing]) if row.closings else []


def results_of(row: AnyRow) -> MonitorResults:
    """Return a monitor's results since its last closing."""
    results = from_json(row.results, MonitorResults)
    for _ in closings_of(row)[results.restarts :]:
        results = results.restarted()
    return results


def add_closing(connection: Connection, key: str, closing: Closing) -> int:
    """Note a closing. Return the position from which its monitor has to take its rounds again."""
    row = connection.execute(select(MONITORS).filter_by(key=key)).first()
    if row is None:
        raise DamagedJournalError(
            f"Event {closing.position} closes an alarm at a table that has had no round."
        )
    closings = as_json([*closings_of(row), closing])
    update(connection, [{"monitor": row.id, "closings": closings, "began_at": closing.position}])
    # The numbers are behind during a catch-up, so the closed tests may have had another.
    return closing.tested_to + 1 if row.number == closing.number else last_restart(row)


def last_restart(row: AnyRow) -> int:
    """Return the position from which a monitor's rounds are tested under its present number."""
    return max((closing.tested_to + 1 for closing in closings_of(row)), default=0)


def subjects_in(runs: Iterable[Run]) -> dict[Subject, None]:
    """Return, in order, what each round or part that these runs begin would be monitored under.

    Whether it is in force does not matter, so that a monitor's id never changes.
    """
    subjects: dict[Subject, None] = {}
    for run in runs:
        if type(opened := run.events[0]) is RoundOpened:
            subjects[opened.book, opened.source, opened.table, opened.ruleset] = None
        if PartRecorded in map(type, run.events):
            source, _ = round_key_of(run.stream)
            parts = (event for event in run.events if type(event) is PartRecorded)
            subjects |= {("real", source, part.table, part.ruleset): None for part in parts}
    return subjects


def create_missing(connection: Connection, subjects: Iterable[Subject]) -> None:
    """Give each of these subjects a monitor, if it has none. Ids go in that order."""
    by_key = {key_of(*subject): subject for subject in subjects}
    known = {key for keys in in_chunks(by_key) for key in connection.scalars(_KEYS, {"keys": keys})}
    if new := [(key, subject) for key, subject in by_key.items() if key not in known]:
        first_id = 1 + (connection.scalar(select(func.max(_monitor.id))) or 0)
        empty = as_json(MonitorResults()), as_json(Block()), as_json(MonitorState())
        rows = [
            (id_, key, book, None, None, source, table, ruleset, 0, None)
            for id_, (key, (book, source, table, ruleset)) in enumerate(new, first_id)
        ]
        insert_rows(connection, MONITORS, [row + empty for row in rows])


def rewind(connection: Connection, key: str, position: int) -> Iterator[list[int]]:
    """Take a monitor back to before a position. Yield the positions of the rounds it forgets."""
    if row := connection.execute(select(MONITORS).filter_by(key=key)).first():
        point = rewind_point(connection, row.id, position)
        yield from rounds_since(connection, row, point)
        rewind_to(connection, row, point)


def rewind_point(connection: Connection, monitor: int, position: int) -> RewindPoint:
    """Return a monitor's last snapshot from before a position, or else its beginning."""
    blocks = MONITOR_BLOCKS.c
    snapshots = select(blocks.block + 1, blocks.reach, blocks.results, blocks.state).where(
        blocks.monitor == monitor, blocks.reach < position, blocks.state.is_not(None)
    )
    latest = connection.execute(snapshots.order_by(blocks.block.desc()).limit(1)).first()
    return RewindPoint(*latest or (0, 0, as_json(MonitorResults()), as_json(MonitorState())))


def rounds_since(connection: Connection, row: AnyRow, point: RewindPoint) -> Iterator[list[int]]:
    """Yield the positions of the rounds that a monitor has taken since a rewind point."""
    yield from_json(row.block, Block).positions
    blocks = select(MONITOR_BLOCKS.c.positions).filter_by(monitor=row.id)
    for positions in connection.scalars(blocks.where(MONITOR_BLOCKS.c.block >= point.block)):
        yield from_json(positions, list[int])


def rewind_to(connection: Connection, row: AnyRow, point: RewindPoint) -> None:
    for table in MONITOR_BLOCKS, MONITOR_SHOES, MONITOR_DAYS:
        is_later = table.c.monitor == row.id, table.c.block >= point.block
        connection.execute(delete(table).where(*is_later))
    results = from_json(point.results, MonitorResults)
    columns = state_columns(results, closings_of(row), point.state, Block())
    began_at = row.began_at if point.block or row.closings else None
    update(connection, [{"monitor": row.id, "began_at": began_at} | columns])


def state_columns(
    results: MonitorResults, closings: Sequence[Closing], state: str, block: Block
) -> dict[str, Any]:
    """Return the columns that say where a monitor's tests stand."""
    are_closed = results.restarts < len(closings)
    return {
        "alarms": 0 if are_closed else len(results.alarms) + bool(results.impossible),
        "results": as_json(results),
        "state": state,
        "block": as_json(block),
    }


def update(connection: Connection, changes: list[dict[str, Any]]) -> None:
    """Update monitors. Each change has the id in `monitor`, and the same columns as the others."""
    if changes:
        connection.execute(_UPDATE, changes)

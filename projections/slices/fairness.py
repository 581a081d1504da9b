"""Feed the surveyed rounds to the fairness monitors.

A monitor takes its rounds in order, so its tasks follow one another. Monitors run side by side.
"""

from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path

import msgspec
from sqlalchemy import (
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    func,
    select,
    tuple_,
)

from projections.db.bulk import insert_rows, rows_where
from projections.db.columns import AnyRow, Position, Text, from_json, key_of
from projections.db.tables import key_column
from projections.fairness import feeding, monitors, numbering
from projections.fairness.feeding import RoundToFeed
from projections.fairness.monitors import Subject
from projections.fairness.projection import keep_digests
from projections.fairness.tables import (
    METADATA,
    MONITOR_DAYS,
    MONITOR_SHOES,
    MONITORS,
    Closing,
)
from projections.slices.jobs import Job, Tasks
from projections.slices.reading import JournalSource, NeedsOrderError
from projections.slices.scratch import (
    Rows,
    RowsByTable,
    add_file,
    contents_of,
    fill,
    rows_of,
    scratch_views,
)
from projections.slices.survey import Feed
from replay.fairness.monitor import MonitorResults

ROUNDS_PER_TASK = 5000
_MOST_MONITORS_PER_TASK = 1000  # Each takes far more memory than a round.

_TABLES = list(METADATA.tables.values())
_FEEDS = Table(
    "feeds",
    MetaData(),
    key_column("id", Integer),
    Column("key", Text, nullable=False),
    *(Column(name, Position, nullable=False) for name in ("window_number", "began_at", "rounds")),
    *(Column(name, LargeBinary, nullable=False) for name in ("shoes", "packed")),
    Index("ix_feeds_order", "key", "window_number", "rounds", "began_at"),
    prefixes=["TEMPORARY"],
)
_feed, _monitor = _FEEDS.c, MONITORS.c
_unpack_rounds = msgspec.msgpack.Decoder(list[RoundToFeed]).decode


class Feeds:
    """The rounds that wait for their monitors, kept on disk."""

    def __init__(self, connection: Connection, folder: Path) -> None:
        self.rounds = 0
        self.first_blocks: dict[int, int] = {}  # By id, where each resumed monitor goes on from.
        self._connection = connection
        self._file = folder / "monitors.db"
        self._fed_until: dict[str, int] = {}  # By key, for monitors that are resumed.
        self._closings: dict[str, list[Closing]] = {}  # By key.
        _FEEDS.create(connection)

    def add(self, feeds: Sequence[Feed], closings: Iterable[tuple[str, Closing]]) -> None:
        for key, closing in closings:
            insort(self._closings.setdefault(key, []), closing, key=attrgetter("position"))
        insert_rows(self._connection, _FEEDS, [(None, *feed) for feed in feeds])
        self.rounds += sum(feed.rounds for feed in feeds)

    def start_monitors(self, subjects: Iterable[Iterable[Subject]]) -> None:
        """Make the monitors of the whole journal, and number them by when they begin."""
        connection = self._connection
        for of_one_slice in subjects:
            monitors.create_missing(connection, of_one_slice)
        began_at = select(func.min(_feed.began_at)).where(_feed.key == _monitor.key)
        connection.execute(MONITORS.update().values(began_at=began_at.scalar_subquery()))
        for key, closings in self._closings.items():
            for closing in closings:
                monitors.add_closing(connection, key, closing)
        numbering.number_by_rank(connection)

    def resume_monitors(self, kept: Connection, since: Mapping[str, int]) -> None:
        """Take up stored monitors from before a position each, by key. The others are not fed."""
        for row in rows_where(kept, select(MONITORS), _monitor.key, since):
            if key_of(row.book, row.source, row.table_name, row.ruleset) != row.key:
                raise NeedsOrderError("The views have a table's fairness tests under another name.")
            if monitors.closings_of(row) != self._closings.get(row.key, []):
                raise NeedsOrderError("The views have other closings of a table's alarms.")
            point = monitors.rewind_point(kept, row.id, since[row.key])
            self.first_blocks[row.id] = point.block
            self._fed_until[row.key] = point.reach
            insert_rows(self._connection, MONITORS, [tuple(row)])
            monitors.rewind_to(self._connection, row, point)
            packed = self._connection.scalars(select(_feed.shoes).filter_by(key=row.key))
            shoes = select(MONITOR_SHOES).filter_by(monitor=row.id)
            shoes = shoes.where(MONITOR_SHOES.c.block < point.block)
            seen = rows_where(kept, shoes, MONITOR_SHOES.c.shoe, _shoes_in(packed))
            insert_rows(self._connection, MONITOR_SHOES, list(map(tuple, seen)))
        if len(self._fed_until) != len(since):
            raise NeedsOrderError("The views lack a table's fairness tests.")

    def jobs(self, tasks: Tasks, on_fed: Callable[[int], None]) -> Iterator[Job]:
        """Yield a job for each large monitor, and for each group of small ones."""
        sizes = select(_feed.key, func.sum(_feed.rounds).label("rounds"))
        sizes = sizes.where(_feed.key.in_(select(_monitor.key))).group_by(_feed.key)
        groups = _in_tasks(self._connection.execute(sizes.order_by(_feed.key)))
        for first, last in [(group[0].key, group[-1].key) for group in groups]:
            yield self._job(tasks, first, last, on_fed)

    def _job(
        self,
        tasks: Tasks,
        first_key: str,
        last_key: str,
        on_fed: Callable[[int], None],
    ) -> Job:
        connection, place = self._connection, (_feed.key, _feed.window_number)
        windows = select(*place, func.sum(_feed.rounds).label("rounds")).group_by(*place)
        windows = windows.where(
            _feed.key.between(first_key, last_key), _feed.key.in_(select(_monitor.key))
        )
        for group in list(_in_tasks(connection.execute(windows.order_by(*place)))):
            is_in_group = tuple_(*place).between(tuple_(*group[0][:2]), tuple_(*group[-1][:2]))
            feeds = connection.execute(select(_FEEDS).where(is_in_group)).all()
            state = self._state_for(feeds)
            fed_until = {row.key: self._fed_until.get(row.key, 0) for row in group}
            packed = [feed.packed for feed in feeds if feed.key in fed_until]
            changed = yield tasks.executor.submit(
                feed_monitors, tasks.journal, state, packed, fed_until
            )
            self._file.write_bytes(changed)
            add_file(connection, self._file, _TABLES)
            on_fed(sum(row.rounds for row in group))

    def _state_for(self, feeds: Sequence[AnyRow]) -> dict[str, Rows]:
        """Return the rows that the monitors need in order to take these rounds."""
        connection, keys = self._connection, {feed.key for feed in feeds}
        state: dict[str, Rows] = {
            table.name: [] for table in (MONITORS, MONITOR_SHOES, MONITOR_DAYS)
        }
        for row in rows_where(connection, select(MONITORS), _monitor.key, keys):
            state[MONITORS.name].append(tuple(row))
            if not from_json(row.results, MonitorResults).all_rounds:
                continue
            shoes = _shoes_in(feed.shoes for feed in feeds if feed.key == row.key)
            seen = select(MONITOR_SHOES).filter_by(monitor=row.id)
            state[MONITOR_SHOES.name] += map(
                tuple, rows_where(connection, seen, MONITOR_SHOES.c.shoe, shoes)
            )
            block = select(func.max(MONITOR_DAYS.c.block)).filter_by(monitor=row.id)
            days = select(MONITOR_DAYS).filter_by(monitor=row.id, block=connection.scalar(block))
            state[MONITOR_DAYS.name] += rows_of(connection, days)
        return state


def feed_monitors(
    source: JournalSource, state: RowsByTable, packed: Sequence[bytes], fed_until: Mapping[str, int]
) -> bytes:
    """A worker's task: feed monitors the rounds that ended after `fed_until`. Return their rows."""
    unpacked = chain.from_iterable(map(_unpack_rounds, packed))
    rounds = [round_ for round_ in unpacked if round_.ended_at > fed_until[round_.key]]
    rounds.sort(key=attrgetter("ended_at"))
    with source.open() as journal, scratch_views(_TABLES) as connection:
        fill(connection, _TABLES, state)
        feeding.feed(connection, journal, rounds)
        keep_digests(connection, rounds)
        return contents_of(connection)


def _shoes_in(packed: Iterable[bytes]) -> set[str]:
    return set(chain.from_iterable(map(msgspec.msgpack.decode, packed)))


def _in_tasks(rows: Iterable[AnyRow]) -> Iterator[list[AnyRow]]:
    """Group consecutive rows until they have enough `rounds` for a task."""
    group: list[AnyRow] = []
    rounds = 0
    for row in rows:
        group.append(row)
        rounds += row.rounds
        if rounds >= ROUNDS_PER_TASK or len(group) == _MOST_MONITORS_PER_TASK:
            yield group
            group, rounds = [], 0
    if group:
        yield group

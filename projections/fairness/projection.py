"""Keep the fairness watches up as rounds end.

A watch depends on the order of its rounds, so one cannot be taken out of it. All rows therefore
carry their block, and a correction winds the watch back to before the first round that it touches.

A watch's share of the risk of a false alarm goes by its number. That is its rank among the watches
that have rounds, so a table that was retracted leaves no share unused.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, get_args

from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, func, select

from domain.cards import Card
from domain.events import Book, RoundOpened
from domain.rounds.record import RoundRecord
from domain.times import to_microseconds
from journal.reader import Reader
from projections.db.bulk import delete_rows, insert_rows, rows_where
from projections.db.columns import AnyRow, as_json, from_json, key_of
from projections.db.rollups import DAY
from projections.fairness.tables import MONITOR_BLOCKS, MONITOR_DAYS, MONITOR_SHOES, MONITORS
from replay.fairness.monitor import Record, Watch, Workings, alarms_under
from replay.fairness.sums import Sums, add_all
from replay.fairness.trials import cards_in
from replay.fairness.unseen import Unseen

BLOCKS_PER_SNAPSHOT = 20
TABLES = (MONITORS, MONITOR_BLOCKS, MONITOR_SHOES, MONITOR_DAYS)


_SPOILT = "!"  # In a shoe's cards: it has dealt one that it cannot hold, so its count is unknown.


class Ended(Struct, gc=False, array_like=True):
    position: int
    ended_at: int  # Rounds are watched in the order of this position.
    opened: RoundOpened
    record: RoundRecord


class Moment(Struct, array_like=True):
    round: str
    at_us: int
    is_timed: bool  # Or it is the time recorded.


class Block(Struct):
    """The rounds since the last look."""

    positions: list[int] = []
    first: Moment | None = None


def scope_key(opened: RoundOpened) -> str:
    return key_of(opened.book, opened.source, opened.table, opened.ruleset)


@dataclass
class _Open:
    id: int
    began_at: int
    number: int
    watch: Watch
    block: Block
    shoes: dict[str, Unseen | None] = field(default_factory=dict)
    seen: dict[str, list[Card]] = field(default_factory=dict)  # Before this batch, by shoe.
    cards: dict[tuple[str, int], list[Card]] = field(default_factory=dict)  # By shoe and block.
    days: dict[tuple[int, int], Sums] = field(default_factory=dict)  # By day and block.


class Watcher:
    """Keeps the watches in the views' own tables. One in another process can take its place."""

    def watch(self, connection: Connection, journal: Reader, rounds: Sequence[Ended]) -> None:
        if rounds:
            _watch_rounds(connection, journal, rounds)

    def add_watches(self, connection: Connection, openings: Sequence[RoundOpened]) -> None:
        """Give each of these rounds' tables a watch, if it has none. Ids go in that order."""
        _add_watches(connection, {scope_key(opened): opened for opened in openings})

    def wind_back(self, connection: Connection, key: str, position: int) -> Iterator[list[int]]:
        """Take a watch back to before a position. Yield the positions of the rounds it forgets."""
        return _wind_back(connection, key, position)

    def renumber(self, connection: Connection, journal: Reader) -> list[str]:
        """Number the watches by rank again. Return the keys of those whose alarms may change."""
        return _renumber(connection, journal)


def _watch_rounds(connection: Connection, journal: Reader, rounds: Sequence[Ended]) -> None:
    by_key: dict[str, list[Ended]] = {}
    for ended in rounds:
        by_key.setdefault(scope_key(ended.opened), []).append(ended)
    _add_watches(connection, {key: its[0].opened for key, its in by_key.items()})
    found = rows_where(connection, select(MONITORS), MONITORS.c.key, by_key)
    rows = {row.key: row for row in found}
    numbers = {book: _numbers_after_the_last(connection, book) for book in get_args(Book)}
    scopes, blocks = [], []
    for key, its_rounds in by_key.items():
        row = rows[key]
        scope = _resume(connection, journal, row, row.number or next(numbers[row.book]), its_rounds)
        blocks += [block for ended in its_rounds if (block := _take(scope, ended))]
        scope.shoes.clear()  # They are large, and a batch can have a thousand tables.
        scopes.append(scope)
    insert_rows(connection, MONITOR_BLOCKS, blocks)
    _write(connection, scopes)


def _add_watches(connection: Connection, openings: dict[str, RoundOpened]) -> None:
    column = MONITORS.c.key
    known = {row.key for row in rows_where(connection, select(column), column, openings)}
    if new := [(key, opened) for key, opened in openings.items() if key not in known]:
        first_id = 1 + (connection.scalar(select(func.max(MONITORS.c.id))) or 0)
        empty = as_json(Record()), as_json(Block()), as_json(Workings())
        rows = [
            (id_, key, opened.book, None, None, opened.source, opened.table, opened.ruleset, 0)
            for id_, (key, opened) in enumerate(new, first_id)
        ]
        insert_rows(connection, MONITORS, [row + empty for row in rows])


def _numbers_after_the_last(connection: Connection, book: Book) -> Iterator[int]:
    last = connection.scalar(select(func.max(MONITORS.c.number)).filter_by(book=book))
    yield from count((last or 0) + 1)


def _wind_back(connection: Connection, key: str, position: int) -> Iterator[list[int]]:
    row = connection.execute(select(MONITORS).filter_by(key=key)).first()
    if row is None:
        return
    b = MONITOR_BLOCKS.c
    its = b.monitor == row.id
    first = connection.scalar(select(func.min(b.block)).where(its, b.reach >= position))
    if first is None:
        first = connection.scalar(select(func.count()).where(its)) or 0
    first -= first % BLOCKS_PER_SNAPSHOT
    yield from_json(row.block, Block).positions
    for positions in connection.scalars(select(b.positions).where(its, b.block >= first)):
        yield from_json(positions, list[int])
    before = connection.execute(select(b.record, b.workings).where(its, b.block == first - 1))
    record, workings = before.first() or (as_json(Record()), as_json(Workings()))
    for table in MONITOR_BLOCKS, MONITOR_SHOES, MONITOR_DAYS:
        connection.execute(delete(table).where(table.c.monitor == row.id, table.c.block >= first))
    state = _state(from_json(record, Record), workings, Block())
    _update(connection, [{"watch": row.id, "began_at": row.began_at if first else None} | state])


def _renumber(connection: Connection, journal: Reader) -> list[str]:
    c = MONITORS.c
    is_emptied = c.began_at.is_(None), c.number.is_not(None)
    connection.execute(MONITORS.update().where(*is_emptied).values(number=None))
    rank = func.row_number().over(partition_by=c.book, order_by=c.began_at).label("rank")
    ranked = select(c.id, c.number, rank).where(c.began_at.is_not(None)).subquery().c
    moved = select(ranked.id, ranked.rank).where(ranked.number != ranked.rank)
    numbers = {row.id: row.rank for row in connection.execute(moved)}
    _update(connection, ({"watch": id_, "number": number} for id_, number in numbers.items()))
    keys = []
    query = select(c.key, c.book, c.number, c.ruleset, c.record)
    for row in rows_where(connection, query, c.id, numbers):
        record, rules = from_json(row.record, Record), journal.ruleset(row.ruleset)
        if record.alarms or alarms_under(record, row.book, row.number, rules):
            keys.append(row.key)
    return keys


def _resume(
    connection: Connection, journal: Reader, row: AnyRow, number: int, rounds: list[Ended]
) -> _Open:
    """Load a watch, with what it has seen of these rounds' shoes."""
    record, workings = from_json(row.record, Record), from_json(row.workings, Workings)
    watch = Watch(journal.ruleset(row.ruleset), row.book, number, record, workings)
    began_at = row.began_at or rounds[0].ended_at
    scope = _Open(row.id, began_at, number, watch, from_json(row.block, Block))
    if not record.rounds:
        return scope
    s, d = MONITOR_SHOES.c, MONITOR_DAYS.c
    names = {ended.record.shoe for ended in rounds if ended.record.shoe is not None}
    query = select(MONITOR_SHOES).where(s.monitor == row.id).order_by(s.shoe, s.block)
    for shoe in rows_where(connection, query, s.shoe, names):
        scope.seen.setdefault(shoe.shoe, []).extend(shoe.cards.split())
        if shoe.block == watch.block:
            scope.cards[shoe.shoe, shoe.block] = shoe.cards.split()
    days = select(MONITOR_DAYS).where(d.monitor == row.id, d.block == watch.block)
    for day in connection.execute(days):
        scope.days[day.day_us, day.block] = from_json(day.money, Sums)
    return scope


def _take(scope: _Open, ended: Ended) -> tuple[Any, ...] | None:
    """Returns the block's row, if the round completes one."""
    watch, record, number = scope.watch, ended.record, scope.watch.block
    name = record.shoe if watch.rules.deck_count else None
    if name is not None and name not in scope.shoes:
        seen = scope.seen.get(name, [])
        scope.shoes[name] = None if _SPOILT in seen else Unseen(watch.rules.deck_count, seen)
    shoe = None if name is None else scope.shoes[name]
    money, fits = watch.take(record, shoe)
    if name is not None and shoe:
        scope.cards.setdefault((name, number), []).extend(cards_in(record) if fits else [_SPOILT])
        scope.shoes[name] = shoe if fits else None
    at_us = to_microseconds(record.time or ended.opened.recorded_at)
    add_all(scope.days.setdefault((at_us - at_us % DAY, number), {}), money)
    block, moment = scope.block, Moment(record.round, at_us, record.time is not None)
    block.positions.append(ended.position)
    block.first = block.first or moment
    if watch.block == number:
        return None
    scope.block = Block()
    is_snapshot = watch.block % BLOCKS_PER_SNAPSHOT == 0
    return (
        *(scope.id, number, ended.ended_at, as_json(block.first), as_json(moment)),
        *(as_json(watch.record.money), as_json(watch.record.totals), as_json(block.positions)),
        *((as_json(watch.record), as_json(watch.workings())) if is_snapshot else (None, None)),
    )


def _write(connection: Connection, scopes: Sequence[_Open]) -> None:
    shoes: list[tuple[Any, ...]] = []
    days: list[tuple[Any, ...]] = []
    changes = []
    for scope in scopes:
        shoes += [(scope.id, *key, " ".join(cards)) for key, cards in scope.cards.items()]
        days += [(scope.id, block, day, as_json(sums)) for (day, block), sums in scope.days.items()]
        state = _state(scope.watch.record, as_json(scope.watch.workings()), scope.block)
        changes.append(
            {"watch": scope.id, "began_at": scope.began_at, "number": scope.number} | state
        )
    for table, rows in (MONITOR_SHOES, shoes), (MONITOR_DAYS, days):
        delete_rows(connection, table, table.primary_key.columns.keys(), [row[:3] for row in rows])
        insert_rows(connection, table, rows)
    _update(connection, changes)


def _state(record: Record, workings: str, block: Block) -> dict[str, Any]:
    return {
        "alarms": len(record.alarms) + bool(record.impossible),
        "record": as_json(record),
        "workings": workings,
        "block": as_json(block),
    }


def _update(connection: Connection, changes: Iterable[dict[str, Any]]) -> None:
    """Each change has the `watch` to update, and the same columns as the others."""
    if listed := list(changes):
        connection.execute(MONITORS.update().where(MONITORS.c.id == bindparam("watch")), listed)

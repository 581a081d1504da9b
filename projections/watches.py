"""Keep the fairness watches up as rounds end.

A watch depends on the order of its rounds, so one cannot be taken out of it. All rows therefore
carry their block, and a correction winds the watch back to before the first round that it touches.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, delete, func, select

from domain.cards import Card
from domain.events import RoundOpened
from domain.record import RoundRecord
from domain.times import to_microseconds
from journal.reader import Reader
from projections import tables as t
from projections.columns import as_json, from_json, key_of
from projections.keyed import delete_rows, insert_rows, rows_where
from projections.tally import DAY
from replay.fairness.draws import cards_in
from replay.fairness.sums import Sums, add_all
from replay.fairness.unseen import Unseen
from replay.fairness.watch import Record, Watch, Workings

BLOCKS_PER_SNAPSHOT = 20
TABLES = (t.watches, t.watch_blocks, t.watch_shoes, t.watch_days)

Spans = list[tuple[int, int]]  # Where each round opened and ended.

_SPOILT = "!"  # In a shoe's cards: it has dealt one that it cannot hold, so its count is unknown.


class Ended(Struct, gc=False, array_like=True):
    position: int
    ended_at: int  # The position of its last event.
    opened: RoundOpened
    record: RoundRecord


class Moment(Struct, array_like=True):
    round: str
    at_us: int
    is_timed: bool  # Or it is the time recorded.


class Block(Struct):
    """The rounds since the last look."""

    positions: Spans = []
    first: Moment | None = None


def scope_key(opened: RoundOpened) -> str:
    return key_of(opened.book, opened.source, opened.table, opened.ruleset)


@dataclass
class _Open:
    id: int
    watch: Watch
    block: Block
    shoes: dict[str, Unseen | None] = field(default_factory=dict)
    seen: dict[str, list[Card]] = field(default_factory=dict)  # Before this batch, by shoe.
    cards: dict[tuple[str, int], list[Card]] = field(default_factory=dict)  # By shoe and block.
    days: dict[tuple[int, int], Sums] = field(default_factory=dict)  # By day and block.


class Watcher:
    """Keeps the watches in the views' own tables. One in another process can take its place."""

    def watch(self, connection: Connection, journal: Reader, rounds: Sequence[Ended]) -> None:
        _watch_rounds(connection, journal, rounds)

    def wind_back(self, connection: Connection, key: str, position: int) -> Iterator[Spans]:
        """To before the round at `position`. Yields those that it has forgotten."""
        return _wind_back(connection, key, position)


def _watch_rounds(connection: Connection, journal: Reader, rounds: Sequence[Ended]) -> None:
    by_scope: dict[str, list[Ended]] = {}
    for ended in rounds:
        by_scope.setdefault(scope_key(ended.opened), []).append(ended)
    for key, its_rounds in by_scope.items():
        scope = _take_up(connection, journal, key, its_rounds)
        blocks = [row for ended in its_rounds if (row := _take(scope, ended))]
        _write(connection, scope, blocks)


def _wind_back(connection: Connection, key: str, position: int) -> Iterator[Spans]:
    scope = connection.execute(select(t.watches).filter_by(key=key)).first()
    if scope is None:
        return
    b = t.watch_blocks.c
    its = b.watch == scope.id
    first = connection.scalar(select(func.min(b.block)).where(its, b.reach >= position))
    if first is None:
        first = connection.scalar(select(func.count()).where(its)) or 0
    first -= first % BLOCKS_PER_SNAPSHOT
    yield from_json(scope.block, Block).positions
    for positions in connection.scalars(select(b.positions).where(its, b.block >= first)):
        yield from_json(positions, Spans)
    before = connection.execute(select(b.record, b.workings).where(its, b.block == first - 1))
    record, workings = before.first() or (as_json(Record()), as_json(Workings()))
    for table in t.watch_blocks, t.watch_shoes, t.watch_days:
        connection.execute(delete(table).where(table.c.watch == scope.id, table.c.block >= first))
    _keep(connection, scope.id, from_json(record, Record), workings, Block())


def _take_up(connection: Connection, journal: Reader, key: str, rounds: list[Ended]) -> _Open:
    opened, c = rounds[0].opened, t.watches.c
    rules = journal.ruleset(opened.ruleset)
    if not (row := connection.execute(select(t.watches).filter_by(key=key)).first()):
        # A watch keeps its number for good, since its share of the risk rests on that.
        number = 1 + (
            connection.scalar(select(func.max(c.number)).filter_by(book=opened.book)) or 0
        )
        id_ = 1 + (connection.scalar(select(func.max(c.id))) or 0)
        named = opened.book, number, opened.source, opened.table, opened.ruleset
        insert_rows(connection, t.watches, [(id_, key, *named, 0, "", "", "")])
        return _Open(id_, Watch(rules, opened.book, number, Record(), Workings()), Block())
    record, workings = from_json(row.record, Record), from_json(row.workings, Workings)
    watch = Watch(rules, row.book, row.number, record, workings)
    scope, s = _Open(row.id, watch, from_json(row.block, Block)), t.watch_shoes.c
    names = {x.record.shoe for x in rounds if x.record.shoe is not None}
    query = select(t.watch_shoes).where(s.watch == row.id).order_by(s.shoe, s.block)
    for x in rows_where(connection, query, s.shoe, names):
        scope.seen.setdefault(x.shoe, []).extend(x.cards.split())
        if x.block == watch.block:
            scope.cards[x.shoe, x.block] = x.cards.split()
    d = t.watch_days.c
    for x in connection.execute(
        select(t.watch_days).where(d.watch == row.id, d.block == watch.block)
    ):
        scope.days[x.day_us, x.block] = from_json(x.money, Sums)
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
    block.positions.append((ended.position, ended.ended_at))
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


def _write(connection: Connection, scope: _Open, blocks: list[tuple[Any, ...]]) -> None:
    insert_rows(connection, t.watch_blocks, blocks)
    shoes = [(scope.id, *key, " ".join(cards)) for key, cards in scope.cards.items()]
    days = [(scope.id, block, day, as_json(money)) for (day, block), money in scope.days.items()]
    for table, rows in (t.watch_shoes, shoes), (t.watch_days, days):
        delete_rows(connection, table, [x.name for x in table.primary_key], [x[:3] for x in rows])
        insert_rows(connection, table, rows)
    _keep(connection, scope.id, scope.watch.record, as_json(scope.watch.workings()), scope.block)


def _keep(connection: Connection, id_: int, record: Record, workings: str, block: Block) -> None:
    alarms = len(record.alarms) + bool(record.impossible)
    values = {"record": as_json(record), "workings": workings, "block": as_json(block)}
    connection.execute(t.watches.update().filter_by(id=id_).values(alarms=alarms, **values))

"""Feed rounds to the fairness monitors: load each monitor, test the rounds, and store its rows.

A monitor takes its rounds in *blocks*, and evaluates its tests after each, which is a *look*. Every
row names its block, so that a monitor can be rewound to before a corrected round.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, get_args

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from domain.events import Book
from journal.reader import Reader
from projections.db.bulk import delete_rows, in_chunks, insert_rows
from projections.db.columns import AnyRow, as_json, from_json
from projections.db.rollups import DAY
from projections.fairness.monitors import closings_of, state_columns, update
from projections.fairness.numbering import unused_numbers
from projections.fairness.tables import (
    MONITOR_BLOCKS,
    MONITOR_DAYS,
    MONITOR_SHOES,
    MONITORS,
    Block,
    Closing,
    Moment,
)
from replay.fairness.digest import Digest
from replay.fairness.monitor import Monitor, MonitorResults, MonitorState
from replay.fairness.sums import Sums, add_all
from replay.fairness.unseen import Unseen

BLOCKS_PER_SNAPSHOT = 5

# Among a shoe's cards, this says that it has dealt one that it cannot hold. Its count is unknown.
_IMPOSSIBLE_CARD = "!"

_shoe, _day = MONITOR_SHOES.c, MONITOR_DAYS.c

# Building a statement costs more than running it, and every post runs these.
_MONITORS = select(MONITORS).where(MONITORS.c.key.in_(bindparam("keys", expanding=True)))
_SHOES = select(_shoe.shoe, _shoe.block, _shoe.cards).where(
    _shoe.monitor == bindparam("monitor"), _shoe.shoe.in_(bindparam("names", expanding=True))
)
_DAYS = select(_day.day_us, _day.money).filter_by(
    monitor=bindparam("monitor"), block=bindparam("block")
)


class RoundToFeed(Struct, gc=False, array_like=True):
    """A round that has ended, as its monitor takes it."""

    position: int
    ended_at: int
    key: str  # Its monitor's.
    at_us: int  # When it was played, or else recorded.
    digest: Digest
    is_kept: bool  # Whether its digest is stored.


@dataclass
class _Loaded:
    """A monitor in memory, with the rows that feeding it has changed."""

    id: int
    began_at: int
    number: int
    closings: list[Closing]
    monitor: Monitor
    block: Block
    # By name, the shoes of the rounds to feed that are known so far. None if the count is unknown.
    shoes: dict[str, Unseen | None] = field(default_factory=dict)
    # By shoe and block, the cards that were seen, with spaces between.
    cards: dict[tuple[str, int], str] = field(default_factory=dict)
    days: dict[tuple[int, int], Sums] = field(default_factory=dict)  # By day and block.
    # The keys in those two that had a row when it was loaded.
    stored_cards: list[tuple[str, int]] = field(default_factory=list)
    stored_days: list[tuple[int, int]] = field(default_factory=list)


def feed(connection: Connection, journal: Reader, rounds: Sequence[RoundToFeed]) -> None:
    """Feed rounds to their monitors, which must exist, in the order given."""
    by_key: dict[str, list[RoundToFeed]] = {}
    for ended in rounds:
        by_key.setdefault(ended.key, []).append(ended)
    rows = {
        row.key: row
        for keys in in_chunks(by_key)
        for row in connection.execute(_MONITORS, {"keys": keys})
    }
    numbers = {book: unused_numbers(connection, book) for book in get_args(Book)}
    fed = []
    blocks: list[tuple[Any, ...]] = []
    for key, group in by_key.items():
        row = rows[key]
        loaded = _load(connection, journal, row, row.number or next(numbers[row.book]), group)
        blocks += _feed_blocks(loaded, group)
        loaded.shoes.clear()  # They are large, and a batch can have a thousand tables.
        fed.append(loaded)
    insert_rows(connection, MONITOR_BLOCKS, blocks)
    _store(connection, fed)


def _load(
    connection: Connection, journal: Reader, row: AnyRow, number: int, rounds: list[RoundToFeed]
) -> _Loaded:
    """Load a monitor, with what it has seen of these rounds' shoes."""
    results, state = from_json(row.results, MonitorResults), from_json(row.state, MonitorState)
    closings = closings_of(row)
    in_force = _number_after(results.restarts, closings, number)
    monitor = Monitor(journal.ruleset(row.ruleset), row.book, in_force, results, state)
    began_at = row.began_at or rounds[0].ended_at
    loaded = _Loaded(row.id, began_at, number, closings, monitor, from_json(row.block, Block))
    if not results.all_rounds:
        return loaded
    names = {ended.digest.shoe for ended in rounds if ended.digest.shoe is not None}
    seen: dict[str, list[str]] = {}
    for chunk in in_chunks(names):
        for name, block, cards in connection.execute(_SHOES, {"monitor": row.id, "names": chunk}):
            seen.setdefault(name, []).extend(cards.split())
            if block == monitor.block:
                loaded.cards[name, block] = cards
    for name, cards in seen.items():
        is_counted = _IMPOSSIBLE_CARD not in cards
        loaded.shoes[name] = Unseen(monitor.rules.deck_count, cards) if is_counted else None
    for day_us, money in connection.execute(_DAYS, {"monitor": row.id, "block": monitor.block}):
        loaded.days[day_us, monitor.block] = from_json(money, Sums)
    loaded.stored_cards, loaded.stored_days = list(loaded.cards), list(loaded.days)
    return loaded


def _number_after(restarts: int, closings: Sequence[Closing], latest: int) -> int:
    """Return the number that a monitor tests under, once it has restarted so many times."""
    return closings[restarts].number if restarts < len(closings) else latest


def _next_run(loaded: _Loaded, rounds: list[RoundToFeed], start: int) -> list[RoundToFeed]:
    """Restart the tests if that is due. Return the rounds up to the next look or restart."""
    monitor, closings = loaded.monitor, loaded.closings
    for closing in closings[monitor.results.restarts :]:
        if rounds[start].ended_at <= closing.tested_to:
            run = rounds[start : start + monitor.rounds_to_go]
            are_later = (at for at, ended in enumerate(run) if ended.ended_at > closing.tested_to)
            return run[: next(are_later, None)]
        monitor.restart(_number_after(monitor.results.restarts + 1, closings, loaded.number))
        loaded.block.first = None
    return rounds[start : start + monitor.rounds_to_go]


def _feed_blocks(loaded: _Loaded, rounds: list[RoundToFeed]) -> Iterator[tuple[Any, ...]]:
    """Feed rounds a block at a time, and yield the row of each block that they complete."""
    monitor, start = loaded.monitor, 0
    while start < len(rounds):
        run = _next_run(loaded, rounds, start)
        start += len(run)
        number, block = monitor.block, loaded.block
        block.first = block.first or _moment_of(run[0])
        block.positions += [ended.position for ended in run]
        block.keeps_digests |= any(ended.is_kept for ended in run)
        for day, of_day in groupby(run, lambda ended: ended.at_us // DAY):
            money = monitor.add_money([ended.digest for ended in of_day])
            add_all(loaded.days.setdefault((day * DAY, number), {}), money)
        _test_rounds(loaded, run)
        if monitor.block > number:
            yield _end_block(loaded, run[-1])


def _test_rounds(loaded: _Loaded, rounds: list[RoundToFeed]) -> None:
    """Test rounds of one block, each against its shoe, and note the cards that left the shoes."""
    monitor, shoes, cards = loaded.monitor, loaded.shoes, loaded.cards
    decks, number = monitor.rules.deck_count, monitor.block
    for ended in rounds:
        name = ended.digest.shoe
        if name is None or not decks:
            monitor.add_round(ended.digest, None)
            continue
        if name not in shoes:
            shoes[name] = Unseen(decks)
        shoe = shoes[name]
        taken = monitor.add_round(ended.digest, shoe)
        if shoe:
            if taken is None:
                shoes[name], taken = None, _IMPOSSIBLE_CARD
            key = name, number
            cards[key] = f"{cards[key]} {taken}".strip() if key in cards else taken


def _moment_of(ended: RoundToFeed) -> Moment:
    return Moment(ended.digest.round, ended.at_us, ended.digest.time is not None)


def _end_block(loaded: _Loaded, last: RoundToFeed) -> tuple[Any, ...]:
    """Start a new block, and return the row of the one that this round has completed."""
    monitor, block = loaded.monitor, loaded.block
    loaded.block = Block()
    is_snapshot = block.keeps_digests or monitor.block % BLOCKS_PER_SNAPSHOT == 0
    return (
        loaded.id,
        monitor.block - 1,
        last.ended_at,
        as_json(block.first),
        as_json(_moment_of(last)),
        as_json(monitor.results.money),
        as_json(monitor.results.totals),
        as_json(block.positions),
        as_json(monitor.results) if is_snapshot else None,
        as_json(monitor.state()) if is_snapshot else None,
    )


def _store(connection: Connection, fed: Sequence[_Loaded]) -> None:
    shoes: list[tuple[Any, ...]] = []
    days: list[tuple[Any, ...]] = []
    changes = []
    for loaded in fed:
        id_, monitor = loaded.id, loaded.monitor
        shoes += [(id_, name, block, cards) for (name, block), cards in loaded.cards.items()]
        days += [(id_, block, day, as_json(sums)) for (day, block), sums in loaded.days.items()]
        state = state_columns(
            monitor.results, loaded.closings, as_json(monitor.state()), loaded.block
        )
        changes.append(
            {"monitor": id_, "began_at": loaded.began_at, "number": loaded.number} | state
        )
    old_shoes = [(loaded.id, *key) for loaded in fed for key in loaded.stored_cards]
    old_days = [(loaded.id, *key) for loaded in fed for key in loaded.stored_days]
    delete_rows(connection, MONITOR_SHOES, ["monitor", "shoe", "block"], old_shoes)
    delete_rows(connection, MONITOR_DAYS, ["monitor", "day_us", "block"], old_days)
    for table, rows in (MONITOR_SHOES, shoes), (MONITOR_DAYS, days):
        insert_rows(connection, table, rows)
    update(connection, changes)

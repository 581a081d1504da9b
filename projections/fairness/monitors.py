"""Load, feed, store and rewind the fairness monitors.

A monitor takes its rounds in *blocks*, and evaluates its tests after each, which is a *look*. Every
row names its block, so that a monitor can be rewound to before a corrected round.

A monitor's share of the risk of a false alarm goes by its number. That is its rank among the
monitors that have rounds, so a table that was retracted leaves no share unused. A number that
raised an alarm which was closed is spent: the ranks pass over it for good, and its monitor goes to
the end of the line. So a closing changes no other monitor's number.

A closing restarts the monitor's tests when its next round comes. Until then, the stored results
are those from before, and `results_of` gives the ones that count.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any, NamedTuple, get_args

from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, func, select

from domain.casework.events import AlarmClosed
from domain.errors import DamagedJournalError
from domain.events import Book, PartRecorded, RoundOpened
from domain.streams import ALARM_PREFIX, round_key_of
from domain.times import to_microseconds
from journal.reader import Reader, Run
from projections.db.bulk import delete_rows, in_chunks, insert_rows, rows_where
from projections.db.columns import AnyRow, as_json, from_json, key_of
from projections.db.rollups import DAY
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
from replay.fairness.monitor import Monitor, MonitorResults, MonitorState, would_alarm
from replay.fairness.sums import Sums, add_all
from replay.fairness.unseen import Unseen

BLOCKS_PER_SNAPSHOT = 5

# Among a shoe's cards, this says that it has dealt one that it cannot hold. Its count is unknown.
_IMPOSSIBLE_CARD = "!"

_monitor, _shoe, _day = MONITORS.c, MONITOR_SHOES.c, MONITOR_DAYS.c

# Building a statement costs more than running it, and every post runs these.
_MONITORS = select(MONITORS).where(_monitor.key.in_(bindparam("keys", expanding=True)))
_KEYS = _MONITORS.with_only_columns(_monitor.key)
_SHOES = select(_shoe.shoe, _shoe.block, _shoe.cards).where(
    _shoe.monitor == bindparam("monitor"), _shoe.shoe.in_(bindparam("names", expanding=True))
)
_DAYS = select(_day.day_us, _day.money).filter_by(
    monitor=bindparam("monitor"), block=bindparam("block")
)
_CLOSED = select(_monitor.book, _monitor.closings).where(_monitor.closings > "")  # By its index.
_UPDATE = MONITORS.update().where(_monitor.id == bindparam("monitor"))


Subject = tuple[Book, str, str | None, str]  # A monitor's book, source, table and ruleset.


class RoundToFeed(Struct, gc=False, array_like=True):
    """A round that has ended, as its monitor takes it."""

    position: int
    ended_at: int
    key: str  # Its monitor's.
    at_us: int  # When it was played, or else recorded.
    digest: Digest
    is_kept: bool  # Whether its digest is stored.


class Restart(NamedTuple):
    """A point that a monitor can go on from."""

    block: int  # The first that it has yet to take.
    reach: int  # Where the last round before that block ended.
    results: str
    state: str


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
    _update(connection, [{"monitor": row.id, "closings": closings, "began_at": closing.position}])
    # The numbers are behind during a catch-up, so the closed tests may have had another.
    return closing.tested_to + 1 if row.number == closing.number else _last_restart(row)


def _last_restart(row: AnyRow) -> int:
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
    numbers = {book: _unused_numbers(connection, book) for book in get_args(Book)}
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
        restart = restart_point(connection, row.id, position)
        yield from rounds_since(connection, row, restart)
        rewind_to(connection, row, restart)


def restart_point(connection: Connection, monitor: int, position: int) -> Restart:
    """Return a monitor's last snapshot from before a position, or else its beginning."""
    blocks = MONITOR_BLOCKS.c
    snapshots = select(blocks.block + 1, blocks.reach, blocks.results, blocks.state).where(
        blocks.monitor == monitor, blocks.reach < position, blocks.state.is_not(None)
    )
    latest = connection.execute(snapshots.order_by(blocks.block.desc()).limit(1)).first()
    return Restart(*latest or (0, 0, as_json(MonitorResults()), as_json(MonitorState())))


def rounds_since(connection: Connection, row: AnyRow, restart: Restart) -> Iterator[list[int]]:
    """Yield the positions of the rounds that a monitor has taken since a restart point."""
    yield from_json(row.block, Block).positions
    blocks = select(MONITOR_BLOCKS.c.positions).filter_by(monitor=row.id)
    for positions in connection.scalars(blocks.where(MONITOR_BLOCKS.c.block >= restart.block)):
        yield from_json(positions, list[int])


def rewind_to(connection: Connection, row: AnyRow, restart: Restart) -> None:
    for table in MONITOR_BLOCKS, MONITOR_SHOES, MONITOR_DAYS:
        is_later = table.c.monitor == row.id, table.c.block >= restart.block
        connection.execute(delete(table).where(*is_later))
    results = from_json(restart.results, MonitorResults)
    columns = _state_columns(results, closings_of(row), restart.state, Block())
    began_at = row.began_at if restart.block or row.closings else None
    _update(connection, [{"monitor": row.id, "began_at": began_at} | columns])


def number_by_rank(connection: Connection) -> Collection[int]:
    """Number the monitors that have begun. Return the ids of those whose number has changed."""
    is_emptied = _monitor.began_at.is_(None), _monitor.number.is_not(None)
    connection.execute(MONITORS.update().where(*is_emptied).values(number=None))
    begun = select(_monitor.id, _monitor.number).where(_monitor.began_at.is_not(None))
    numbers = {}
    for book in get_args(Book):
        in_order = begun.filter_by(book=book).order_by(_monitor.began_at)
        unspent = _unspent_numbers(connection, book, after=0)
        for (id_, number), due in zip(connection.execute(in_order).all(), unspent, strict=False):
            if number != due:
                numbers[id_] = due
    _update(connection, [{"monitor": id_, "number": number} for id_, number in numbers.items()])
    return numbers


def renumber(connection: Connection, journal: Reader) -> dict[str, int]:
    """Number the monitors again. Return by key, for those whose alarms may change, since where."""
    changed = {}
    query = select(*_monitor["key", "book", "number", "ruleset", "closings", "results"])
    for row in rows_where(connection, query, _monitor.id, number_by_rank(connection)):
        results, rules = results_of(row), journal.ruleset(row.ruleset)
        if results.alarms or would_alarm(results, row.book, row.number, rules):
            changed[row.key] = _last_restart(row)
    return changed


def _unused_numbers(connection: Connection, book: Book) -> Iterator[int]:
    last = connection.scalar(select(func.max(_monitor.number)).filter_by(book=book))
    yield from _unspent_numbers(connection, book, after=last or 0)


def _unspent_numbers(connection: Connection, book: Book, after: int) -> Iterator[int]:
    """Count on from a number, passing over those that raised an alarm which was closed."""
    rows = connection.execute(_CLOSED)
    spent = {closing.number for row in rows if row.book == book for closing in closings_of(row)}
    return (number for number in count(after + 1) if number not in spent)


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
        state = _state_columns(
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
    _update(connection, changes)


def _state_columns(
    results: MonitorResults, closings: Sequence[Closing], state: str, block: Block
) -> dict[str, Any]:
    are_closed = results.restarts < len(closings)
    return {
        "alarms": 0 if are_closed else len(results.alarms) + bool(results.impossible),
        "results": as_json(results),
        "state": state,
        "block": as_json(block),
    }


def _update(connection: Connection, changes: list[dict[str, Any]]) -> None:
    """Update monitors. Each change has the id in `monitor`, and the same columns as the others."""
    if changes:
        connection.execute(_UPDATE, changes)

"""Judge rounds again after a retraction, an accepted version, or a statement that covers them.

Any number of rounds can be concerned, so the list of them is kept on disk.

The fairness tests have to take all of a table's later rounds again. So a correction only marks
their watches as stale, and `mend_watches` then makes up for any number of corrections in one pass.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    Select,
    Table,
    and_,
    delete,
    exists,
    or_,
    select,
)

from domain.events import TimeCovered
from domain.streams import RoundKey
from domain.times import to_microseconds
from journal.reader import Reader
from journal.round_versions import read_retractions
from projections.db.bulk import in_chunks, insert_rows
from projections.db.columns import Position, Text
from projections.fairness import projection
from projections.fairness.tables import ROUNDS_TO_RETEST, STALE_MONITORS
from projections.findings.projection import Findings
from projections.judging.queue import Docket
from projections.judging.tables import CONTINUED, REVEALS, SEEDED, SHOES, TOUCHED
from projections.ledger.projection import Books
from projections.rounds.tables import ROUNDS
from projections.wallet import queries as wallet_queries
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS

ROUNDS_PER_DOCKET = 500

_scratch = MetaData()
_waiting = Table(
    "waiting",
    _scratch,
    Column("position", Position, primary_key=True),
    Column("stream", Text),
    prefixes=["TEMPORARY"],
)
_to_count = Table(
    "to_count", _scratch, Column("shoe", Text, primary_key=True), prefixes=["TEMPORARY"]
)
_loose = Table(
    "loose",
    _scratch,
    Column("number", Position, primary_key=True),
    Column("source", Text),
    Column("round", Text),
    prefixes=["TEMPORARY"],
)
_FIRST_LOOSE = select(_loose).order_by(_loose.c.number).limit(ROUNDS_PER_DOCKET)
_ROUNDS = select(ROUNDS.c.position, ROUNDS.c.stream)
_SEEDED = select(SEEDED.c.position, SEEDED.c.stream)


class Revision:
    def __init__(
        self, connection: Connection, journal: Reader, stop: int, watcher: projection.Watcher
    ) -> None:
        self._watcher = watcher
        self._connection = connection
        self._journal = journal
        self._stop = stop
        self._nonce_keys: set[str] = set()  # Those whose first round has changed.
        _scratch.create_all(connection)

    def change_version(self, stream: str) -> None:
        self._write_and_note(self._docket_of([stream]))
        self.check_seeds_again((), self._nonce_keys)
        self._count_shoes_again()

    def cover(self, position: int, covered: TimeCovered) -> None:
        if read_retractions(self._journal, covered.imports, self._stop):
            return
        start, end = to_microseconds(covered.start), to_microseconds(covered.end)
        row = position, f" {' '.join(covered.imports)} ", covered.source, start, end
        self._connection.execute(PERIODS.insert().values(row))
        unchecked = ROUNDS.c.unchecked.contains("wallet")
        for docket in self._dockets(_within(position).where(unchecked)):
            docket.write()

    def retract(self, import_id: str) -> None:
        self._retract_statement(import_id)
        touched = select(TOUCHED.c.position, TOUCHED.c.stream)
        self._wait(touched.where(TOUCHED.c.import_id == import_id))
        self._wait(_ROUNDS.where(ROUNDS.c.place_lent_by == import_id))
        for docket in self._dockets(_ROUNDS.where(ROUNDS.c.import_id == import_id)):
            self._write_and_note(docket)
        revealed = select(REVEALS.c.commitment).filter_by(import_id=import_id)
        self._wait(_SEEDED.where(SEEDED.c.commitment.in_(revealed)))
        self.check_seeds_again((), self._nonce_keys)
        self._count_shoes_again()

    def check_seeds_again(
        self, commitments: Iterable[str], nonce_keys: Iterable[str], before: int | None = None
    ) -> None:
        """Judge again the rounds under these commitments, and those with these nonce keys.

        Rounds from position `before` on have been judged with the new evidence already.
        """
        older = _SEEDED if before is None else _SEEDED.where(SEEDED.c.position < before)
        for column, keys in (
            (SEEDED.c.commitment, commitments),
            (SEEDED.c.nonce_key, nonce_keys),
        ):
            for some in in_chunks(keys):
                self._wait(older.where(column.in_(some)))
        for docket in self._dockets():
            docket.write()

    def _retract_statement(self, import_id: str) -> None:
        rows = TRANSACTIONS
        its_rows = or_(rows.c.import_id == import_id, rows.c.contests == import_id)
        self._wait(select(rows.c.position, rows.c.id).where(its_rows, rows.c.round.is_(None)))
        for positions, _ in self._chunks():
            for derived in Books(self._connection), Findings(self._connection):
                derived.take_out(positions)
                derived.write()
        its_periods = PERIODS.c.imports.contains(f" {import_id} ", autoescape=True)
        named = select(rows.c.source, rows.c.round).distinct().where(rows.c.round.is_not(None))
        has_no_round = ~exists().where(wallet_queries.names_the_round(rows))
        self._connection.execute(
            _loose.insert().from_select(list(_loose.c)[1:], named.where(its_rows, has_no_round))
        )
        for position in self._connection.scalars(
            select(PERIODS.c.position).where(its_periods)
        ).all():
            self._wait(_within(position))
        for table, its in (rows, its_rows), (REJECTED, REJECTED.c.import_id == import_id):
            self._wait(_ROUNDS.join(table, wallet_queries.names_the_round(table)).where(its))
            self._connection.execute(delete(table).where(its))
        self._connection.execute(delete(PERIODS).where(its_periods))
        for docket in self._dockets():
            docket.write()
        while keys := self._connection.execute(_FIRST_LOOSE).all():
            self._connection.execute(delete(_loose).where(_loose.c.number <= keys[-1].number))
            self.judge_again({(key.source, key.round) for key in keys})

    def judge_again(self, keys: Collection[RoundKey]) -> None:
        """Whether or not a round is recorded under each."""
        listed = sorted(keys)
        for start in range(0, len(listed), ROUNDS_PER_DOCKET):
            self._docket_of([]).write(named=set(listed[start : start + ROUNDS_PER_DOCKET]))

    def _docket_of(self, streams: Iterable[str]) -> Docket:
        docket = Docket(self._connection, self._journal, self._stop, self._watcher)
        docket.take_up(streams)
        return docket

    def _write_and_note(self, docket: Docket) -> None:
        """Write the rounds, and queue their nonces, shoes and watches to be gone over again."""
        self._nonce_keys |= docket.write()
        insert_rows(self._connection, _to_count, list(zip(docket.tally_keys())), "DO NOTHING")
        places = docket.places()
        # Now, so that a watch's id does not depend on when the watches are mended.
        self._watcher.add_watches(self._connection, [opened for opened, _, _ in places])
        self._mark_stale((projection.scope_key(opened), place) for opened, _, place in places)
        self._queue_for_the_watches(position for _, position, _ in places)

    def _mark_stale(self, changes: Iterable[tuple[str, int]]) -> None:
        """Note that watches are out of date, each given by its key and the position since when."""
        earliest = dict(sorted(changes, reverse=True))
        if_earlier = "SET since = excluded.since WHERE excluded.since < stale_monitors.since"
        insert_rows(
            self._connection,
            STALE_MONITORS,
            list(earliest.items()),
            f"(key) DO UPDATE {if_earlier}",
        )

    def _queue_for_the_watches(self, positions: Iterable[int]) -> None:
        insert_rows(self._connection, ROUNDS_TO_RETEST, list(zip(positions)), "DO NOTHING")

    def mend_watches(self) -> None:
        """Wind the stale watches back, and feed them their rounds again in the order they ended."""
        connection, rounds = self._connection, ROUNDS.c
        queued = rounds.position.in_(select(ROUNDS_TO_RETEST)), rounds.ended_at.is_not(None)
        while stale := connection.execute(select(STALE_MONITORS)).all():
            for key, since in stale:
                for forgotten in self._watcher.wind_back(connection, key, since):
                    self._queue_for_the_watches(forgotten)
            self._wait(select(rounds.ended_at, rounds.stream).where(*queued))
            for _, streams in self._chunks():
                self._docket_of(streams).watch_again(streams)
            for table in STALE_MONITORS, ROUNDS_TO_RETEST:
                connection.execute(delete(table))
            # Under a new number a watch may alarm at other looks, so it takes all its rounds again.
            self._mark_stale((key, 0) for key in self._watcher.renumber(connection, self._journal))

    def _count_shoes_again(self) -> None:
        """Cards that have left a shoe, or joined it, may move the blame for one too many."""
        keys, rounds, continued = select(_to_count.c.shoe), ROUNDS.c, CONTINUED.c
        self._connection.execute(delete(SHOES).where(SHOES.c.shoe.in_(keys)))
        of_the_shoes = rounds.tally.in_(keys)
        self._wait(select(rounds.place, rounds.stream).where(of_the_shoes))
        its_round = continued.position == rounds.position
        self._wait(select(continued.continued_at, rounds.stream).where(its_round, of_the_shoes))
        for positions, streams in self._chunks():
            docket = self._docket_of(streams)
            docket.count_again(positions, streams)
            docket.write()
        self._connection.execute(delete(_to_count))

    def _wait(self, query: Select[Any]) -> None:
        position, stream = query.subquery().c
        is_new = ~exists().where(_waiting.c.position == position)
        new = select(position, stream).distinct().where(is_new)
        self._connection.execute(_waiting.insert().from_select(list(_waiting.c), new))

    def _dockets(self, query: Select[Any] | None = None) -> Iterator[Docket]:
        if query is not None:
            self._wait(query)
        for _, streams in self._chunks():
            yield self._docket_of(streams)

    def _chunks(self) -> Iterator[tuple[list[int], list[str]]]:
        """Empties the list, in the order recorded."""
        query = select(_waiting).order_by(_waiting.c.position).limit(ROUNDS_PER_DOCKET)
        while rows := self._connection.execute(query).all():
            self._connection.execute(delete(_waiting).where(_waiting.c.position <= rows[-1][0]))
            yield [row.position for row in rows], [row.stream for row in rows]


def has_stale_watches(connection: Connection) -> bool:
    return connection.scalar(select(STALE_MONITORS.c.key).limit(1)) is not None


def _within(period: int) -> Select[Any]:
    return _ROUNDS.join(
        PERIODS, and_(PERIODS.c.position == period, wallet_queries.COVERS_THE_ROUND)
    )

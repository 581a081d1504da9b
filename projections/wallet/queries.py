"""Keep the rows of wallet statements, and find those that bear on a round."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, Table, and_, bindparam, case, exists, func, select

from domain import events as e
from domain.money import Currency
from domain.postings import transaction_postings
from domain.rounds.record import RoundRecord
from domain.streams import Placed, RoundKey
from domain.times import from_microseconds, to_microseconds
from domain.wallet import Transaction
from journal.reader import Reader
from journal.round_versions import read_retractions
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.bulk import insert_rows, rows_where
from projections.db.columns import AnyRow, unindexed
from projections.ledger.projection import Books
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS
from replay.wallet.payments import Approved, Payment
from replay.wallet.reconcile import Contested, Wallet

COVERS_THE_ROUND = and_(
    ROUNDS.c.at_us.between(PERIODS.c.start_us, PERIODS.c.end_us),
    ROUNDS.c.played_us.is_not(None),
    ROUNDS.c.source == PERIODS.c.source,
    ROUNDS.c.book == "real",
)


def names_the_round(table: Table) -> ColumnElement[bool]:
    """Return the condition that joins a table's rows to their round, which is never play money."""
    return and_(
        ROUNDS.c.round == table.c.round,
        ROUNDS.c.source == table.c.source,
        ROUNDS.c.book == "real",
    )


def add_rows(
    connection: Connection, journal: Reader, books: Books, events: Sequence[Placed]
) -> set[RoundKey]:
    """Keep the rows that are in force, and return the rounds that they name."""
    rows: dict[Table, list[tuple[Any, ...]]] = {TRANSACTIONS: [], REJECTED: []}
    named = set()
    for position, event in _in_force(journal, events):
        import_id, round_id = event.origin.import_id, event.round
        if isinstance(event, e.TransactionRejected):
            known = (
                json.dumps(event.transactions),
                event.type,
                event.at and to_microseconds(event.at),
            )
            rows[REJECTED].append((position, import_id, event.source, round_id, *known))
        else:
            contest = event.contests
            round_id = contest.round if contest else round_id
            rows[TRANSACTIONS].append(
                (
                    *(position, import_id, event.source, round_id, event.transaction, event.type),
                    *(event.player, event.currency, event.digits, event.amount),
                    to_microseconds(event.at),
                    *((contest.import_id, "; ".join(contest.differs)) if contest else (None, None)),
                )
            )
            if round_id is None and not contest:
                books.post(position, transaction_postings(event))
        if round_id is not None:
            named.add((event.source, round_id))
    for table, values in rows.items():
        insert_rows(connection, table, values)
    return named


def _in_force(
    journal: Reader, events: Sequence[Placed]
) -> list[tuple[int, e.TransactionRecorded | e.TransactionRejected]]:
    """An import can be retracted while it is still running."""
    rows = [
        (at, x) for at, x in events if isinstance(x, e.TransactionRecorded | e.TransactionRejected)
    ]
    if not rows:
        return []
    gone = read_retractions(journal, {name for _, x in rows for name in x.imports}, rows[-1][0])
    return [(at, x) for at, x in rows if gone.keys().isdisjoint(x.imports)]


def streams_of(connection: Connection, keys: Collection[RoundKey]) -> dict[RoundKey, str]:
    """Return the stream of each of these real-money rounds that is recorded."""
    query = select(ROUNDS.c.source, ROUNDS.c.round, ROUNDS.c.stream).filter_by(book="real")
    found = rows_where(connection, query, ROUNDS.c.round, {round_id for _, round_id in keys})
    return {key: row.stream for row in found if (key := (row.source, row.round)) in keys}


def rounds_in_the_wallet(
    connection: Connection, reference: str, player: str | None = None
) -> list[RoundKey]:
    """Return the rounds that wallet rows name by this id or SOURCE/ID, whether recorded or not."""
    rows = TRANSACTIONS.c
    query = select(rows.source, rows.round).distinct().order_by(rows.source)
    query = query.where(rows.player == player) if player else query
    source, _, round_id = reference.partition("/")
    found = connection.execute(query.where(rows.source == source, rows.round == round_id)).all()
    found = found or connection.execute(query.where(rows.round == reference)).all()
    return [(row.source, row.round) for row in found]


def adjustment_row_ids(
    connection: Connection, keys: Iterable[RoundKey]
) -> dict[tuple[str, str, str], list[str]]:
    """Return the ids of the wallet's `adjustment` rows so far, by source, round and player."""
    rows = TRANSACTIONS.c
    query = select(rows.source, rows.round, rows.player, rows.id).order_by(rows.position)
    query = query.where(rows.type == "adjustment", rows.contests.is_(None))
    ids: dict[tuple[str, str, str], list[str]] = {}
    for row in rows_where(connection, query, rows.round, {round_id for _, round_id in keys}):
        ids.setdefault((row.source, row.round, row.player), []).append(row.id)
    return ids


def count_twins(connection: Connection, import_id: str) -> int:
    """Count this import's deposits and withdrawals that another source has as well."""
    own, other = TRANSACTIONS.c, TRANSACTIONS.alias().c
    same = (own[name] == other[name] for name in ("id", "type", "player", "amount"))
    has_twin = exists().where(other.round.is_(None), other.source != own.source, *same)
    query = select(func.count()).where(own.import_id == import_id, own.round.is_(None), has_twin)
    return connection.scalar(query) or 0


def approved_lines_with_rows_from(connection: Connection, import_id: str) -> list[AnyRow]:
    """Return the approved lines of the rounds that have a wallet row from this import."""
    lines, rows = LINES.c, TRANSACTIONS.c
    has_a_row = exists().where(
        rows.round == lines.round,
        rows.source == lines.source,
        unindexed(rows.import_id) == import_id,
    )
    return list(connection.execute(select(LINES).where(lines.state == "approved", has_a_row)))


def unpaid_rounds_between(
    connection: Connection, source: str, start: datetime, end: datetime
) -> set[RoundKey]:
    """Return the rounds of a source and period that have a line still to be paid."""
    played = unindexed(ROUNDS.c.at_us).between(to_microseconds(start), to_microseconds(end))
    in_the_period = exists().where(names_the_round(LINES), played)
    query = select(LINES.c.round).filter_by(source=source).where(IS_UNPAID, in_the_period)
    return {(source, round_id) for round_id in connection.scalars(query)}


def note_payments(connection: Connection, payments: Mapping[int, Payment]) -> None:
    if values := [{"line": position, **asdict(x)} for position, x in payments.items()]:
        # A wallet's line is in the incident of its round's wallet finding, if there still is one.
        incident = case((LINES.c.corrects == "settlement", LINES.c.incident))
        statement = LINES.update().where(LINES.c.position == bindparam("line"))
        connection.execute(statement.values(incident=incident), values)


def wallet_of(rows: Iterable[AnyRow], lines: Iterable[AnyRow] = ()) -> Wallet:
    wallet = Wallet()
    for x in lines:
        wallet.approved[x.position] = Approved(
            *(x.id, x.corrects, x.player, Currency(x.currency, x.digits), x.amount),
            *(json.loads(x.earlier_rows), x.reverses, x.finding),
        )
    for row in rows:
        if row.contests:
            wallet.contested.append(
                Contested(
                    row.type, row.id, row.differs, row.player, Currency(row.currency, row.digits)
                )
            )
        else:
            money = Currency(row.currency, row.digits), row.amount
            at = from_microseconds(row.at_us)
            wallet.rows.append(
                Transaction(
                    row.source,
                    row.id,
                    row.type,
                    row.player,
                    *money,
                    at,
                    row.round,
                    row.position,
                    row.import_id,
                )
            )
    return wallet


class Statements:
    """What the wallet says of some rounds."""

    def __init__(self, connection: Connection, keys: Collection[RoundKey]) -> None:
        self._connection = connection
        self._keys = keys
        self.rows, self._rejected = map(self._by_round, (TRANSACTIONS, REJECTED))
        self.lines = self._by_round(LINES, LINES.c.state == "approved")
        self._periods: dict[str, list[tuple[int, int]]] = {}

    @property
    def named(self) -> set[RoundKey]:
        return self.rows.keys() | self.lines.keys()

    def on(self, record: RoundRecord) -> Wallet | None:
        key = record.source, record.round
        rows, lines = self.rows.get(key, []), self.lines.get(key, [])
        covered = key in self._keys and self._covers(record)
        if not (rows or lines or covered):
            return None
        wallet = wallet_of(rows, lines)
        wallet.covers_its_time = covered
        wallet.lacks_a_row = not all(_is_mended(x, rows) for x in self._rejected.get(key, ()))
        return wallet

    def without_a_record(self, key: RoundKey) -> Wallet:
        """Return what the wallet says of a round that nobody has recorded."""
        return wallet_of(self.rows.get(key, []), self.lines.get(key, []))

    def _by_round(self, table: Table, *where: ColumnElement[bool]) -> dict[RoundKey, list[AnyRow]]:
        found: dict[RoundKey, list[AnyRow]] = {}
        if not self._keys or self._connection.scalar(select(table.c.position).limit(1)) is None:
            return found  # Many homes have no statement, and asking for each round is slow.
        query = select(table).where(*where).order_by(table.c.position)
        ids = {round_id for _, round_id in self._keys}
        for row in rows_where(self._connection, query, table.c.round, ids):
            if (key := (row.source, row.round)) in self._keys:
                found.setdefault(key, []).append(row)
        return found

    def _covers(self, record: RoundRecord) -> bool:
        if record.time is None:
            return False
        if record.source not in self._periods:
            query = select(PERIODS.c.start_us, PERIODS.c.end_us).filter_by(source=record.source)
            latest_first = self._connection.execute(query.order_by(PERIODS.c.end_us.desc()))
            self._periods[record.source] = [(start, end) for start, end in latest_first]
        at = to_microseconds(record.time)
        for start, end in self._periods[record.source]:
            if end < at or start <= at:
                return at <= end
        return False


def _is_mended(rejected: AnyRow, rows: Iterable[AnyRow]) -> bool:
    return any(_is_the_same(rejected, row) for row in rows)


def _is_the_same(rejected: AnyRow, row: AnyRow) -> bool:
    """Its id or its type may be the very thing that was wrong."""
    ids = json.loads(rejected.ids)
    is_elsewhere = row.import_id != rejected.import_id
    is_later = is_elsewhere and row.position > rejected.position
    if not ids:
        return is_later and rejected.type in (None, row.type)
    if row.id not in ids or row.type == rejected.type:
        return row.id in ids
    could_be = is_later or (is_elsewhere and rejected.type is None)
    return could_be and rejected.at_us in (None, row.at_us)

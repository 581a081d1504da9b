"""Read what wallet statements and approved adjustments say of some rounds."""

import json
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, Table, select

from domain.money import Currency
from domain.rounds.record import RoundRecord
from domain.streams import RoundKey
from domain.times import from_microseconds, to_microseconds
from domain.wallet import BONUS_TYPES, Transaction
from projections.adjustments.tables import LINES
from projections.db.bulk import is_empty, rows_where
from projections.db.columns import AnyRow, unindexed
from projections.db.reading import currency_of
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS
from replay.judging import UnmatchedInput
from replay.wallet.payments import ApprovedLine
from replay.wallet.reconcile import ContestedRow, Wallet


class Statements:
    """The wallet rows and the approved lines of some real-money rounds, recorded or not."""

    def __init__(self, connection: Connection, keys: Collection[RoundKey]) -> None:
        self._connection = connection
        self._keys = keys
        self._rows = self._read_by_round(TRANSACTIONS)
        self._rejected = self._read_by_round(REJECTED)
        self._lines = self._read_by_round(LINES, LINES.c.state == "approved")
        self._periods: dict[str, list[tuple[int, int]]] = {}

    @property
    def named(self) -> set[RoundKey]:
        """The rounds that have a row or a line."""
        return self._rows.keys() | self._lines.keys()

    def wallet_for(self, record: RoundRecord) -> Wallet | None:
        """Return what the wallet says of a recorded round, or None if no statement bears on it."""
        key = record.source, record.round
        rows, lines = self._rows.get(key, ()), self._lines.get(key, ())
        is_covered = key in self._keys and self._covers(record)
        if not (rows or lines or is_covered):
            return None
        wallet = _wallet_of(rows, lines)
        wallet.covers_its_time = is_covered
        wallet.lacks_a_row = not all(
            any(_is_correction_of(rejected, row) for row in rows)
            for rejected in self._rejected.get(key, ())
        )
        return wallet

    def unmatched(self, key: RoundKey) -> UnmatchedInput:
        """Return what the wallet says of a round that nobody has recorded."""
        rows, lines = self._rows.get(key, ()), self._lines.get(key, ())
        # Lines alone give payments and no finding, so they need no position or time.
        position, at_us = (rows[0].position, rows[0].at_us) if rows else (0, 0)
        return UnmatchedInput(position, *key, at_us, _wallet_of(rows, lines))

    def _read_by_round(
        self, table: Table, *where: ColumnElement[bool]
    ) -> dict[RoundKey, list[AnyRow]]:
        found: dict[RoundKey, list[AnyRow]] = {}
        if not self._keys or is_empty(self._connection, table):
            return found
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
        if not (periods := self._periods[record.source]):
            return False
        at = to_microseconds(record.time)
        for start, end in periods:
            if end < at or start <= at:
                return at <= end
        return False


def recorded_rounds(connection: Connection, keys: Collection[RoundKey]) -> dict[RoundKey, AnyRow]:
    """Return the `position` and `stream` of each of these real-money rounds that is in force."""
    rounds = ROUNDS.c
    query = select(rounds.source, rounds.round, rounds.position, rounds.stream)
    ids = {round_id for _, round_id in keys}
    found = rows_where(connection, query.filter_by(book="real"), rounds.round, ids)
    return {key: row for row in found if (key := (row.source, row.round)) in keys}


def cashier_conflicts(connection: Connection, start: int, stop: int) -> list[UnmatchedInput]:
    """Return each row in these positions that names no round, and contests an earlier one."""
    query = select(TRANSACTIONS).where(
        TRANSACTIONS.c.position.between(start, stop),
        unindexed(TRANSACTIONS.c.contests).is_not(None),
        unindexed(TRANSACTIONS.c.round).is_(None),
    )
    return [
        UnmatchedInput(row.position, row.source, None, row.at_us, _wallet_of([row], ()))
        for row in connection.execute(query)
    ]


def _wallet_of(rows: Iterable[AnyRow], lines: Sequence[AnyRow]) -> Wallet:
    wallet = Wallet()
    for line in lines:
        wallet.approved[line.position] = ApprovedLine(
            id=line.id,
            corrects=line.corrects,
            player=line.player,
            currency=Currency(line.currency, line.digits),
            amount=line.amount,
            earlier_rows=json.loads(line.earlier_rows),
            reverses=line.reverses,
            finding=line.finding,
        )
    for row in rows:
        currency = currency_of(row)
        if row.contests:
            wallet.contested.append(
                ContestedRow(row.type, row.id, row.differs, row.player, currency, row.import_id)
            )
            continue
        (wallet.bonuses if row.type in BONUS_TYPES else wallet.rows).append(
            Transaction(
                row.source,
                row.id,
                row.type,
                row.player,
                currency,
                row.amount,
                from_microseconds(row.at_us),
                row.round,
                row.position,
                row.import_id,
            )
        )
    return wallet


def _is_correction_of(rejected: AnyRow, row: AnyRow) -> bool:
    """Return whether a row is the rejected one, sent again. Its id or type may have been wrong."""
    ids = json.loads(rejected.ids)
    is_elsewhere = row.import_id != rejected.import_id
    is_later = is_elsewhere and row.position > rejected.position
    if not ids:
        return is_later and rejected.type in (None, row.type)
    if row.id not in ids or row.type == rejected.type:
        return row.id in ids
    could_be = is_later or (is_elsewhere and rejected.type is None)
    return could_be and rejected.at_us in (None, row.at_us)

"""Read the rows of a wallet statement as transactions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, TypeVar

from marshmallow import EXCLUDE, Schema, ValidationError
from marshmallow.fields import Field

from domain.events import RowType
from domain.money import Currency
from domain.streams import DEFAULT_SOURCE
from domain.wallet import DEBIT_TYPES, PLAY_TYPES, Transaction
from importers.history.identity import identity_of
from importers.parsing.fields import (
    CurrencyCode,
    CurrencyDigits,
    Part,
    Value,
    error_at,
    quoted,
    read_source,
    try_to_read,
)
from importers.parsing.row_types import amount_for, has_a_sign, read_row_type, round_for
from importers.reading import Cell, Item, Options, Reading, ReadTransaction, Rejection, UnreadRow
from importers.sheets.cells import read_id
from importers.sheets.data_row import DataRow
from importers.sheets.game_filter import GameFilter, is_outside_play
from importers.sheets.running_balance import Movement, read_balances
from importers.sheets.sheet import Sheet

T = TypeVar("T")


class StatementReader:
    """Reads a statement's rows, and works out the period that it covers for each source."""

    def __init__(self, sheet: Sheet, reading: Reading, options: Options) -> None:
        """Raises UnreadableFileError."""
        self._sheet = sheet
        self._reading = reading
        self._options = options
        self._games = GameFilter(sheet, reading, options.games)
        self._periods: dict[str, tuple[datetime, datetime]] = {}  # By source.
        self._sources_with_play: set[str] = set()
        self._schema = Schema.from_dict(self._fields())(unknown=EXCLUDE)

    def read(self) -> Iterator[Item]:
        """Yield what each row holds, and at the end set the periods that the reading `covers`."""
        reading, sheet = self._reading, self._sheet
        for row in self._rows():
            reading.place = row.place
            if not self._games.takes(row):
                reading.skipped += 1
                # It still shows how far the statement reaches.
                with suppress(ValidationError, ValueError, KeyError):
                    self._extend_period(self._source(row), sheet.times.read(row.fields["time"]))
                continue
            try:
                if row.problem:
                    raise ValidationError(row.problem)
                yield from self._read_row(row)
            except ValidationError as error:
                yield self._rejection(row, error)
        if sheet.has("balance"):
            yield from read_balances(sheet, reading, self._source, self._movement_of)
        reading.place = None
        if not (self._options.extract or sheet.is_rejects_file):
            # A list of deposits or adjustments says nothing of what was played meanwhile.
            sources = sorted(self._sources_with_play)
            reading.covers = {source: self._periods[source] for source in sources}

    def _fields(self) -> dict[str, Field[Any]]:
        """Return the field that reads each column."""
        return {
            "transaction": Part(read_id, required=True),
            "time": Part(self._sheet.times.read, required=True),
            "player": Part(read_id, required=True),
            "type": Part(read_row_type, required=True),
            # It is read afterwards, once its currency is known.
            "amount": Value(required=True),
            "currency": CurrencyCode(required=True),
            "currency_digits": CurrencyDigits(load_default=None),
            "round": Part(read_id, load_default=None),
            "game": Part(read_id, load_default=None),
        }

    def _rows(self) -> Iterator[DataRow]:
        return self._sheet.rows()

    def _read_row(self, row: DataRow) -> Sequence[Item]:
        """Return what the row holds. Raises ValidationError."""
        loaded = self._schema.load(row.fields)
        currency, source, type_ = self._sheet.currency_in(loaded), self._source(row), loaded["type"]
        round_id = round_for(type_, loaded["round"])
        try:
            amount = self._amount(loaded["amount"], currency, type_)
        except ValueError as error:
            raise error_at("amount", str(error)) from None
        transaction = Transaction(
            source=source,
            id=loaded["transaction"],
            type=type_,
            player=loaded["player"],
            currency=currency,
            amount=amount,
            at=loaded["time"],
            round=round_id,
        )
        return [self._accept(row, transaction, loaded["game"])]

    def _accept(self, row: DataRow, transaction: Transaction, game: str | None) -> ReadTransaction:
        """Return the transaction as an item, and count it towards the period that is covered."""
        if not transaction.is_bonus:  # It may be dated by when it was earned, or will expire.
            self._extend_period(transaction.source, transaction.at)
        if transaction.type in PLAY_TYPES:
            self._sources_with_play.add(transaction.source)
        return ReadTransaction(row.place, self._sheet.as_sent([row]), transaction, game)

    def _movement_of(self, row: DataRow, currency: Currency) -> Movement | None:
        """Return what the row did to its balance, or None if that may still change.

        Raises ValidationError or ValueError.
        """
        type_ = self._type_of(row)
        amount = self._amount(row.fields.get("amount", ""), currency, type_)
        change = -amount if type_ in DEBIT_TYPES else amount
        return Movement(f"{type_} {self._id_of(row)}", change, bet=amount if type_ == "bet" else 0)

    def _amount(self, cell: Cell, currency: Currency, type_: RowType) -> int:
        """Return minor units, with a sign only on an adjustment or a bonus. Raises ValueError."""
        amount = currency.to_minor(self._sheet.amount(cell, currency))
        if self._sheet.mapping.signed and type_ in DEBIT_TYPES:
            if amount > 0:
                raise ValueError(f"a {type_} is below zero in this mapping")
            return -amount
        if amount < 0 and not has_a_sign(type_):
            raise ValueError(
                f"{quoted(cell)} is below zero, and only an adjustment or a bonus has a sign. "
                "If all bets and withdrawals have one, say signed = true in a --mapping"
            )
        return amount_for(type_, amount)

    def _source(self, row: DataRow) -> str:
        if self._options.source or "source" not in row.fields:
            return self._options.source or DEFAULT_SOURCE
        try:
            return read_source(row.text("source"))
        except ValidationError as error:
            raise ValidationError({"source": error.messages}) from None

    def _extend_period(self, source: str, at: datetime) -> None:
        start, end = self._periods.get(source, (at, at))
        self._periods[source] = min(start, at), max(end, at)

    def _rejection(self, row: DataRow, error: ValidationError) -> Rejection:
        causes = self._sheet.causes_of(row, error)
        id_ = None if row.problem else try_to_read(self._id_of, row)
        identity = identity_of("transaction", id_, row.text("source"))
        as_sent = self._sheet.as_sent([row])
        return Rejection(row.place, as_sent, causes, self._salvage(row), identity=identity)

    def _salvage(self, row: DataRow) -> list[UnreadRow]:
        """Return what can still be read of a rejected row, once for each round that it may name."""
        if is_outside_play(row):
            return []
        alignments = [row, row.align_right(self._sheet.layout_of(row))] if row.problem else [row]

        def read_all(read: Callable[[DataRow], T]) -> list[T]:
            values = (try_to_read(read, aligned) for aligned in alignments)
            return list(dict.fromkeys(value for value in values if value is not None))

        ids = tuple(read_all(self._id_of))
        type_ = next(iter(read_all(self._type_of)), None)
        at = next(iter(read_all(self._time_of)), None)
        salvaged = [
            UnreadRow(source=source, round=round_id, transactions=ids, type=type_, at=at)
            for aligned in alignments
            if (source := try_to_read(self._source, aligned))
            and (round_id := try_to_read(read_id, aligned.text("round")))
        ]
        if not salvaged:
            self._reading.warn(
                "a rejected row names no round, so some round may get a finding until it is mended"
            )
        return list(dict.fromkeys(salvaged))

    def _id_of(self, row: DataRow) -> str:
        return read_id(row.fields.get("transaction", ""))

    def _type_of(self, row: DataRow) -> RowType:
        return read_row_type(row.fields.get("type", ""))

    def _time_of(self, row: DataRow) -> datetime:
        return self._sheet.times.read(row.fields.get("time", ""))

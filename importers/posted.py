"""Read a batch that a game server or a wallet posted to the API, as a file would be read."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from marshmallow import ValidationError

from domain.streams import DEFAULT_SOURCE
from domain.wallet import CASHIER_TYPES, Transaction
from importers.files.place import Place
from importers.history.fast_load import Data, FastSchema
from importers.history.identity import identity_of, identity_of_round
from importers.history.json_format import HistoryReader
from importers.nested.translator import Translator
from importers.parsing import fields
from importers.parsing.row_types import amount_for, has_a_sign, read_row_type, round_for
from importers.parsing.times import TimeReader
from importers.reading import Item, Options, Reading, ReadTransaction, Rejection, UnreadRow

_SCHEMAS_KEPT = 32  # One for each mix of a token's source and rules.


class RoundsReader:
    """Reads one batch of rounds after another, for one thread at a time.

    It keeps its schemas, since making one takes longer than reading a round with it.
    """

    _reading: Reading  # Of the batch that is being read.

    def __init__(self) -> None:
        self._reader_for = lru_cache(_SCHEMAS_KEPT)(self._new_reader)

    def read(self, items: Sequence[Any], reading: Reading, options: Options) -> Iterator[Item]:
        """Yield a round or a rejection for each item. A mapping for JSON translates them first."""
        reader = self._reader_for(options)
        mapping = options.mapping
        translator = Translator(mapping, options.mark) if mapping and mapping.nested else None
        for number, item in enumerate(items):
            self._reading = reading
            place = reading.place = Place(1, item=number + 1)
            history = None
            try:
                history = (
                    translator.history_of(item) if translator and not _is_history(item) else item
                )
                if translator and history is None:
                    reading.skipped += 1
                    continue
                yield reader.load(history).found_at(place, number=number, as_sent="")
            except ValidationError as error:
                problems = list(fields.problems(error.messages))
                yield Rejection(place, "", problems, identity=identity_of_round(history))

    def _new_reader(self, options: Options) -> HistoryReader:
        times = TimeReader(options.order, options.zone, lambda note: self._reading.note(note))
        return HistoryReader(options, lambda warning: self._reading.warn(warning), times)


def _is_history(item: Any) -> bool:
    """Whether the item is in Cutcard's own format, which needs no mapping."""
    return isinstance(item, dict) and item.keys() >= {"round", "dealer", "boxes"}


def read_transactions(items: Sequence[Any], reading: Reading, options: Options) -> Iterator[Item]:
    """Yield a wallet transaction or a rejection for each item of the batch."""
    times = TimeReader(options.order, options.zone, reading.note)
    currency = fields.CurrencyCode(required=True)
    if options.currency:
        currency = fields.CurrencyCode(load_default=options.currency)
    row_fields = {
        "transaction": fields.Text(required=True),
        "time": fields.Part(times.read, required=True),
        "player": fields.Text(required=True),
        "type": fields.Part(read_row_type, required=True),
        "amount": fields.Part(fields.read_decimal, required=True),
        "currency": currency,
        "currency_digits": fields.CurrencyDigits(load_default=None),
        "round": fields.Text(load_default=None),
        "source": fields.Source(load_default=None),
        "game": fields.Text(load_default=None),
    }
    schema = FastSchema("a row", row_fields, reading.warn)
    for number, item in enumerate(items):
        place = reading.place = Place(1, item=number + 1)
        row: Data = {}
        try:
            row = schema.load(item)
            yield ReadTransaction(place, "", _transaction(row, options), row["game"])
        except ValidationError as error:
            readable = error.valid_data if isinstance(error.valid_data, dict) else row
            problems = list(fields.problems(error.messages))
            identity = identity_of(
                "transaction", readable.get("transaction"), readable.get("source")
            )
            yield Rejection(place, "", problems, _unread(readable, options), identity=identity)


def _transaction(row: Data, options: Options) -> Transaction:
    round_id = round_for(row["type"], row["round"])
    if row["amount"] < 0 and not has_a_sign(row["type"]):
        raise fields.error_at(
            "amount", "is below zero, and only an adjustment or a bonus has a sign"
        )
    try:
        currency = fields.currency_for(row["currency"], row["currency_digits"])
    except ValueError as error:
        raise fields.error_at("currency", str(error)) from None
    try:
        amount = currency.to_minor(row["amount"])
    except ValueError as error:
        raise fields.error_at("amount", str(error)) from None
    return Transaction(
        source=_source(row, options),
        id=row["transaction"],
        type=row["type"],
        player=row["player"],
        currency=currency,
        amount=amount_for(row["type"], amount),
        at=row["time"],
        round=round_id,
    )


def _source(row: Data, options: Options) -> str:
    return options.source or row.get("source") or DEFAULT_SOURCE


def _unread(row: Data, options: Options) -> list[UnreadRow]:
    """Return what is known of a rejected row, so that its round is not judged without it."""
    if not row.get("round") or row.get("type") in CASHIER_TYPES:
        return []
    ids = (row["transaction"],) if "transaction" in row else ()
    source = _source(row, options)
    return [
        UnreadRow(source, row["round"], transactions=ids, type=row.get("type"), at=row.get("time"))
    ]

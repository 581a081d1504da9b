"""A batch that a game server or a wallet has posted as JSON, read as a file would be."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from marshmallow import EXCLUDE, Schema, ValidationError

from domain.events import TransactionType
from domain.streams import DEFAULT_SOURCE
from domain.wallet import CASHIER_TYPES, Transaction
from domain.words import with_article
from importers.files.place import Place
from importers.history.json_format import HistoryReader
from importers.parsing import fields as f
from importers.parsing.times import TimeReader
from importers.reading import Item, Options, Reading, ReadRound, ReadTransaction, Rejection, Unread


def read_rounds(items: Sequence[Any], reading: Reading, options: Options) -> Iterator[Item]:
    reader = HistoryReader(options, reading.warn, TimeReader(None, None, reading.note))
    for number, item in enumerate(items):
        place = reading.place = Place(1, item=number + 1)
        try:
            yield ReadRound(number, place, "", *reader.load(item))
        except ValidationError as error:
            yield Rejection(place, "", list(f.problems(error.messages)))


def read_transactions(items: Sequence[Any], reading: Reading, options: Options) -> Iterator[Item]:
    fields: dict[str, Any] = {
        "transaction": f.Text(required=True),
        "time": f.Part(TimeReader(None, None, reading.note).read, required=True),
        "player": f.Text(required=True),
        "type": f.Choice(get_args(TransactionType), required=True),
        "amount": f.Part(f.read_decimal, required=True),
        "currency": f.CurrencyCode(required=True),
        "currency_digits": f.CurrencyDigits(load_default=None),
        "round": f.Text(load_default=None),
        "source": f.Source(load_default=None),
        "game": f.Text(load_default=None),
    }
    schema = Schema.from_dict(fields)(unknown=EXCLUDE)
    for number, item in enumerate(items):
        place = reading.place = Place(1, item=number + 1)
        row: dict[str, Any] = {}
        try:
            if not isinstance(item, dict):
                raise ValidationError(f"a row must be a JSON object, not {f.quoted(item)}")
            for key in item.keys() - fields:
                hint = f.nearest(key, tuple(fields))
                reading.warn(f"unknown key {f.quoted(key)} in a row is ignored{hint}")
            row = schema.load(item)
            yield ReadTransaction(place, "", _transaction(row, options), row["game"])
        except ValidationError as error:
            readable = error.valid_data if isinstance(error.valid_data, dict) else row
            yield Rejection(place, "", list(f.problems(error.messages)), _unread(readable, options))


def _transaction(row: dict[str, Any], options: Options) -> Transaction:
    is_play = row["type"] not in CASHIER_TYPES
    if is_play and row["round"] is None:
        cause = f"is missing, and {with_article(row['type'])} has to name one"
        raise ValidationError({"round": [cause]})
    if row["amount"] < 0 and row["type"] != "adjustment":
        raise ValidationError({"amount": ["is below zero, and only an adjustment has a sign"]})
    try:
        currency = f.currency_for(row["currency"], row["currency_digits"])
    except ValueError as error:
        raise ValidationError({"currency": [str(error)]}) from None
    try:
        amount = currency.to_minor(row["amount"])
    except ValueError as error:
        raise ValidationError({"amount": [str(error)]}) from None
    return Transaction(
        *(_source(row, options), row["transaction"], row["type"], row["player"], currency),
        *(amount, row["time"], row["round"] if is_play else None),
    )


def _source(row: dict[str, Any], options: Options) -> str:
    return options.source or row.get("source") or DEFAULT_SOURCE


def _unread(row: dict[str, Any], options: Options) -> list[Unread]:
    """Its round must not be judged on its other rows alone."""
    if not row.get("round") or row.get("type") in CASHIER_TYPES:
        return []
    ids = (row["transaction"],) if "transaction" in row else ()
    return [Unread(_source(row, options), row["round"], ids, row.get("type"), row.get("time"))]

"""Load a mapping: a TOML file that describes a supplier's own layout (docs/sheets.md)."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from marshmallow import Schema, ValidationError

from domain.money import Currency
from importers.files.toml_files import read_toml, refusal, require_known
from importers.mappings.layout import ALL_FIELDS, NESTED_SETTINGS, NestedLayout, nested_layout
from importers.parsing.amounts import Mark, read_amount
from importers.parsing.fields import (
    Choice,
    CurrencyDigits,
    Flag,
    Part,
    currency_for,
    quoted,
    read_currency,
    read_text,
)
from importers.parsing.play import SEPARATORS
from importers.sheets.columns import ROUNDS, STATEMENT

_COLUMNS = tuple(dict.fromkeys((*ROUNDS.columns, *STATEMENT.columns, *ALL_FIELDS)))
_LISTS_OF_WORDS = ("cards", "dealer", "actions")
_BARE_NUMBER = re.compile(r"[\d\s.,'()+\N{MINUS SIGN}-]+")  # With no currency's sign or code.


class ValueTranslation:
    """Turns a supplier's values for one column into ours, in any case, such as H into hit."""

    def __init__(self, values: dict[str, str], *, by_word: bool) -> None:
        """With `by_word`, text that is not known as a whole is translated a word at a time."""
        self._values = {_caseless(theirs): ours for theirs, ours in values.items()}
        words = sorted(filter(None, self._values), key=len, reverse=True)
        any_word = "|".join(map(re.escape, words))
        pattern = f"(?<![^{SEPARATORS}-])(?:{any_word})(?![^{SEPARATORS}-])"
        self._word = re.compile(pattern) if by_word and words else None

    def __call__(self, text: str) -> str:
        if (key := _caseless(text)) in self._values:
            return self._values[key]
        return self._word.sub(lambda word: self._values[word[0]], key) if self._word else text


@dataclass(frozen=True)
class Mapping:
    """A supplier's layout. `Mapping()` is Cutcard's own. Keys are our column names, unless said."""

    name: str = ""
    columns: dict[str, list[str]] = field(default_factory=dict)  # Their headings, to be joined.
    constants: dict[str, str | Decimal] = field(default_factory=dict)
    values: dict[str, ValueTranslation] = field(default_factory=dict)
    minor_units: bool = False
    net_payout: bool = False  # What was paid leaves the stake out.
    signed: bool = False  # A statement's bets and withdrawals are below zero.
    skip: dict[str, set[str]] = field(default_factory=dict)  # Values to skip, by their heading.
    round_amounts: bool = False  # Amounts carry the noise of floating-point numbers.
    currencies: dict[str, int] = field(default_factory=dict)  # Digits, by currency code.
    nested: NestedLayout | None = None  # For JSON or XML, in place of `columns`.

    def currency(self, code: str, digits: int | None) -> Currency:
        """Return the currency, with the record's digits or else the mapping's.

        Raises ValueError.
        """
        return currency_for(code, self.currencies.get(code) if digits is None else digits)

    def amount(self, value: object, currency: Currency, mark: Mark | None) -> Decimal:
        """Return an amount in major units. Raises ValueError."""
        amount = read_amount(value, currency, mark)
        unit = Currency(currency.code, 0) if self.minor_units else currency
        if self.round_amounts:
            amount = unit.rounded(amount)
        # Whoever writes €100 or 100.00 does not mean cents.
        names_a_currency = isinstance(value, str) and not _BARE_NUMBER.fullmatch(value)
        if self.minor_units and (names_a_currency or int(amount.as_tuple().exponent) < 0):
            raise ValueError(f"{quoted(value)} is not a whole number of minor units")
        return currency.to_major(unit.to_minor(amount))

    def in_words(self) -> str:
        """Return its name, and those settings that change how amounts are read."""
        flags = {
            "minor units": self.minor_units,
            "net payouts": self.net_payout,
            "signed": self.signed,
            "amounts rounded": self.round_amounts,
        }
        return ", ".join([self.name, *(words for words, is_set in flags.items() if is_set)])


def load_mapping(path: Path) -> Mapping:
    """Read a mapping file. Raises CutcardError, with all that is wrong with it."""
    try:
        return _mapping_from(path.name, read_toml(path))
    except ValidationError as error:
        raise refusal(path, error) from None


def _mapping_from(file_name: str, written: dict[str, Any]) -> Mapping:
    require_known(written, _SCHEMA.fields, "part of a mapping")
    if not written:
        raise ValidationError("the mapping is empty")
    settings = _SCHEMA.load(written)
    columns, values = settings["columns"], settings["values"]
    if both := [name for name in settings["constants"] if columns.get(name)]:
        raise ValidationError(f"{both[0]} is given both as a column and as a constant")
    nested = nested_layout(settings)
    if nested and (columns or settings["skip"] or settings["signed"]):
        raise ValidationError("columns, skip and signed are for sheets, and [round] is not")
    if "cards" in values:
        values.setdefault("dealer", values["cards"])
    return Mapping(
        name=file_name,
        columns=columns,
        constants=settings["constants"],
        values={
            name: ValueTranslation(words, by_word=name in _LISTS_OF_WORDS)
            for name, words in values.items()
        },
        minor_units=settings["minor_units"],
        net_payout=settings["payout"] == "net",
        signed=settings["signed"],
        skip=settings["skip"],
        round_amounts=settings["round_amounts"],
        currencies=settings["currencies"],
        nested=nested,
    )


def _caseless(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).casefold()


def _one_or_more(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _table_by_column(read_value: Callable[[Any], Any]) -> Part:
    """Return the field for a table whose keys are Cutcard's column names."""
    schema = Schema.from_dict({name: Part(read_value) for name in _COLUMNS})()

    def read_table(table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValidationError("must be a table, with Cutcard's column names on the left")
        require_known(table, _COLUMNS, "one of Cutcard's columns, which go on the left")
        return schema.load(table)

    return Part(read_table, load_default=dict)


def _read_headings(value: Any) -> list[str]:
    """Read their headings for a column. `false` says that the sheet does not have it."""
    return [] if value is False else list(map(read_text, _one_or_more(value)))


def _read_constant(value: Any) -> str | Decimal:
    if isinstance(value, bool):
        return quoted(value)
    return value if isinstance(value, Decimal) and value.is_finite() else read_text(value, 5000)


def _read_values(table: Any) -> dict[str, str]:
    if not isinstance(table, dict):
        raise ValidationError('must be a table of their values and ours, such as H = "hit"')
    if len({_caseless(theirs) for theirs in table}) < len(table):
        raise ValidationError("has two values that differ only in case, which is not told apart")
    return {
        theirs: ours if ours == "" else str(_read_constant(ours)) for theirs, ours in table.items()
    }


def _read_skip(table: Any) -> dict[str, set[str]]:
    if not isinstance(table, dict):
        raise ValidationError('must be a table of their columns, such as Status = ["failed"]')
    return {
        heading: {_caseless(str(_read_constant(value))) for value in _one_or_more(values)}
        for heading, values in table.items()
    }


def _read_currencies(table: Any) -> dict[str, int]:
    if not isinstance(table, dict):
        raise ValidationError("must be a table of codes and their digits, such as DOGE = 8")
    read_digits = CurrencyDigits().read
    return dict(read_currency(code, read_digits(digits)) for code, digits in table.items())


_SCHEMA = Schema.from_dict(
    {
        "minor_units": Flag(load_default=False),
        "payout": Choice(("with-stake", "net"), load_default="with-stake"),
        "signed": Flag(load_default=False),
        "round_amounts": Flag(load_default=False),
        "currencies": Part(_read_currencies, load_default=dict),
        **NESTED_SETTINGS,
        "skip": Part(_read_skip, load_default=dict),
        "columns": _table_by_column(_read_headings),
        "constants": _table_by_column(_read_constant),
        "values": _table_by_column(_read_values),
    }
)()

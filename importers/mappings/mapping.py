"""A supplier's own layout, from a TOML file (docs/sheets.md, docs/mappings.md)."""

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
from importers.parsing import fields as f
from importers.parsing.amounts import Mark, read_amount
from importers.parsing.play import SEPARATORS
from importers.sheets.columns import ROUNDS, STATEMENT

_COLUMNS = tuple(dict.fromkeys((*ROUNDS.columns, *STATEMENT.columns, *ALL_FIELDS)))
_LISTS = ("cards", "dealer", "actions")
_WHOLE = re.compile(r"[\d\s.,'()+\N{MINUS SIGN}-]+")


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).casefold()


class Translation:
    def __init__(self, values: dict[str, str], is_list: bool) -> None:
        self._values = {_key(theirs): ours for theirs, ours in values.items()}
        words = sorted(filter(None, self._values), key=len, reverse=True)
        any_word = "|".join(map(re.escape, words))
        pattern = f"(?<![^{SEPARATORS}-])(?:{any_word})(?![^{SEPARATORS}-])"
        self._word = re.compile(pattern) if is_list and words else None

    def __call__(self, text: str) -> str:
        if (key := _key(text)) in self._values:
            return self._values[key]
        return self._word.sub(lambda word: self._values[word[0]], key) if self._word else text


@dataclass(frozen=True)
class Mapping:
    name: str = ""
    columns: dict[str, list[str]] = field(default_factory=dict)  # Ours, and theirs to be joined.
    constants: dict[str, str | Decimal] = field(default_factory=dict)
    values: dict[str, Translation] = field(default_factory=dict)
    minor_units: bool = False
    net_payout: bool = False
    signed: bool = False  # A statement's bets and withdrawals are below zero.
    skip: dict[str, set[str]] = field(default_factory=dict)  # By their column.
    round_amounts: bool = False  # They carry the noise of floating-point numbers.
    currencies: dict[str, int] = field(default_factory=dict)  # The digits of each code.
    nested: NestedLayout | None = None  # For JSON or XML, in place of `columns`.

    def currency(self, code: str, digits: int | None) -> Currency:
        """Raises ValueError. Digits that a record declares go before the mapping's."""
        return f.currency_for(code, self.currencies.get(code) if digits is None else digits)

    def amount(self, value: object, currency: Currency, mark: Mark | None) -> Decimal:
        """Return an amount in major units. Raises ValueError."""
        amount = read_amount(value, currency, mark)
        unit = Currency(currency.code, 0) if self.minor_units else currency
        if self.round_amounts:
            amount = unit.rounded(amount)
        # Whoever writes €100 or 100.00 does not mean cents.
        is_dressed = isinstance(value, str) and not _WHOLE.fullmatch(value)
        if self.minor_units and (is_dressed or int(amount.as_tuple().exponent) < 0):
            raise ValueError(f"{f.quoted(value)} is not a whole number of minor units")
        return currency.to_major(unit.to_minor(amount))

    def in_words(self) -> str:
        flags = {
            "minor units": self.minor_units,
            "net payouts": self.net_payout,
            "signed": self.signed,
            "amounts rounded": self.round_amounts,
        }
        return ", ".join([self.name, *(words for words, is_set in flags.items() if is_set)])


def load_mapping(path: Path) -> Mapping:
    settings = read_toml(path)
    try:
        require_known(settings, _SCHEMA.fields, "part of a mapping")
        if not settings:
            raise ValidationError("the mapping is empty")
        read = _SCHEMA.load(settings)
        if both := [name for name in read["constants"] if read["columns"].get(name)]:
            raise ValidationError(f"{both[0]} is given both as a column and as a constant")
        nested = nested_layout(read, read["constants"])
        if nested and (read["columns"] or read["skip"] or read["signed"]):
            raise ValidationError("columns, skip and signed are for sheets, and [round] is not")
    except ValidationError as error:
        raise refusal(path, error) from None
    values = read["values"]
    if "cards" in values:
        values.setdefault("dealer", values["cards"])
    return Mapping(
        path.name,
        read["columns"],
        read["constants"],
        {name: Translation(words, name in _LISTS) for name, words in values.items()},
        read["minor_units"],
        read["payout"] == "net",
        read["signed"],
        read["skip"],
        read["round_amounts"],
        read["currencies"],
        nested,
    )


def _by_column(read: Callable[[Any], Any]) -> f.Part:
    schema = Schema.from_dict({name: f.Part(read) for name in _COLUMNS})()

    def read_table(table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValidationError("must be a table, with Cutcard's column names on the left")
        require_known(table, _COLUMNS, "one of Cutcard's columns, which go on the left")
        return schema.load(table)

    return f.Part(read_table, load_default=dict)


def _read_headings(value: Any) -> list[str]:
    if value is False:
        return []
    return list(map(f.read_text, value if isinstance(value, list) else [value]))


def _read_constant(value: Any) -> str | Decimal:
    if isinstance(value, bool):
        return f.quoted(value)
    return value if isinstance(value, Decimal) and value.is_finite() else f.read_text(value, 5000)


def _read_values(table: Any) -> dict[str, str]:
    if not isinstance(table, dict):
        raise ValidationError('must be a table of their values and ours, such as H = "hit"')
    if len({_key(theirs) for theirs in table}) < len(table):
        raise ValidationError("has two values that differ only in case, which is not told apart")
    return {
        theirs: ours if ours == "" else str(_read_constant(ours)) for theirs, ours in table.items()
    }


def _read_skip(table: Any) -> dict[str, set[str]]:
    if not isinstance(table, dict):
        raise ValidationError('must be a table of their columns, such as Status = ["failed"]')
    listed = {theirs: x if isinstance(x, list) else [x] for theirs, x in table.items()}
    return {
        theirs: {_key(str(_read_constant(x))) for x in values} for theirs, values in listed.items()
    }


def _read_currencies(table: Any) -> dict[str, int]:
    if not isinstance(table, dict):
        raise ValidationError("must be a table of codes and their digits, such as DOGE = 8")
    declared = (f.read_currency(code, f.CurrencyDigits().read(n)) for code, n in table.items())
    return dict(declared)


_SCHEMA = Schema.from_dict(
    {
        "minor_units": f.Flag(load_default=False),
        "payout": f.Choice(("with-stake", "net"), load_default="with-stake"),
        "signed": f.Flag(load_default=False),
        "round_amounts": f.Flag(load_default=False),
        "currencies": f.Part(_read_currencies, load_default=dict),
        **NESTED_SETTINGS,
        "skip": f.Part(_read_skip, load_default=dict),
        "columns": _by_column(_read_headings),
        "constants": _by_column(_read_constant),
        "values": _by_column(_read_values),
    }
)()

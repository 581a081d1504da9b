"""A mapping: how a supplier lays out its files, and writes its values and amounts."""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from domain.money import Currency
from importers.mappings.nested_layout import NestedLayout
from importers.parsing.amounts import Mark, read_amount
from importers.parsing.fields import currency_for, quoted
from importers.parsing.play import SEPARATORS
from importers.sheets.columns import TAG_PREFIX

_BARE_NUMBER = re.compile(r"[\d\s.,'()+\N{MINUS SIGN}-]+")  # With no currency's sign or code.


class ValueTranslation:
    """Turns a supplier's values for one column into ours, in any case, such as H into hit."""

    def __init__(self, values: dict[str, str], *, by_word: bool) -> None:
        """With `by_word`, text that is not known as a whole is translated a word at a time."""
        self._values = {caseless(theirs): ours for theirs, ours in values.items()}
        self._ours = set(values.values())
        spellings = {*self._values, *(_composed(theirs) for theirs in values)}
        words = sorted(filter(None, spellings), key=len, reverse=True)
        any_word = "|".join(map(re.escape, words))
        pattern = f"(?<![^{SEPARATORS}-])(?:{any_word})(?![^{SEPARATORS}-])"
        self._word = re.compile(pattern, re.IGNORECASE) if by_word and words else None

    def __call__(self, text: str) -> str:
        if (key := caseless(text)) in self._values:
            return self._values[key]
        if self._word is None:
            return text
        return self._word.sub(
            lambda word: self._values.get(caseless(word[0]), word[0]), _composed(text)
        )

    def gives(self, ours: str) -> bool:
        """Whether some value is translated into this one."""
        return ours in self._ours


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
    default_currency: str | None = None  # From `--currency`, for a sheet without that column.
    nested: NestedLayout | None = None  # For JSON or XML, in place of `columns`.
    is_saved: bool = False  # With a source, which may send other kinds of file too.

    def describes(self, columns: Collection[str]) -> bool:
        """Whether it could be meant for a kind of sheet that has these columns."""
        named = {name for name, headings in self.columns.items() if headings}
        named = named.union(self.constants, self.values)
        needed = {"tags" if name.startswith(TAG_PREFIX) else name for name in named}
        return not self.nested and needed <= set(columns)

    @cached_property
    def tag_columns(self) -> tuple[str, ...]:
        """Its columns and constants that each give a tag."""
        return tuple(
            name for name in (*self.columns, *self.constants) if name.startswith(TAG_PREFIX)
        )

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


def caseless(text: str) -> str:
    """Return the form in which a supplier's values are compared with a mapping's."""
    return _composed(text).casefold()


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())

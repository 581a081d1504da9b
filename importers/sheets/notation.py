"""Decide a sheet's decimal mark and order of dates from all of its values, or refuse to guess."""

from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from domain.money import currency_named
from importers.files.spool import UnreadableFileError
from importers.parsing import amounts, times
from importers.parsing.amounts import Mark
from importers.parsing.times import Order
from importers.sheets.data_row import DataRow
from importers.sheets.layout import Fields, Layout

_AMOUNTS_REMEMBERED = 10_000

T = TypeVar("T")


class _Convention(Generic[T]):
    """What the values so far show of one convention, such as the decimal mark."""

    def __init__(self, explain_ambiguity: Callable[[str], str]) -> None:
        self._explain_ambiguity = explain_ambiguity
        self._proven: set[T] = set()
        self._first_ambiguous: str | None = None  # In words.

    def observe(self, possible: Collection[T]) -> None:
        """Take note of the choices under which one value can be read."""
        if len(possible) == 1:
            self._proven.update(possible)

    def observe_ambiguous(self, row: DataRow, layout: Layout, column: str) -> None:
        """Take note of a value whose meaning depends on the choice."""
        if self._first_ambiguous is None:
            cause = self._explain_ambiguity(row.text(column))
            self._first_ambiguous = f"{row.place}: {layout.label(column)}: {cause}"

    def decide(self, file_name: str, users_choice: T | None) -> T | None:
        """Return the user's choice, or else the one that is proven, or None if none is needed.

        Raises UnreadableFileError if some value would have to be guessed.
        """
        if users_choice or len(self._proven) == 1:
            return users_choice or next(iter(self._proven))
        if self._first_ambiguous:
            mixed = ", and the file has both forms" if self._proven else ""
            raise UnreadableFileError(f"{file_name}, {self._first_ambiguous}{mixed}.")
        return None


class Notation:
    """Observes the amounts and times in a sheet's rows, to tell how the sheet writes them."""

    def __init__(self) -> None:
        self.decimal_mark: _Convention[Mark] = _Convention(amounts.ambiguity_message)
        self.date_order: _Convention[Order] = _Convention(times.ambiguity_message)
        self._unambiguous_amounts: set[str] = set()  # Seen before, and not worth parsing again.

    def observe(self, row: DataRow, layout: Layout) -> None:
        fields = row.fields
        for column in layout.kind.amounts:
            text = fields.get(column)
            if type(text) is str and text not in self._unambiguous_amounts:
                by_mark = amounts.values_by_mark(text)
                self.decimal_mark.observe(by_mark)
                if len(set(by_mark.values())) == 1:
                    self._remember(text)
                elif by_mark and ("," in text or not _has_three_decimals(fields)):
                    self.decimal_mark.observe_ambiguous(row, layout, column)
        for column in layout.kind.times:
            text = fields.get(column)
            if type(text) is str and not text[:4].isdigit():
                likely = times.likely_orders(text)
                self.date_order.observe(likely)
                if len({times.dates_by_order(text)[order] for order in likely}) > 1:
                    self.date_order.observe_ambiguous(row, layout, column)

    def _remember(self, amount: str) -> None:
        if len(self._unambiguous_amounts) > _AMOUNTS_REMEMBERED:
            self._unambiguous_amounts.clear()
        self._unambiguous_amounts.add(amount)


def _has_three_decimals(fields: Fields) -> bool:
    """Whether the row's currency has three decimals, so that 1.250 is its ordinary form."""
    try:
        return currency_named(str(fields.get("currency")).upper()[:9]).digits == 3
    except ValueError:
        return False

"""Add up a sheet's columns of money, in every way that one of its totals may have been made."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import NamedTuple

from domain.money import Currency
from domain.wallet import DEBIT_TYPES
from importers.parsing.row_types import row_type_in
from importers.sheets.data_row import DataRow

Figures = dict[str, Decimal]  # By column, in major units.


class _Way(NamedTuple):
    """One way to add up a column."""

    currency: str  # Empty for all.
    with_skipped_rows: bool
    signs: str  # "written". For a statement also "gross", and net to the "player" or the "house".


_Sums = dict[_Way, Figures]


class RunningSums:
    """The sums of the rows so far, and what they were at each place where a total may begin."""

    def __init__(self) -> None:
        self._sums: _Sums = {}
        self._at_worksheet: _Sums = {}
        self._at_last_total: _Sums = {}
        self._at_label: dict[str, _Sums] = {}  # At the worksheet's last total with each label.

    @property
    def has_groups(self) -> bool:
        """Whether a total has ended a group of rows on this worksheet."""
        return bool(self._at_label)

    def begin_worksheet(self) -> None:
        self._at_worksheet = self._at_last_total = self._copy()
        self._at_label = {}

    def end_group(self, label: str) -> None:
        """Mark the place of a total, from which the next one may count."""
        self._at_last_total = self._at_label[label] = self._copy()

    def add(self, row: DataRow, figures: Figures, currency: Currency) -> None:
        """Add a row's amounts to each way of counting that includes the row."""
        by_signs = {"written": figures}
        if amount := figures.get("amount"):
            is_taken = row_type_in(row.text("type")) in (*DEBIT_TYPES, "bonus-forfeit")
            net = -abs(amount) if is_taken else amount
            amounts = {"player": net, "house": -net, "gross": abs(amount)}
            by_signs |= {signs: {"amount": value} for signs, value in amounts.items()}
        for code in "", currency.code:
            for with_skipped_rows in (True,) if row.left_out else (False, True):
                for signs, values in by_signs.items():
                    way = _Way(code, with_skipped_rows, signs)
                    sums = self._sums.setdefault(way, defaultdict(Decimal))
                    for column, value in values.items():
                        sums[column] += value

    def candidates(self, columns: Collection[str], currency: Currency | None) -> Iterator[Figures]:
        """Yield the sums that a total here may stand for. It may name no currency."""
        beginnings: list[_Sums] = [{}, self._at_worksheet, self._at_last_total]
        beginnings += self._at_label.values()
        for way, sums in self._sums.items():
            if currency is None or way.currency == currency.code:
                for beginning in beginnings:
                    before = beginning.get(way, {})
                    yield {column: sums[column] - before.get(column, 0) for column in columns}

    def _copy(self) -> _Sums:
        return {way: dict(sums) for way, sums in self._sums.items()}

"""Compare a sheet's own rows of totals with the rows that they add up.

A sheet does not say what a total is of. It agrees if it is the sum since the start of the file,
of its worksheet or of its group of rows, for one currency or all, in any usual way of counting.
One that fits none of these differs only if its label leaves no doubt that it should have.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from domain.feeds.events import OwnTotals
from domain.money import MAX_MINOR_DIGITS, Currency
from importers.parsing.amounts import read_amount
from importers.reading import Cell, Reading
from importers.sheets.data_row import DataRow
from importers.sheets.sections import PASSED_OVER, TOTAL_LABEL
from importers.sheets.sheet import Sheet

_MAX_DIGITS = MAX_MINOR_DIGITS + 7  # Of a sum of millions of amounts.
# What may follow "Total" in a label that names no part of the rows: "Total (EUR):", "Total 9 rows".
_PLAIN_ENDING = re.compile(r"[\W\d]*([A-Z]{3,4}|(?i:rounds?|rows?|hands?|games?))?\W*")
_NAMES_A_PART = ("table", "player", "game", "source", "shoe", "time")
_FROM_THE_PLAYER = ("bet", "withdrawal")


class _Way(NamedTuple):
    """One way to add up a column."""

    currency: str  # Empty for all.
    with_skipped_rows: bool
    of: str  # "all" as written. For a statement also "gross", and "net" to the player or "house".


_Sums = dict[_Way, dict[str, Decimal]]  # By column.
_Figures = dict[str, Decimal]


def compare_own_totals(sheet: Sheet, reading: Reading) -> None:
    """Set the reading's `own_totals`, and warn of each total that differs or cannot be compared."""
    if sheet.has_totals:
        _Comparison(sheet, reading).run()


class _Comparison:
    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self._sheet = sheet
        self._reading = reading
        self._currency = Currency("XXX", 2)  # Of the last row that named one.
        self._sums: _Sums = {}
        self._unreadable: set[str] = set()  # Columns with a cell that could not be added.
        # The sums so far at each place where a total may begin, by the label or worksheet there.
        self._beginnings: dict[object, _Sums] = {}
        self._on_top: list[DataRow] = []  # The first totals that came before any row of data.
        self._differing = 0

    def run(self) -> None:
        worksheet: str | None = None
        has_rows = False
        for row in self._sheet.rows_with_those_left_out():
            if row.place.sheet != worksheet:
                worksheet, has_rows = row.place.sheet, False
                self._beginnings = {"worksheet": self._copy_of_sums()}
            if row.left_out != "total":
                has_rows = True
                self._add(row)
            elif has_rows or self._on_top[9:]:
                self._compare(row, may_be_of_other_rows=bool(self._on_top))
                label = (_label_of(row) or [""])[0].lower()
                self._beginnings |= dict.fromkeys(("last", (label,)), self._copy_of_sums())
            else:
                self._on_top.append(row)
        has_groups = bool(self._beginnings.keys() - {"worksheet"} or self._on_top[1:])
        for row in self._on_top:
            self._compare(row, may_be_of_other_rows=has_groups or row.place.sheet != worksheet)
        if self._reading.own_totals and not self._differing:
            self._reading.note("The file's own totals agree with its rows.")

    def _add(self, row: DataRow) -> None:
        with suppress(ValueError):
            self._currency = self._currency_of(row)
        figures = self._figures_of(row, self._currency, self._unreadable)
        if row.problem:  # Its cells may be out of place.
            self._unreadable.update(self._sheet.kind.amounts)
        counted = {"all": figures}
        if amount := figures.get("amount"):
            type_ = row.text("type").lower()
            net = -abs(amount) if type_ in _FROM_THE_PLAYER else amount
            by_way = {"net": net, "house": -net, "gross": abs(amount)}
            counted |= {of: {"amount": value} for of, value in by_way.items()}
        for currency in "", self._currency.code:
            for with_skipped_rows in (True,) if row.left_out else (False, True):
                for of, values in counted.items():
                    way = _Way(currency, with_skipped_rows, of)
                    sums = self._sums.setdefault(way, defaultdict(Decimal))
                    for column, value in values.items():
                        sums[column] += value

    def _compare(self, row: DataRow, may_be_of_other_rows: bool) -> None:
        reading, currency, unreadable = self._reading, None, set[str]()
        reading.place = row.place
        with suppress(ValueError):
            currency = self._currency_of(row)
        stated = self._figures_of(row, currency or self._currency, unreadable)
        if "stake" in stated:
            stated.pop("bet", None)  # A split's rows repeat it, and a total may count it once.
        candidates = self._candidates(stated, currency)
        found = min(candidates, key=lambda sums: _distance(stated, sums), default=None)
        differing = [column for column in stated if found and found[column] != stated[column]]
        is_in_doubt = may_be_of_other_rows or row.problem or _names_a_part(row)
        is_in_doubt = is_in_doubt or not (
            _label_of(row) or any(stated.values())
        )  # A row of dashes.
        if not found or (differing and (is_in_doubt or self._unreadable.issuperset(differing))):
            reading.warn(PASSED_OVER)
            return
        if differing or not self._differing:
            reading.own_totals = OwnTotals(
                str(row.place), _written(stated), _written(found), others_differ=self._differing
            )
        if differing:
            self._differing += 1
            column = differing[0]
            reading.warn(
                f"the total of {self._sheet.layout_of(row).label(column)} is {stated[column]:f}, "
                f"and the rows add up to {found[column]:f}. Rows may be missing"
            )

    def _candidates(self, stated: _Figures, currency: Currency | None) -> Iterator[_Figures]:
        """Yield the sums that a total may stand for."""
        for way, sums in self._sums.items():
            if currency is None or way.currency == currency.code:
                for beginning in {}, *self._beginnings.values():
                    before = beginning.get(way, {})
                    yield {name: sums[name] - before.get(name, 0) for name in stated}

    def _copy_of_sums(self) -> _Sums:
        return {way: dict(sums) for way, sums in self._sums.items()}

    def _currency_of(self, row: DataRow) -> Currency:
        """Raises ValueError if the row names none that is known."""
        digits = row.text("currency_digits")
        declared = int(digits) if re.fullmatch("1[0-8]|[0-9]", digits) else None
        return self._sheet.mapping.currency(row.text("currency").upper(), declared)

    def _figures_of(self, row: DataRow, currency: Currency, unreadable: set[str]) -> _Figures:
        """Return the row's amounts, and add the columns of any others to `unreadable`."""
        figures = {}
        for column in self._sheet.kind.amounts:
            if column in row.fields:
                try:
                    figures[column] = self._amount(row.fields[column], currency)
                except ValueError:
                    unreadable.add(column)
        return figures

    def _amount(self, cell: Cell, currency: Currency) -> Decimal:
        """Read an amount in major units. It is rounded, since a spreadsheet's sum has noise."""
        amount = read_amount(cell, currency, self._sheet.mark)
        if amount.adjusted() + currency.digits > _MAX_DIGITS:
            raise ValueError("the amount is too large")
        if self._sheet.mapping.minor_units:
            amount = amount.scaleb(-currency.digits)
        return round(amount, currency.digits)


def _label_of(row: DataRow) -> re.Match[str] | None:
    labels = (TOTAL_LABEL.match(cell) for cell in row.cells if isinstance(cell, str))
    return next(filter(None, labels), None)


def _names_a_part(row: DataRow) -> bool:
    """Whether the total may be of some rows only, such as those of one table or one type."""
    label = _label_of(row)
    if label and not _PLAIN_ENDING.fullmatch(label.string, label.end()):
        return True
    others = {row.text(column) for column in _NAMES_A_PART} & set(map(str, row.cells))
    return bool(others - {"", label.string if label else ""})


def _distance(stated: _Figures, found: _Figures) -> Decimal:
    return sum((abs(stated[column] - found[column]) for column in stated), Decimal())


def _written(figures: _Figures) -> dict[str, str]:
    return {column: f"{figure:f}" for column, figure in figures.items()}

"""Compare a sheet's own rows of totals with the rows that they add up.

A sheet does not say what a total is of. It agrees if it is the sum since the start of the file,
of its worksheet or of its group of rows, for one currency or all, in any usual way of counting.
One that fits none of these differs only if its label leaves no doubt that it should have.
"""

import re
from contextlib import suppress
from decimal import Decimal

from domain.feeds.events import OwnTotals
from domain.money import MAX_MINOR_DIGITS, Currency
from importers.parsing.amounts import read_amount
from importers.reading import Cell, Reading
from importers.sheets.data_row import DataRow
from importers.sheets.running_sums import Figures, RunningSums
from importers.sheets.sections import PASSED_OVER, TOTAL_LABEL
from importers.sheets.sheet import Sheet

_MAX_DIGITS = MAX_MINOR_DIGITS + 7  # Of a sum of millions of amounts.
# What may follow "Total" in a label that names no part of the rows: "Total (EUR):", "Total 9 rows".
_PLAIN_ENDING = re.compile(r"[\W\d]*([A-Z]{3,4}|(?i:rounds?|rows?|hands?|games?))?\W*")
_COLUMNS_THAT_NAME_A_PART = ("table", "player", "game", "source", "shoe", "time")
_MAX_TOTALS_ON_TOP = 10  # That are kept until the end of the file. Any more are compared at once.


def compare_own_totals(sheet: Sheet, reading: Reading) -> None:
    """Set the reading's `own_totals`, and warn of each total that differs or cannot be compared."""
    if sheet.has_totals:
        _Comparison(sheet, reading).run()


class _Comparison:
    """One pass over a sheet, which adds up its rows and compares each total as it comes."""

    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self._sheet = sheet
        self._reading = reading
        self._currency = Currency("XXX", 2)  # Of the last row that named one.
        self._sums = RunningSums()
        self._unreadable_columns: set[str] = set()  # Each has a cell that could not be added.
        self._differing_totals = 0

    def run(self) -> None:
        worksheet: str | None = None
        has_rows = False  # On this worksheet, so far.
        on_top: list[DataRow] = []  # Totals above a worksheet's rows, which have to wait for them.
        for row in self._sheet.rows_with_those_left_out():
            if row.place.sheet != worksheet:
                worksheet, has_rows = row.place.sheet, False
                self._sums.begin_worksheet()
            if row.left_out != "total":
                has_rows = True
                self._add(row)
            elif not has_rows and len(on_top) < _MAX_TOTALS_ON_TOP:
                on_top.append(row)
            else:
                self._compare(row, may_be_of_other_rows=bool(on_top))
                label = _label_of(row)
                self._sums.end_group(label[0].lower() if label else "")
        has_groups = self._sums.has_groups or len(on_top) > 1
        for row in on_top:
            self._compare(row, may_be_of_other_rows=has_groups or row.place.sheet != worksheet)
        if self._reading.own_totals and not self._differing_totals:
            self._reading.note("The file's own totals agree with its rows.")

    def _add(self, row: DataRow) -> None:
        self._currency = self._currency_of(row) or self._currency
        figures = self._figures_of(row, self._currency)
        for column in self._sheet.kind.amounts:
            # The cells of a row with a problem may be out of place.
            if row.problem or (column in row.fields and column not in figures):
                self._unreadable_columns.add(column)
        self._sums.add(row, figures, self._currency)

    def _compare(self, row: DataRow, may_be_of_other_rows: bool) -> None:
        """Compare a total with the nearest sum that it may stand for."""
        reading, currency = self._reading, self._currency_of(row)
        reading.place = row.place
        stated = self._figures_of(row, currency or self._currency)
        if "stake" in stated:
            stated.pop("bet", None)  # A split's rows repeat it, and a total may count it once.
        candidates = self._sums.candidates(stated, currency)
        found = min(candidates, key=lambda sums: _distance(stated, sums), default=None)
        differing = [column for column in stated if found and found[column] != stated[column]]
        is_only_dashes = not (_label_of(row) or any(stated.values()))
        is_in_doubt = (
            may_be_of_other_rows
            or row.problem
            or is_only_dashes
            or _names_a_part(row)
            or self._unreadable_columns.issuperset(differing)
        )
        if not found or (differing and is_in_doubt):
            reading.warn(PASSED_OVER)
            return
        if differing or not self._differing_totals:  # One that agrees never hides one that differs.
            reading.own_totals = OwnTotals(
                str(row.place), _written(stated), _written(found), self._differing_totals
            )
        if differing:
            self._differing_totals += 1
            column = differing[0]
            reading.warn(
                f"the total of {self._sheet.layout_of(row).label(column)} is {stated[column]:f}, "
                f"and the rows add up to {found[column]:f}. Rows may be missing"
            )

    def _currency_of(self, row: DataRow) -> Currency | None:
        """Return the row's currency, or None if it names none that is known."""
        digits = row.text("currency_digits")
        declared = int(digits) if re.fullmatch("1[0-8]|[0-9]", digits) else None
        try:
            return self._sheet.mapping.currency(row.text("currency").upper(), declared)
        except ValueError:
            return None

    def _figures_of(self, row: DataRow, currency: Currency) -> Figures:
        """Return those of the row's amounts that can be read."""
        figures = {}
        for column in self._sheet.kind.amounts:
            if column in row.fields:
                with suppress(ValueError):
                    figures[column] = self._amount(row.fields[column], currency)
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
    """Return the match of the first cell that begins with a word such as "Total"."""
    labels = (TOTAL_LABEL.match(cell) for cell in row.cells if isinstance(cell, str))
    return next(filter(None, labels), None)


def _names_a_part(row: DataRow) -> bool:
    """Whether the total may be of some rows only, such as those of one table or one type."""
    label = _label_of(row)
    if label and not _PLAIN_ENDING.fullmatch(label.string, label.end()):
        return True
    named = {row.text(column) for column in _COLUMNS_THAT_NAME_A_PART}
    named &= set(map(str, row.cells))  # A mapping's constant is on every row, and names no part.
    return bool(named - {"", label.string if label else ""})


def _distance(stated: Figures, found: Figures) -> Decimal:
    return sum((abs(stated[column] - found[column]) for column in stated), Decimal())


def _written(figures: Figures) -> dict[str, str]:
    return {column: f"{figure:f}" for column, figure in figures.items()}

"""Read a whole sheet onto disk before any of it is used.

Then a problem with the file as a whole is known before anything is recorded, its notation is
decided from all of its values, and a round's rows can be brought together wherever they are.
"""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from typing import Any

from marshmallow import ValidationError

from domain.money import Currency
from domain.streams import RoundKey
from importers.files.json_file import REASON_KEY
from importers.files.spool import UnreadableFileError
from importers.mappings.mapping import Mapping
from importers.parsing.fields import error_at, problems
from importers.parsing.times import TimeReader
from importers.reading import Cell, Options, Reading, Rows
from importers.sheets.columns import BET_AND_WIN, ROUNDS
from importers.sheets.data_row import DataRow
from importers.sheets.grid import Grid
from importers.sheets.layout import Layout
from importers.sheets.notation import Notation
from importers.sheets.round_keys import with_round_keys
from importers.sheets.row_store import RowStore, temporary_row_store
from importers.sheets.sections import find_sections


@contextmanager
def read_sheet(grids: Sequence[Grid], reading: Reading, options: Options) -> Iterator["Sheet"]:
    """Read the grids of one file. Raises UnreadableFileError."""
    with temporary_row_store(reading.name) as store:
        yield Sheet(grids, reading, options, store)


class Sheet:
    """All the rows of data in a text file or workbook, and how to read their cells."""

    def __init__(
        self, grids: Sequence[Grid], reading: Reading, options: Options, store: RowStore
    ) -> None:
        given = replace(options.mapping or Mapping(), default_currency=options.currency)
        self._reading = reading
        self._store = store
        self._rows_read = 0  # In the current pass over the store.
        sections = find_sections(grids, given, reading)
        self.mapping = sections[0].layout.mapping
        if self.mapping.name != given.name:
            reading.leave_out_mapping()
        self._sections = {section.grid.worksheet: section for section in sections}
        header = sections[0].layout.header
        self.kind = sections[0].layout.kind
        self.is_rejects_file = REASON_KEY in header.cells  # It was written by --rejects.
        self.has_actions = False  # On any row.
        self.has_tags = self.has("tags", *self.mapping.tag_columns)
        self.warn = reading.warn
        self.has_totals = False  # Whether any row is a total of others.
        notation = Notation()
        store.fill(self._scan(notation, options.source), has_rounds=self.kind is ROUNDS)
        reading.place = None
        if not store.count:
            raise UnreadableFileError(
                f"{reading.name}, {header.place}: there is a header, and no rows."
            )
        self.mark = notation.decimal_mark.decide(reading.name, options.mark)
        date_order = notation.date_order.decide(reading.name, options.order)
        self.times = TimeReader(date_order, options.zone, reading.note)
        if self.mark == "comma":
            reading.note("Amounts were read with a decimal comma.")

    @property
    def row_count(self) -> int:
        return self._store.count

    def rows(self) -> Iterator[DataRow]:
        """Yield the rows in the order of the file."""
        self._rows_read = 0
        return self._checked(self._store.in_file_order())

    def rows_by_round(self) -> Iterator[Iterator[DataRow]]:
        """Yield the rows of each round id, in the order in which the ids first come."""
        self._rows_read = 0
        return map(self._checked, self._store.by_round())

    def rows_with_those_left_out(self) -> Iterator[DataRow]:
        """Yield the rows of data, the skipped rows and the totals, in the order of the file."""
        order = {worksheet: number for number, worksheet in enumerate(self._sections)}
        return heapq.merge(
            map(self._with_any_problem, self._store.in_file_order()),
            self._store.left_out(),
            key=lambda row: (order[row.place.sheet], row.place.line),
        )

    def has(self, *columns: str) -> bool:
        """Whether a header or a constant gives any of these columns."""
        given = {name for section in self._sections.values() for name in section.layout.columns}
        return not given.union(self.mapping.constants).isdisjoint(columns)

    def layout_of(self, row: DataRow) -> Layout:
        return self._sections[row.place.sheet].layout

    def as_sent(self, rows: Sequence[DataRow]) -> Rows:
        """Return the rows as the file had them, with their header, to be saved if rejected."""
        section = self._sections[rows[0].place.sheet]
        cells = [row.cells for row in rows]
        return Rows(section.layout.header.cells, cells, section.grid.delimiter, self.mark)

    def causes_of(self, row: DataRow, error: ValidationError) -> list[tuple[str, str]]:
        """Return each cause of a row's error, with its column as the user's heading has it."""
        label = self.layout_of(row).label
        return [(column and label(column), cause) for column, cause in problems(error.messages)]

    def currency_in(self, loaded: dict[str, Any]) -> Currency:
        """Return the currency of a row that its schema has loaded. Raises ValidationError."""
        try:
            return self.mapping.currency(loaded["currency"], loaded["currency_digits"])
        except ValueError as error:
            raise error_at("currency", str(error)) from None

    def amount(self, cell: Cell, currency: Currency) -> Decimal:
        """Read an amount, and return it in major units. Raises ValueError."""
        return self.mapping.amount(cell, currency, self.mark)

    def _scan(
        self, notation: Notation, source: str | None
    ) -> Iterator[tuple[RoundKey | None, DataRow]]:
        """Yield each row of the file with its round's key, and take note of what it holds."""
        rows = self._rows_to_import()
        if self.kind is ROUNDS:
            keyed_rows = with_round_keys(rows, source, self.layout_of)
        elif self.kind is BET_AND_WIN:  # Each player's part in a round is kept together.
            keyed_rows = (((row.text("player"), row.text("round")), row) for row in rows)
        else:
            keyed_rows = ((None, row) for row in rows)
        for key, row in keyed_rows:
            if not row.problem:
                notation.observe(row, self.layout_of(row))
            self.has_actions |= "actions" in row.fields
            yield key, row

    def _rows_to_import(self) -> Iterator[DataRow]:
        """Yield the file's rows of data, and store those that are left out apart from them."""
        for section in self._sections.values():
            for row in section.data_rows(self._reading):
                if row.left_out:
                    self.has_totals |= row.left_out == "total"
                    self._store.add_left_out(row)
                else:
                    yield row

    def _checked(self, stored: Iterator[DataRow]) -> Iterator[DataRow]:
        """Yield stored rows with any problem that only the whole file shows. Report progress."""
        for row in stored:
            self._rows_read += 1
            self._reading.share = self._rows_read / self._store.count
            yield self._with_any_problem(row)

    def _with_any_problem(self, row: DataRow) -> DataRow:
        problem = self._sections[row.place.sheet].problem_with_width(row.cells)
        return row.with_problem(problem) if problem else row

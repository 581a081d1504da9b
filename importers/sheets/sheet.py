"""Read a whole sheet onto disk before any of it is used.

So what is wrong with the file as a whole is known before anything is recorded, its spelling is
settled from all of its values, and a round's rows can be gathered wherever they stand.
"""

import pickle
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from domain.money import Currency
from importers import fields as f
from importers.mapping import Mapping
from importers.reading import Cell, Options, Place, Reading, Rows
from importers.sheets.columns import HANDS, ROUNDS
from importers.sheets.gathering import keyed
from importers.sheets.grid import Grid, Row, text_of
from importers.sheets.header import Layout, UnknownHeaderError, find_layout
from importers.sheets.lines import Line
from importers.sheets.survey import Survey
from importers.spelling.amounts import read_amount
from importers.spelling.times import TimeReader
from importers.spool import UnreadableFileError

_TOTALS = re.compile(r"(grand |sub ?)?totals?\b|sum\b|end of ", re.IGNORECASE)
_SHORTENED = re.compile(r"[0-9][.,][0-9]{1,14}E\+[0-9]{2}")
_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


class _Page(NamedTuple):
    layout: Layout
    delimiter: str
    widths: Counter[int]


@contextmanager
def read_sheet(grids: Sequence[Grid], reading: Reading, options: Options) -> Iterator["Sheet"]:
    # An empty name gives a private file that SQLite removes by itself.
    with closing(sqlite3.connect("")) as store:
        try:
            yield Sheet(grids, reading, options, store)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_FULL:
                raise
            raise UnreadableFileError(f"No room in TMPDIR to read {reading.name}.") from None


class Sheet:
    def __init__(
        self, grids: Sequence[Grid], reading: Reading, options: Options, store: sqlite3.Connection
    ) -> None:
        self.mapping = options.mapping or Mapping()
        self._reading = reading
        self._store = store
        self._pages: dict[str | None, _Page] = {}
        self._survey = Survey()
        found = self._find_layouts(grids)
        self.kind = found[0][1].kind
        lines = (line for grid, layout in found for line in self._lines(grid, layout))
        pairs = keyed(lines, options.source) if self.kind is ROUNDS else (("", x) for x in lines)
        store.execute("CREATE TABLE lines (number INTEGER PRIMARY KEY, key TEXT, line BLOB)")
        self._count = store.executemany(
            "INSERT INTO lines (key, line) VALUES (?, ?)",
            ((ascii(key), pickle.dumps((tuple(x.place), *x[1:4]))) for key, x in pairs),
        ).rowcount
        reading.place = None
        if not self._count:
            raise UnreadableFileError(
                f"{reading.name}, {found[0][1].header.place}: there is a header, and no rows."
            )
        self.mark, order = self._survey.settle(reading.name, options)
        self.times = TimeReader(order, options.zone, reading.note)
        if self.mark == "comma":
            reading.note("Amounts were read with a decimal comma.")

    def lines(self) -> Iterator[Line]:
        return (line for _, line in self._read("SELECT key, number, line FROM lines"))

    def lines_by_round(self) -> Iterator[tuple[str, Line]]:
        """With each round's key, in the order in which the rounds first come."""
        return self._read(
            "SELECT key, number, line FROM lines "
            "ORDER BY min(number) OVER (PARTITION BY key), number"
        )

    def has(self, *columns: str) -> bool:
        layouts = (page.layout for page in self._pages.values())
        given = {name for layout in layouts for name in (*layout.columns, *self.mapping.constants)}
        return not given.isdisjoint(columns)

    def label(self, line: Line, column: str) -> str:
        return self._pages[line.place.sheet].layout.label(column)

    def from_the_end(self, line: Line) -> Line:
        """A row with too many cells, read as if the surplus were in front."""
        layout = self._pages[line.place.sheet].layout
        surplus = max(len(line.cells) - len(layout.header.cells), 0) if line.problem else 0
        return line._replace(fields=layout.fields(line.cells[surplus:]))

    def as_sent(self, lines: Sequence[Line]) -> Rows:
        page = self._pages[lines[0].place.sheet]
        return Rows(page.layout.header.cells, [x.cells for x in lines], page.delimiter, self.mark)

    def amount(self, cell: Cell, currency: Currency) -> Decimal:
        """In major units. Raises ValueError."""
        amount = read_amount(cell, currency, self.mark)
        minor = Currency(currency.code, 0) if self.mapping.minor_units else currency
        try:
            return currency.to_major(minor.to_minor(amount))
        except ValueError:
            if self.mapping.minor_units and amount != amount.to_integral():
                raise ValueError(f"{f.quoted(cell)} is not a whole number of minor units") from None
            raise

    @staticmethod
    def name(cell: Cell) -> str:
        """An id, unless a spreadsheet has visibly spoilt it. Raises ValueError."""
        text = text_of(cell)
        is_rounded = isinstance(cell, Decimal) and abs(cell) >= 10**15
        if is_rounded or isinstance(cell, datetime) or _SHORTENED.fullmatch(text):
            raise ValueError(
                f"{f.quoted(text)} looks like an id that a spreadsheet has taken for a number or "
                "a date: format the column as text, and export it again"
            )
        if _ERROR.fullmatch(text):
            raise ValueError(f"is the spreadsheet error {text}")
        return text

    def _find_layouts(self, grids: Sequence[Grid]) -> list[tuple[Grid, Layout]]:
        reading, found, unknown = self._reading, [], []
        for grid in grids:
            try:
                found.append((grid, find_layout(grid.rows, self.mapping)))
            except UnknownHeaderError as error:
                unknown += [error] if error.row else []
        worst = max(unknown, key=lambda error: error.likeness, default=None)
        # A sheet that is nearly ours holds rows that would be missed. A cover sheet does not.
        if (
            worst
            and worst.row
            and (not found or worst.likeness > len(found[0][1].kind.needed) // 2)
        ):
            raise UnreadableFileError(f"{reading.name}, {worst.row.place}: {worst}.")
        if not found:
            raise UnreadableFileError(f"{reading.name} is empty.")
        for sheet in (each.row.place.sheet for each in unknown if each.row):
            reading.warn(f"the sheet {sheet!r} has no header of ours, and is not read")
        if len(kinds := dict.fromkeys(layout.kind.name for _, layout in found)) > 1:
            raise UnreadableFileError(
                f"{reading.name} holds {' and '.join(kinds)}: save each as a file of its own."
            )
        return found

    def _lines(self, grid: Grid, layout: Layout) -> Iterator[Line]:
        reading, header = self._reading, layout.header
        page = self._pages[grid.sheet] = _Page(layout, grid.delimiter, Counter())
        self._describe(layout)
        for row in grid.rows:
            if row.cells == header.cells:
                continue  # Again, at the top of a page.
            fields = layout.fields(row.cells)
            if _is_a_total(row, fields.keys() - self.mapping.constants.keys()):
                reading.place = row.place
                reading.warn("a row of totals is passed over")
                continue
            problem = row.problem
            if any(cell != "" for cell in row.cells[len(header.cells) :]):
                problem = problem or _too_many(row.cells, header.cells)
            elif not row.has_line_end and _is_cut_off(row, header, page.widths):
                problem = problem or "the file ends in the middle of this row"
            elif grid.sheet is None and not problem:
                page.widths[len(row.cells)] += 1
            if not problem:
                self._survey.hear(layout, row.place, fields)
            yield Line(row.place, row.cells, fields, problem)

    def _describe(self, layout: Layout) -> None:
        reading = self._reading
        reading.place = layout.header.place
        reading.read_as.setdefault("holds", layout.kind.name)
        reading.read_as.setdefault("header", str(layout.header.place))
        reading.read_as.setdefault("columns", layout.in_words())
        if layout.ignored and layout.kind is not HANDS:
            reading.read_as.setdefault("ignored", ", ".join(layout.ignored)[:1000])
            unused = tuple(name for name in layout.kind.columns if name not in layout.columns)
            for heading in layout.ignored:
                hint = f.nearest(heading[:99], unused)
                reading.warn(f"unknown column {f.quoted(heading)} is ignored{hint}")

    def _read(self, query: str) -> Iterator[tuple[str, Line]]:
        # A row that is longer than most has had a cell split in two, even if its end is empty.
        widest = {
            sheet: max(len(page.layout.header.cells), *(w for w, _ in page.widths.most_common(1)))
            for sheet, page in self._pages.items()
            if page.widths
        }
        for done, (key, number, stored) in enumerate(self._store.execute(query), 1):
            place, cells, fields, problem = pickle.loads(stored)
            line = Line(Place(*place), cells, fields, problem, number)
            if len(cells) > widest.get(line.place.sheet, len(cells)):
                header = self._pages[line.place.sheet].layout.header
                line = line._replace(problem=problem or _too_many(cells, header.cells))
            self._reading.share = done / self._count
            yield key, line


def _is_a_total(row: Row, filled: Iterable[str]) -> bool:
    first = next((cell for cell in row.cells if cell != ""), "")
    labelled = (
        any(type(x) is str and _TOTALS.match(x) for x in (first, row.cells[-1]))
        if row.cells
        else False
    )
    return (
        labelled
        and len({"cards", "dealer", "time", "player", "player_final"}.intersection(filled)) < 2
    )


def _is_cut_off(last: Row, header: Row, widths: Iterable[int]) -> bool:
    """Unless other rows leave out their empty cells too."""
    return len(last.cells) < len(header.cells) <= min(widths, default=len(header.cells))


def _too_many(cells: Sequence[Cell], header: Sequence[Cell]) -> str:
    return f"the row has {len(cells)} cells, for {len(header)} columns"

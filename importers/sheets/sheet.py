"""Read a whole sheet onto disk before any of it is used.

So what is wrong with the file as a whole is known before anything is recorded, its spelling is
settled from all of its values, and a round's rows can be gathered wherever they stand.
"""

import pickle
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from decimal import Decimal
from functools import partial

from domain.money import Currency
from importers.files.place import Place
from importers.files.spool import UnreadableFileError
from importers.mappings.mapping import Mapping
from importers.parsing import fields as f
from importers.parsing.times import TimeReader
from importers.reading import REASON_KEY, Cell, Options, Reading, Rows
from importers.sheets.columns import ROUNDS
from importers.sheets.gathering import keyed
from importers.sheets.grid import Grid, text_of
from importers.sheets.layout import Layout
from importers.sheets.lines import Line
from importers.sheets.pages import find_pages
from importers.sheets.survey import Survey

_SHORTENED = re.compile(r"[0-9][.,][0-9]{1,14}E\+[0-9]{2}")
_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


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
        pages = find_pages(grids, self.mapping, reading)
        self._pages = {page.grid.sheet: page for page in pages}
        header = pages[0].layout.header
        self.kind = pages[0].layout.kind
        self.is_of_rejects = REASON_KEY in header.cells
        self.has_actions = False
        survey = Survey()
        self._count = self._fill(survey, options.source)
        reading.place = None
        if not self._count:
            raise UnreadableFileError(
                f"{reading.name}, {header.place}: there is a header, and no rows."
            )
        self.mark, order = survey.settle(reading.name, options)
        self.times = TimeReader(order, options.zone, reading.note)
        if self.mark == "comma":
            reading.note("Amounts were read with a decimal comma.")

    def lines(self) -> Iterator[Line]:
        return (line for _, line in self._read("number"))

    def lines_by_round(self) -> Iterator[tuple[str, Line]]:
        """With each round's key, in the order in which the rounds first come."""
        return self._read("min(number) OVER (PARTITION BY key), number")

    def has(self, *columns: str) -> bool:
        given = {name for page in self._pages.values() for name in page.layout.columns}
        return not given.union(self.mapping.constants).isdisjoint(columns)

    def layout(self, line: Line) -> Layout:
        return self._pages[line.place.sheet].layout

    def label(self, line: Line, column: str) -> str:
        return self.layout(line).label(column)

    def as_sent(self, lines: Sequence[Line]) -> Rows:
        page = self._pages[lines[0].place.sheet]
        cells = [line.cells for line in lines]
        return Rows(page.layout.header.cells, cells, page.grid.delimiter, self.mark)

    def amount(self, cell: Cell, currency: Currency) -> Decimal:
        """In major units. Raises ValueError."""
        return self.mapping.amount(cell, currency, self.mark)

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

    def _fill(self, survey: Survey, source: str | None) -> int:
        lines = (line for page in self._pages.values() for line in page.lines(self._reading))

        def rows() -> Iterator[tuple[str | None, str | None, bytes]]:
            for key, line in (
                keyed(lines, source, self.layout)
                if self.kind is ROUNDS
                else (("", x) for x in lines)
            ):
                if not line.problem:
                    survey.hear(self.layout(line), line.place, line.fields)
                self.has_actions |= "actions" in line.fields
                deal = line.text("time"), line.text("table"), line.text("dealer")
                yield (
                    None if key is None else ascii(key),
                    ascii(deal) if deal[0] and deal[2] else None,
                    pickle.dumps((tuple(line.place), line.cells, line.fields, line.problem)),
                )

        store = self._store
        store.execute(
            "CREATE TABLE lines (number INTEGER PRIMARY KEY, key TEXT, deal TEXT, line BLOB)"
        )
        count = store.executemany("INSERT INTO lines VALUES (NULL, ?, ?, ?)", rows()).rowcount
        if store.execute("SELECT 1 FROM lines WHERE key IS NULL").fetchone():
            # A row with no id still spoils the round that has its time, table and dealer.
            store.execute("CREATE INDEX by_deal ON lines (deal, key)")
            store.execute(
                "UPDATE lines SET key = coalesce((SELECT max(key) FROM lines AS other "
                "WHERE other.deal = lines.deal), number) WHERE key IS NULL"
            )
        return count

    def _read(self, order: str) -> Iterator[tuple[str, Line]]:
        # The lines are fetched afterwards, since a sort would hold many long ones in memory.
        rows = self._store.execute(f"SELECT key, number FROM lines ORDER BY {order}")
        fetch = partial(self._store.execute, "SELECT line FROM lines WHERE number = ?")
        for done, (key, number) in enumerate(rows, 1):
            (stored,) = fetch([number]).fetchone()
            place, cells, fields, problem = pickle.loads(stored)
            place = Place(*place)
            problem = problem or self._pages[place.sheet].problem_with_width(cells)
            self._reading.share = done / self._count
            yield key, Line(place, cells, fields, problem, number)

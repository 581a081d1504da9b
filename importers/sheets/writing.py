"""Write CSV and XLSX, so that a spreadsheet never takes text for a formula."""

import csv
import io
import re
from codecs import StreamWriter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple

from domain.money import MAX_DIGITS
from importers.parsing.amounts import Mark
from importers.reading import Cell
from importers.sheets.grid import FORMULA, text_of
from importers.sheets.workbook import MAX_ROWS

_NEGATIVE_NUMBER = re.compile("-[0-9][0-9.,]*")
_CHUNK_LENGTH = 65_536
_SPREADSHEET_DIGITS = 15  # A longer number would be rounded, so it is written as text.
_COLUMN_WIDTHS = dict.fromkeys(("time", "played", "approved", "received", "about", "finding"), 24)


class CsvWriter:
    """Writes rows, with an apostrophe in front of any text that a spreadsheet would run."""

    def __init__(
        self, file: IO[str] | StreamWriter, delimiter: str = ",", mark: Mark | None = None
    ) -> None:
        self._writer = csv.writer(file, delimiter=delimiter)
        self._mark = "," if mark == "comma" else "."

    def write(self, cells: Sequence[Cell]) -> None:
        self._writer.writerow(map(self._text, cells))

    def _text(self, cell: Cell) -> str:
        if isinstance(cell, Decimal):
            return text_of(cell).replace(".", self._mark)
        text = text_of(cell)
        return f"'{text}" if FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


class Worksheet(NamedTuple):
    name: str
    header: Sequence[str]
    groups: Iterable[Sequence[Sequence[Cell]]]  # Of rows that must stay on one worksheet.


def csv_chunks(rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """Yield CSV in chunks, so that a download starts at once and is never held whole."""
    text = io.StringIO()
    writer = CsvWriter(text)
    for row in rows:
        writer.write(row)
        if text.tell() > _CHUNK_LENGTH:
            yield text.getvalue().encode()
            text.seek(0)
            text.truncate()
    yield text.getvalue().encode()


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from xlsxwriter import Workbook, exceptions  # Most commands never need it.

    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    try:
        with Workbook(str(path), settings) as book:
            yield book
    except exceptions.FileCreateError as error:
        raise error.args[0] from None  # The OSError that it wraps.


def write_workbook(path: Path, worksheets: Iterable[Worksheet]) -> None:
    """Save an XLSX file. Rows that do not fit on a worksheet go on to "NAME 2", and so on."""
    with _workbook(path) as book:
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        by_decimals = [
            book.add_format({"num_format": f"0.{'0' * decimals}".rstrip(".")})
            for decimals in range(MAX_DIGITS + 1)
        ]
        for worksheet in worksheets:
            numbers = count(2)
            tab, row = _add_tab(book, worksheet.name, worksheet.header, bold), 1
            for group in worksheet.groups:
                if row + len(group) > MAX_ROWS:
                    name = f"{worksheet.name} {next(numbers)}"
                    tab, row = _add_tab(book, name, worksheet.header, bold), 1
                for cells in group:
                    for column, cell in enumerate(cells):
                        if isinstance(cell, Decimal) and _fits_a_number_cell(cell):
                            decimals = -int(cell.as_tuple().exponent)
                            tab.write_number(row, column, cell, by_decimals[decimals])
                        elif cell:
                            tab.write_string(row, column, text_of(cell), text)
                    row += 1


def _fits_a_number_cell(number: Decimal) -> bool:
    return len(number.as_tuple().digits) <= _SPREADSHEET_DIGITS


def _add_tab(book: Any, name: str, header: Sequence[str], header_format: Any) -> Any:
    """Add one of the library's worksheets, with a header that stays in view."""
    tab = book.add_worksheet(name)
    tab.freeze_panes(1, 0)
    for column, heading in enumerate(header):
        width = max(len(heading) + 2, _COLUMN_WIDTHS.get(heading.lower(), 12))
        tab.set_column(column, column, width)
        tab.write_string(0, column, heading, header_format)
    return tab

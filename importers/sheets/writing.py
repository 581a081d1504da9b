"""Write CSV and XLSX in which text stays text."""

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

from importers.parsing.amounts import Mark
from importers.reading import Cell
from importers.sheets.grid import FORMULA, text_of
from importers.sheets.workbook import MAX_ROWS

_NUMBER = re.compile("-[0-9][0-9.,]*")
_CHUNK_LENGTH = 65_536
_MAX_DIGITS = 15  # A spreadsheet would round a longer number, so that is written as text.
_WIDTHS = dict.fromkeys(("time", "played", "approved", "received", "about", "finding"), 24)


class CsvWriter:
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
        return f"'{text}" if FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


class Worksheet(NamedTuple):
    name: str
    header: Sequence[str]
    groups: Iterable[Sequence[Sequence[Cell]]]  # A group of rows is never parted.


def csv_chunks(rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    """For a download, which should start at once and never be held whole."""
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
    """What does not fit on a worksheet goes on to another."""
    with _workbook(path) as book:
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        digits = [book.add_format({"num_format": f"0.{'0' * n}".rstrip(".")}) for n in range(19)]

        def add_sheet(of: Worksheet, number: int) -> Any:
            sheet = book.add_worksheet(of.name if number == 1 else f"{of.name} {number}")
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(of.header):
                sheet.set_column(column, column, max(len(name) + 2, _WIDTHS.get(name.lower(), 12)))
                sheet.write_string(0, column, name, bold)
            return sheet

        for worksheet in worksheets:
            numbers = count(1)
            sheet, row = add_sheet(worksheet, next(numbers)), 1
            for group in worksheet.groups:
                if row + len(group) > MAX_ROWS:
                    sheet, row = add_sheet(worksheet, next(numbers)), 1
                for cells in group:
                    for column, cell in enumerate(cells):
                        if isinstance(cell, Decimal) and len(cell.as_tuple().digits) <= _MAX_DIGITS:
                            decimals = -int(cell.as_tuple().exponent)
                            sheet.write_number(row, column, cell, digits[decimals])
                        elif cell:
                            sheet.write_string(row, column, text_of(cell), text)
                    row += 1

"""Write CSV and XLSX in which text stays text."""

import csv
import re
from codecs import StreamWriter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from importers.reading import Cell
from importers.sheets.grid import FORMULA, text_of
from importers.sheets.workbook import MAX_ROWS
from importers.spelling.amounts import Mark

_NUMBER = re.compile("-[0-9][0-9.,]*")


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


def write_workbook(
    path: Path, header: Sequence[str], groups: Iterable[Sequence[Sequence[Cell]]]
) -> None:
    """A group of rows is never parted. What does not fit goes on to another worksheet."""
    from xlsxwriter import Workbook  # Most commands never need it.

    settings = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with Workbook(str(path), settings) as book:
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        digits = [book.add_format({"num_format": f"0.{'0' * n}".rstrip(".")}) for n in range(19)]

        def add_sheet() -> Any:
            number = len(book.worksheets()) + 1
            sheet = book.add_worksheet("Rounds" if number == 1 else f"Rounds {number}")
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(header):
                sheet.set_column(column, column, max(len(name) + 2, 22 if name == "time" else 12))
                sheet.write_string(0, column, name, bold)
            return sheet

        sheet, row = add_sheet(), 1
        for group in groups:
            if row + len(group) > MAX_ROWS:
                sheet, row = add_sheet(), 1
            for cells in group:
                for column, cell in enumerate(cells):
                    if isinstance(cell, Decimal):
                        sheet.write_number(
                            row, column, cell, digits[-int(cell.as_tuple().exponent)]
                        )
                    elif cell:
                        sheet.write_string(row, column, text_of(cell), text)
                row += 1

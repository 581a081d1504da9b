"""Rows of cells as a file has them, before anything is known of what they mean."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from importers.files.place import Place
from importers.reading import Cell

MAX_COLUMNS = 1000
TOO_WIDE = f"the row has more than the limit of {MAX_COLUMNS:,} cells"
NOT_CALCULATED = "#NOT CALCULATED"  # In place of a formula that was saved without its result.

# A spreadsheet would run text that starts like this. In CSV we write an apostrophe in front of it,
# and take that off on reading.
FORMULA = re.compile(r"['\s]*[=+@-]|[\t\r]")

_DAY_NUMBER = re.compile(r"(?<!\S)[0-9]{5}(?=([.,][0-9]+)?(?!\S))")
_DAYS_FROM_1900_TO_1904 = 1462


class RawRow(NamedTuple):
    place: Place
    cells: list[Cell]
    problem: str | None = None  # What is wrong with the row as a whole.
    has_line_end: bool = True  # Without one, a text file may have been cut off in this row.


class Grid(NamedTuple):
    """The rows of a text file, or of one worksheet. Empty rows are left out."""

    worksheet: str | None  # Its name. None for a text file.
    rows: Iterator[RawRow]
    delimiter: str = ","
    counts_from_1904: bool = False  # A workbook's setting for the dates that it holds as numbers.


def text_of(cell: Cell) -> str:
    """Return a cell as text. A time at midnight is a plain date."""
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return f"{cell:f}" if isinstance(cell, Decimal) and abs(cell.adjusted()) < 40 else str(cell)


def to_1900_epoch(cell: Cell) -> Cell:
    """Convert the day numbers in a time cell from counting since 1904 to counting since 1900."""
    text = text_of(cell)
    moved = _DAY_NUMBER.sub(lambda day: str(int(day[0]) + _DAYS_FROM_1900_TO_1904), text)
    return cell if moved == text else moved

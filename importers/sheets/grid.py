"""Rows of cells, before anything is known of what they mean."""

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

# A spreadsheet would run these. An apostrophe in front keeps them text, and comes off on reading.
FORMULA = re.compile(r"['\s]*[=+@-]|[\t\r]")

_DAY_NUMBER = re.compile(r"(?<!\S)[0-9]{5}(?=([.,][0-9]+)?(?!\S))")
_DAYS_FROM_1900_TO_1904 = 1462


class Row(NamedTuple):
    place: Place
    cells: list[Cell]
    problem: str | None = None
    has_line_end: bool = True


class Grid(NamedTuple):
    """A text file, or one worksheet. Empty rows are left out."""

    sheet: str | None
    rows: Iterator[Row]
    delimiter: str = ","
    counts_from_1904: bool = False  # A workbook's setting for the dates that it holds as numbers.


def text_of(cell: Cell) -> str:
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return f"{cell:f}" if isinstance(cell, Decimal) and abs(cell.adjusted()) < 40 else str(cell)


def counted_from_1900(cell: Cell) -> Cell:
    """Return a 1904 workbook's time cell with its day numbers as any other sheet has them."""
    text = text_of(cell)
    moved = _DAY_NUMBER.sub(lambda day: str(int(day[0]) + _DAYS_FROM_1900_TO_1904), text)
    return cell if moved == text else moved

"""Read single cells, with errors that name their row and column."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

from marshmallow import ValidationError

from importers.parsing.fields import problems, quoted, read_text
from importers.reading import Cell
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of

T = TypeVar("T")

_SCIENTIFIC_NOTATION = re.compile(r"[0-9]([.,][0-9]{1,14})?E\+[0-9]{2}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)")


class RowError(Exception):
    """A row cannot be read. `column` is empty if the row as a whole is to blame."""

    def __init__(self, row: DataRow, column: str, cause: str) -> None:
        self.row = row
        self.column = column
        self.cause = cause


def read_cell(row: DataRow, column: str, read: Callable[[Cell], T]) -> T | None:
    """Return the cell as `read` converts it, or None if it is empty. Raises RowError."""
    if column not in row.fields:
        return None
    try:
        return read(row.fields[column])
    except ValidationError as error:
        raise RowError(row, column, next(problems(error.messages)).cause) from None
    except ValueError as error:
        raise RowError(row, column, str(error)) from None


def read_shared_cell(rows: Sequence[DataRow], column: str, read: Callable[[Cell], T]) -> T | None:
    """Return the one value that the rows give. Any may leave it out, and none may differ."""
    first, value = None, None
    for row in rows:
        if column not in row.fields or (first and row.fields[column] == first.fields[column]):
            continue
        if first is None:
            first, value = row, read_cell(row, column, read)
        elif read_cell(row, column, read) != value:
            earlier = f"{quoted(first.text(column))} of {first.place}"
            raise RowError(row, column, f"{quoted(row.text(column))} is not the {earlier}")
    return value


def read_id_text(cell: Cell) -> str:
    """Return an id's text, as it is. Raises ValueError if a spreadsheet has visibly changed it."""
    text = text_of(cell)
    is_rounded = isinstance(cell, Decimal) and abs(cell) >= 10**15
    if is_rounded or isinstance(cell, datetime) or _SCIENTIFIC_NOTATION.fullmatch(text):
        raise ValueError(
            f"{quoted(text)} looks like an id that a spreadsheet has taken for a number or "
            "a date: format the column as text, and export it again"
        )
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise ValueError(f"is the spreadsheet error {text}")
    return text


def read_id(cell: Cell) -> str:
    """Read the id of a round, a player or a transaction. Raises ValueError or ValidationError."""
    return read_text(read_id_text(cell))

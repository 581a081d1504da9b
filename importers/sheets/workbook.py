"""Read the rows of each worksheet in an XLSX file."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from domain.errors import CutcardError
from importers.files.place import Place
from importers.files.spool import Copy, UnreadableFileError
from importers.reading import Cell
from importers.sheets.grid import MAX_COLUMNS, NOT_CALCULATED, TOO_WIDE, Grid, RawRow

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_PACKING_RATIO = 200  # Worksheets pack to about a tenth.
MAX_ROWS = 1_048_576  # Excel's own limit.

_SMALL_BYTES = 20_000_000  # This much may be unpacked, whatever the ratio.
_ZERO_PADDED_FORMAT = re.compile("0{2,30}")
_ESCAPED_CHARACTER = re.compile("_x(00[0-9A-Fa-f]{2})_")


@contextmanager
def grids_of(copy: Copy, warn: Callable[[str], None]) -> Iterator[list[Grid]]:
    """Yield a list with a grid for each visible worksheet. Raises UnreadableFileError."""
    # It is slow to load, and most commands never need it. It uses defusedxml by itself.
    from openpyxl import load_workbook

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They are about styles.
        with _report_damage(copy):
            with zipfile.ZipFile(copy.file) as archive:
                _require_within_limits(archive, copy)
                has_results = _has_results(archive)
            book = load_workbook(copy.file, read_only=True, data_only=has_results, keep_links=False)
        with closing(book):
            grids = []
            for worksheet in book.worksheets:
                if worksheet.sheet_state == "visible":
                    name = _unescape(worksheet.title)[:200]
                    rows = _rows(worksheet, name, copy)
                    grids.append(Grid(name, rows, counts_from_1904=book.epoch.year == 1904))
                else:
                    warn(f"the hidden sheet {worksheet.title!r} is not read")
            yield grids


@contextmanager
def _report_damage(copy: Copy) -> Iterator[None]:
    """Turn any error in reading the workbook into UnreadableFileError."""
    try:
        yield
    except CutcardError:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise.
        cause = error.__cause__ or error
        raise UnreadableFileError(
            f"{copy.name}: the workbook is damaged or cut off "
            f"({type(cause).__name__}: {cause!s:.100})."
        ) from None


def _has_results(archive: zipfile.ZipFile) -> bool:
    """Whether the saved results of the workbook's formulas can be used.

    A program that cannot calculate saves nothing or 0 for each, and asks Excel to calculate them.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return True
    with archive.open("xl/workbook.xml") as part:
        return not re.search(rb"fullCalcOnLoad=.(1|true)", part.read(_SMALL_BYTES))


def _require_within_limits(archive: zipfile.ZipFile, copy: Copy) -> None:
    """Refuse an archive that is no workbook, or that unpacks to too much.

    The declared sizes can be trusted, since zipfile unpacks no more of a part than it declares.
    """
    if "[Content_Types].xml" not in archive.namelist():
        raise UnreadableFileError(
            f"{copy.name} is a zip archive, not a workbook. Unpack it, or save it as XLSX."
        )
    unpacked = sum(part.file_size for part in archive.infolist())
    if unpacked > min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, copy.size * MAX_PACKING_RATIO)):
        raise UnreadableFileError(
            f"{copy.name} unpacks to {unpacked // 10**6:,} MB, and the limit for a workbook is "
            f"{MAX_UNPACKED_BYTES // 10**6:,} MB and {MAX_PACKING_RATIO} times its size. "
            "Save it as CSV."
        )


def _rows(worksheet: Any, name: str, copy: Copy) -> Iterator[RawRow]:
    worksheet.reset_dimensions()  # Some programs declare too few rows, and those would be lost.
    with _report_damage(copy):
        for number, excel_cells in enumerate(worksheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise UnreadableFileError(f"{copy.name}: more than the limit of {MAX_ROWS:,} rows.")
            cells = list(map(_cell, islice(excel_cells, MAX_COLUMNS)))
            is_too_wide = any(cell.value is not None for cell in excel_cells[MAX_COLUMNS:])
            while cells and cells[-1] == "":
                cells.pop()
            if cells or is_too_wide:
                yield RawRow(Place(number, name), cells, TOO_WIDE if is_too_wide else None)


def _cell(cell: Any) -> Cell:
    value = cell.value
    if cell.data_type == "f":
        return NOT_CALCULATED
    if value is None or isinstance(value, str):
        return _unescape(value or "")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        # Keep the 15 digits that Excel shows. The rest may be floating-point noise.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        if _ZERO_PADDED_FORMAT.fullmatch(cell.number_format) and number == int(number) >= 0:
            return str(int(number)).zfill(len(cell.number_format))
        return number
    if isinstance(value, date) and not isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, datetime) else str(value)


def _unescape(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text).strip()

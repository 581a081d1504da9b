"""Turn the XML of a worksheet's row into cells: text, exact numbers and times."""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from importers.reading import Cell
from importers.sheets.grid import MAX_COLUMNS, NOT_CALCULATED, TOO_WIDE
from importers.sheets.workbook_text import SharedText, text_in, unescape
from importers.sheets.workbook_xml import elements_in

_STYLES = "xl/styles.xml"
_NAMESPACE = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_VALUE, _FORMULA, _INLINE_TEXT = f"{_NAMESPACE}v", f"{_NAMESPACE}f", f"{_NAMESPACE}is"
_ZERO_PADDED_FORMAT = re.compile("0{2,30}")


class NumberFormat(NamedTuple):
    """What a cell's style says of the number in it."""

    is_time: bool = False  # A date, a time of day or a duration.
    is_duration: bool = False
    padded_width: int = 0  # It is 4 for the format 0000, which shows 42 as 0042.


def number_formats(archive: ZipFile) -> list[NumberFormat]:
    """Return the number format of each of the workbook's styles, in the order of their numbers."""
    general = NumberFormat()
    if _STYLES not in archive.namelist():
        return [general]
    by_id = {number: _number_format(code) for number, code in BUILTIN_FORMATS.items()}
    for custom in elements_in(archive, _STYLES, "numFmts/numFmt"):
        by_id[int(custom.attrib["numFmtId"])] = _number_format(custom.attrib["formatCode"])
    styles = elements_in(archive, _STYLES, "cellXfs/xf")
    return [by_id.get(int(style.get("numFmtId", 0)), general) for style in styles] or [general]


def _number_format(code: str) -> NumberFormat:
    padded_width = len(code) if _ZERO_PADDED_FORMAT.fullmatch(code) else 0
    return NumberFormat(is_date_format(code), is_timedelta_format(code), padded_width)


class CellReader:
    """Reads cells with the shared text, styles and settings of one workbook."""

    def __init__(
        self,
        shared_text: SharedText,
        formats: Sequence[NumberFormat],
        *,
        counts_from_1904: bool,
        has_results: bool,
    ) -> None:
        self.counts_from_1904 = counts_from_1904
        self._shared_text = shared_text
        self._formats = formats
        self._has_results = has_results  # Whether the saved results of formulas can be used.

    def cells_of(self, row: Element) -> tuple[list[Cell], str | None]:
        """Return the row up to its last filled cell, and what is wrong with it, if anything."""
        cells: list[Cell] = []
        column, problem = 0, None
        for element in row:
            address = element.get("r")
            column = _column_of(address) if address else column + 1
            if (cell := self._cell(element)) == "":
                continue
            if column == len(cells) + 1 <= MAX_COLUMNS:
                cells.append(cell)
            elif column <= MAX_COLUMNS:
                cells += [""] * (column - len(cells))
                if cells[column - 1] not in ("", cell):
                    problem = f"the workbook has two values for column {get_column_letter(column)}"
                cells[column - 1] = cell
            else:
                problem = TOO_WIDE
        return cells, problem

    def _cell(self, element: Element) -> Cell:
        if not self._has_results and element.find(_FORMULA) is not None:
            return NOT_CALCULATED
        kind = element.get("t", "n")
        if kind == "inlineStr":
            item = element.find(_INLINE_TEXT)
            return "" if item is None else unescape(text_in(item))
        if not (value := element.findtext(_VALUE)):
            is_empty_text = kind == "str" and value is not None  # As a formula's result.
            return "" if is_empty_text or element.find(_FORMULA) is None else NOT_CALCULATED
        if kind == "s":
            return self._shared_text[int(value)]
        if kind == "n":
            return self._number(value, self._formats[int(element.get("s", 0))])
        if kind == "b":
            return "true" if int(value) else "false"
        if kind == "d":
            return _time(from_ISO8601(value))
        return unescape(value)  # The text that a formula gave, or an error such as #REF!.

    def _number(self, text: str, number_format: NumberFormat) -> Cell:
        value = float(text) if "." in text or "e" in text or "E" in text else int(text)
        if number_format.is_time:
            epoch = MAC_EPOCH if self.counts_from_1904 else WINDOWS_EPOCH
            try:
                return _time(from_excel(value, epoch, timedelta=number_format.is_duration))
            except (OverflowError, ValueError):
                return "#VALUE!"
        # Keep the 15 digits that Excel shows. The rest may be floating-point noise.
        number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        if number_format.padded_width and number == int(number) >= 0:
            return str(int(number)).zfill(number_format.padded_width)
        return number


def _column_of(address: str) -> int:
    """Return the column's number in an address such as C7, which is 3."""
    if (letters := address.rstrip("0123456789")) == address:
        raise ValueError(f"{address!r} is no address of a cell")
    return column_index_from_string(letters)


def _time(value: object) -> Cell:
    """Return a date with its time as it is, and a bare date, time of day or duration as text."""
    return value if isinstance(value, datetime) else str(value)

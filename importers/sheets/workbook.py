"""Read the rows of each worksheet in an XLSX file, which is a zip archive of XML parts."""

import posixpath
import sqlite3
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING
from zipfile import ZipFile

from domain.errors import CutcardError
from importers.files.place import Place
from importers.files.scratch import scratch_database
from importers.files.spool import Copy, UnreadableFileError
from importers.sheets.grid import Grid, RawRow
from importers.sheets.workbook_text import SharedText, unescape
from importers.sheets.workbook_xml import XmlLimitError, elements_in

if TYPE_CHECKING:
    from importers.sheets.workbook_cells import CellReader

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_PACKING_RATIO = 200  # Worksheets pack to about a tenth.
MAX_ROWS = 1_048_576  # Excel's own limit.

_SMALL_BYTES = 20_000_000  # This much may be unpacked, whatever the ratio.
_OUT_OF_ORDER = "the workbook has this row twice, or after a later row"
_CONTENT_TYPES = "[Content_Types].xml"
# How the content types of a plain workbook, a template, and each with macros end.
_WORKBOOK_TYPES = (".sheet.main+xml", ".template.main+xml", ".macroEnabled.main+xml")
_RELATIONSHIP_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"


@contextmanager
def grids_of(copy: Copy, warn: Callable[[str], None]) -> Iterator[list[Grid]]:
    """Yield a list with a grid for each visible worksheet. Raises UnreadableFileError."""
    with ExitStack() as stack:
        database = stack.enter_context(scratch_database(copy.name))
        grids = []
        with _report_damage(copy):
            archive = stack.enter_context(ZipFile(copy.file))
            _require_within_limits(archive, copy)
            book = _part_of_type(archive, *_WORKBOOK_TYPES) or "xl/workbook.xml"
            reader = _cell_reader(archive, book, database)
            for name, part in _visible_worksheets(archive, book, warn):
                rows = stack.enter_context(closing(_rows(archive, part, name, reader, copy)))
                grids.append(Grid(name, rows, counts_from_1904=reader.counts_from_1904))
        yield grids


@contextmanager
def _report_damage(copy: Copy) -> Iterator[None]:
    """Turn any error in reading the workbook into UnreadableFileError."""
    try:
        yield
    except (CutcardError, sqlite3.OperationalError):  # A full disk is no fault of the workbook.
        raise
    except XmlLimitError as error:
        raise UnreadableFileError(f"{copy.name}: {error}.") from None
    except Exception as error:  # Unpacking, parsing and converting raise many kinds.
        raise UnreadableFileError(
            f"{copy.name}: the workbook is damaged or cut off "
            f"({type(error).__name__}: {error!s:.100})."
        ) from None


def _require_within_limits(archive: ZipFile, copy: Copy) -> None:
    """Refuse an archive that is no workbook, or that unpacks to too much.

    The declared sizes can be trusted, since zipfile unpacks no more of a part than it declares.
    """
    if _CONTENT_TYPES not in archive.namelist():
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


def _part_of_type(archive: ZipFile, *endings: str) -> str | None:
    """Return the name of the first part whose content type has one of these endings."""
    for entry in elements_in(archive, _CONTENT_TYPES, "Override"):
        if entry.attrib["ContentType"].endswith(endings):
            return entry.attrib["PartName"].removeprefix("/")
    return None


def _cell_reader(archive: ZipFile, book: str, database: sqlite3.Connection) -> "CellReader":
    # It loads openpyxl, which is slow to load, and which most commands never need.
    from importers.sheets.workbook_cells import CellReader, number_formats

    def is_set(path: str, setting: str) -> bool:
        values = (found.get(setting, "") for found in elements_in(archive, book, path))
        return any(value.lower() in ("1", "true") for value in values)

    text_part = _part_of_type(archive, ".sharedStrings+xml")
    return CellReader(
        SharedText(database, elements_in(archive, text_part, "si") if text_part else ()),
        number_formats(archive),
        counts_from_1904=is_set("workbookPr", "date1904"),
        # A program that cannot calculate saves nothing or 0 for a formula, and asks Excel to do it.
        has_results=not is_set("calcPr", "fullCalcOnLoad"),
    )


def _visible_worksheets(
    archive: ZipFile, book: str, warn: Callable[[str], None]
) -> Iterator[tuple[str, str]]:
    """Yield the name and the part of each worksheet to read, and warn of the others."""
    folder, file = posixpath.split(book)
    links = elements_in(archive, posixpath.join(folder, "_rels", f"{file}.rels"), "Relationship")
    links_by_id = {link.get("Id"): link.attrib for link in links}
    parts = set(archive.namelist())
    for sheet in elements_in(archive, book, "sheets/sheet"):
        title, link_id = sheet.attrib["name"], sheet.get(_RELATIONSHIP_ID)
        link = links_by_id[link_id] if link_id else {"Type": "", "Target": ""}
        part = posixpath.normpath(posixpath.join(folder, link["Target"])).removeprefix("/")
        if "chartsheet" in link["Type"]:
            continue
        if sheet.get("state", "visible") != "visible":
            warn(f"the hidden sheet {title!r} is not read")
        elif part not in parts:
            warn(f"the sheet {title!r} is listed in the workbook, and its rows were not found")
        else:
            yield unescape(title)[:200], part


def _rows(
    archive: ZipFile, part: str, name: str, reader: "CellReader", copy: Copy
) -> Generator[RawRow]:
    """Yield the filled rows. The size that a worksheet declares is ignored, as it may be wrong."""
    number = highest = 0
    with _report_damage(copy):
        for row in elements_in(archive, part, "sheetData/row"):
            number = int(float(row.get("r", number + 1)))
            if number > MAX_ROWS:
                raise UnreadableFileError(f"{copy.name}: more than the limit of {MAX_ROWS:,} rows.")
            if number < 1:
                raise ValueError(f"{number} is no number of a row")
            cells, problem = reader.cells_of(row)
            if cells or problem:
                # If it were only left out, its round would be judged without it.
                problem = problem if number > highest else _OUT_OF_ORDER
                yield RawRow(Place(number, name), cells, problem)
                highest = max(highest, number)

"""Open a file of any kind that Cutcard reads, and choose its reader by its content."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

from importers import hands_csv
from importers.files.encoding import WINDOWS_1252
from importers.files.json_file import JsonFile
from importers.files.spool import Copy, UnreadableFileError, copy_of
from importers.files.text import Text
from importers.files.xml_stream import elements_at
from importers.history.json_format import HistoryReader
from importers.history.reader import RoundReader
from importers.mappings.mapping import Mapping
from importers.nested.reader import read_nested
from importers.reading import Item, Options, Reading
from importers.sheets import delimited, header, rounds, workbook
from importers.sheets.bet_and_win import BetAndWinReader
from importers.sheets.columns import HANDS, STATEMENT, TOTALS
from importers.sheets.control_totals import read_control_totals
from importers.sheets.own_totals import compare_own_totals
from importers.sheets.sheet import Sheet, read_sheet
from importers.sheets.statement import StatementReader
from importers.supplier import all_suppliers

_LINES_TO_SNIFF = 20
# What a file that starts with these bytes is, for the message that refuses it.
_REFUSED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as XLSX or CSV",
    b"%PDF": "a PDF. Ask for CSV or XLSX",
    b"\x1f\x8b": "packed twice. Unpack it once",
    **dict.fromkeys(
        (b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"(\xb5/\xfd"), "packed, and not with gzip"
    ),
}
_NEEDS_A_MAPPING = "takes a --mapping with the paths to its rounds, cards and bets."
_KEYS_OF_A_ROUND = frozenset(("round", "boxes"))
_ARRAY = re.compile(r"\s*\[\s*([{\]]|\Z)")
_MULTILINE_OBJECT = re.compile(r'\s*\{\s*\n\s*"|\s*\{"[^\n]*[,\[{] *\n[ \t]+["{]')


@contextmanager
def open_reading(path: Path, options: Options, warn: Callable[[str], None]) -> Iterator[Reading]:
    """Open the file, so that its rounds, seeds or transactions can be taken from `items`.

    Raises UnreadableFileError for whatever is wrong with the file as a whole.
    """
    with ExitStack() as stack:
        copy = stack.enter_context(copy_of(path))
        reading = Reading(copy.name, copy.sha256, warn, options=options)
        magic = copy.file.read(8)
        for start, what in _REFUSED_FORMATS.items():
            if magic.startswith(start):
                raise UnreadableFileError(f"{copy.name} is {what}.")
        if magic.startswith(b"PK"):
            _refuse_nested_mapping(reading, options)
            _record_form(reading, copy, "XLSX")
            with workbook.grids_of(copy, reading.warn) as grids:
                sheet = stack.enter_context(read_sheet(grids, reading, options))
            reading.items = _open_sheet(sheet, reading, options)
        else:
            reading.items = _open_text(stack, copy, reading, options)
        reading.place = None
        reading.read_as |= options.in_words() | reading.read_as
        if options.games and reading.holds == "rounds" and not options.saved_source:
            reading.warn("--game is for wallet statements, and all of these rounds are read")
        if options.tags and reading.holds != "rounds" and not options.saved_source:
            reading.warn("--tag is for rounds, and nothing in this file is tagged")
        yield reading


def _open_text(stack: ExitStack, copy: Copy, reading: Reading, options: Options) -> Iterator[Item]:
    """Tell XML, JSON, JSON Lines and delimited text apart by their first lines, and open one."""
    text = Text(copy, options.encoding)
    if text.encoding == WINDOWS_1252:
        reading.note(
            f"Text that is not UTF-8 was read as {WINDOWS_1252}; --encoding names another."
        )
    non_blank = (line[:10_000] for _, line in text.lines() if line.strip())
    start = "".join(islice(non_blank, _LINES_TO_SNIFF))
    if not start:
        raise UnreadableFileError(f"{copy.name} is empty.")
    is_nested = options.mapping is not None and options.mapping.nested is not None
    if start.lstrip().startswith("<" if is_nested else "<?xml"):
        _record_form(reading, copy, "XML")
        return _open_xml(copy, reading, options)
    if _ARRAY.match(start) or _MULTILINE_OBJECT.match(start):
        _record_form(reading, copy, "JSON", text)
        if re.fullmatch(r"\s*\[\s*\]\s*", start):
            raise UnreadableFileError(f"{copy.name}: the array is empty.")
        return _open_json(copy, JsonFile(text, is_in_lines=False), reading, options)
    # One broken line is a rejection. A file of another kind is one message, not thousands.
    if re.search(r'^[ \t]*\{ *"', start, re.MULTILINE) or start.lstrip().startswith(("{", "[[")):
        _record_form(reading, copy, "JSON Lines", text)
        return _open_json(copy, JsonFile(text, is_in_lines=True), reading, options)
    if re.search(r'\{\s*"', start) and re.search(r"^\s*[\[{]\s*$", start, re.MULTILINE):
        raise UnreadableFileError(f"{copy.name} has other text in front of its JSON.")
    if start.lstrip().startswith("<") and re.search(r"</[\w:.-]+>|/>", start):
        return _open_xml(copy, reading, options)  # Which refuses it, for lack of a mapping.
    mapping = options.mapping or Mapping()
    grid = delimited.grid_of(text, lambda cells: header.count_known_headings(cells, mapping))
    if grid is None or "\0" in start[:50]:
        raise UnreadableFileError(f"{copy.name} is not JSON, CSV, TSV or XLSX.")
    _refuse_nested_mapping(reading, options)
    _record_form(reading, copy, f"text separated by {delimited.DELIMITERS[grid.delimiter]}", text)
    return _open_sheet(stack.enter_context(read_sheet([grid], reading, options)), reading, options)


def _record_form(reading: Reading, copy: Copy, form: str, text: Text | None = None) -> None:
    encoding = f", {text.encoding}" if text else ""
    packing = ", gzip" if copy.was_packed else ""
    reading.read_as["form"] = form + encoding + packing


def _refuse_nested_mapping(reading: Reading, options: Options) -> None:
    if options.mapping and options.mapping.nested and not options.mapping.is_saved:
        raise UnreadableFileError(
            f"{reading.name} is a sheet, and a mapping with [round] is for JSON or XML."
        )


def _open_xml(copy: Copy, reading: Reading, options: Options) -> Iterator[Item]:
    if options.mapping is None or options.mapping.nested is None:
        raise UnreadableFileError(f"{reading.name} is XML, which {_NEEDS_A_MAPPING}")
    if not (path := options.mapping.nested.rounds):
        raise UnreadableFileError(
            f'{reading.name} is XML, so its mapping needs a path such as rounds = "export.game".'
        )
    pieces = partial(elements_at, copy, options.encoding)
    return read_nested(pieces, path, RoundReader(reading, options, copy), options.mapping)


def _open_json(copy: Copy, file: JsonFile, reading: Reading, options: Options) -> Iterator[Item]:
    """Read JSON by the user's mapping, or else as a built-in supplier's or as round history."""
    reader = RoundReader(reading, options, copy)
    if (mapping := options.mapping) and mapping.is_saved and not mapping.nested:
        reading.leave_out_mapping()
    elif mapping:
        if mapping.nested is None:
            raise UnreadableFileError(
                f"{reading.name} is JSON, and --mapping is for sheets unless it has [round]."
            )
        path = () if file.is_rejects_file else mapping.nested.rounds
        return read_nested(file.search, path, reader, mapping)
    # A supplier may well use one of our keys, so it takes both to rule the suppliers out.
    if not any(_KEYS_OF_A_ROUND.issubset(row) for row in file.first_rows):
        for supplier in all_suppliers().values():
            if supplier.recognises(file):
                reading.read_as["holds"] = supplier.title
                return supplier.read(file, reader)
    if all(_KEYS_OF_A_ROUND.isdisjoint(row) for row in file.first_rows):
        keys = file.top_keys()
        if keys and _KEYS_OF_A_ROUND.isdisjoint(keys):
            raise UnreadableFileError(
                f"{reading.name} is neither Cutcard's round history nor a built-in supplier's "
                f"file: it has the keys {', '.join(keys)}. Such JSON {_NEEDS_A_MAPPING}"
            )
    reading.read_as["holds"] = "round history"
    return reader.read(file.pieces())


def _open_sheet(sheet: Sheet, reading: Reading, options: Options) -> Iterator[Item]:
    compare_own_totals(sheet, reading)
    if sheet.kind is TOTALS:
        reading.holds = "totals"
        return read_control_totals(sheet, reading, options)
    if sheet.kind.is_statement:
        reading.holds = "transactions"
        reader = StatementReader if sheet.kind is STATEMENT else BetAndWinReader
        return reader(sheet, reading, options).read()
    if options.rules is None and (sheet.kind is HANDS or not sheet.has("ruleset", "rules")):
        raise UnreadableFileError(f"{reading.name} names no rules, so pass --ruleset.")
    if sheet.kind is HANDS:
        return hands_csv.read_hands(sheet, reading, options)
    return rounds.read_rounds(sheet, HistoryReader(options, reading.warn, sheet.times), reading)

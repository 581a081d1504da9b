"""Cut CSV and TSV into rows. Unlike with `csv.reader` alone, a broken row spoils no other."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from importers.files.place import Place
from importers.files.text import MAX_LINE_LENGTH, Text
from importers.reading import Cell
from importers.sheets.grid import FORMULA, MAX_COLUMNS, TOO_WIDE, Grid, RawRow
from importers.sheets.header import MAX_ROWS_ABOVE_THE_HEADER

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
MAX_LINES_IN_A_ROW = 50

_EMPTY_ROW = re.compile(r'[\s,;|"]*')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def grid_of(text: Text, count_headings: Callable[[Sequence[Cell]], int]) -> Grid | None:
    """Cut the text at the delimiter that gives some row the most known headings.

    Return None if it has no delimiter.
    """
    filled = (line[:20_000] for _, line in text.lines() if not _EMPTY_ROW.fullmatch(line))
    start = list(islice(filled, 2 * MAX_ROWS_ABOVE_THE_HEADER))  # A title may have several lines.
    if start and not any(delimiter in line for line in start for delimiter in DELIMITERS):
        return None

    def score(delimiter: str) -> tuple[int, int]:
        rows = [line.split(delimiter)[:MAX_COLUMNS] for line in start]
        return max(map(count_headings, rows), default=0), sum(map(len, rows))

    delimiter = max(DELIMITERS, key=score)
    return Grid(None, _rows(text, delimiter), delimiter)


def _rows(text: Text, delimiter: str) -> Iterator[RawRow]:
    lines = text.lines()
    ahead: deque[tuple[int, str]] = deque()
    width = 0  # The most cells that a sound row has filled.

    def line_ahead(index: int) -> str | None:
        """Look at a line without taking it, or return None past the end of the text."""
        if index == len(ahead) and (following := next(lines, None)):
            ahead.append(following)
        return ahead[index][1] if index < len(ahead) else None

    while line_ahead(0) is not None:
        number, line = ahead[0]
        cells, line_count = None, 1
        if '"' in line and not text.problem_with(line):
            cells, line_count = _read_quoted_row(line_ahead, delimiter, width)
        line = "".join(ahead.popleft()[1] for _ in range(line_count))
        problem = text.problem_with(line)
        if cells is None:
            cells = line.split(delimiter, MAX_COLUMNS)
            problem = problem or ("broken CSV: a quote is not closed" if '"' in line else None)
        if len(cells) > MAX_COLUMNS:
            problem = TOO_WIDE
        width = width if problem else max(width, sum(bool(cell.strip()) for cell in cells))
        trimmed: list[Cell] = [_unescape(cell.strip()) for cell in cells]
        if any(trimmed) and not line.startswith("```"):
            yield RawRow(Place(number), trimmed, problem, line.endswith("\n"))


def _read_quoted_row(
    line_ahead: Callable[[int], str | None], delimiter: str, width: int
) -> tuple[list[str] | None, int]:
    """Return the cells of a row with quotes, or None if it is broken, and the lines it takes."""
    lines: list[str] = []
    while len(lines) < MAX_LINES_IN_A_ROW and (line := line_ahead(len(lines))) is not None:
        lines.append(line)
        try:
            cells = _cells(lines, delimiter)
        except csv.Error as error:
            if "end of data" in str(error):
                continue  # A quoted cell goes on in the next line.
            # Spaces after a closing quote are harmless.
            lines[-1] = delimiter.join(
                cell.rstrip(" ") for cell in line.rstrip("\n").split(delimiter)
            )
            try:
                cells = _cells(lines, delimiter)
            except csv.Error:
                break
        # Two stray quotes would swallow the rows between them.
        if lines[1:] and any(_holds_a_row(cell, delimiter, width) for cell in cells):
            break
        return cells, len(lines)
    return None, 1


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    return "\n" in cell and cell.count(delimiter) >= width - 1 > 0


def _cells(lines: list[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))


def _unescape(cell: str) -> str:
    """Undo the ways in which text is kept from being changed by a spreadsheet."""
    if cell.startswith("'") and FORMULA.match(cell, 1):
        return cell[1:]
    if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2:
        return cell[2:-1]  # Some back offices write ="007", so that Excel keeps the zeroes.
    return cell

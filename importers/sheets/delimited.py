"""Rows from CSV and TSV. A broken row spoils no other."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from importers.files.place import Place
from importers.files.text import MAX_LINE_LENGTH, Text
from importers.reading import Cell
from importers.sheets.grid import FORMULA, MAX_COLUMNS, TOO_WIDE, Grid, Row
from importers.sheets.header import ROWS_ABOVE_THE_HEADER

DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
MAX_LINES_IN_A_ROW = 50

_EMPTY_ROW = re.compile(r'[\s,;|"]*')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))


def grid_of(text: Text, likeness: Callable[[Sequence[Cell]], int]) -> Grid | None:
    """Split the text by the delimiter that makes some row most like a header, if it has any."""
    filled = (line[:20_000] for _, line in text.lines() if not _EMPTY_ROW.fullmatch(line))
    start = list(islice(filled, 2 * ROWS_ABOVE_THE_HEADER))  # A title may have several lines.
    if start and not any(delimiter in line for line in start for delimiter in DELIMITERS):
        return None

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [line.split(delimiter)[:MAX_COLUMNS] for line in start]
        return max(map(likeness, rows), default=0), sum(map(len, rows))

    delimiter = max(DELIMITERS, key=merit)
    return Grid(None, _rows(text, delimiter), delimiter)


def _rows(text: Text, delimiter: str) -> Iterator[Row]:
    lines = text.lines()
    ahead: deque[tuple[int, str]] = deque()
    width = 0

    def line_ahead(index: int) -> str | None:
        if index == len(ahead) and (following := next(lines, None)):
            ahead.append(following)
        return ahead[index][1] if index < len(ahead) else None

    while line_ahead(0) is not None:
        number, line = ahead[0]
        cells, taken = None, 1
        if '"' in line and not text.problem_with(line):
            cells, taken = _quoted(line_ahead, delimiter, width)
        line = "".join(ahead.popleft()[1] for _ in range(taken))
        problem = text.problem_with(line)
        if cells is None:
            cells = line.split(delimiter, MAX_COLUMNS)
            problem = problem or ("broken CSV: a quote is not closed" if '"' in line else None)
        if len(cells) > MAX_COLUMNS:
            problem = TOO_WIDE
        width = width if problem else max(width, sum(bool(cell.strip()) for cell in cells))
        tidy: list[Cell] = [_unescaped(cell.strip()) for cell in cells]
        if any(tidy) and not line.startswith("```"):
            yield Row(Place(number), tidy, problem, line.endswith("\n"))


def _quoted(
    line_ahead: Callable[[int], str | None], delimiter: str, width: int
) -> tuple[list[str] | None, int]:
    """The cells of a row with quotes, and how many lines they take."""
    lines: list[str] = []
    while len(lines) < MAX_LINES_IN_A_ROW and (line := line_ahead(len(lines))) is not None:
        lines.append(line)
        try:
            cells = _cells(lines, delimiter)
        except csv.Error as error:
            if "end of data" in str(error):
                continue
            # Spaces after a closing quote are harmless.
            lines[-1] = delimiter.join(
                cell.rstrip(" ") for cell in line.rstrip("\n").split(delimiter)
            )
            try:
                cells = _cells(lines, delimiter)
            except csv.Error:
                break
        # Two stray quotes would swallow the rows between them.
        if lines[1:] and any("\n" in x and x.count(delimiter) >= width - 1 > 0 for x in cells):
            break
        return cells, len(lines)
    return None, 1


def _cells(lines: list[str], delimiter: str) -> list[str]:
    return next(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))


def _unescaped(cell: str) -> str:
    if cell.startswith("'") and FORMULA.match(cell, 1):
        return cell[1:]
    # How some back offices keep the zeroes of an id from Excel.
    return (
        cell[2:-1]
        if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2
        else cell
    )

"""A text file or worksheet below its header: which rows are data, and which of them are broken."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from importers.files.spool import UnreadableFileError
from importers.history.stray_money import holds_money
from importers.mappings.mapping import Mapping
from importers.parsing import fields as f
from importers.reading import Cell, Reading
from importers.sheets.columns import HANDS
from importers.sheets.grid import NOT_CALCULATED, Grid, Row, counted_from_1900, text_of
from importers.sheets.header import UnknownHeaderError, find_layout
from importers.sheets.layout import Fields, Layout
from importers.sheets.lines import Line

_TOTAL = re.compile(r"((grand |sub ?)?tota+l[set]?|s[ou]mm?[ae]?|gesamt\w*)\b", re.IGNORECASE)
_ONLY_IN_DATA = ("cards", "dealer", "type", "player_final")


class Page:
    def __init__(self, grid: Grid, layout: Layout) -> None:
        self.grid = grid
        self.layout = layout
        self._width = len(layout.header.cells)
        self._widths: Counter[int] = Counter()  # Of the sound rows of a text file.
        self._ids_are_left_out = False
        self._keeps_empty_cells = False
        self._last_id = ""

    def lines(self, reading: Reading) -> Iterator[Line]:
        self._describe(reading)
        headings = _in_lower_case(self.layout.header.cells)
        known = set(headings) - {""}
        for row in self.grid.rows:
            if len(known.intersection(cells := _in_lower_case(row.cells))) > len(known) / 2:
                if cells == headings:
                    continue  # Again, at the top of a page.
                raise UnreadableFileError(
                    f"{reading.name}, {row.place}: a second header with other columns. "
                    "Save each table as a file of its own."
                )
            if self.layout.skips(row):
                reading.skipped += 1
                continue
            if self.grid.counts_from_1904:
                self._convert_dates(row.cells)
            fields = self.layout.fields(row.cells)
            if self._is_a_total(row, fields) or self._is_a_remark(row):
                reading.place = row.place
                reading.warn("a row of totals or remarks is passed over")
                continue
            self._last_id = text_of(fields.get("round", self._last_id))
            self._ids_are_left_out |= "cards" in fields and "round" not in fields
            problem = row.problem or self._problem_with(row, fields)
            if self.grid.sheet is None and not problem:
                self._widths[len(row.cells)] += 1
            if row.cells[-1:] == [""] and self.layout.surplus(row.cells) == 0:
                self._keeps_empty_cells = True
            elif self._keeps_empty_cells and self.layout.surplus(row.cells) < 0 and not problem:
                reading.place = row.place
                reading.warn(
                    "the row is shorter than others, and its last cells are taken as empty"
                )
            yield Line(row.place, row.cells, fields, problem)

    def problem_with_width(self, cells: Sequence[Cell]) -> str | None:
        """Once all are read. An extra cell may be half of one, unless every row ends in one."""
        is_usual = len(self._widths) == 1 and self._widths.total() > 1
        return self._too_many(cells) if len(cells) > self._width and not is_usual else None

    def _convert_dates(self, cells: list[Cell]) -> None:
        """Change the cells themselves, so that a rejected row keeps its date when saved as CSV."""
        columns = self.layout.columns
        for at in {*columns.get("time", ()), *columns.get("actions_at", ())}:
            if at < len(cells):
                cells[at] = counted_from_1900(cells[at])

    def _problem_with(self, row: Row, fields: Fields) -> str | None:
        if NOT_CALCULATED in fields.values():
            column = next(name for name, cell in fields.items() if cell == NOT_CALCULATED)
            return (
                f"{self.layout.label(column)}: the formula was saved without its result. "
                "Open the workbook in a spreadsheet, and save it again"
            )
        if any(cell != "" for cell in row.cells[self._width :]):
            return self._too_many(row.cells)
        # Unless other rows leave out their empty cells too.
        if not row.has_line_end and len(row.cells) < self._width <= min(
            self._widths or [self._width]
        ):
            return "the file ends in the middle of this row"
        for at, meant in self.layout.misspelt_amounts.items():
            if holds_money(row.cells[at : at + 1]):
                return (
                    f"the unknown column {f.quoted(self.layout.header.cells[at])} holds an amount, "
                    f"and looks like `{meant}`, which is missing. Correct the heading, or say in "
                    "a --mapping which column that is, or that it is false"
                )
        return None

    def _too_many(self, cells: Sequence[Cell]) -> str:
        return f"the row has {len(cells)} cells, for {self._width} columns"

    def _is_a_total(self, row: Row, fields: Fields) -> bool:
        own = fields.keys() - self.layout.mapping.constants.keys()
        if any(not _TOTAL.match(text_of(fields[name])) for name in _ONLY_IN_DATA if name in own):
            return False
        if any(type(cell) is str and _TOTAL.match(cell) for cell in row.cells):
            return len(own - set(self.layout.kind.amounts)) <= 2
        # With no label, it could be a row whose other cells are merged with those above.
        has_only_amounts = own <= set(self.layout.kind.amounts) and not self._ids_are_left_out
        return has_only_amounts and not own.isdisjoint(("paid", "amount")) and not row.problem

    def _is_a_remark(self, row: Row) -> bool:
        """Such as "(50 rows affected)". Not a row that is cut off within its id."""
        if row.problem:
            return False
        first, *rest = map(text_of, row.cells)
        is_prose = len(first.split()) > 2 and not any(rest)
        return is_prose and not self._last_id.startswith(first)

    def _describe(self, reading: Reading) -> None:
        layout = self.layout
        reading.place = layout.header.place
        reading.read_as.setdefault("holds", layout.kind.name)
        reading.read_as.setdefault("header", str(layout.header.place))
        reading.read_as.setdefault("columns", layout.in_words())
        if layout.ignored and layout.kind is not HANDS:
            reading.read_as.setdefault("ignored", ", ".join(layout.ignored)[:1000])
            unused = tuple(name for name in layout.kind.columns if name not in layout.columns)
            for heading in layout.ignored:
                hint = f.nearest(heading[:99], unused)
                reading.warn(f"unknown column {f.quoted(heading)} is ignored{hint}")


def find_pages(grids: Sequence[Grid], mapping: Mapping, reading: Reading) -> list[Page]:
    """Refuses a file in which rows of data would be left unread."""
    pages, unknown = [], []
    for grid in grids:
        try:
            pages.append(Page(grid, find_layout(grid.rows, mapping)))
        except UnknownHeaderError as error:
            unknown.append(error)
    # A worksheet that is nearly ours is a mistake. A cover sheet is not.
    nearly = len(pages[0].layout.kind.needed) // 2 + 1 if pages else 0
    for each in sorted(unknown, key=lambda error: -error.likeness):
        if each.row and each.likeness >= nearly:
            raise UnreadableFileError(f"{reading.name}, {each.row.place}: {each}.")
    if not pages:
        raise UnreadableFileError(f"{reading.name} is empty.")
    if len(kinds := dict.fromkeys(page.layout.kind.name for page in pages)) > 1:
        raise UnreadableFileError(
            f"{reading.name} holds {' and '.join(kinds)}: save each as a file of its own."
        )
    for page in pages:
        for row in (*page.layout.above, *(row for each in unknown for row in each.rows)):
            if page.layout.looks_like_data(row):
                raise UnreadableFileError(
                    f"{reading.name}, {row.place}: this looks like a row of "
                    f"{page.layout.kind.name}, and no header stands above it."
                )
    for sheet in (each.row.place.sheet for each in unknown if each.row):
        reading.warn(f"the sheet {sheet!r} has no header of ours, and is not read")
    return pages


def _in_lower_case(cells: Sequence[Cell]) -> list[str]:
    return [cell.lower() if type(cell) is str else "" for cell in cells]

"""Pick out the rows of data below a header, and mark those that are broken."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import tee

from importers.files.spool import UnreadableFileError
from importers.history.stray_money import holds_money
from importers.mappings.mapping import Mapping
from importers.mappings.vocabulary import SKIP
from importers.parsing.fields import nearest, quoted
from importers.reading import Cell, Reading
from importers.sheets.columns import HANDS, MAPPED_ONLY, ROUNDS, TOTALS
from importers.sheets.data_row import DataRow
from importers.sheets.grid import NOT_CALCULATED, Grid, RawRow, text_of, to_1900_epoch
from importers.sheets.header import NoHeaderError, find_layout
from importers.sheets.layout import Fields, Layout

TOTAL_LABEL = re.compile(r"((grand |sub ?)?tota+l[set]?|s[ou]mm?[ae]?|gesamt\w*)\b", re.IGNORECASE)
PASSED_OVER = "a row of totals or remarks is passed over"
_EMPTY_IN_A_TOTAL = ("cards", "dealer", "type", "player_final")  # Unless they hold its label.


class Section:
    """A header and the rows below it. A text file has one, and a workbook one to a worksheet."""

    def __init__(self, grid: Grid, layout: Layout) -> None:
        self.grid = grid
        self.layout = layout
        self._width = len(layout.header.cells)
        # A line such as "timepoint=17" above the header comes again where files were joined.
        titles = (text_of(row.cells[0]).partition("=") for row in layout.rows_above)
        self._labels_above = tuple(label + sign for label, sign, _ in titles if label and sign)
        # What the rows so far have shown:
        self._widths: Counter[int] = Counter()  # Of the sound rows of a text file.
        self._omits_round_ids = False  # On a round's later rows.
        self._writes_empty_last_cells = False
        self._last_round_id = ""
        self._skipped_round_id: str | None = None  # If the row above is of another game.

    def data_rows(self, reading: Reading) -> Iterator[DataRow]:
        """Yield each row but repeated headers and remarks. Totals and skipped rows are marked."""
        self._describe(reading)
        headings = _lower_case(self.layout.header.cells)
        known = set(headings) - {""}
        for row in self.grid.rows:
            if len(known.intersection(cells := _lower_case(row.cells))) > len(known) / 2:
                if cells == headings:
                    continue  # The header again, at the top of a printed page.
                raise UnreadableFileError(
                    f"{reading.name}, {row.place}: a second header with other columns. "
                    "Save each table as a file of its own."
                )
            is_skipped = self.layout.skips(row)
            if self.grid.counts_from_1904:
                self._convert_dates(row.cells)
            fields = self.layout.fields(row.cells)
            if not is_skipped and self._is_a_total(row, fields):
                yield DataRow(row.place, row.cells, fields, row.problem, left_out="total")
                continue
            if not is_skipped and self._is_a_remark(row):
                reading.place = row.place
                reading.warn(PASSED_OVER)
                continue
            if is_skipped or (self.layout.kind is ROUNDS and self._is_of_another_game(row, fields)):
                reading.skipped += 1
                yield DataRow(row.place, row.cells, fields, None, left_out="skipped")
                continue
            self._last_round_id = text_of(fields.get("round", self._last_round_id))
            self._omits_round_ids |= "cards" in fields and "round" not in fields
            problem = row.problem or self._problem_with(row, fields)
            if self.grid.worksheet is None and not problem:
                self._widths[len(row.cells)] += 1
            extra_cells = self.layout.extra_cells(row.cells)
            if extra_cells == 0 and row.cells[-1:] == [""]:
                self._writes_empty_last_cells = True
            elif extra_cells < 0 and self._writes_empty_last_cells and not problem:
                reading.place = row.place
                reading.warn(
                    "the row is shorter than others, and its last cells are taken as empty"
                )
            yield DataRow(row.place, row.cells, fields, problem)

    def problem_with_width(self, cells: Sequence[Cell]) -> str | None:
        """Return the problem with a row that has extra empty cells, unless every row has as many.

        A stray delimiter may have cut one of its cells in two. Ask this once all rows are read.
        """
        are_all_alike = len(self._widths) == 1 and self._widths.total() > 1
        return self._too_many(cells) if len(cells) > self._width and not are_all_alike else None

    def _is_of_another_game(self, row: RawRow, fields: Fields) -> bool:
        """Whether the mapping skips the row's game, or that of the round that it continues."""
        if "game" not in fields and self._skipped_round_id is None:
            return False
        round_id = text_of(fields.get("round", ""))
        if "game" in fields:
            is_skipped = text_of(fields["game"]).lower() == SKIP
        else:
            is_skipped = round_id == self._skipped_round_id or not (round_id or "dealer" in fields)
        # The cells of a broken or long row may be out of place, so it is never skipped.
        is_skipped &= not row.problem and not any(row.cells[self._width :])
        self._skipped_round_id = (round_id or self._skipped_round_id or "") if is_skipped else None
        return is_skipped

    def _problem_with(self, row: RawRow, fields: Fields) -> str | None:
        if NOT_CALCULATED in fields.values():
            for column, cell in fields.items():
                if cell == NOT_CALCULATED and column not in ("balance", "tags"):  # Not needed.
                    return (
                        f"{self.layout.label(column)}: the formula was saved without its result. "
                        "Open the workbook in a spreadsheet, and save it again"
                    )
        if any(cell != "" for cell in row.cells[self._width :]):
            return self._too_many(row.cells)
        if not row.has_line_end and len(row.cells) < self._width:
            others_are_short_too = any(width < self._width for width in self._widths)
            if not others_are_short_too:
                return "the file ends in the middle of this row"
        for index, meant in self.layout.misspelt_amounts.items():
            if holds_money(row.cells[index : index + 1]):
                heading = quoted(self.layout.header.cells[index])
                return (
                    f"the unknown column {heading} holds an amount, "
                    f"and looks like `{meant}`, which is missing. Correct the heading, or say in "
                    "a --mapping which column that is, or that it is false"
                )
        return None

    def _too_many(self, cells: Sequence[Cell]) -> str:
        return f"the row has {len(cells)} cells, for {self._width} columns"

    def _is_a_total(self, row: RawRow, fields: Fields) -> bool:
        """Whether the row has little but amounts, with or without a label such as "Total"."""
        mapping = self.layout.mapping
        filled = fields.keys() - {*mapping.constants, "tags", *mapping.tag_columns}
        for name in _EMPTY_IN_A_TOTAL:
            if name in filled and not TOTAL_LABEL.match(text_of(fields[name])):
                return False
        for name in "other_name", "bet_type":
            if name in filled and not TOTAL_LABEL.fullmatch(text_of(fields[name])):
                return False  # A side bet's name may begin like a label: "Total 20".
        besides_amounts = filled - {*self.layout.kind.amounts, "balance", "rounds"}
        if any(type(cell) is str and TOTAL_LABEL.match(cell) for cell in row.cells):
            # In control totals, a row for all tables may have "Total" as its table.
            return len(besides_amounts) <= 2 or (
                self.layout.kind is TOTALS and _is_for_all_tables(fields)
            )
        # With no label, it could be a row whose other cells are merged with those above.
        if besides_amounts or self._omits_round_ids or row.problem:
            return False
        return not filled.isdisjoint(("paid", "amount", "win"))

    def _is_a_remark(self, row: RawRow) -> bool:
        """Whether the row is a line such as "(50 rows affected)", and not a cut-off round id."""
        if row.problem:
            return False
        first, *rest = map(text_of, row.cells)
        is_remark = len(first.split()) > 2 or first.startswith(self._labels_above)
        return is_remark and not any(rest) and not self._last_round_id.startswith(first)

    def _convert_dates(self, cells: list[Cell]) -> None:
        """Count day numbers from 1900, in place, so that a rejected row keeps its date in CSV."""
        columns = self.layout.columns
        names = *self.layout.kind.times, "actions_at"
        for index in {index for name in names for index in columns.get(name, ())}:
            if index < len(cells):
                cells[index] = to_1900_epoch(cells[index])

    def _describe(self, reading: Reading) -> None:
        """Note how the header was read, and warn of its unknown columns."""
        layout = self.layout
        reading.place = layout.header.place
        reading.read_as.setdefault("holds", layout.kind.name)
        reading.read_as.setdefault("header", str(layout.header.place))
        reading.read_as.setdefault("columns", layout.in_words())
        if layout.unknown_headings and layout.kind is not HANDS:
            reading.read_as.setdefault("ignored", ", ".join(layout.unknown_headings)[:1000])
            taken = {*layout.columns, *(MAPPED_ONLY if layout.kind is ROUNDS else ())}
            unused = tuple(name for name in layout.kind.columns if name not in taken)
            for heading in layout.unknown_headings:
                hint = nearest(heading[:99], unused)
                reading.warn(f"unknown column {quoted(heading)} is ignored{hint}")


def find_sections(grids: Sequence[Grid], mapping: Mapping, reading: Reading) -> list[Section]:
    """Return a section for each grid that has a header.

    Raises UnreadableFileError if there is none, or if rows of data would be left unread.
    """
    sections, failures, unread = _try_each(grids, mapping, with_totals=False)
    # Control totals are a file of their own. Beside rounds or a statement, they are a summary.
    if not sections:
        sections, failures, _ = _try_each(unread, mapping, with_totals=True)
    # Beside a worksheet that can be read, one with most of a header is a mistake. A cover is not.
    most_of_a_header = len(sections[0].layout.kind.required) // 2 + 1 if sections else 0
    for failure in sorted(failures, key=lambda error: -error.known_headings):
        if failure.nearest_row and failure.known_headings >= most_of_a_header:
            raise UnreadableFileError(f"{reading.name}, {failure.nearest_row.place}: {failure}.")
    if not sections:
        raise UnreadableFileError(f"{reading.name} is empty.")
    if len(kinds := dict.fromkeys(section.layout.kind.name for section in sections)) > 1:
        raise UnreadableFileError(
            f"{reading.name} holds {' and '.join(kinds)}: save each as a file of its own."
        )
    in_other_grids = [row for failure in failures for row in failure.rows_tried]
    for section in sections:
        for row in (*section.layout.rows_above, *in_other_grids):
            if section.layout.looks_like_data(row):
                raise UnreadableFileError(
                    f"{reading.name}, {row.place}: this looks like a row of "
                    f"{section.layout.kind.name}, and no header stands above it."
                )
    for failure in failures:
        if failure.nearest_row:
            name = failure.nearest_row.place.sheet
            reading.warn(f"the sheet {name!r} has no header of ours, and is not read")
    return sections


def _try_each(
    grids: Sequence[Grid], mapping: Mapping, with_totals: bool
) -> tuple[list[Section], list[NoHeaderError], list[Grid]]:
    """Look for a header in each grid.

    Return the sections found, and for the other grids their errors and the grids, rewound.
    """
    sections, failures, unread = [], [], []
    for grid in grids:
        rows, again = tee(grid.rows)
        try:
            sections.append(Section(grid, find_layout(rows, mapping, with_totals)))
        except NoHeaderError as error:
            failures.append(error.with_traceback(None))  # Its `rows` would buffer the whole grid.
            unread.append(grid._replace(rows=again))
    return sections, failures, unread


def _is_for_all_tables(fields: Fields) -> bool:
    return TOTAL_LABEL.fullmatch(text_of(fields.get("table", ""))) is not None


def _lower_case(cells: Sequence[Cell]) -> list[str]:
    return [cell.lower() if type(cell) is str else "" for cell in cells]

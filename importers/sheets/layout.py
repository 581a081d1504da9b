"""What each cell of a row means, going by its sheet's header and the mapping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from marshmallow import ValidationError

from importers.files.json_file import REASON_KEY
from importers.history.stray_money import money_key_like
from importers.mappings.mapping import Mapping, caseless
from importers.parsing.amounts import values_by_mark
from importers.parsing.names import column_name
from importers.parsing.play import read_cards
from importers.parsing.row_types import row_type_in
from importers.reading import Cell
from importers.sheets.columns import BET_AND_WIN, SheetKind
from importers.sheets.grid import RawRow, text_of

Fields = dict[str, Cell]  # A row's cells by our column names. Empty cells are left out.

# What people write in place of an empty cell.
_FILLER = re.compile(r"-+|[\N{EN DASH}\N{EM DASH}]|n/?a|null|\\n", re.IGNORECASE)
# In these columns, what looks like a filler may be a name.
_FREE_TEXT_COLUMNS = (
    "round", "player", "table", "source", "transaction", "reason", "other_name", "game",
    "client_seed", "server_seed",
)  # fmt: skip


@dataclass(frozen=True)
class Layout:
    """A header, and where each of our columns is in it."""

    kind: SheetKind
    header: RawRow
    columns: dict[str, list[int]]  # Indexes of cells. A mapping can join several into one column.
    mapping: Mapping
    rows_above: Sequence[RawRow]

    def fields(self, cells: Sequence[Cell]) -> Fields:
        """Return a row's cells by our column names, with the mapping's values and constants."""
        fields: Fields = {}
        translations, tags, width = self.mapping.values, self.mapping.tag_columns, len(cells)
        for name, indexes in self.columns.items():
            if len(indexes) == 1:
                cell = cells[indexes[0]] if indexes[0] < width else ""
            elif name in self.kind.amounts:
                cell = _debit_or_credit([cells[index] for index in indexes if index < width])
            else:
                cell = " ".join(text_of(cells[index]) for index in indexes if index < width).strip()
            if name in translations:
                text = text_of(cell)
                cell = cell if (ours := translations[name](text)) == text else ours
            if cell == "-" and name in self._columns_where_a_dash_is_zero:
                cell = "0"
            is_filler = type(cell) is str and len(cell) < 5 and _FILLER.fullmatch(cell)
            if cell != "" and (not is_filler or name in _FREE_TEXT_COLUMNS or name in tags):
                fields[name] = cell
        if self.kind.is_statement and _FILLER.fullmatch(text_of(fields.get("round", ""))):
            del fields["round"]  # Deposits have no round, so this column is full of fillers.
        if self.mapping.default_currency and "currency" not in self.columns:
            fields["currency"] = self.mapping.default_currency
        return fields | self.mapping.constants

    def extra_cells(self, cells: Sequence[Cell]) -> int:
        """Return how many more cells a row has than the header, which is below zero for fewer.

        In a worksheet it is always 0, since only in a text file can cells shift to other columns.
        """
        return len(cells) - len(self.header.cells) if self.header.place.sheet is None else 0

    def skips(self, row: RawRow) -> bool:
        """Whether the mapping's `skip` leaves the row out."""
        missing = len(self.header.cells) - len(row.cells)
        # The cells of a broken or long row may be out of place, so it is never skipped.
        if not self.values_to_skip or row.problem or missing < 0:
            return False
        cells = row.cells + [""] * missing
        return any(
            caseless(text_of(cells[index])) in values
            for index, values in self.values_to_skip.items()
        )

    def looks_like_data(self, row: RawRow) -> bool:
        """Whether a row from elsewhere in the file has money, and what else marks a row of data."""
        texts = {name: text_of(cell) for name, cell in self.fields(row.cells).items()}
        has_money = any(values_by_mark(texts[name]) for name in self.kind.amounts if name in texts)
        return has_money and (
            _are_cards(texts.get("cards", ""))
            or row_type_in(texts.get("type", "")) is not None
            or "[[" in texts.get("player_final", "")
            or (self.kind is BET_AND_WIN and texts.keys() >= {"round", "player", "currency"})
        )

    @cached_property
    def values_to_skip(self) -> dict[int, set[str]]:
        """The values in the mapping's `skip`, by the index of each column that the header has."""
        names = map(column_name, self.header.cells)
        wanted = {column_name(heading): values for heading, values in self.mapping.skip.items()}
        return {index: wanted[name] for index, name in enumerate(names) if name in wanted}

    @cached_property
    def unknown_headings(self) -> list[str]:
        """The headings that are not read, and that the mapping does not account for."""
        used = {index for indexes in self.columns.values() for index in indexes}
        switched_off = (name for name, headings in self.mapping.columns.items() if not headings)
        expected = set(map(column_name, ("", REASON_KEY, *self.mapping.skip, *switched_off)))
        return [
            heading
            for index, heading in enumerate(map(text_of, self.header.cells))
            if index not in used and column_name(heading) not in expected
        ]

    @cached_property
    def misspelt_amounts(self) -> dict[int, str]:
        """The missing columns of money, by the index of an unknown heading that resembles each."""
        given = {*self.columns, *self.mapping.columns, *self.mapping.constants}
        missing = [name for name in self.kind.amounts if name not in given]
        unknown = set(self.unknown_headings)
        return {
            index: meant
            for index, heading in enumerate(map(text_of, self.header.cells))
            if heading in unknown and (meant := money_key_like(heading, missing))
        }

    @cached_property
    def _columns_where_a_dash_is_zero(self) -> tuple[str, ...]:
        """The columns in which a dash means 0, as accountants write it.

        There are none in a sheet with `box_paid`, where a dash may mean "see that column".
        """
        if "box_paid" in self.columns:
            return ()
        return "paid", "insurance_paid", "pairs_paid", "other_paid", "stake", "amount"

    def label(self, name: str) -> str:
        """Name one of our columns for a message, with the user's heading if it is mapped."""
        theirs = " + ".join(self.mapping.columns.get(name, ()))
        return f"{theirs} ({name})" if theirs else name

    def in_words(self) -> str:
        """List the columns that are read, and the mapping's constants."""
        constants = [f"{name} = {text_of(cell)}" for name, cell in self.mapping.constants.items()]
        return ", ".join([*map(self.label, self.columns), *constants])


def _are_cards(text: str) -> bool:
    try:
        # A summary is full of small numbers, which read as cards too, but one to a cell.
        return bool(read_cards(text)) and not text.isdigit()
    except ValidationError:
        return False


def _debit_or_credit(cells: list[Cell]) -> Cell:
    """Return the one cell that is not empty or zero. If several are, return unreadable text."""
    filled = [cell for cell in cells if cell != "" and not _FILLER.fullmatch(text_of(cell))]
    non_zero = [cell for cell in filled if set(values_by_mark(text_of(cell)).values()) != {0}]
    used = non_zero or filled[:1]
    return used[0] if len(used) == 1 else " and ".join(map(text_of, used))

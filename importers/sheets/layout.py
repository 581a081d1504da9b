"""What each cell of a row means, by its sheet's header and the mapping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from marshmallow import ValidationError

from domain.events import TransactionType
from importers.history.stray_money import money_key_like
from importers.mappings.mapping import Mapping
from importers.parsing.amounts import readings
from importers.parsing.play import read_cards
from importers.reading import REASON_KEY, Cell
from importers.sheets.columns import STATEMENT, Kind, column_name
from importers.sheets.grid import Row, text_of

Fields = dict[str, Cell]  # By our column names. Empty cells are left out.

_NOTHING = re.compile(r"-+|[\N{EN DASH}\N{EM DASH}]|n/?a|null|\\n", re.IGNORECASE)
# In these, what looks like a filler may be a name.
_NAMES: tuple[str, ...] = (
    "round",
    "player",
    "table",
    "source",
    "transaction",
    "reason",
    "other_name",
    "game",
)
_NAMES += ("client_seed", "server_seed")


@dataclass(frozen=True)
class Layout:
    kind: Kind
    header: Row
    columns: dict[str, list[int]]
    mapping: Mapping
    above: Sequence[Row]

    @cached_property
    def _zero_as_a_dash(self) -> tuple[str, ...]:
        """As accountants write it. Beside `box_paid`, a dash may as well mean "see there"."""
        paid = ("paid", "insurance_paid", "pairs_paid", "other_paid")
        return () if "box_paid" in self.columns else (*paid, "stake", "amount")

    @cached_property
    def filters(self) -> dict[int, set[str]]:
        """The columns of the mapping's `skip` that are there, and their values."""
        names = list(map(column_name, self.header.cells))
        wanted = {column_name(theirs): values for theirs, values in self.mapping.skip.items()}
        return {at: wanted[name] for at, name in enumerate(names) if name in wanted}

    @cached_property
    def misspelt_amounts(self) -> dict[int, str]:
        """The ignored columns that look like an amount which the header lacks, and that amount."""
        given = {*self.columns, *self.mapping.columns, *self.mapping.constants}
        absent = [name for name in self.kind.amounts if name not in given]
        ignored = set(self.ignored)
        return {
            at: meant
            for at, heading in enumerate(map(text_of, self.header.cells))
            if heading in ignored and (meant := money_key_like(heading, absent))
        }

    def skips(self, row: Row) -> bool:
        if row.problem or len(row.cells) > len(self.header.cells):
            return False  # Its cells may be out of place.
        cells = row.cells + [""] * (len(self.header.cells) - len(row.cells)) if self.filters else []
        return any(text_of(cells[at]).casefold() in values for at, values in self.filters.items())

    def looks_like_data(self, row: Row) -> bool:
        fields = self.fields(row.cells)
        has_money = any(readings(text_of(fields[x])) for x in self.kind.amounts if x in fields)
        try:
            has_cards = bool(read_cards(text_of(fields.get("cards", ""))))
        except ValidationError:
            has_cards = False
        # A summary is full of small numbers, which are cards too, but one to a cell.
        has_cards = has_cards and not text_of(fields["cards"]).isdigit()
        has_type = text_of(fields.get("type", "")).lower() in get_args(TransactionType)
        return has_money and (
            has_cards or has_type or "[[" in text_of(fields.get("player_final", ""))
        )

    def fields(self, cells: Sequence[Cell]) -> Fields:
        fields: Fields = {}
        values, width = self.mapping.values, len(cells)
        for name, places in self.columns.items():
            if len(places) == 1:
                cell = cells[places[0]] if places[0] < width else ""
            elif name in self.kind.amounts:
                cell = _the_amount([cells[at] for at in places if at < width])
            else:
                cell = " ".join(text_of(cells[at]) for at in places if at < width).strip()
            if name in values:
                text = text_of(cell)
                cell = cell if (ours := values[name](text)) == text else ours
            if cell == "-" and name in self._zero_as_a_dash:
                cell = "0"
            is_filler = type(cell) is str and len(cell) < 5 and _NOTHING.fullmatch(cell)
            if cell != "" and (name in _NAMES or not is_filler):
                fields[name] = cell
        if self.kind is STATEMENT and _NOTHING.fullmatch(text_of(fields.get("round", ""))):
            del fields["round"]  # Deposits have none, so this column is full of fillers.
        return fields | self.mapping.constants

    def surplus(self, cells: Sequence[Cell]) -> int:
        """Only in a text file can cells slide."""
        return len(cells) - len(self.header.cells) if self.header.place.sheet is None else 0

    def fields_from_the_end(self, cells: Sequence[Cell]) -> Fields:
        """Of a row with too many or too few cells, as if the difference were in front."""
        surplus = self.surplus(cells)
        return self.fields([*[""] * -surplus, *cells[max(surplus, 0) :]])

    def label(self, name: str) -> str:
        """A column as the user knows it."""
        theirs = " + ".join(self.mapping.columns.get(name, ()))
        return f"{theirs} ({name})" if theirs else name

    @property
    def ignored(self) -> list[str]:
        used = {at for places in self.columns.values() for at in places}
        headings = (text_of(x) for at, x in enumerate(self.header.cells) if at not in used)
        meant = (
            "",
            REASON_KEY,
            *self.mapping.skip,
            *(x for x, y in self.mapping.columns.items() if not y),
        )
        return [x for x in headings if column_name(x) not in map(column_name, meant)]

    def in_words(self) -> str:
        fixed = [f"{name} = {text_of(value)}" for name, value in self.mapping.constants.items()]
        return ", ".join([*map(self.label, self.columns), *fixed])


def _the_amount(cells: list[Cell]) -> Cell:
    """Of a debit and a credit column, the one that is used. Both together cannot be read."""
    filled = [x for x in cells if x != "" and not _NOTHING.fullmatch(text_of(x))]
    used = [x for x in filled if set(readings(text_of(x)).values()) != {0}] or filled[:1]
    return used[0] if len(used) == 1 else " and ".join(map(text_of, used))

"""Find a sheet's header, and from it what each cell of a row means."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from typing import get_args

from marshmallow import ValidationError

from domain.events import TransactionType
from importers.mapping import Mapping
from importers.reading import REASON_KEY, Cell
from importers.sheets.columns import HANDS, KINDS, STATEMENT, Kind, column_name
from importers.sheets.grid import Row, text_of
from importers.spelling.amounts import readings
from importers.spelling.play import read_cards

ROWS_ABOVE_THE_HEADER = 100

Fields = dict[str, Cell]  # By our column names. Empty cells are left out.

_NOTHING = re.compile(r"-+|[\N{EN DASH}\N{EM DASH}]|n/?a|null|\\n", re.IGNORECASE)
# In these, what looks like a filler may be a name.
_NAMES = ("round", "player", "table", "source", "transaction", "reason", "other_name", "game")


class UnknownHeaderError(Exception):
    def __init__(
        self, row: Row | None, cause: str, likeness: int = 0, rows: Sequence[Row] = ()
    ) -> None:
        super().__init__(cause)
        self.rows = rows  # All that were looked at.
        self.row = row
        self.likeness = likeness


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


def likeness(cells: Sequence[Cell], mapping: Mapping) -> int:
    """How many of the cells name a column."""
    names = set(map(column_name, cells))
    return max(len(names & _headings(kind, mapping)) for kind in KINDS)


def find_layout(rows: Iterator[Row], mapping: Mapping) -> Layout:
    """Takes the header, and all above it, from `rows`. Raises UnknownHeaderError."""
    nearest: tuple[tuple[int, int], Layout] | None = None
    above: list[Row] = []
    for row in islice(rows, ROWS_ABOVE_THE_HEADER):
        names = list(map(column_name, row.cells))
        for kind in KINDS:
            layout = Layout(kind, row, _columns(kind, names, mapping), mapping, above)
            if not _missing(layout):
                _require_no_twins(layout, names)
                _require_filters(layout)
                return layout
            # Failing all else, the header is the first of the fullest rows.
            merit = len(_headings(kind, mapping) & set(names)), sum(map(bool, names))
            merit = merit if merit[0] > 1 else (0, merit[1])
            if nearest is None or merit > nearest[0]:
                nearest = merit, layout
        above.append(row)
    if nearest is None:
        raise UnknownHeaderError(None, "it is empty")
    (known, _), layout = nearest
    raise UnknownHeaderError(layout.header, _explain(layout, is_a_guess=not known), known, above)


def _headings(kind: Kind, mapping: Mapping) -> set[str]:
    theirs = (heading for name in kind.columns for heading in mapping.columns.get(name, [name]))
    return set(map(column_name, theirs))


def _columns(kind: Kind, names: list[str], mapping: Mapping) -> dict[str, list[int]]:
    taken = {column_name(heading) for theirs in mapping.columns.values() for heading in theirs}
    columns = {}
    for name in kind.columns:
        theirs = list(map(column_name, mapping.columns.get(name, [name])))
        # A column that the mapping gives another meaning keeps its own only where it has to.
        is_free = name in mapping.columns or name in kind.needed or theirs[0] not in taken
        if theirs and is_free and name not in mapping.constants and set(theirs) <= set(names):
            columns[name] = list(map(names.index, theirs))
    return columns


def _missing(layout: Layout) -> list[str]:
    kind, mapping = layout.kind, layout.mapping
    given = {*layout.columns, *mapping.constants}
    if "box_paid" in given:
        given.add("paid")
    mapped = [name for name in kind.columns if mapping.columns.get(name)]
    return [name for name in dict.fromkeys((*kind.needed, *mapped)) if name not in given]


def _require_no_twins(layout: Layout, names: list[str]) -> None:
    for places in layout.columns.values():
        for at in places:
            if names.count(names[at]) > 1:
                heading = layout.header.cells[at]
                raise UnknownHeaderError(layout.header, f"the column {heading} comes twice", 99)


def _require_filters(layout: Layout) -> None:
    if layout.mapping.skip and layout.kind is not STATEMENT:
        raise UnknownHeaderError(layout.header, "a mapping's `skip` is for wallet statements", 99)
    if len(layout.filters) != len(layout.mapping.skip):
        wanted = ", ".join(layout.mapping.skip)
        raise UnknownHeaderError(layout.header, f"the mapping's `skip` needs {wanted}, once", 99)


def _the_amount(cells: list[Cell]) -> Cell:
    """Of a debit and a credit column, the one that is used. Both together cannot be read."""
    filled = [x for x in cells if x != "" and not _NOTHING.fullmatch(text_of(x))]
    used = [x for x in filled if set(readings(text_of(x)).values()) != {0}] or filled[:1]
    return used[0] if len(used) == 1 else " and ".join(map(text_of, used))


def _explain(layout: Layout, is_a_guess: bool) -> str:
    found = [text_of(cell)[:40] for cell in layout.header.cells if cell != ""]
    more = f" and {len(found) - 40} more" if len(found) > 40 else ""
    kinds = [kind for kind in KINDS if kind is not HANDS] if is_a_guess else [layout.kind]
    needs = "; ".join(f"{kind.name} needs {', '.join(kind.needed)}" for kind in kinds)
    missing = [n for kind in kinds for n in kind.needed] if is_a_guess else _missing(layout)
    hints = [
        f"{near!r} for {layout.label(name)}"
        for name in dict.fromkeys(missing)
        if (
            near := nearest_heading((layout.mapping.columns.get(name) or [name])[0], layout.ignored)
        )
    ]
    return "".join(
        (
            f"the header is not recognised. Columns found: {', '.join(found[:40])}{more}. ",
            f"Columns needed: {needs}. ",
            "" if is_a_guess else f"Missing: {', '.join(map(layout.label, missing))}. ",
            f"Nearest matches: {', '.join(hints)}. " if hints else "",
            "--mapping FILE renames columns and gives constants",
        )
    )


def nearest_heading(name: str, headings: Sequence[str]) -> str | None:
    wanted = column_name(name)
    by_name = {column_name(heading): heading[:40] for heading in headings}
    close = get_close_matches(wanted, by_name, n=1) or [x for x in by_name if wanted in x]
    return by_name[close[0]] if close else None

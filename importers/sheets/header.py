"""Find a sheet's header, or say why none of its rows is one."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from importers.mappings.mapping import Mapping
from importers.reading import Cell
from importers.sheets.columns import HANDS, KINDS, STATEMENT, Kind, column_name
from importers.sheets.grid import Row, text_of
from importers.sheets.layout import Layout

ROWS_ABOVE_THE_HEADER = 100

_TITLE_LENGTH = 1000  # Of a cell above the header, enough is kept to tell whether it is data.


class UnknownHeaderError(Exception):
    def __init__(
        self, row: Row | None, cause: str, likeness: int = 0, rows: Sequence[Row] = ()
    ) -> None:
        super().__init__(cause)
        self.rows = rows  # All that were looked at.
        self.row = row
        self.likeness = likeness


def likeness(cells: Sequence[Cell], mapping: Mapping) -> int:
    """How many of the cells name a column."""
    names = set(map(column_name, cells))
    return max(len(names & _headings(kind, mapping)) for kind in KINDS)


def find_layout(rows: Iterator[Row], mapping: Mapping) -> Layout:
    """Takes the header, and all above it, from `rows`. Raises UnknownHeaderError."""
    nearest: tuple[tuple[int, int], Layout] | None = None
    above: list[Row] = []
    for row in islice(rows, ROWS_ABOVE_THE_HEADER + 1):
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
        shortened = [cell[:_TITLE_LENGTH] if type(cell) is str else cell for cell in row.cells]
        above.append(row._replace(cells=shortened))
    if nearest is None:
        raise UnknownHeaderError(None, "it is empty")
    (known, _), layout = nearest
    cause = _explain(layout, is_a_guess=not known)
    if not known and len(above) > ROWS_ABOVE_THE_HEADER:
        cause += f". The limit for what stands above a header is {ROWS_ABOVE_THE_HEADER} rows"
    raise UnknownHeaderError(layout.header, cause, known, above)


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
            near := _nearest_heading(
                (layout.mapping.columns.get(name) or [name])[0], layout.ignored
            )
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


def _nearest_heading(name: str, headings: Sequence[str]) -> str | None:
    wanted = column_name(name)
    by_name = {column_name(heading): heading[:40] for heading in headings}
    close = get_close_matches(wanted, by_name, n=1) or [x for x in by_name if wanted in x]
    return by_name[close[0]] if close else None

"""Find a sheet's header, or say why none of its rows is one."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

from domain.words import first_few
from importers.mappings.mapping import Mapping
from importers.parsing.names import column_name
from importers.reading import Cell
from importers.sheets.columns import (
    BET_AND_WIN,
    KINDS,
    MAPPED_ONLY,
    ROUNDS,
    STATEMENT,
    TOTALS,
    SheetKind,
)
from importers.sheets.grid import RawRow, text_of
from importers.sheets.layout import Layout

MAX_ROWS_ABOVE_THE_HEADER = 100

_TITLE_LENGTH = 1000  # Of a cell above the header, enough is kept to tell whether it is data.
_HEADINGS_SHOWN = 40
_HEADING_LENGTH_SHOWN = 40
_ALL_KNOWN = 99  # For a header that is complete but unusable: more than any sheet has columns.


class NoHeaderError(Exception):
    """A grid has no header that can be used."""

    def __init__(
        self,
        cause: str,
        nearest_row: RawRow | None,
        *,
        known_headings: int = _ALL_KNOWN,
        rows_tried: Sequence[RawRow] = (),
    ) -> None:
        super().__init__(cause)
        self.nearest_row = nearest_row  # The row most like a header. None in an empty grid.
        self.known_headings = known_headings  # How many of that row's cells name a column.
        self.rows_tried = rows_tried


def count_known_headings(cells: Sequence[Cell], mapping: Mapping) -> int:
    """Return how many of the cells name a column, in the kind of sheet that they fit best."""
    names = set(map(column_name, cells))
    return max(len(names & _headings_of(*candidate)) for candidate in _candidates(mapping))


def find_layout(rows: Iterator[RawRow], given: Mapping, with_totals: bool) -> Layout:
    """Take rows up to and including the header, and return its layout. Raises NoHeaderError."""
    nearest, best_score = None, (-1, -1)
    above: list[RawRow] = []
    candidates = [
        (kind, mapping) for kind, mapping in _candidates(given) if with_totals or kind is not TOTALS
    ]
    for row in islice(rows, MAX_ROWS_ABOVE_THE_HEADER + 1):
        names = list(map(column_name, row.cells))
        for kind, mapping in candidates:
            columns = _find_columns(kind, names, mapping)
            layout = Layout(kind, header=row, columns=columns, mapping=mapping, rows_above=above)
            if not _missing_columns(layout):
                _require_no_repeats(layout, names)
                _require_columns_to_skip_by(layout)
                return layout
            # One known heading may be chance. Then the first of the fullest rows is the nearest.
            known = len(_headings_of(kind, mapping) & set(names))
            score = known if known > 1 else 0, sum(map(bool, names))
            if score > best_score:
                nearest, best_score = layout, score
        shortened = [cell[:_TITLE_LENGTH] if type(cell) is str else cell for cell in row.cells]
        above.append(row._replace(cells=shortened))
    if nearest is None:
        raise NoHeaderError("it is empty", None, known_headings=0)
    known = best_score[0]
    cause = _explain(nearest, is_kind_known=known > 0)
    if not known and len(above) > MAX_ROWS_ABOVE_THE_HEADER:
        cause += f". The limit for what stands above a header is {MAX_ROWS_ABOVE_THE_HEADER} rows"
    raise NoHeaderError(cause, nearest.header, known_headings=known, rows_tried=above)


def _candidates(mapping: Mapping) -> list[tuple[SheetKind, Mapping]]:
    """Return each kind of sheet that a file may be, with the mapping to read it by.

    A source sends several kinds of file, and its saved mapping is only for the kind it describes.
    """
    plain = Mapping(default_currency=mapping.default_currency, currencies=mapping.currencies)
    kinds = [BET_AND_WIN] if "win" in mapping.columns else KINDS
    may_go_unmapped = KINDS if mapping.is_saved else [TOTALS]
    unmapped = [
        kind for kind in may_go_unmapped if not (kind in kinds and mapping.describes(kind.columns))
    ]
    mapped = [kind for kind in kinds if kind not in unmapped]
    return [(kind, mapping) for kind in mapped] + [(kind, plain) for kind in unmapped]


def _columns_of(kind: SheetKind, mapping: Mapping) -> tuple[str, ...]:
    return kind.columns + mapping.tag_columns if kind is ROUNDS else kind.columns


def _headings_of(kind: SheetKind, mapping: Mapping) -> set[str]:
    ours = set(kind.columns) - {"balance"}  # A worksheet of closing balances is no statement.
    theirs = (heading for name in ours for heading in mapping.columns.get(name, [name]))
    return set(map(column_name, theirs))


def _find_columns(kind: SheetKind, names: list[str], mapping: Mapping) -> dict[str, list[int]]:
    """Return the indexes among a row's `names` of each of our columns that is there."""
    mapped = {column_name(heading) for theirs in mapping.columns.values() for heading in theirs}
    columns = {}
    for name in _columns_of(kind, mapping):
        is_named = name in mapping.columns or name in mapping.values
        if kind is ROUNDS and name in MAPPED_ONLY and not is_named:
            continue
        if name in ("balance", "tags") and not is_named and names.count(name) > 1:
            continue  # Such as a balance before and after. The rows can be read without either.
        theirs = list(map(column_name, mapping.columns.get(name, [name])))
        # A heading that the mapping gives another meaning keeps its own only if that is required.
        is_available = name in mapping.columns or name in kind.required or theirs[0] not in mapped
        if theirs and is_available and name not in mapping.constants and set(theirs) <= set(names):
            columns[name] = list(map(names.index, theirs))
    return columns


def _missing_columns(layout: Layout) -> list[str]:
    """Return the columns that are required or that the mapping names, and are not there."""
    kind, mapping = layout.kind, layout.mapping
    given = {*layout.columns, *mapping.constants}
    if mapping.default_currency:
        given.add("currency")
    if "box_paid" in given:
        given.add("paid")
    if mapping.columns.get("box") == []:  # A shared hand has no seats.
        given.add("box")
    mapped = [name for name in _columns_of(kind, mapping) if mapping.columns.get(name)]
    return [name for name in dict.fromkeys((*kind.required, *mapped)) if name not in given]


def _require_no_repeats(layout: Layout, names: list[str]) -> None:
    for indexes in layout.columns.values():
        for index in indexes:
            if names.count(names[index]) > 1:
                heading = layout.header.cells[index]
                raise NoHeaderError(f"the column {heading} comes twice", layout.header)


def _require_columns_to_skip_by(layout: Layout) -> None:
    skip = layout.mapping.skip
    if skip and not layout.kind.is_statement:
        raise NoHeaderError("a mapping's `skip` is for wallet statements", layout.header)
    if len(layout.values_to_skip) != len(skip):
        raise NoHeaderError(f"the mapping's `skip` needs {', '.join(skip)}, once", layout.header)


def _explain(layout: Layout, *, is_kind_known: bool) -> str:
    """Say what the row nearest to a header has, what it lacks, and what may have been meant."""
    if is_kind_known or layout.kind is BET_AND_WIN:
        kinds, missing = [layout.kind], _missing_columns(layout)
    else:
        kinds, missing = [ROUNDS, STATEMENT], [*ROUNDS.required, *STATEMENT.required]
    found = [text_of(cell)[:_HEADING_LENGTH_SHOWN] for cell in layout.header.cells if cell != ""]
    needs = "; ".join(f"{kind.name} needs {', '.join(kind.required)}" for kind in kinds)
    hints = [
        f"{heading!r} for {layout.label(name)}"
        for name in dict.fromkeys(missing)
        if (heading := _heading_like(name, layout))
    ]
    return "".join(
        (
            f"the header is not recognised. Columns found: {first_few(found, _HEADINGS_SHOWN)}. ",
            f"Columns needed: {needs}. ",
            f"Missing: {', '.join(map(layout.label, missing))}. " if is_kind_known else "",
            f"Nearest matches: {', '.join(hints)}. " if hints else "",
            "--mapping FILE renames columns and gives constants",
            ", and `box = false` there says that a shared hand has no seats" * (missing == ["box"]),
        )
    )


def _heading_like(column: str, layout: Layout) -> str | None:
    """Return the unknown heading that was most likely meant for a missing column."""
    wanted = column_name((layout.mapping.columns.get(column) or [column])[0])
    by_name = {column_name(heading): heading for heading in layout.unknown_headings}
    close = get_close_matches(wanted, by_name, n=1) or [name for name in by_name if wanted in name]
    return by_name[close[0]][:_HEADING_LENGTH_SHOWN] if close else None

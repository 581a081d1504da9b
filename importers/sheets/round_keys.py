"""Work out which round each row belongs to, even if it has no id or its cells have shifted.

A broken row has to go with its round, so that the round is rejected and not judged without it.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from unicodedata import normalize

from domain.streams import RoundKey
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of
from importers.sheets.layout import Layout

_SAME_ON_EVERY_ROW = ("time", "ruleset", "currency", "dealer")  # Of one round.
_NO_ID = "the row has no round id, or its cells are out of place"


def with_round_keys(
    rows: Iterable[DataRow], source: str | None, layout_of: Callable[[DataRow], Layout]
) -> Iterator[tuple[RoundKey | None, DataRow]]:
    """Yield each row with its round's source and id, or None if its neighbours cannot tell that.

    A row that is placed by its neighbours is marked as broken, unless it only leaves out what the
    row above has said. `source` is the user's, which overrides the rows' own.
    """

    def written_key(row: DataRow) -> RoundKey:
        return normalize("NFC", source or row.text("source")), normalize("NFC", row.text("round"))

    above: tuple[RoundKey, DataRow] | None = None
    for row, next_row in pairwise(chain(rows, [None])):
        assert row is not None
        below = (written_key(next_row), next_row) if next_row else None
        neighbours = {key: other for key, other in filter(None, (above, below)) if _id_in(key)}
        key = written = written_key(row)
        if written not in neighbours:
            key = _key_of_matching_neighbour(row, neighbours, layout_of(row)) or written
        if above and key in (written, above[0]) and _continues(row, written, above[0]):
            yield above[0], row
            continue
        if key != written or not _id_in(written):
            row = row.with_problem(_NO_ID)
        above = key, row
        yield key if _id_in(key) else None, row


def _id_in(key: RoundKey) -> str:
    return key[1]


def _continues(row: DataRow, written: RoundKey, above: RoundKey) -> bool:
    """Whether the row is a further row of the round above it.

    What holds for a whole round, its id too, may be on its first row alone or in a merged cell.
    """
    (source, round_id), (source_above, id_above) = written, above
    if not id_above or source not in ("", source_above):
        return False
    if round_id:
        return round_id == id_above
    is_a_bet = not row.fields.keys().isdisjoint(("cards", "stake", "other_stake"))
    return is_a_bet and "dealer" not in row.fields and not row.problem


def _key_of_matching_neighbour(
    row: DataRow, neighbours: dict[RoundKey, DataRow], layout: Layout
) -> RoundKey | None:
    """For a row with no id or with shifted cells, return the round of a neighbour that fits it."""
    extra_cells, has_id = layout.extra_cells(row.cells), "round" in row.fields
    if has_id and not extra_cells:
        return None
    realigned = row.align_right(layout)
    if has_id and extra_cells < 0:
        # Most short rows only leave out their empty last cells, and their id is right.
        neighbours = {
            key: other
            for key, other in neighbours.items()
            if _has_lost_a_cell(row, realigned, other, layout)
        }
    for key in neighbours:
        if _id_in(key) == realigned.text("round"):
            return key
    if extra_cells < 0 or not has_id:  # The id itself may be the cell that is lost.
        cells = {text_of(cell).strip('"') for cell in row.cells}
        for key, other in neighbours.items():
            dealer, time = other.text("dealer"), other.text("time")
            if dealer and dealer in cells and (not time or time in cells):
                return key
    return None


def _has_lost_a_cell(row: DataRow, realigned: DataRow, neighbour: DataRow, layout: Layout) -> bool:
    """Whether a short row agrees with its neighbour only once it is aligned to the right.

    With no column after the id to compare, it is enough to be one cell short beside a full row.
    """
    id_index = layout.columns.get("round", [])
    after_the_id = [name for name in _SAME_ON_EVERY_ROW if layout.columns.get(name, []) > id_index]
    if not after_the_id:
        return layout.extra_cells(row.cells) == -1 and not layout.extra_cells(neighbour.cells)
    return any(
        row.text(name) != neighbour.text(name) == realigned.text(name) != ""
        for name in after_the_id
    )

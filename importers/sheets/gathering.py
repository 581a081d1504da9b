"""Which round each row is of. A broken row goes with its round, so that both are rejected."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise

from importers.sheets.grid import text_of
from importers.sheets.layout import Layout
from importers.sheets.lines import Line

Key = tuple[str, str]  # Source and id.

_ALIKE_IN_A_ROUND = ("time", "ruleset", "currency", "dealer")
_NO_ID = "the row has no round id, or its cells are out of place"


def keyed(
    lines: Iterable[Line], source: str | None, layout_of: Callable[[Line], Layout]
) -> Iterator[tuple[Key | None, Line]]:
    """The key is None for a row that has no id, and that neither neighbour explains."""

    def key_of(line: Line) -> Key:
        own = source or line.text("source"), line.text("round")
        return unicodedata.normalize("NFC", own[0]), unicodedata.normalize("NFC", own[1])

    before: tuple[Key, Line] | None = None
    for line, after in pairwise(chain(lines, [None])):
        assert line is not None
        key = key_of(line)
        both = filter(None, (before, (key_of(after), after) if after else None))
        neighbours = {its_key: other for its_key, other in both if its_key[1]}
        shown = key if key in neighbours else _shown_by(line, neighbours, layout_of(line)) or key
        if before and shown in (key, before[0]) and _carries_on(line, key, before[0]):
            yield before[0], line
            continue
        if shown != key or not key[1]:
            line = line._replace(problem=line.problem or _NO_ID)
        before = shown, line
        yield shown if shown[1] else None, line


def _carries_on(line: Line, key: Key, before: Key) -> bool:
    """What holds for the whole round may stand on its first row alone, or in a merged cell."""
    if not before[1] or key[0] not in ("", before[0]):
        return False
    if key[1]:
        return key[1] == before[1]
    is_a_bet = not line.fields.keys().isdisjoint(("cards", "stake", "other_stake"))
    return is_a_bet and "dealer" not in line.fields and not line.problem


def _shown_by(line: Line, neighbours: dict[Key, Line], layout: Layout) -> Key | None:
    """The neighbour's round, for a row that has no id or whose cells have slid."""
    surplus, has_id = layout.surplus(line.cells), "round" in line.fields
    if has_id and not surplus:
        return None
    slid = line._replace(fields=layout.fields_from_the_end(line.cells))
    columns = layout.columns
    witnesses = [x for x in _ALIKE_IN_A_ROUND if columns.get(x, []) > columns.get("round", [])]
    if has_id and surplus < 0:
        # Most such rows only leave out their empty cells. The columns after the id can tell.
        neighbours = {
            key: other
            for key, other in neighbours.items()
            if _has_slid(slid, line, other, witnesses)
            or (not witnesses and surplus == -1 and not layout.surplus(other.cells))
        }
    if found := next((key for key in neighbours if key[1] == slid.text("round")), None):
        return found
    cells = {text_of(cell).strip('"') for cell in line.cells}
    for key, other in neighbours.items() if surplus < 0 or not has_id else ():
        dealer, time = other.text("dealer"), other.text("time")
        if dealer and dealer in cells and (not time or time in cells):
            return key
    return None


def _has_slid(slid: Line, line: Line, other: Line, witnesses: list[str]) -> bool:
    return any(line.text(name) != other.text(name) == slid.text(name) != "" for name in witnesses)

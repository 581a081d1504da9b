"""Which round each row is of. A broken row goes with its round, so that both are rejected."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from importers.sheets.grid import text_of
from importers.sheets.lines import Line

Key = tuple[str, str]  # Source and id.

_NO_ID = "the row has no round id, or its cells are out of place"


def keyed(lines: Iterable[Line], source: str | None) -> Iterator[tuple[Key | None, Line]]:
    """The key is None for a row that has no id, and that neither neighbour explains."""

    def key_of(line: Line) -> Key:
        own = source or line.text("source"), line.text("round")
        return unicodedata.normalize("NFC", own[0]), unicodedata.normalize("NFC", own[1])

    before: tuple[Key, Line] | None = None
    for line, after in pairwise(chain(lines, [None])):
        assert line is not None
        key = key_of(line)
        if before and _carries_on(line, key, before[0]):
            yield before[0], line
            continue
        neighbours = filter(None, (before, (key_of(after), after) if after else None))
        shown = next((k for k, other in neighbours if k[1] and _shows(line, k[1], other)), key)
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
    return is_a_bet and "dealer" not in line.fields


def _shows(line: Line, round_id: str, other: Line) -> bool:
    """Whether a row whose own id cannot be trusted has its neighbour's id or dealer in it."""
    is_broken = bool(line.problem) or "round" not in line.fields
    if not is_broken and "stake" in line.fields and len(line.cells) == len(other.cells):
        return False
    cells, dealer = [text_of(cell).strip('"') for cell in line.cells], other.text("dealer")
    if is_broken:
        return round_id in cells or (len(dealer) > 3 and any(dealer in cell for cell in cells))
    has_shifted = dealer in cells and dealer != line.text("dealer")
    return has_shifted and round_id in cells

"""Which rows make one round. A round must never be judged on a part of its rows."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from marshmallow import ValidationError

from importers.history_schema import MAX_BOXES, MAX_HANDS
from importers.sheets.grid import text_of
from importers.sheets.lines import Line
from importers.spelling.play import read_actions, read_cards

MAX_ROWS_IN_A_ROUND = MAX_BOXES * MAX_HANDS

Key = tuple[str, str]


def keyed(lines: Iterable[Line], source: str | None) -> Iterator[tuple[Key, Line]]:
    """Each row with its round's source and id. A broken row goes with the round that it shows."""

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
        neighbours = [before, (key_of(after), after) if after else None]
        shown = next((k for k, x in filter(None, neighbours) if _is_part_of(line, k, x)), None)
        if shown and key != shown:
            problem = line.problem or "the row has no round id, or its cells are out of place"
            key, line = shown, line._replace(problem=problem)
        elif not key[1]:
            key = "", f"\0{line.place}"
        before = key, line
        yield key, line


def _carries_on(line: Line, key: Key, before: Key) -> bool:
    """What holds for the whole round may stand on its first row alone, or in a merged cell."""
    if key[0] not in ("", before[0]) or "dealer" in line.fields:
        return False
    return key[1] == before[1] or (not key[1] and not {"cards", "stake"}.isdisjoint(line.fields))


def _is_part_of(line: Line, key: Key, other: Line) -> bool:
    dealer = other.text("dealer")
    if not key[1] or (
        not line.problem
        and "round" in line.fields
        and "stake" in line.fields
        and len(line.cells) == len(other.cells)
    ):
        return False
    cells = [text_of(cell).strip('"') for cell in line.cells]
    if line.problem or "round" not in line.fields:
        return key[1] in cells or (len(dealer) > 3 and any(dealer in cell for cell in cells))
    return key[1] in cells and dealer in cells and dealer != line.text("dealer")


def versions(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """The rows of one id, as one round or as several versions of it."""
    rows: list[Line] = []
    rejoined = 0  # Where the id last came back, after rows of others.
    for line in lines:
        if rows and line.number != rows[-1].number + 1:
            rejoined = len(rows)
        begins = _begins_again(rows, line, is_apart=rejoined > 0) if rows else False
        if begins is None:
            line = line._replace(
                problem="this may be a split hand, or the round sent again. Keep a round's rows "
                "together, and number its hands in a column `hand`"
            )
        elif begins:
            cut = rejoined or len(rows)
            yield rows[:cut]
            rows, rejoined = rows[cut:], 0
        if len(rows) >= MAX_ROWS_IN_A_ROUND:
            line = line._replace(
                problem=f"a round has more than the limit of {MAX_ROWS_IN_A_ROUND} rows"
            )
            if len(rows) == 2 * MAX_ROWS_IN_A_ROUND:
                yield rows[: MAX_ROWS_IN_A_ROUND + 1]
                rows, rejoined = rows[MAX_ROWS_IN_A_ROUND + 1 :], 0
        rows.append(line)
    yield rows


def _begins_again(rows: list[Line], line: Line, is_apart: bool) -> bool | None:
    """None if there is no telling."""
    if line.problem or "stake" not in line.fields or "box" not in line.fields:
        return False
    box = [x for x in rows if x.text("box") == line.text("box") and "stake" in x.fields]
    if not box:
        return False
    if "hand" in line.fields:
        return any(x.text("hand") == line.text("hand") for x in box)
    first, was_open = rows[0], rows[0].text("status").lower() == "open"
    other_dealer = "dealer" in line.fields and _cards(line, "dealer") != _cards(first, "dealer")
    other_status = line.text("status").lower() not in (
        "",
        first.text("status").lower() or "settled",
    )
    if (was_open and (other_dealer or other_status)) or (is_apart and other_dealer):
        return True
    same_deal = _cards(line, "cards")[:2] == _cards(box[0], "cards")[:2]
    if len(box) <= sum(map(_splits, box)):
        return same_deal and is_apart
    has_actions = any("actions" in x.fields for x in (*rows, line))
    if not same_deal:
        is_doubtful = not was_open and (not has_actions or _splits(line) > 0)
        return None if is_apart and is_doubtful else is_apart or (was_open and _splits(line) > 0)
    if has_actions or is_apart or other_dealer or other_status or rows[-1] is not box[-1]:
        return True
    # Without suits, split hands often look alike.
    return None if len("".join(_cards(line, "cards")[:2])) > 2 else False


def _cards(line: Line, column: str) -> list[str]:
    try:
        return read_cards(line.text(column))
    except ValidationError:
        return [line.text(column)]


def _splits(line: Line) -> int:
    try:
        return read_actions(line.text("actions")).count("split")
    except ValidationError:
        return MAX_HANDS  # Then all that may belong to it is rejected with it.

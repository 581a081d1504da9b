"""Are the rows of one id one round, or several versions of it? In doubt, they are rejected."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from marshmallow import ValidationError

from importers.history.schema import MAX_HANDS
from importers.parsing.play import read_actions, read_cards
from importers.reading import characters_in
from importers.sheets.columns import NONE, NOT_KNOWN
from importers.sheets.lines import Line

MAX_ROWS_WITH_ONE_ID = 1000
MAX_CHARACTERS_WITH_ONE_ID = 10_000_000

_TOO_MANY = f"more than the limit of {MAX_ROWS_WITH_ONE_ID:,} rows have this round's id"
_TOO_LONG = (
    "the rows with this round's id have more than the limit of "
    f"{MAX_CHARACTERS_WITH_ONE_ID:,} characters"
)
_NO_TELLING = (
    "this row may be another hand, or a part of the round sent again. Give each round once, "
    "with its rows together, or number its hands in a column `hand`"
)

Meaning = Literal["same round", "sent again", "no telling"]


def versions(rows: Iterable[Line], has_actions: bool) -> Iterator[list[Line]]:
    """`has_actions` is of the whole sheet: then a split would show."""
    rest = iter(rows)
    lines, excess = _up_to_a_limit(rest)
    if not excess:
        yield from _split(lines, has_actions)
        return
    while lines:
        yield _blamed(lines, lines[0], excess)
        lines, _ = _up_to_a_limit(rest)


def _up_to_a_limit(rows: Iterator[Line]) -> tuple[list[Line], str | None]:
    """Take rows until they end or pass a limit. Return them, and the limit in words if they did."""
    lines, characters = [], 0
    for line in rows:
        lines.append(line)
        characters += characters_in(line.cells)
        if len(lines) > MAX_ROWS_WITH_ONE_ID:
            return lines, _TOO_MANY
        if characters > MAX_CHARACTERS_WITH_ONE_ID:
            return lines, _TOO_LONG
    return lines, None


def _split(lines: list[Line], has_actions: bool) -> list[list[Line]]:
    found: list[list[Line]] = [[]]
    for line in lines:
        meaning = _meaning(line, found[-1], has_actions)
        if meaning == "no telling":
            return [_blamed(lines, line, _NO_TELLING)]
        if meaning == "sent again":
            found.append([])
        found[-1].append(line)
    # One row given twice would otherwise cut a round in two, and each half be judged alone.
    finished = [version for version in found if not _is_open(version[0])]
    if odd := next((x for x in finished[1:] if _is_a_piece(x, finished[0])), None):
        return [_blamed(lines, odd[0], _NO_TELLING)]
    return found


def _meaning(line: Line, so_far: list[Line], has_actions: bool) -> Meaning:
    box = [x for x in so_far if _is_a_hand(x) and x.text("box") == line.text("box")]
    if not box or not _is_a_hand(line) or line.problem or "box" not in line.fields:
        return "same round"
    if "hand" in line.fields:
        return (
            "sent again" if any(x.text("hand") == line.text("hand") for x in box) else "same round"
        )
    first = so_far[0]
    has_moved_on = _differs(line, first, "status") or _differs(line, first, "dealer")
    if has_moved_on and _is_open(first):
        return "sent again"
    is_apart = line.number != box[-1].number + 1
    cards = _cards(line, "cards")
    is_same_deal = cards[:2] == _cards(box[0], "cards")[:2]
    # Without suits, split hands often look alike.
    is_a_twin = any(len(x) > 1 for x in cards) and any(cards == _cards(x, "cards") for x in box)
    if len(box) <= sum(map(_splits, box)):  # A split is still waiting for its hand.
        if is_apart and cards == _cards(box[0], "cards"):
            return "sent again"
        return "no telling" if is_a_twin and _splits(line) else "same round"
    # A row that repeats the dealer would have repeated `open` too.
    has_ended = _is_open(first) and "dealer" in line.fields and "status" not in line.fields
    if has_ended or (is_same_deal and (has_actions or is_apart or has_moved_on)):
        return "sent again"
    if _splits(line):
        return "sent again" if _is_open(first) else "no telling" if is_apart else "same round"
    is_no_split = has_moved_on or not _could_pair(cards, _cards(box[0], "cards"))
    if has_actions and (is_apart or (is_no_split and not _differs(line, box[0], "player"))):
        return "sent again"
    if is_apart:
        return "sent again" if has_moved_on else "no telling"
    return "no telling" if is_a_twin else "same round"


def _could_pair(one: list[str], other: list[str]) -> bool:
    ranks = {held[0][0] for held in (one, other) if held}
    return len(ranks) <= 1 or ranks <= set("TJQKX")


def _is_a_piece(version: list[Line], first: list[Line]) -> bool:
    shares_a_row = any(x.fields == y.fields for x in version for y in first)
    return shares_a_row and _shape(version) != _shape(first)


def _blamed(lines: list[Line], culprit: Line, problem: str) -> list[Line]:
    return [x._replace(problem=x.problem or problem) if x is culprit else x for x in lines]


def _shape(version: list[Line]) -> Counter[str]:
    return Counter(line.text("box") for line in version if _is_a_hand(line))


def _is_a_hand(line: Line) -> bool:
    return "stake" in line.fields or "cards" in line.fields


def _is_open(line: Line) -> bool:
    return line.text("status").lower() == "open"


def _differs(line: Line, first: Line, column: str) -> bool:
    """An empty cell leaves it as it is."""
    if column not in line.fields:
        return False
    if column == "dealer":
        return _cards(line, column) != _cards(first, column)
    default = "settled" if column == "status" else ""
    return line.text(column).lower() != (first.text(column).lower() or default)


def _cards(line: Line, column: str) -> list[str]:
    try:
        return read_cards(line.text(column))
    except ValidationError:
        return [line.text(column)]


def _splits(line: Line) -> int:
    said = line.text("actions").lower()
    try:
        return 0 if said in (NONE, NOT_KNOWN) else read_actions(said).count("split")
    except ValidationError:
        return MAX_HANDS  # Then all that may belong to it is rejected with it.

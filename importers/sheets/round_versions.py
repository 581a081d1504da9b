"""Tell whether the rows with one id are one round, or the round sent more than once.

A second row for a box is either a split hand or the start of another version. Where that cannot
be told, all of the rows are rejected (docs/sheets.md).
"""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from marshmallow import ValidationError

from importers.history.schema import MAX_HANDS
from importers.parsing.play import read_actions, read_cards
from importers.reading import characters_in
from importers.sheets.columns import NONE, NOT_KNOWN
from importers.sheets.data_row import DataRow

MAX_ROWS_WITH_ONE_ID = 1000
MAX_CHARACTERS_WITH_ONE_ID = 10_000_000

_TOO_MANY = f"more than the limit of {MAX_ROWS_WITH_ONE_ID:,} rows have this round's id"
_TOO_LONG = (
    "the rows with this round's id have more than the limit of "
    f"{MAX_CHARACTERS_WITH_ONE_ID:,} characters"
)
_AMBIGUOUS = (
    "this row may be another hand, or a part of the round sent again. Give each round once, "
    "with its rows together, or number its hands in a column `hand`"
)

_Role = Literal["same version", "new version", "ambiguous"]


def split_into_versions(
    rows: Iterator[DataRow], *, sheet_has_actions: bool
) -> Iterator[list[DataRow]]:
    """Yield the rows of each version of a round. To reject rows, one is marked as broken."""
    taken, passed_limit = _take_up_to_a_limit(rows)
    if not passed_limit:
        yield from _versions_in(taken, sheet_has_actions)
        return
    while taken:
        yield _with_problem(taken, taken[0], passed_limit)
        taken, _ = _take_up_to_a_limit(rows)


def _take_up_to_a_limit(rows: Iterator[DataRow]) -> tuple[list[DataRow], str | None]:
    """Take rows until they end or pass a limit. Return them, and the limit in words if they did."""
    taken, characters = [], 0
    for row in rows:
        taken.append(row)
        characters += characters_in(row.cells)
        if len(taken) > MAX_ROWS_WITH_ONE_ID:
            return taken, _TOO_MANY
        if characters > MAX_CHARACTERS_WITH_ONE_ID:
            return taken, _TOO_LONG
    return taken, None


def _versions_in(rows: list[DataRow], sheet_has_actions: bool) -> list[list[DataRow]]:
    versions: list[list[DataRow]] = [[]]
    for row in rows:
        role = _role_of(row, versions[-1], sheet_has_actions)
        if role == "ambiguous":
            return [_with_problem(rows, row, _AMBIGUOUS)]
        if role == "new version":
            versions.append([])
        versions[-1].append(row)
    # One row given twice would otherwise cut a round in two, and each half be judged alone.
    finished = [version for version in versions if not _is_open(version[0])]
    for version in finished[1:]:
        if _repeats_only_a_part(version, finished[0]):
            return [_with_problem(rows, version[0], _AMBIGUOUS)]
    return versions


def _role_of(row: DataRow, version: list[DataRow], sheet_has_actions: bool) -> _Role:
    """Decide whether the next row belongs to the version that the rows so far make."""
    hands = [
        other for other in version if _is_a_hand(other) and other.text("box") == row.text("box")
    ]
    if not hands or not _is_a_hand(row) or row.problem or "box" not in row.fields:
        return "same version"
    if "hand" in row.fields:
        is_taken = any(hand.text("hand") == row.text("hand") for hand in hands)
        return "new version" if is_taken else "same version"
    return _role_of_unnumbered_hand(row, hands, version[0], sheet_has_actions)


def _role_of_unnumbered_hand(
    row: DataRow, hands: list[DataRow], first_row: DataRow, sheet_has_actions: bool
) -> _Role:
    """Decide whether a row is a split hand beside the `hands` that its box already has.

    `first_row` is the version's. In a sheet that has actions, a split would be among them.
    """
    was_open = _is_open(first_row)
    round_differs = _differs(row, first_row, "status") or _differs(row, first_row, "dealer")
    if round_differs and was_open:
        return "new version"
    is_apart = row.number != hands[-1].number + 1  # Other rows lie between.
    cards, first_cards = _cards(row), _cards(hands[0])
    # Without suits, split hands often look alike, so equal cards then show nothing.
    has_suits = any(len(card) > 1 for card in cards)
    repeats_a_hand = has_suits and any(cards == _cards(hand) for hand in hands)

    if len(hands) <= sum(map(_splits_in, hands)):  # A split is still waiting for its hand.
        if is_apart and cards == first_cards:
            return "new version"
        return "ambiguous" if repeats_a_hand and _splits_in(row) else "same version"

    # A row that repeats the dealer would have repeated `open` too.
    has_ended = was_open and "dealer" in row.fields and "status" not in row.fields
    is_same_deal = cards[:2] == first_cards[:2]
    if has_ended or (is_same_deal and (sheet_has_actions or is_apart or round_differs)):
        return "new version"
    if _splits_in(row):
        return "new version" if was_open else "ambiguous" if is_apart else "same version"
    cannot_be_a_split = round_differs or not _could_be_a_pair(cards, first_cards)
    is_same_player = not _differs(row, hands[0], "player")
    if sheet_has_actions and (is_apart or (cannot_be_a_split and is_same_player)):
        return "new version"
    if is_apart:
        return "new version" if round_differs else "ambiguous"
    return "ambiguous" if repeats_a_hand else "same version"


def _could_be_a_pair(one: list[str], other: list[str]) -> bool:
    """Whether two hands start with cards of one value."""
    ranks = {cards[0][0] for cards in (one, other) if cards}
    return len(ranks) <= 1 or ranks <= set("TJQKX")


def _repeats_only_a_part(later: list[DataRow], first: list[DataRow]) -> bool:
    """Whether two versions have a row in common, and yet not the same boxes and hands."""
    shares_a_row = any(row.fields == other.fields for row in later for other in first)
    return shares_a_row and _hands_by_box(later) != _hands_by_box(first)


def _hands_by_box(version: list[DataRow]) -> Counter[str]:
    return Counter(row.text("box") for row in version if _is_a_hand(row))


def _with_problem(rows: list[DataRow], culprit: DataRow, problem: str) -> list[DataRow]:
    return [row.with_problem(problem) if row is culprit else row for row in rows]


def _is_a_hand(row: DataRow) -> bool:
    return "stake" in row.fields or "cards" in row.fields


def _is_open(row: DataRow) -> bool:
    return row.text("status").lower() == "open"


def _differs(row: DataRow, earlier: DataRow, column: str) -> bool:
    """Whether the row gives another value than an earlier one. An empty cell gives none."""
    if column not in row.fields:
        return False
    if column == "dealer":
        return _cards(row, column) != _cards(earlier, column)
    default = "settled" if column == "status" else ""
    return row.text(column).lower() != (earlier.text(column).lower() or default)


def _cards(row: DataRow, column: str = "cards") -> list[str]:
    """Return cards to compare. Text that cannot be read counts as one card."""
    try:
        return read_cards(row.text(column))
    except ValidationError:
        return [row.text(column)]


def _splits_in(row: DataRow) -> int:
    written = row.text("actions").lower()
    try:
        return 0 if written in (NONE, NOT_KNOWN) else read_actions(written).count("split")
    except ValidationError:
        return MAX_HANDS  # So that every row that may be a split hand is rejected with this one.

"""Tell whether the rows with one id are one round, or the round sent more than once.

A second row for a box is either a split hand or the start of another version. Where that cannot
be told, all of the rows are rejected (docs/sheets.md). A partial round has no versions as a whole,
so there each player's rows are looked at by themselves.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Literal

from marshmallow import ValidationError

from importers.history.schema import MAX_HANDS
from importers.mappings.mapping import Mapping
from importers.mappings.vocabulary import DOUBLE, MAIN
from importers.parsing.fields import read_yes_or_no
from importers.parsing.play import read_actions, read_cards
from importers.reading import characters_in
from importers.sheets.bet_rows import BetRow, Seat, read_bet_rows
from importers.sheets.columns import NONE, NOT_KNOWN
from importers.sheets.data_row import DataRow

MAX_ROWS_WITH_ONE_ID = 50_000  # Ten for each of a round's players.
MAX_CHARACTERS_WITH_ONE_ID = 50_000_000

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
    rows: Iterator[DataRow], mapping: Mapping, *, sheet_has_actions: bool
) -> Iterator[list[BetRow]]:
    """Yield the rows of each record of a round. To reject rows, one is marked as broken."""
    taken, passed_limit = _take_up_to_a_limit(rows)
    if not passed_limit:
        bets = read_bet_rows(taken, mapping)
        if len(bets) == 1:
            yield bets
        elif _is_partial(taken):
            yield from _parts_in(bets, sheet_has_actions)
        else:
            yield from _Splitter(bets, sheet_has_actions, is_partial=False).versions(bets)
        return
    while taken:
        yield [BetRow(taken[0].with_problem(passed_limit)), *map(BetRow, taken[1:])]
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


def _is_partial(rows: list[DataRow]) -> bool:
    try:
        flags = {read_yes_or_no(row.text("partial")) for row in rows if "partial" in row.fields}
    except ValueError:
        return False
    return flags == {True} and not any(row.problem for row in rows)


def _parts_in(bets: list[BetRow], sheet_has_actions: bool) -> Iterator[list[BetRow]]:
    """Yield one part with all the players who agree, and further parts for those who do not.

    A player's rows that come again unchanged count once. The import compares the other parts.
    """
    for agreeing in _by_dealer_and_status(bets):
        splitter = _Splitter(agreeing, sheet_has_actions, is_partial=True)
        by_player: defaultdict[tuple[Seat, str], list[BetRow]] = defaultdict(list)
        for bet in agreeing:
            by_player[bet.seat, bet.player].append(bet)
        parts: defaultdict[int, list[BetRow]] = defaultdict(list)
        owners: Counter[Seat] = Counter()  # Each further owner of a seat goes in the next part.
        for (seat, _), of_player in by_player.items():
            distinct = {tuple(map(_content, rows)): rows for rows in splitter.versions(of_player)}
            for index, rows in enumerate(distinct.values()):
                is_owner = any(bet.is_a_hand and not bet.is_behind for bet in rows)
                parts[owners[seat] if is_owner else index] += rows
                owners[seat] += is_owner
        for index in sorted(parts):
            yield sorted(parts[index], key=lambda bet: bet.row.number)


def _by_dealer_and_status(bets: list[BetRow]) -> list[list[BetRow]]:
    """Group rows by how they say that the round ended. A row that does not say goes with others."""
    groups: defaultdict[Hashable, list[BetRow]] = defaultdict(list)
    first = next((bet.row for bet in bets if "dealer" in bet.row.fields), bets[0].row)
    dealer, status = _cards(first, "dealer"), first.text("status").lower()
    for bet in bets:
        dealer = _cards(bet.row, "dealer") if "dealer" in bet.row.fields else dealer
        status = bet.row.text("status").lower() or ("" if status == "open" else status)
        groups[(*dealer, status or "settled")].append(bet)
    return list(groups.values())


class _Splitter:
    """Cuts rows into versions, each at the first row that the version so far has no room for."""

    def __init__(self, bets: list[BetRow], sheet_has_actions: bool, *, is_partial: bool) -> None:
        self._sheet_has_actions = sheet_has_actions
        self._is_partial = is_partial
        self._hands_on: dict[Seat, int] = {}  # The most that a version gives each seat's owner.
        if any(bet.is_behind or bet.type == DOUBLE for bet in bets):
            owners: defaultdict[Seat, list[BetRow]] = defaultdict(list)
            for bet in bets:
                if bet.is_a_hand and not bet.is_behind:
                    owners[bet.seat].append(bet)
            self._hands_on = {
                seat: max(map(len, self._cut(hands))) for seat, hands in owners.items()
            }

    def versions(self, bets: list[BetRow]) -> list[list[BetRow]]:
        # Nothing says how many rows an unknown game or bet takes. Only a whole copy can be told.
        is_unknown_game = any(bet.is_of_an_unknown_game for bet in bets)
        if is_unknown_game or not all(bet.is_type_known for bet in bets):
            copies = _copies_in(bets)
            if is_unknown_game or len(copies) > 1:
                return copies
        versions = self._cut(bets)
        # One row given twice would otherwise cut a round in two, and each half be judged alone.
        finished = [version for version in versions if not _is_open(version[0].row)]
        if len(finished) > 1:
            rows, places = set(map(_content, finished[0])), _count_places(finished[0])
            for version in finished[1:]:
                shares_a_row = not rows.isdisjoint(map(_content, version))
                if shares_a_row and _count_places(version) != places:
                    return [_with_problem(bets, version[0])]
        return versions

    def _cut(self, bets: list[BetRow]) -> list[list[BetRow]]:
        versions: list[list[BetRow]] = [[]]
        taken: defaultdict[Hashable, list[DataRow]] = defaultdict(list)  # In the last version.
        for bet in bets:
            place = _place_of(bet)
            if place and taken[place] and not bet.row.problem and not bet.continues:
                role = self._role_of(bet, taken[place], versions[-1][0].row)
                if role == "ambiguous":
                    return [_with_problem(bets, bet)]
                if role == "new version":
                    versions.append([])
                    taken.clear()
            if place:
                taken[place].append(bet.row)
            versions[-1].append(bet)
        return versions

    def _role_of(self, bet: BetRow, earlier: list[DataRow], first_row: DataRow) -> _Role:
        """Decide whether a row belongs to a version that has `earlier` rows in its place."""
        row = bet.row
        if len(earlier) > MAX_HANDS:
            return "same version"  # It will be rejected by that limit.
        if bet.type not in (MAIN, DOUBLE):
            return "new version"
        if "hand" in row.fields:
            is_taken = any(hand.text("hand") == row.text("hand") for hand in earlier)
            return "new version" if is_taken else "same version"
        if _is_open(first_row) and _round_differs(row, first_row):
            return "new version"
        if bet.is_behind or bet.type == DOUBLE:
            if (hands := self._hands_on.get(bet.seat)) is not None:
                return "same version" if len(earlier) < hands else "new version"
            if "cards" not in row.fields or bet.type == DOUBLE:
                return "same version"
        if bet.unknown_actions:
            # Among them may be a split, which its second hand would not repeat.
            is_again = any(
                (_cards(row), row.text("actions")) == (_cards(hand), hand.text("actions"))
                for hand in earlier
            )
            return "new version" if is_again or _round_differs(row, first_row) else "same version"
        return self._role_of_unnumbered_hand(row, earlier, first_row)

    def _role_of_unnumbered_hand(
        self, row: DataRow, hands: list[DataRow], first_row: DataRow
    ) -> _Role:
        """Decide whether a row is a split hand beside the `hands` that its box already has.

        `first_row` is the version's. In a sheet that has actions, a split would be among them.
        """
        was_open, round_differs = _is_open(first_row), _round_differs(row, first_row)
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
        has_actions, is_same_deal = self._sheet_has_actions, cards[:2] == first_cards[:2]
        cannot_be_a_split = round_differs or not _could_be_a_pair(cards, first_cards)
        # The rows of a partial round come in any order, so their being apart shows nothing.
        if self._is_partial and is_apart and "actions" not in row.fields and not cannot_be_a_split:
            if not is_same_deal:
                return "same version"
            if not has_suits and cards != first_cards:
                return "ambiguous"
        if has_ended or (is_same_deal and (has_actions or is_apart or round_differs)):
            return "new version"
        if _splits_in(row):
            return "new version" if was_open else "ambiguous" if is_apart else "same version"
        is_same_player = not _differs(row, hands[0], "player")
        if has_actions and (is_apart or (cannot_be_a_split and is_same_player)):
            return "new version"
        if is_apart:
            return "new version" if round_differs else "ambiguous"
        return "ambiguous" if repeats_a_hand else "same version"


def _place_of(bet: BetRow) -> Hashable:
    """Return what the hands of one bet share, as does one bet given twice. Or else None."""
    if bet.is_a_hand:
        return bet.seat, MAIN, bet.is_behind and bet.player
    if bet.type == MAIN or not bet.is_type_known:
        return None
    return bet.seat, bet.type, bet.player, bet.is_behind


def _count_places(version: list[BetRow]) -> Counter[Hashable]:
    return Counter(filter(None, map(_place_of, version)))


def _content(bet: BetRow) -> Hashable:
    return tuple(sorted(bet.row.fields.items()))


def _copies_in(bets: list[BetRow]) -> list[list[BetRow]]:
    """Return the rows as so many exact copies of their beginning. That may be one copy."""
    rows = list(map(_content, bets))
    lengths = (length for length in range(1, len(rows) + 1) if len(rows) % length == 0)
    length = next(length for length in lengths if rows[length:] == rows[:-length])
    return [bets[start : start + length] for start in range(0, len(bets), length)]


def _could_be_a_pair(one: list[str], other: list[str]) -> bool:
    """Whether two hands start with cards of one value."""
    ranks = {cards[0][0] for cards in (one, other) if cards}
    return len(ranks) <= 1 or ranks <= set("TJQKX")


def _with_problem(bets: list[BetRow], culprit: BetRow) -> list[BetRow]:
    broken = replace(culprit, row=culprit.row.with_problem(_AMBIGUOUS))
    return [broken if bet is culprit else bet for bet in bets]


def _round_differs(row: DataRow, first_row: DataRow) -> bool:
    return _differs(row, first_row, "status") or _differs(row, first_row, "dealer")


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

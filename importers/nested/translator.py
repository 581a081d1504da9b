"""Translate one round of a supplier's JSON or XML into round history, by a mapping."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

from marshmallow import ValidationError

from domain.rounds.record import MAX_PLAYERS
from importers.history.behind import HandMismatchError, box_with
from importers.history.fast_load import Data
from importers.history.schema import MAX_BOX_NUMBER, MAX_BOXES
from importers.mappings import vocabulary
from importers.mappings.mapping import Mapping
from importers.nested.bettors import BettorReader
from importers.nested.path_finder import PathFinder
from importers.nested.scope import NothingFoundError, PathScope, describe_contents
from importers.parsing.amounts import Mark
from importers.parsing.fields import (
    WholeNumber,
    error_at,
    problems,
    quoted,
)
from importers.sheets.columns import SEED_COLUMNS

_PLAIN_FIELDS = ("time", "table", "source", "shoe", "ruleset", "status", "reason")
_SIDE_BET_FIELDS = (
    "insurance_stake", "insurance_paid", "pairs_stake", "pairs_paid",
    "other_bets", "other_stake", "other_paid", "behind",
)  # fmt: skip
_BOX_NUMBER = WholeNumber(1, MAX_BOX_NUMBER)


class Translator:
    """Translates the rows of one file, and notes which parts of the mapping never applied."""

    def __init__(self, mapping: Mapping, mark: Mark | None) -> None:
        assert mapping.nested
        self._mapping = mapping
        self._layout = mapping.nested
        self._mark = mark
        paths = [pair for table in self._layout.paths.values() for pair in table.items()]
        self._finder = PathFinder(
            paths=(path for _, path in paths),
            side_bets=(path for name, path in paths if name in _SIDE_BET_FIELDS),
        )
        self._has_taken_a_row = False
        self._keys_of_first_skipped: str | None = None

    def history_of(self, row: Any) -> Data | None:
        """Return the row as round history, or None if the mapping's `only` leaves it out."""
        if not isinstance(row, dict):
            raise NothingFoundError({"rounds": [f"leads to {quoted(row)}, which is not a round"]})
        if not self._is_wanted(row):
            self._keys_of_first_skipped = self._keys_of_first_skipped or describe_contents(row)
            return None
        self._has_taken_a_row = True
        round_ = PathScope(self._mapping, "round", row, self._finder)
        if (game := round_.text("game")).lower() == vocabulary.SKIP:
            return None
        history = {name: round_.get(name) for name in _PLAIN_FIELDS}
        status = round_.text("status").lower()
        unknown = vocabulary.unknown_game_or_status(game, round_.text("status"))
        in_doubt = {entry["what"] for entry in unknown}
        if "status" in in_doubt:
            history["status"], status = None, ""
        if status == "void":
            history["reason"] = history["reason"] or vocabulary.NO_REASON
        reader = BettorReader(self._mapping, self._mark, status in ("", "settled"), in_doubt)
        seeds = {key: round_.get(name) for name, key in SEED_COLUMNS.items()}
        history |= {
            "round": round_.require("round"),
            "dealer": reader.cards(round_, "dealer"),
            "dealer_looked": round_.flag("dealer_looked"),
            "partial": round_.flag("partial"),
            "unknown": unknown,
            "tags": round_.tags(),
            "seeds": seeds if seeds["commitment"] is not None else None,
        }
        try:
            return history | {"boxes": _boxes(round_, reader)}
        except ValidationError as error:
            raise _naming_the_game(error, game) if "game" in in_doubt else error from None

    def fits(self, row: Any) -> bool:
        """Whether the row is a round with a player. Raises NothingFoundError if it has none.

        Paths that are all wrong would otherwise give boxes with cards only.
        """
        history = self.history_of(row)
        if history and not any(box.get("player") or box.get("behind") for box in history["boxes"]):
            round_ = PathScope(self._mapping, "round", row, self._finder)
            box = round_.children("boxes", "box", limit=MAX_BOXES)[0]
            box.require("player" if box.has("player") else "behind")
        return bool(history)

    def warnings(self) -> Iterator[str]:
        """Yield warnings about parts of the mapping that never applied."""
        for paths in self._layout.paths.values():
            for name, path in paths.items():
                yield from self._finder.warnings_about(path, name)
        if self._layout.only and self._keys_of_first_skipped and not self._has_taken_a_row:
            condition = self._layout.only.text
            yield f"`{condition}` is true of no row. The first has {self._keys_of_first_skipped}"

    def _is_wanted(self, row: Data) -> bool:
        try:
            found = self._finder.find(self._layout.only, row) if self._layout.only else True
        except (ValueError, ValidationError) as error:
            raise error_at("only", str(error)) from None
        return found is not False and found not in (None, "", [], {})


def _naming_the_game(error: ValidationError, game: str) -> ValidationError:
    """Restate an error in a round of an unknown game, which the paths may not be meant for."""
    cause = (
        f"{quoted(game)} is not understood, and this round's money cannot be read "
        f"({': '.join(next(problems(error.messages)))}). To leave the game out, set it to "
        f'"{vocabulary.SKIP}" in the mapping\'s [values.game]'
    )
    return type(error)({"game": [cause]})


def _boxes(round_: PathScope, reader: BettorReader) -> list[Data]:
    """Return the round's boxes. An entry that is a bet behind joins the box with its number."""
    boxes: list[Data] = []
    behind: defaultdict[int, list[Data]] = defaultdict(list)
    for position, entry in enumerate(round_.children("boxes", "box", limit=MAX_BOXES), 1):
        if entry.has("box") and not reader.in_doubt:
            entry.require("box")
        number = entry.read("box", _BOX_NUMBER.read) or position
        bet_type, box = reader.box(entry)
        box["box"] = number
        if bet_type == vocabulary.BEHIND and not entry.has("box"):
            raise error_at("box", "is missing, and a bet behind needs one")
        if bet_type == vocabulary.MAIN:
            listed = entry.children("behind", "behind", limit=MAX_PLAYERS, required=False)
            behind[number] += map(reader.bettor, listed)
            boxes.append(box)
        else:
            behind[number].append(box)
    if reader.in_doubt and len({box["box"] for box in boxes}) < len(boxes):
        # Another game may have several players on one seat.
        free = (number for number in count(1) if number not in behind)
        taken: set[int] = set()
        for box in boxes:
            box["box"] = next(free) if box["box"] in taken else box["box"]
            taken.add(box["box"])
    try:
        seated = [
            box_with(box["box"], box, _once_each(behind.pop(box["box"], []))) for box in boxes
        ]
        return seated + [box_with(n, None, _once_each(bets)) for n, bets in behind.items()]
    except HandMismatchError as error:
        raise error_at(error.field, error.cause) from None


def _once_each(bets: list[Data]) -> list[Data]:
    """Put a player's bets of unknown types with that player's other bet behind the same box."""
    first: dict[str, Data] = {}
    kept = []
    for bet in sorted(bets, key=lambda bet: bool(bet["unknown"])):
        earlier = first.setdefault(str(bet.get("player")), bet)
        if earlier is bet or not bet["unknown"] or bet["bet"]:
            kept.append(bet)
        else:
            earlier["other_bets"] += bet["other_bets"]
            earlier["unknown"] += bet["unknown"]
    return kept

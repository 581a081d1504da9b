"""Build round history, as JSON would have it, from the rows of one round."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count

from marshmallow import ValidationError

from domain.money import Currency
from importers.files import json_text
from importers.history.behind import HandMismatchError, box_with
from importers.history.fast_load import Data
from importers.mappings.vocabulary import MAIN, NO_REASON
from importers.parsing.fields import CurrencyDigits, problems, read_currency_code
from importers.reading import Cell
from importers.sheets.bet_rows import BOX_NUMBER, BetRow, Seat
from importers.sheets.bettor_builder import (
    BettorBuilder,
    RoundContext,
    read_cell_of_cards,
    read_flag,
    unknown_in,
    without_nones,
)
from importers.sheets.cells import RowError, read_cell, read_id, read_id_text, read_shared_cell
from importers.sheets.columns import ROUNDS, SEED_COLUMNS
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of
from importers.sheets.sheet import Sheet

_DIGITS = CurrencyDigits()
_STEP = re.compile(r"\[(\d+)\]|(\w+)")  # In a path such as `boxes[0].pairs`.


class RoundBuilder:
    """Builds one round's history, and remembers which row each part of it came from."""

    def __init__(self, sheet: Sheet, bets: list[BetRow]) -> None:
        self._sheet = sheet
        self._bets = bets
        self._rows = [bet.row for bet in bets]
        self._unknown = [entry for bet in bets for entry in bet.unknown_of_round]
        self._context = RoundContext(
            sheet,
            dealer=[],
            has_actions=any("actions" in row.fields for row in self._rows),
            is_open=False,
            unknown={entry["what"] for entry in self._unknown},
        )
        self._history: Data = {}

    def build(self) -> Data:
        """Return the round history. Raises RowError."""
        for row in self._rows:
            if row.problem:
                raise RowError(row, "", row.problem)
        round_ = self._round()
        if round_["round"] is None:
            raise RowError(self._rows[0], "round", "is missing")
        if round_["status"] in (None, "settled") and not self._unknown:
            _require_cards(self._bets)
        if round_["status"] == "void" and self._sheet.mapping.name:
            round_["reason"] = round_["reason"] or NO_REASON
        self._context.dealer, self._context.is_open = round_["dealer"], round_["status"] == "open"
        round_["boxes"] = [
            self._box(number, bets, is_partial=bool(round_["partial"]))
            for number, bets in _by_box(self._bets)
        ]
        self._history = without_nones(round_)
        return self._history

    def locate(self, error: ValidationError) -> RowError:
        """Turn an error in the history that was built into one that names a row and a column."""
        path, cause = next(problems(error.messages))
        part, row, prefix, steps = self._origin_of(path)
        key = steps[0] if steps else ""
        if key == "paid" and cause.endswith("below zero"):
            if self._sheet.mapping.net_payout:
                cause += " once the stake is added: the loss is larger than the stake"
            else:
                cause += '. If the column leaves the stake out, say payout = "net" in a --mapping'
        if part is self._history:
            by_key = {"seeds": steps[-1], "rules": path, "unknown": "round_unknown"} if key else {}
            return RowError(row, by_key.get(key, key), cause)
        return RowError(
            row, "box_paid" if key == "paid" and "hands" in part else prefix + key, cause
        )

    def _origin_of(self, path: str) -> tuple[Data, DataRow, str, list[str]]:
        """Return the last part on the path that came from a row, and the steps that are left."""
        steps = [index or key for index, key in _STEP.findall(path)]
        origin = self._history, self._rows[0], "", steps
        value: object = self._history
        for taken, step in enumerate(steps, 1):
            if isinstance(value, list):
                value = value[int(step)] if step.isdigit() and int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
            if found := self._context.origins.get(id(value)):
                origin = *found, steps[taken:]
        return origin

    def _round(self) -> Data:
        """Return what holds for the round as a whole."""
        rows = self._rows
        round_: Data = {
            "source": read_shared_cell(rows, "source", read_id_text),
            "table": read_shared_cell(rows, "table", read_id_text),
            "shoe": read_shared_cell(rows, "shoe", read_id_text),
            "ruleset": read_shared_cell(rows, "ruleset", _read_word),
            "status": read_shared_cell(rows, "status", _read_word),
        }
        # A hand's row may have the time at which that hand was settled.
        times = [read_cell(row, "time", self._sheet.times.read) for row in rows]
        return round_ | {
            "round": read_shared_cell(rows, "round", read_id),
            "time": min(filter(None, times), default=None),
            "reason": read_shared_cell(rows, "reason", text_of),
            "rules": read_shared_cell(rows, "rules", lambda cell: json_text.parse(text_of(cell))),
            "dealer_looked": read_shared_cell(rows, "dealer_looked", read_flag),
            "partial": read_shared_cell(rows, "partial", read_flag),
            "unknown": unknown_in(rows, "round_unknown") + self._unknown or None,
            "dealer": self._dealer(),
            "seeds": _seeds(rows),
        }

    def _dealer(self) -> list[str]:
        if self._unknown:  # Its rows may show the dealer's hand at different times.
            return max((self._context.cards(row, "dealer") for row in self._rows), key=len)
        return read_shared_cell(self._rows, "dealer", read_cell_of_cards) or []

    def _box(self, number: int, bets: list[BetRow], *, is_partial: bool) -> Data:
        of_owner, of_others = _by_bettor(bets, is_partial=is_partial)
        owner = self._bettor(of_owner, is_behind=False) if of_owner else None
        behind = [self._bettor(of_one, is_behind=True) for of_one in of_others]
        try:
            box = box_with(number, owner, behind)
        except HandMismatchError as error:
            _, row, _ = self._context.origins[id(error.hand)]
            raise RowError(row, error.field, error.cause) from None
        return box if owner else self._context.note(box, bets[0].row)

    def _bettor(self, bets: Sequence[BetRow], *, is_behind: bool) -> Data:
        rows = [bet.row for bet in bets]
        currency = None
        if any(bet.player or not bet.row.fields.keys().isdisjoint(ROUNDS.amounts) for bet in bets):
            currency = self._currency(rows) or self._currency_of_round
            if currency is None:
                raise RowError(rows[0], "currency", "is missing")
        elif any(self._sheet.layout_of(row).extra_cells(row.cells) < 0 for row in rows):
            cause = "is missing, and the row is too short to be a box with cards only"
            raise RowError(rows[0], "player", cause)
        return BettorBuilder(self._context, bets, currency).build(is_behind=is_behind)

    @cached_property
    def _currency_of_round(self) -> Currency | None:
        return self._currency(self._rows)

    def _currency(self, rows: list[DataRow]) -> Currency | None:
        digits = read_shared_cell(rows, "currency_digits", _DIGITS.read)
        code = read_shared_cell(rows, "currency", lambda cell: read_currency_code(text_of(cell)))
        try:
            return None if code is None else self._sheet.mapping.currency(code, digits)
        except ValueError as error:
            row = next(row for row in rows if "currency" in row.fields)
            raise RowError(row, "currency", str(error)) from None


def _require_cards(bets: list[BetRow]) -> None:
    """Refuse an empty cell for cards. It is far more often a gap than a round without any."""
    for bet in bets:
        if bet.is_a_hand and not bet.is_behind and "cards" not in bet.row.fields:
            raise RowError(bet.row, "cards", "is missing")
    if not any("dealer" in bet.row.fields for bet in bets):
        raise RowError(bets[0].row, "dealer", "is missing")


def _by_box(bets: list[BetRow]) -> Iterator[tuple[int, list[BetRow]]]:
    """Yield each box's number and rows. Players without a seat get the free numbers, by name."""
    seats: defaultdict[Seat, list[BetRow]] = defaultdict(list)
    for bet in bets:
        if bet.seat is None or (bet.is_behind and type(bet.seat) is str):
            read_cell(bet.row, "box", BOX_NUMBER.read)
            cause = "is missing, and a bet behind needs one" if bet.is_behind else "is missing"
            is_by_player = (
                bet.continues and not bet.player and any(type(b.seat) is str for b in bets)
            )
            raise RowError(bet.row, "player" if is_by_player else "box", cause)
        seats[bet.seat].append(bet)
    yield from ((seat, of_seat) for seat, of_seat in seats.items() if type(seat) is int)
    free = (number for number in count(1) if number not in seats)
    for player in sorted(seat for seat in seats if type(seat) is str):
        yield next(free), seats[player]


def _by_bettor(bets: list[BetRow], *, is_partial: bool) -> tuple[list[BetRow], list[list[BetRow]]]:
    """Return the rows of a box's owner, and those of each player behind it.

    A side bet goes with its player. A player who has no hand at all is put behind the box, unless
    it cannot be anybody else's.
    """
    if len(bets) == 1 and bets[0].type == MAIN and not bets[0].is_behind:
        return bets, []
    owners = {bet.player for bet in bets if bet.is_a_hand and not bet.is_behind}
    players_behind = {bet.player for bet in bets if bet.is_behind}
    is_alone = len({bet.player for bet in bets}) == 1
    is_own_seat = is_alone and (not is_partial or type(bets[0].seat) is str)
    of_owner: list[BetRow] = []
    behind: defaultdict[str, list[BetRow]] = defaultdict(list)
    for bet in bets:
        is_stray = bet.player in players_behind or (bet.type != MAIN and not is_own_seat)
        is_behind = bet.is_behind or (bool(bet.player) and bet.player not in owners and is_stray)
        (behind[bet.player] if is_behind else of_owner).append(bet)
    return of_owner, list(behind.values())


def _seeds(rows: list[DataRow]) -> Data | None:
    if not any("shuffle_scheme" in row.fields for row in rows):
        return None
    return without_nones(
        {key: read_shared_cell(rows, column, _read_seed) for column, key in SEED_COLUMNS.items()}
    )


def _read_word(cell: Cell) -> str:
    return text_of(cell).lower()


def _read_seed(cell: Cell) -> object:
    """Read a seed. One that a cell could not hold as it is comes in quotes, as in JSON."""
    text = text_of(cell)
    return json_text.parse(text) if text.startswith('"') else text

"""Build round history, as JSON would have it, from the rows of one round."""

import re
from decimal import Decimal

from marshmallow import ValidationError

from domain.money import Currency
from importers.files import json_text
from importers.history.fast_load import Data
from importers.history.schema import MAX_BOX_NUMBER, MAX_HANDS
from importers.parsing.fields import (
    CurrencyDigits,
    WholeNumber,
    problems,
    read_currency_code,
    read_yes_or_no,
)
from importers.parsing.play import read_cards
from importers.reading import Cell
from importers.sheets.actions import empty_means_none, may_be_even_money, read_hand_actions
from importers.sheets.cells import RowError, read_cell, read_id, read_id_text, read_shared_cell
from importers.sheets.columns import BOX_FLAGS, NONE, SEED_COLUMNS
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of
from importers.sheets.sheet import Sheet

_HAND_COLUMNS = ("cards", "stake", "paid", "actions")
_BOX_NUMBER = WholeNumber(1, MAX_BOX_NUMBER)
_HAND_NUMBER = WholeNumber(1, MAX_HANDS)
_DIGITS = CurrencyDigits()
_ITEM_OF_A_CELL = re.compile(r"\[\d+\](\.at|\.by)?$")  # In a path: one card, or one action.


class RoundBuilder:
    """Builds one round's history, and remembers which row each part of it came from."""

    def __init__(self, sheet: Sheet, rows: list[DataRow]) -> None:
        self._sheet = sheet
        self._rows = rows
        self._has_actions = any("actions" in row.fields for row in rows)
        # By a part's path, such as `boxes[0].pairs`: its row, and the prefix of its columns.
        self._origins: dict[str, tuple[DataRow, str]] = {"": (rows[0], ""), "seeds": (rows[0], "")}

    def build(self) -> Data:
        """Return the round history. Raises RowError."""
        for row in self._rows:
            if row.problem:
                raise RowError(row, "", row.problem)
        round_ = self._round()
        if round_["round"] is None:
            raise RowError(self._rows[0], "round", "is missing")
        if round_["status"] in (None, "settled"):
            _require_cards(self._rows)
        round_["boxes"] = [
            self._box(f"boxes[{index}]", number, rows, round_)
            for index, (number, rows) in enumerate(_rows_by_box(self._rows).items())
        ]
        return _without_nones(round_)

    def locate(self, error: ValidationError) -> RowError:
        """Turn an error in the history that was built into one that names a row and a column."""
        path, cause = next(problems(error.messages))
        part, _, key = _ITEM_OF_A_CELL.sub("", path).rpartition(".")
        row, prefix = self._origins.get(part, (self._rows[0], f"{part}."))
        if key == "paid" and cause.endswith("below zero"):
            if self._sheet.mapping.net_payout:
                cause += " once the stake is added: the loss is larger than the stake"
            else:
                cause += '. If the column leaves the stake out, say payout = "net" in a --mapping'
        is_box_paid = key == "paid" and part.count("[") == 1 and not prefix
        return RowError(row, "box_paid" if is_box_paid else prefix + key, cause)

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
            "dealer_looked": read_shared_cell(rows, "dealer_looked", _read_flag),
            "dealer": read_shared_cell(rows, "dealer", _read_cards) or [],
            "seeds": _seeds(rows),
        }

    def _box(self, path: str, number: int, rows: list[DataRow], round_: Data) -> Data:
        self._origins[path] = rows[0], ""
        currency = self._currency(rows) or self._currency(self._rows)
        if currency is None:
            raise RowError(rows[0], "currency", "is missing")
        money = _BoxMoney(self._sheet, currency, is_open=round_["status"] == "open")
        box: Data = {
            "box": number,
            "currency": currency.code,
            "currency_digits": currency.digits,
            "player": read_shared_cell(rows, "player", read_id),
            "bet": read_shared_cell(rows, "bet", money.read),
            **{flag: read_shared_cell(rows, flag, _read_flag) for flag in BOX_FLAGS},
            "insurance": self._side_bet(path, "insurance", rows, money),
            "pairs": self._side_bet(path, "pairs", rows, money),
            "hands": [
                self._hand(f"{path}.hands[{index}]", row, money, round_["dealer"])
                for index, row in enumerate(_rows_of_hands(rows))
            ],
            "other_bets": self._other_bets(path, rows, money),
        }
        staked = sum(hand.get("stake", 0) for hand in box["hands"])
        if box["insurance"] and box["paid_includes_insurance"]:
            staked += box["insurance"].get("stake", 0)
        box["paid"] = money.with_stake(read_shared_cell(rows, "box_paid", money.read), staked)
        return _without_nones(box)

    def _currency(self, rows: list[DataRow]) -> Currency | None:
        digits = read_shared_cell(rows, "currency_digits", _DIGITS.read)
        code = read_shared_cell(rows, "currency", lambda cell: read_currency_code(text_of(cell)))
        try:
            return None if code is None else self._sheet.mapping.currency(code, digits)
        except ValueError as error:
            row = next(row for row in rows if "currency" in row.fields)
            raise RowError(row, "currency", str(error)) from None

    def _hand(self, path: str, row: DataRow, money: "_BoxMoney", dealer: list[str]) -> Data:
        self._origins[path] = row, ""
        cards = read_cell(row, "cards", _read_cards) or []
        bet = money.bet(row, prefix="")
        may_have_decided = not self._sheet.has_actions and may_be_even_money(cards, dealer, bet)
        empty_is_none = not may_have_decided and empty_means_none(cards, dealer, self._has_actions)
        actions = read_hand_actions(row, empty_is_none=empty_is_none)
        return {"cards": cards, "actions": actions, **bet}

    def _side_bet(
        self, box_path: str, name: str, rows: list[DataRow], money: "_BoxMoney"
    ) -> Data | None:
        """Return the box's insurance or pairs bet, which its rows may repeat."""
        found, prefix = None, f"{name}_"
        for row in rows:
            bet = money.bet(row, prefix)
            if any(bet.values()):
                if found not in (None, bet):
                    raise RowError(row, f"{name}_stake", "is a second such bet on one box")
                found = bet
                self._origins[f"{box_path}.{name}"] = row, prefix
        return found

    def _other_bets(self, box_path: str, rows: list[DataRow], money: "_BoxMoney") -> list[Data]:
        """Return the box's other side bets. One with no name that is repeated counts once."""
        bets: list[Data] = []
        for row in rows:
            bet = money.bet(row, "other_") | {"name": row.text("other_name") or "other"}
            is_a_bet = bet.get("stake") or bet.get("paid")
            if is_a_bet and ("other_name" in row.fields or bet not in bets):
                self._origins[f"{box_path}.other_bets[{len(bets)}]"] = row, "other_"
                bets.append(bet)
        return bets


class _BoxMoney:
    """Reads the amounts of one box."""

    def __init__(self, sheet: Sheet, currency: Currency, *, is_open: bool) -> None:
        self._sheet = sheet
        self._currency = currency
        self._is_open = is_open

    def read(self, cell: Cell) -> Decimal:
        return self._sheet.amount(cell, self._currency)

    def bet(self, row: DataRow, prefix: str) -> Data:
        """Return whichever the row has of a bet's `stake` and `paid`."""
        stake = read_cell(row, prefix + "stake", self.read)
        paid = read_cell(row, prefix + "paid", self.read)
        return _without_nones({"stake": stake, "paid": self.with_stake(paid, stake or 0)})

    def with_stake(self, paid: Decimal | None, stake: Decimal | int) -> Decimal | None:
        """Return all that came back on a bet. A net 0 in an open round means "not yet"."""
        if paid is None or not self._sheet.mapping.net_payout:
            return paid
        return None if self._is_open and not paid else paid + stake


def _require_cards(rows: list[DataRow]) -> None:
    """Refuse an empty cell for cards. It is far more often a gap than a round without any."""
    for row in rows:
        if "stake" in row.fields and "cards" not in row.fields:
            raise RowError(row, "cards", "is missing")
    if not any("dealer" in row.fields for row in rows):
        raise RowError(rows[0], "dealer", "is missing")


def _rows_by_box(rows: list[DataRow]) -> dict[int, list[DataRow]]:
    """Group rows by their box's number. A row without one is of the box above it."""
    boxes: dict[int, list[DataRow]] = {}
    number = None
    for row in rows:
        number = read_cell(row, "box", _BOX_NUMBER.read) or number
        if number is None:
            raise RowError(row, "box", "is missing")
        boxes.setdefault(number, []).append(row)
    return boxes


def _rows_of_hands(box_rows: list[DataRow]) -> list[DataRow]:
    """Return a box's hands in order. Its other rows only carry one more side bet each."""
    rows = [row for row in box_rows if not row.fields.keys().isdisjoint(_HAND_COLUMNS)]
    if not rows:
        raise RowError(box_rows[0], "stake", "is missing")
    numbers = [read_cell(row, "hand", _HAND_NUMBER.read) for row in rows]
    if not any(numbers):
        return rows
    expected = range(1, len(rows) + 1)
    if set(numbers) != set(expected):
        raise RowError(rows[-1], "hand", "must count the box's hands from 1, with none left out")
    return [rows[numbers.index(number)] for number in expected]


def _seeds(rows: list[DataRow]) -> Data | None:
    if not any("shuffle_scheme" in row.fields for row in rows):
        return None
    return _without_nones(
        {key: read_shared_cell(rows, column, _read_seed) for column, key in SEED_COLUMNS.items()}
    )


def _read_cards(cell: Cell) -> list[str]:
    return [] if text_of(cell).lower() == NONE else read_cards(text_of(cell))


def _read_word(cell: Cell) -> str:
    return text_of(cell).lower()


def _read_flag(cell: Cell) -> bool:
    return read_yes_or_no(text_of(cell))


def _read_seed(cell: Cell) -> object:
    """Read a seed. One that a cell could not hold as it is comes in quotes, as in JSON."""
    text = text_of(cell)
    return json_text.parse(text) if text.startswith('"') else text


def _without_nones(values: Data) -> Data:
    return {key: value for key, value in values.items() if value is not None}

"""From the rows of a round to round history, which is then read as if it had come as JSON."""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import groupby
from typing import Any, TypeVar

from marshmallow import ValidationError

from domain.money import Currency
from domain.scoring import is_two_card_21
from importers.files import json_text
from importers.history.json_format import HistoryReader
from importers.history.schema import MAX_BOX_NUMBER, MAX_HANDS
from importers.parsing import fields as f
from importers.parsing.play import read_actions, read_cards
from importers.reading import Cell, Reading, ReadRound, Rejection
from importers.sheets.columns import NONE, NOT_KNOWN, SEED_COLUMNS
from importers.sheets.grid import text_of
from importers.sheets.lines import Line
from importers.sheets.sheet import Sheet
from importers.sheets.versions import versions

Data = dict[str, Any]
T = TypeVar("T")

_IF_NET = {
    False: '. If the column leaves the stake out, say payout = "net" in a --mapping',
    True: " once the stake is added: the loss is larger than the stake",
}
_BOX_NUMBER, _HAND_NUMBER = f.WholeNumber(1, MAX_BOX_NUMBER), f.WholeNumber(1, MAX_HANDS)
_DIGITS = f.CurrencyDigits()


class _RowError(Exception):
    def __init__(self, line: Line, column: str, cause: str) -> None:
        self.line, self.column, self.cause = line, column, cause


def read_rounds(
    sheet: Sheet, reader: HistoryReader, reading: Reading
) -> Iterator[ReadRound | Rejection]:
    if sheet.has("commitment") and not sheet.has("shuffle_scheme"):
        reading.warn("the seeds are ignored without a column or a constant `shuffle_scheme`")
    for _, pairs in groupby(sheet.lines_by_round(), lambda pair: pair[0]):
        for lines in versions((line for _, line in pairs), sheet.has_actions):
            first, as_sent = lines[0], sheet.as_sent(lines)
            reading.place = first.place
            try:
                yield ReadRound(
                    first.number, first.place, as_sent, *_Round(sheet, lines).read(reader)
                )
            except _RowError as error:
                column = error.column and sheet.label(error.line, error.column)
                round_id = next((x.text("round") for x in lines if not x.problem), "")
                yield Rejection(error.line.place, as_sent, [(column, error.cause)], round=round_id)


def blank_means_none(
    cards: Sequence[str], dealer: Sequence[str], others_have_actions: bool
) -> bool:
    """Whether an empty `actions` says that there were none. If not, they are not known."""
    if len(cards) != 2:
        return len(cards) < 2
    pairs = (sorted(card[0] for card in held[:2]) for held in (cards, dealer))
    return others_have_actions or any(re.fullmatch("A[JKQTX]", "".join(x)) for x in pairs)


def may_be_even_money(cards: Sequence[str], dealer: Sequence[str], hand: Data) -> bool:
    """Whether a blackjack against an ace was paid 1:1, so that it may have made a decision."""
    if not (dealer and dealer[0][0] == "A" and is_two_card_21(cards)):
        return False
    return Decimal(hand.get("paid", 0)) == 2 * Decimal(hand.get("stake", 0)) > 0


class _Round:
    def __init__(self, sheet: Sheet, lines: list[Line]) -> None:
        self._sheet = sheet
        self._lines = lines
        self._has_actions = any("actions" in line.fields for line in lines)
        # For each part of the history, its row, and how its keys' columns begin.
        self._parts: dict[str, tuple[Line, str]] = {"": (lines[0], "")}

    def read(self, reader: HistoryReader) -> tuple[Any, ...]:
        data = self._history()
        try:
            return reader.load(data)
        except ValidationError as error:
            path, cause = next(f.problems(error.messages))
            part, _, key = re.sub(r"(\[\d+\](\.at|\.by)?)$", "", path).rpartition(".")
            line, prefix = self._parts.get(part, (self._lines[0], f"{part}."))
            if key == "paid" and cause.endswith("below zero"):
                cause += _IF_NET[self._sheet.mapping.net_payout]
            is_of_a_box = key == "paid" and part.count("[") == 1 and not prefix
            raise _RowError(line, "box_paid" if is_of_a_box else prefix + key, cause) from None

    def _history(self) -> Data:
        lines, sheet = self._lines, self._sheet
        for line in lines:
            if line.problem:
                raise _RowError(line, "", line.problem)
        data: Data = {
            name: _agreed(lines, name, sheet.name) for name in ("source", "table", "shoe")
        }
        data |= {name: _agreed(lines, name, _word) for name in ("ruleset", "status")}
        # A hand's row may have the time at which that hand was settled.
        times = [_read(line, "time", sheet.times.read) for line in lines]
        data |= {
            "round": _agreed(lines, "round", lambda cell: f.read_text(sheet.name(cell))),
            "time": min(filter(None, times), default=None),
            "reason": _agreed(lines, "reason", text_of),
            "rules": _agreed(lines, "rules", lambda cell: json_text.parse(text_of(cell))),
            "dealer_looked": _agreed(lines, "dealer_looked", _flag),
            "dealer": _agreed(lines, "dealer", _cards) or [],
            "seeds": self._seeds(),
        }
        if data["round"] is None:
            raise _RowError(lines[0], "round", "is missing")
        is_settled = data["status"] in (None, "settled")
        for line in lines if is_settled else ():
            # An empty cell is far more often a hole in the sheet than a round without cards.
            if "stake" in line.fields and "cards" not in line.fields:
                raise _RowError(line, "cards", "is missing")
        if is_settled and not any("dealer" in line.fields for line in lines):
            raise _RowError(lines[0], "dealer", "is missing")
        boxes: dict[int, list[Line]] = {}
        number = None
        for line in lines:
            number = _read(line, "box", _BOX_NUMBER.read) or number
            if number is None:
                raise _RowError(line, "box", "is missing")
            boxes.setdefault(number, []).append(line)
        data["boxes"] = [
            self._box(f"boxes[{index}]", number, rows, data)
            for index, (number, rows) in enumerate(boxes.items())
        ]
        return _present(data)

    def _box(self, path: str, number: int, lines: list[Line], round_: Data) -> Data:
        sheet = self._sheet
        self._parts[path] = lines[0], ""
        currency = self._currency(lines) or self._currency(self._lines)
        if currency is None:
            raise _RowError(lines[0], "currency", "is missing")
        money = _Money(sheet, currency, is_open=round_["status"] == "open")
        box: Data = {
            "box": number,
            "currency": currency.code,
            "currency_digits": currency.digits,
            "player": _agreed(lines, "player", lambda cell: f.read_text(sheet.name(cell))),
            "bet": _agreed(lines, "bet", money.read),
            **{
                x: _agreed(lines, x, _flag)
                for x in ("insurance_declined", "paid_includes_insurance", "stakes_derived")
            },
            "hands": [],
            "other_bets": [],
        }
        for name in "insurance", "pairs":
            box[name] = self._side_bet(f"{path}.{name}", name, lines, money)
        for line in self._hand_rows(lines):
            self._parts[f"{path}.hands[{len(box['hands'])}]"] = line, ""
            box["hands"].append(self._hand(line, money, round_["dealer"]))
        for line in lines:
            bet = money.bet(line, "other_") | {"name": line.text("other_name") or "other"}
            is_a_bet = bet.get("stake") or bet.get("paid")
            if is_a_bet and ("other_name" in line.fields or bet not in box["other_bets"]):
                self._parts[f"{path}.other_bets[{len(box['other_bets'])}]"] = line, "other_"
                box["other_bets"].append(bet)
        covered = box["hands"] + [box["insurance"] or {}] * bool(box["paid_includes_insurance"])
        staked = sum(bet.get("stake", 0) for bet in covered)
        box["paid"] = money.with_stake(_agreed(lines, "box_paid", money.read), staked)
        return _present(box)

    def _currency(self, lines: list[Line]) -> Currency | None:
        digits = _agreed(lines, "currency_digits", _DIGITS.read)
        code = _agreed(lines, "currency", lambda cell: f.read_currency_code(text_of(cell)))
        try:
            return None if code is None else self._sheet.mapping.currency(code, digits)
        except ValueError as error:
            line = next(line for line in lines if "currency" in line.fields)
            raise _RowError(line, "currency", str(error)) from None

    def _seeds(self) -> Data | None:
        if not any("shuffle_scheme" in line.fields for line in self._lines):
            return None
        self._parts["seeds"] = self._lines[0], ""
        return _present(
            {key: _agreed(self._lines, name, _seed) for name, key in SEED_COLUMNS.items()}
        )

    @staticmethod
    def _hand_rows(lines: list[Line]) -> list[Line]:
        """A row with nothing of a hand on it only carries one more side bet."""
        rows = [
            x
            for x in lines
            if not x.fields.keys().isdisjoint(("cards", "stake", "paid", "actions"))
        ]
        numbers = [_read(line, "hand", _HAND_NUMBER.read) for line in rows]
        if not rows:
            raise _RowError(lines[0], "stake", "is missing")
        if not any(numbers):
            return rows
        if set(numbers) != set(range(1, len(rows) + 1)):
            raise _RowError(
                rows[-1], "hand", "must count the box's hands from 1, with none left out"
            )
        return [rows[numbers.index(number)] for number in range(1, len(rows) + 1)]

    def _side_bet(self, path: str, name: str, lines: list[Line], money: "_Money") -> Data | None:
        found = None
        for line in lines:
            if any((bet := money.bet(line, f"{name}_")).values()):
                if found not in (None, bet):
                    raise _RowError(line, f"{name}_stake", "is a second such bet on one box")
                found, self._parts[path] = bet, (line, f"{name}_")
        return found

    def _hand(self, line: Line, money: "_Money", dealer: list[str]) -> Data:
        cards = _read(line, "cards", _cards) or []
        said = line.text("actions").lower()
        bet = money.bet(line, "")
        is_doubtful = not self._sheet.has_actions and may_be_even_money(cards, dealer, bet)
        is_none = not is_doubtful and blank_means_none(cards, dealer, self._has_actions)
        actions: list[Any] | None
        if said == NONE or (not said and is_none):
            actions = []
        elif said in ("", NOT_KNOWN):
            actions = None
        else:
            actions = _read(line, "actions", lambda cell: read_actions(text_of(cell)))
        if actions and ("actions_at" in line.fields or "actions_by" in line.fields):
            at, by = (_for_each(line, name, len(actions)) for name in ("actions_at", "actions_by"))
            actions = [
                dict(zip(("action", "at", "by"), x, strict=True))
                for x in zip(actions, at, by, strict=True)
            ]
        return {"cards": cards, "actions": actions, **bet}


class _Money:
    def __init__(self, sheet: Sheet, currency: Currency, is_open: bool) -> None:
        self._sheet = sheet
        self._currency = currency
        self._is_open = is_open

    def read(self, cell: Cell) -> Decimal:
        return self._sheet.amount(cell, self._currency)

    def bet(self, line: Line, prefix: str) -> Data:
        stake, paid = (_read(line, prefix + key, self.read) for key in ("stake", "paid"))
        return _present({"stake": stake, "paid": self.with_stake(paid, stake or 0)})

    def with_stake(self, paid: Decimal | None, stake: Decimal | int) -> Decimal | None:
        if paid is None or not self._sheet.mapping.net_payout:
            return paid
        return None if self._is_open and not paid else paid + stake


def _read(line: Line, column: str, read: Callable[[Cell], T]) -> T | None:
    if column not in line.fields:
        return None
    try:
        return read(line.fields[column])
    except ValidationError as error:
        raise _RowError(line, column, next(f.problems(error.messages))[1]) from None
    except ValueError as error:
        raise _RowError(line, column, str(error)) from None


def _agreed(lines: list[Line], column: str, read: Callable[[Cell], T]) -> T | None:
    """The value that the rows give. Each may leave it out, and none may differ."""
    first, value = None, None
    for line in lines:
        if column not in line.fields or (first and line.fields[column] == first.fields[column]):
            continue
        if first is None:
            first, value = line, _read(line, column, read)
        elif _read(line, column, read) != value:
            was = f"{f.quoted(first.text(column))} of {first.place}"
            raise _RowError(line, column, f"{f.quoted(line.text(column))} is not the {was}")
    return value


def _for_each(line: Line, column: str, actions: int) -> list[str | None]:
    words = line.text(column).split() or [NOT_KNOWN] * actions
    if len(words) != actions:
        raise _RowError(
            line, column, f"needs one entry for each action, or {NOT_KNOWN} in its place"
        )
    return [None if word == NOT_KNOWN else word for word in words]


def _cards(cell: Cell) -> list[str]:
    return [] if text_of(cell).lower() == NONE else read_cards(text_of(cell))


def _word(cell: Cell) -> str:
    return text_of(cell).lower()


def _flag(cell: Cell) -> bool:
    return f.read_yes_or_no(text_of(cell))


def _seed(cell: Cell) -> object:
    """A seed that a cell could not hold as it is stands in quotes, as in JSON."""
    text = text_of(cell)
    return json_text.parse(text) if text.startswith('"') else text


def _present(values: Data) -> Data:
    return {key: value for key, value in values.items() if value is not None}

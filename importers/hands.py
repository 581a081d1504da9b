"""The CSV of Dennis Ho's blackjack simulator and of his public set of hands.

It has one player with a bet of 1, and no currency, time, suits or round id.
"""

import csv
import json
from typing import Any, NamedTuple

from marshmallow import EXCLUDE, Schema, ValidationError

from domain.cards import Card
from domain.events import Action
from domain.money import currency_named
from domain.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset
from domain.streams import DEFAULT_SOURCE
from importers import fields as f
from importers.history_schema import MAX_CARDS, MAX_HANDS

_CURRENCY = currency_named("XXX")
_BET = 100

_CARDS = {11: "A", 10: "X", **{value: str(value) for value in range(2, 10)}}
_ACTIONS: dict[str, Action] = {
    "H": "hit",
    "S": "stand",
    "D": "double",
    "P": "split",
    "R": "surrender",
}
_LETTERS = (*_ACTIONS, "I", "N")


def _read_card(value: Any) -> Card:
    if type(value) is not int or value not in _CARDS:
        raise ValidationError(f"unknown card {f.quoted(value)}: cards here are 2 to 11")
    return _CARDS[value]


def _read_letter(value: Any) -> str:
    if value not in _LETTERS:
        raise ValidationError(f"unknown action {f.quoted(value)}: use {' '.join(_LETTERS)}")
    return str(value)


def _read_win(value: str) -> int:
    return _CURRENCY.to_minor(f.read_amount(value))


class _Literal(f.Items):
    """A Python list of numbers or letters, which is JSON but for its quotes."""

    def read(self, value: Any) -> list[Any]:
        try:
            parsed = json.loads(value.replace("'", '"'))
        except (ValueError, RecursionError):
            raise ValueError(f"{f.quoted(value)} is not a list") from None
        return super().read(parsed)


def _for_each_hand(read_item: Any) -> _Literal:
    return _Literal(f.Items(read_item, MAX_CARDS).deserialize, MAX_HANDS, least=1, required=True)


class _RowSchema(Schema):
    shoe_id = f.WholeNumber(0, 999_999_999, required=True)
    cards_remaining = f.WholeNumber(0, 999_999_999, required=True)
    dealer_up = f.WholeNumber(2, 11, required=True)
    initial_hand = _Literal(_read_card, MAX_CARDS, required=True)
    dealer_final = _Literal(_read_card, MAX_CARDS, least=1, required=True)
    player_final = _for_each_hand(_read_card)
    actions_taken = _for_each_hand(_read_letter)
    win = f.Part(_read_win, required=True)


_SCHEMA = _RowSchema(unknown=EXCLUDE)
COLUMNS = tuple(_SCHEMA.fields)


class Header(NamedTuple):
    columns: list[str]
    delimiter: str

    @property
    def missing(self) -> list[str]:
        return [column for column in COLUMNS if column not in self.columns]


def header_of(line: str) -> Header:
    """The line as a header, whether or not it is one."""
    delimiter = max(",;\t", key=line.count)
    return Header([name.strip(' "').lower() for name in line.split(delimiter)], delimiter)


class HandsReader:
    def __init__(self, header: Header, rules: Ruleset) -> None:
        self._columns, self._delimiter = header
        self._rules = rules

    def read(self, line: str) -> tuple[RoundRecord, Ruleset]:
        """Raises ValidationError."""
        try:
            cells = next(
                csv.reader([line], delimiter=self._delimiter, strict=True, skipinitialspace=True)
            )
        except csv.Error as error:
            raise ValidationError(f"broken CSV: {error}") from None
        if len(cells) < len(self._columns):
            cause = f"is missing: the row has {len(cells)} of {len(self._columns)} cells"
            raise ValidationError({self._columns[len(cells)]: [cause]})
        if len(cells) > len(self._columns):
            raise ValidationError(
                f"the row has {len(cells)} cells, for {len(self._columns)} columns"
            )
        row = _SCHEMA.load(dict(zip(self._columns, cells, strict=True)))
        box = _box(row)
        if _CARDS[row["dealer_up"]] != row["dealer_final"][0]:
            raise ValidationError({"dealer_up": ["is not the first card of dealer_final"]})
        if sorted(row["initial_hand"]) != sorted(box.first_two_cards):
            raise ValidationError({"initial_hand": ["is not how player_final starts"]})
        shoe = str(row["shoe_id"])
        round_id = f"{shoe}-{row['cards_remaining']}"
        record = RoundRecord(round_id, DEFAULT_SOURCE, [box], row["dealer_final"], shoe=shoe)
        return record, self._rules


def _box(row: dict[str, Any]) -> BoxRecord:
    actions = row["actions_taken"]
    if len(actions) != len(row["player_final"]):
        raise ValidationError({"actions_taken": ["needs one list for each hand in player_final"]})
    answer = actions[0].pop(0) if actions[0][:1] in (["I"], ["N"]) else None
    box = BoxRecord(1, "player", _CURRENCY, _BET, hands=[], insurance_declined=answer == "N")
    for cards, letters in zip(row["player_final"], actions, strict=True):
        if "I" in letters or "N" in letters:
            raise ValidationError(
                {"actions_taken": ["I or N can only be the round's first action"]}
            )
        decisions = [Decision(_ACTIONS[letter]) for letter in letters]
        box.hands.append(HandRecord(cards, decisions, 2 * _BET if "D" in letters else _BET))
    # `win` is the net of everything, so all that is known is what came back together.
    staked = sum(hand.stake for hand in box.hands)
    if answer == "I":
        box.insurance, box.paid_includes_insurance = SideBetRecord(_BET // 2), True
        staked += box.insurance.stake
    box.pay_together(staked + row["win"])
    return box

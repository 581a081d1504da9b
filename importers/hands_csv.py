"""Read the CSV of Dennis Ho's blackjack simulator, and of his public set of hands.

It has one player with a bet of 1, and no currency, time, suits or round id.
"""

import json
from collections.abc import Callable, Iterator
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError

from domain.cards import Card
from domain.events import Action
from domain.money import currency_named
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord
from domain.streams import DEFAULT_SOURCE
from domain.tags import tag_text
from importers.history.schema import MAX_CARDS, MAX_HANDS
from importers.parsing import fields
from importers.parsing.unknown import kept_words, unknown_decisions
from importers.reading import Options, Reading, ReadRound, Rejection
from importers.sheets.data_row import DataRow
from importers.sheets.sheet import Sheet

_CURRENCY = currency_named("XXX")
_BET = 100  # In minor units.

_CARDS = {11: "A", 10: "X", **{value: str(value) for value in range(2, 10)}}
_ACTIONS: dict[str, Action] = {
    "H": "hit",
    "S": "stand",
    "D": "double",
    "P": "split",
    "R": "surrender",
}
_LETTERS = (*_ACTIONS, "I", "N")  # I takes insurance, and N declines it.


def _read_card(value: Any) -> Card:
    if type(value) is not int or value not in _CARDS:
        raise ValidationError(f"unknown card {fields.quoted(value)}: cards here are 2 to 11")
    return _CARDS[value]


class _PythonList(fields.Items):
    """A Python list of numbers or letters, which is JSON but for its quotes."""

    def read(self, value: Any) -> list[Any]:
        try:
            parsed = json.loads(str(value).replace("'", '"'))
        except (ValueError, RecursionError):
            raise ValueError(f"{fields.quoted(value)} is not a list") from None
        return super().read(parsed)


def _for_each_hand(read_item: Any) -> _PythonList:
    return _PythonList(
        fields.Items(read_item, MAX_CARDS).deserialize, MAX_HANDS, least=1, required=True
    )


class _RowSchema(Schema):
    shoe_id = fields.WholeNumber(0, 999_999_999, required=True)
    cards_remaining = fields.WholeNumber(0, 999_999_999, required=True)
    dealer_up = fields.WholeNumber(2, 11, required=True)
    initial_hand = _PythonList(_read_card, MAX_CARDS, required=True)
    dealer_final = _PythonList(_read_card, MAX_CARDS, least=1, required=True)
    player_final = _for_each_hand(_read_card)
    actions_taken = _for_each_hand(fields.Value().read)
    win = fields.Value(required=True)


_SCHEMA = _RowSchema(unknown=EXCLUDE)


def read_hands(sheet: Sheet, reading: Reading, options: Options) -> Iterator[ReadRound | Rejection]:
    """Yield a round or a rejection for each row. `options` must name the rules."""
    for row in sheet.rows():
        reading.place, as_sent = row.place, sheet.as_sent([row])
        try:
            record = _record(row, sheet, options.source or DEFAULT_SOURCE, reading.warn)
            rules = options.rules_for(record)
            assert rules, "A file of hands is refused if no rules are given."
            if options.tags:
                record.tags = dict.fromkeys(record.tag_holders, tag_text(options.tags))
            yield ReadRound(row.number, row.place, as_sent, record, rules, own_rules=False)
        except ValidationError as error:
            yield Rejection(row.place, as_sent, list(fields.problems(error.messages)))


def _record(row: DataRow, sheet: Sheet, source: str, warn: Callable[[str], None]) -> RoundRecord:
    if row.problem:
        raise ValidationError(row.problem)
    loaded = _SCHEMA.load(row.fields)
    try:
        loaded["win"] = _CURRENCY.to_minor(sheet.amount(loaded["win"], _CURRENCY))
    except ValueError as error:
        raise fields.error_at("win", str(error)) from None
    box = _box(loaded, warn)
    if _CARDS[loaded["dealer_up"]] != loaded["dealer_final"][0]:
        raise fields.error_at("dealer_up", "is not the first card of dealer_final")
    if not box.unknown and sorted(loaded["initial_hand"]) != sorted(box.first_two_cards):
        raise fields.error_at("initial_hand", "is not how player_final starts")
    shoe = str(loaded["shoe_id"])
    round_id = f"{shoe}-{loaded['cards_remaining']}"
    return RoundRecord(round_id, source, boxes=[box], dealer=loaded["dealer_final"], shoe=shoe)


def _box(loaded: dict[str, Any], warn: Callable[[str], None]) -> BoxRecord:
    actions = loaded["actions_taken"]
    words = [letter for letters in actions for letter in letters if letter not in _LETTERS]
    hands = [{"cards": cards} for cards in loaded["player_final"]]
    if len(actions) != len(hands) and not words:
        raise fields.error_at("actions_taken", "needs one list for each hand in player_final")
    answer = actions[0].pop(0) if actions[0][:1] in (["I"], ["N"]) else None
    box = BoxRecord(
        number=1,
        player="player",
        currency=_CURRENCY,
        bet=_BET,
        hands=[],
        insurance_declined=answer == "N",
        unknown=kept_words(unknown_decisions(words, hands), warn),
        stakes_derived=bool(words),
    )
    for index, cards in enumerate(loaded["player_final"]):
        letters = actions[index] if index < len(actions) else []
        if not words and ("I" in letters or "N" in letters):
            raise fields.error_at("actions_taken", "I or N can only be the round's first action")
        decisions = None if words else [Decision(_ACTIONS[letter]) for letter in letters]
        box.hands.append(HandRecord(cards, decisions, 2 * _BET if "D" in letters else _BET))
    # `win` is the net of everything, so all that is known is what came back together.
    staked = sum(hand.stake for hand in box.hands)
    if answer == "I":
        box.insurance, box.paid_includes_insurance = SideBetRecord(_BET // 2), True
        staked += box.insurance.stake
    if words and (shortfall := -loaded["win"] - staked) > 0:  # What was lost must have been staked.
        box.hands[0].stake += shortfall
        staked += shortfall
    box.pay_together(staked + loaded["win"])
    return box

"""Stake's bet archive, and in it the house's own blackjack (docs/suppliers.md)."""

from collections.abc import Iterator
from typing import Any

from marshmallow import ValidationError

from domain.cards import Card
from importers.files.json_file import JsonFile
from importers.history.fast_load import Data, Shape
from importers.history.reader import RoundReader
from importers.history.schema import MAX_CARDS, MAX_HANDS, MAX_NONCE
from importers.parsing import fields as f
from importers.reading import Item
from importers.supplier import Supplier

_DIGITS = 9  # A bet has eight decimals, and Stake does not round the half of one.
_CARDS = [rank + suit for rank in "23456789TJQKA" for suit in "DHSC"]
_DECISIONS = ("hit", "stand", "double", "split")
_REMARKS = ("deal", "insurance", "noInsurance", "full", "bust", "blackjack", "push")
_TELLING_KEYS = (
    {"type", "iid"},
    {"type", "gameName", "serverSeedHash"},
    {"type", "roundId", "debits", "credits", "payout"},  # Of a live table.
    {"store_id", "user_id", "data"},
)


class Stake(Supplier):
    name = "stake"
    title = "Stake's bet archive"

    def recognises(self, file: JsonFile) -> bool:
        return any(_is_a_bet_at_stake(row) for _, row in file.objects(()))

    def read(self, file: JsonFile, reader: RoundReader) -> Iterator[Item]:
        return reader.read(file.pieces(), _history_of)


def _is_a_bet_at_stake(row: Data) -> bool:
    """Whether the row has the keys of a bet on any game, or of the wrapper around one."""
    keys = _unwrapped(row).keys() | row.keys()
    return any(keys >= telling for telling in _TELLING_KEYS)


def _unwrapped(row: Any) -> Any:
    """Newer archives have each bet under `data`."""
    is_wrapped = isinstance(row, dict) and "type" not in row and isinstance(row.get("data"), dict)
    return row["data"] if is_wrapped else row


def _is_of_another_game(bet: Any) -> bool:
    """A row that does not say what it is gets rejected, not skipped."""
    if not isinstance(bet, dict) or not bet.get("type"):
        return False
    if bet["type"] == "casino" and bet.get("stateBlackjack") and not bet.get("gameName"):
        return False
    return (bet["type"], bet.get("gameName")) != ("casino", "blackjack")


def _history_of(row: Any) -> Data | None:
    if _is_of_another_game(row := _unwrapped(row)):
        return None
    bet = _BET.load(row)
    state = bet["stateBlackjack"]
    box = {
        "box": 1,
        "player": bet["userId"],
        "staked": bet["currency"].rounded(bet["amount"]),
        "paid": bet["currency"].rounded(bet["payout"]),
        "hands": _hands(state["player"]),
        **_insurance(state),
    }
    seeds = {
        "scheme": Stake.name,
        "commitment": bet["serverSeedHash"],
        "client_seed": bet["clientSeed"],
        "nonce": bet["nonce"],
    }
    return {
        "round": bet["iid"],  # The number that players quote.
        "source": Stake.name,
        "ruleset": Stake.name,
        "time": bet["createdAt"],
        "status": "open" if bet["active"] else "settled",
        "currency": bet["currency"].code,
        "currency_digits": _DIGITS,
        "seeds": None if None in seeds.values() else seeds,
        "dealer": _dealers_cards(state),
        "boxes": [box],
    }


def _hands(hands: list[Data]) -> list[Data]:
    """Both hands of a split list it, and our history has it on the first alone."""
    read = []
    for index, hand in enumerate(hands):
        actions = [word for word in hand["actions"] if word in _DECISIONS]
        if index and actions[:1] == ["split"]:
            del actions[0]
        read.append({"cards": hand["cards"], "actions": actions})
    return read


def _insurance(state: Data) -> Data:
    words = state["player"][0]["actions"]
    is_taken = state["insurance"] is True or "insurance" in words
    is_declined = state["insurance"] is False or "noInsurance" in words
    if is_taken and is_declined:
        raise ValidationError({"stateBlackjack.insurance": ["does not agree with the actions"]})
    if is_taken:
        return {"insurance": {}, "paid_includes_insurance": True}
    return {"insurance_declined": is_declined}


def _dealers_cards(state: Data) -> list[Card]:
    """When the player busts, the hole card is in `_hole` alone."""
    cards: list[Card] = state["dealer"][0]["cards"]
    hole = state["_hole"]
    if hole and cards[1:2] not in ([], [hole]):
        raise ValidationError({"stateBlackjack._hole": ["is not the dealer's second card"]})
    return [*cards, hole] if hole and len(cards) == 1 else cards


def _read_card(value: Any) -> Card:
    if type(value) is not int or not 0 <= value < len(_CARDS):
        raise ValidationError(f"unknown card {f.quoted(value)}: cards here are 0 to 51")
    return _CARDS[value]


def _read_word(value: Any) -> str:
    if value not in _DECISIONS + _REMARKS:
        raise ValidationError(f"unknown action {f.quoted(value)}")
    return str(value)


_cards = f.Items(_read_card, MAX_CARDS, least=1, required=True)
_PLAYERS_HAND = Shape(
    "a hand", {"cards": _cards, "actions": f.Items(_read_word, MAX_CARDS, required=True)}
)
_DEALERS_HAND = Shape("a hand", {"cards": _cards})
_STATE = Shape(
    "the state",
    {
        "player": f.Items(_PLAYERS_HAND.load, MAX_HANDS, least=1, required=True),
        "dealer": f.Items(_DEALERS_HAND.load, 1, least=1, required=True),
        "_hole": f.Part(_read_card, load_default=None),
        "insurance": f.Flag(load_default=None),
    },
)
_BET = Shape(
    "a bet",
    {
        "type": f.Text(required=True),
        "iid": f.Text(required=True),
        "userId": f.Text(required=True),
        "createdAt": f.WholeNumber(0, 10**14, required=True),
        "active": f.Flag(load_default=None),
        "currency": f.Part(lambda code: f.read_currency(code, _DIGITS), required=True),
        "amount": f.Part(f.read_decimal, required=True),
        "payout": f.Part(f.read_decimal, required=True),
        "serverSeedHash": f.Text(load_default=None),
        "clientSeed": f.Part(f.read_exact_text, load_default=None),
        "nonce": f.WholeNumber(0, MAX_NONCE, load_default=None),
        "stateBlackjack": f.Part(_STATE.load, required=True),
    },
)

SUPPLIER = Stake()

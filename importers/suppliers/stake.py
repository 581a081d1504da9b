"""Read the house's own blackjack from Stake's bet archive (docs/suppliers.md)."""

from collections.abc import Iterator
from typing import Any

from marshmallow import ValidationError

from domain.cards import Card
from importers.files.json_file import JsonFile
from importers.history.fast_load import Data, FastSchema
from importers.history.reader import RoundReader
from importers.history.schema import MAX_CARDS, MAX_HANDS, MAX_NONCE
from importers.parsing import fields
from importers.parsing.unknown import unknown_decisions, unknown_word
from importers.reading import Item
from importers.supplier import Supplier

_DIGITS = 9  # A bet has eight decimals, and Stake does not round the half of one.
_CARDS = [rank + suit for rank in "23456789TJQKA" for suit in "DHSC"]
_DECISIONS = ("hit", "stand", "double", "split")
_OTHER_WORDS = ("deal", "insurance", "noInsurance", "full", "bust", "blackjack", "push")
# A row that has all the keys of one of these sets comes from Stake.
_IDENTIFYING_KEYS = (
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
    keys = _unwrap(row).keys() | row.keys()
    return any(keys >= identifying for identifying in _IDENTIFYING_KEYS)


def _unwrap(row: Any) -> Any:
    """Return the bet in a row. Newer archives have it under `data`."""
    is_wrapped = isinstance(row, dict) and "type" not in row and isinstance(row.get("data"), dict)
    return row["data"] if is_wrapped else row


def _is_of_another_game(bet: Any) -> bool:
    """Whether to skip the bet. One that does not say what it is gets rejected instead."""
    if not isinstance(bet, dict) or not bet.get("type"):
        return False
    is_a_blackjack = bet.get("stateBlackjack") or "blackjack" in str(bet.get("gameName")).lower()
    return bet["type"] != "casino" or not is_a_blackjack


def _history_of(row: Any) -> Data | None:
    """Translate a row into round history, or return None if it is of another game."""
    if _is_of_another_game(row := _unwrap(row)):
        return None
    bet = _BET.load(row)
    game = row.get("gameName") or "blackjack"
    try:
        dealer, play = _play(_PLAY.load(row)["stateBlackjack"])
    except ValidationError:
        if game == "blackjack":
            raise
        dealer, play = [], {"hands": [{"cards": []}]}  # Another kind may have another state.
    box = {
        "box": 1,
        "player": bet["userId"],
        "staked": bet["currency"].rounded(bet["amount"]),
        "paid": bet["currency"].rounded(bet["payout"]),
        **play,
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
        "unknown": None if game == "blackjack" else [unknown_word("game", game)],
        "dealer": dealer,
        "boxes": [box],
    }


def _play(state: Data) -> tuple[list[Card], Data]:
    """Return the dealer's cards, and the box's keys for how it was played."""
    hands = _hands(state["player"])
    words = [word for hand in state["player"] for word in _unknown_words(hand)]
    play = {"hands": hands, "unknown": unknown_decisions(words, hands), **_insurance(state)}
    return _dealers_cards(state), play


def _unknown_words(hand: Data) -> list[Any]:
    return [word for word in hand["actions"] if word not in _DECISIONS + _OTHER_WORDS]


def _hands(hands: list[Data]) -> list[Data]:
    """Return the player's hands. Stake lists a split on both, and round history on the first."""
    translated = []
    for index, hand in enumerate(hands):
        actions = [word for word in hand["actions"] if word in _DECISIONS]
        if index and actions[:1] == ["split"]:
            del actions[0]
        translated.append(
            {"cards": hand["cards"], "actions": None if _unknown_words(hand) else actions}
        )
    return translated


def _insurance(state: Data) -> Data:
    """Return the box's keys for insurance, whose stake and payment are only in the totals."""
    words = state["player"][0]["actions"]
    is_taken = state["insurance"] is True or "insurance" in words
    is_declined = state["insurance"] is False or "noInsurance" in words
    if is_taken and is_declined:
        raise fields.error_at("stateBlackjack.insurance", "does not agree with the actions")
    if is_taken:
        return {"insurance": {}, "paid_includes_insurance": True}
    return {"insurance_declined": is_declined}


def _dealers_cards(state: Data) -> list[Card]:
    """Return the dealer's cards. When the player busts, the hole card is only in `_hole`."""
    cards: list[Card] = state["dealer"][0]["cards"]
    hole = state["_hole"]
    if hole and cards[1:2] not in ([], [hole]):
        raise fields.error_at("stateBlackjack._hole", "is not the dealer's second card")
    return [*cards, hole] if hole and len(cards) == 1 else cards


def _read_card(value: Any) -> Card:
    if type(value) is not int or not 0 <= value < len(_CARDS):
        raise ValidationError(f"unknown card {fields.quoted(value)}: cards here are 0 to 51")
    return _CARDS[value]


_cards = fields.Items(_read_card, MAX_CARDS, least=1, required=True)
_PLAYERS_HAND = FastSchema(
    "a hand",
    {"cards": _cards, "actions": fields.Items(fields.Value().read, MAX_CARDS, required=True)},
)
_DEALERS_HAND = FastSchema("a hand", {"cards": _cards})
_STATE = FastSchema(
    "the state",
    {
        "player": fields.Items(_PLAYERS_HAND.load, MAX_HANDS, least=1, required=True),
        "dealer": fields.Items(_DEALERS_HAND.load, 1, least=1, required=True),
        "_hole": fields.Part(_read_card, load_default=None),
        "insurance": fields.Flag(load_default=None),
    },
)
_BET = FastSchema(
    "a bet",
    {
        "type": fields.Text(required=True),
        "iid": fields.Text(required=True),
        "userId": fields.Text(required=True),
        "createdAt": fields.WholeNumber(0, 10**14, required=True),
        "active": fields.Flag(load_default=None),
        "currency": fields.Part(lambda code: fields.read_currency(code, _DIGITS), required=True),
        "amount": fields.Part(fields.read_decimal, required=True),
        "payout": fields.Part(fields.read_decimal, required=True),
        "serverSeedHash": fields.Text(load_default=None),
        "clientSeed": fields.Part(fields.read_exact_text, load_default=None),
        "nonce": fields.WholeNumber(0, MAX_NONCE, load_default=None),
    },
)
_PLAY = FastSchema("a bet", {"stateBlackjack": fields.Part(_STATE.load, required=True)})

SUPPLIER = Stake()

"""The fields of one of Evolution's games. No others are read, so no personal data is.

An id or an amount that cannot be read rejects the game. Cards and decisions are left as they are
for `hands`, since a game is recorded even if those are not understood.
"""

from decimal import Context, Decimal
from typing import Any

from marshmallow import ValidationError

from domain.money import MAX_MINOR_DIGITS
from domain.rounds.record import MAX_PLAYERS
from importers.files.json_text import parse
from importers.history.fast_load import Data, FastSchema
from importers.parsing import fields

_MAX_BETS = 200  # Of one participant.
_MAX_WORD_LENGTH = 100
_FLOAT = Context(prec=15)  # The digits of a floating-point number that can be trusted.
_NOISE = Decimal("0.0000005")
_OPTIONAL: Data = {"load_default": None}


def as_word(value: object) -> str:
    """Return any value of the source as a short text that can be recorded and shown."""
    text = value if isinstance(value, str) else fields.quoted(value)
    word = "".join(sign if sign.isprintable() else "?" for sign in text[:_MAX_WORD_LENGTH])
    return word.strip() or '""'


def as_object(value: object) -> Data:
    """Return the value if it is an object, and else an empty one."""
    return value if isinstance(value, dict) else {}


def is_resolved(subject: Data) -> bool:
    """Whether a game has the one status under which it is known to have been played out."""
    return str(subject["status"]).lower() == "resolved"


def read_result(value: object) -> object:
    """Read a game's `result`, which the flattened form has as a string of JSON."""
    return parse(value) if isinstance(value, str) and value.lstrip().startswith("{") else value


def _read_amount(value: object) -> Decimal:
    if (amount := fields.read_decimal(value)) < 0:
        raise ValidationError(f"{fields.quoted(value)} is below zero")
    if amount >= 10**MAX_MINOR_DIGITS:
        raise ValidationError(f"{fields.quoted(value)} is over the limit of an amount")
    return _without_noise(amount)


def _without_noise(amount: Decimal) -> Decimal:
    """Return the amount that a floating-point number such as 9.200000000000001 stands for."""
    amount = _FLOAT.plus(amount)
    cents = round(amount, 2)
    return (cents if cents and abs(amount - cents) < _NOISE else round(amount, 8)).normalize()


def _read_table(value: object) -> str | None:
    table = (value.get("id") or value.get("name")) if isinstance(value, dict) else value
    return None if table is None else fields.read_text(table)


GAME_FIELDS: dict[str, fields.Value] = {
    "id": fields.Text(required=True),
    "gameType": fields.Part(as_word, required=True),
    "gameSubType": fields.Part(as_word, **_OPTIONAL),
    "status": fields.Part(as_word, **_OPTIONAL),
    "startedAt": fields.Value(**_OPTIONAL),
    "settledAt": fields.Value(**_OPTIONAL),
    "table": fields.Part(_read_table, **_OPTIONAL),
    "result": fields.Part(read_result, **_OPTIONAL),
}
PLAYER_FIELDS: dict[str, fields.Value] = {
    "playerId": fields.Text(required=True),
    "currency": fields.CurrencyCode(**_OPTIONAL),
    "playMode": fields.Part(as_word, **_OPTIONAL),
    "status": fields.Part(as_word, **_OPTIONAL),
    "seats": fields.Value(**_OPTIONAL),
    "hands": fields.Value(**_OPTIONAL),
}
BET_FIELDS: dict[str, fields.Value] = {
    "code": fields.Part(as_word, **_OPTIONAL),
    "stake": fields.Part(_read_amount, required=True),
    "payout": fields.Part(_read_amount, **_OPTIONAL),
    "transactionId": fields.Part(as_word, **_OPTIONAL),
}

_BET = FastSchema("a bet", BET_FIELDS)
_PARTICIPANT = FastSchema(
    "a participant", PLAYER_FIELDS | {"bets": fields.Items(_BET.load, _MAX_BETS, required=True)}
)
_GAME = FastSchema(
    "a game",
    GAME_FIELDS | {"participants": fields.Items(_PARTICIPANT.load, MAX_PLAYERS, required=True)},
)


def load_game(value: Any) -> Data:
    """Read a game, with its participants and their bets. Raises ValidationError."""
    return _GAME.load(value)

"""Read a move that the table's page has sent."""

from typing import Any, get_args

from flask import request
from marshmallow import Schema, ValidationError

from importers.parsing.fields import Choice, Items, Part, Text, WholeNumber, problems, read_decimal
from service.play.moves import Chips, Move, Name, Spot
from web.requests.errors import FieldsError

_MAX_BOXES = 7


class _Place(Schema):
    box = WholeNumber(1, _MAX_BOXES, required=True)
    spot = Choice(get_args(Spot), required=True)


class _Chips(_Place):
    amount = Part(read_decimal, required=True)


_CHIPS = _Chips()


class _Move(Schema):
    move = Choice(get_args(Name), required=True)
    version = Text(required=True)
    bets = Items(lambda sent: Chips(**_CHIPS.load(sent)), 2 * _MAX_BOXES, load_default=None)


class _Bet(_Move, _Chips):
    pass


class _Removal(_Move, _Place):
    pass


class _Seed(_Move):
    seed = Text(required=True)


_SCHEMAS: dict[str, Schema] = {"bet": _Bet(), "remove": _Removal(), "seed": _Seed()}
_ANY_OTHER_MOVE = _Move()


def move_in_request() -> Move:
    """Read the request's JSON body as a move, or raise FieldsError."""
    try:
        sent: Any = request.get_json(silent=True)
    except RecursionError:
        sent = None
    if not isinstance(sent, dict):
        raise FieldsError([("body", "must be a JSON object, sent as application/json")], 400)
    schema = _SCHEMAS.get(str(sent.get("move")).strip().lower(), _ANY_OTHER_MOVE)
    try:
        move = schema.load(sent)
    except ValidationError as error:
        causes = dict(problems(error.messages))
        raise FieldsError(causes.items(), message=_for_the_player(sent, causes)) from None
    return Move(move.pop("move"), **move)


def _for_the_player(sent: dict[str, Any], causes: dict[str, str]) -> str | None:
    """Return a sentence on what the player typed, if that is all that is wrong."""
    if causes.keys() == {"amount"} and isinstance(sent.get("amount"), str):
        return "Pick a chip, or type an amount in figures under Other."
    if causes.keys() == {"seed"}:
        return f"Your seed {causes['seed']}."
    return None

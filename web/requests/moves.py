"""Read a move that the table's page has sent."""

from typing import Any, get_args

from flask import request
from marshmallow import Schema, ValidationError

from importers.parsing import fields as f
from service.play.moves import Chips, Move, Name, Spot
from web.requests.errors import FieldsError

_MAX_BOXES = 7


class _Place(Schema):
    box = f.WholeNumber(1, _MAX_BOXES, required=True)
    spot = f.Choice(get_args(Spot), required=True)


class _Chips(_Place):
    amount = f.Part(f.read_decimal, required=True)


class _Move(Schema):
    move = f.Choice(get_args(Name), required=True)
    version = f.Text(required=True)
    bets = f.Items(lambda x: Chips(**_Chips().load(x)), 2 * _MAX_BOXES, load_default=None)


class _Bet(_Move, _Chips):
    pass


class _Removal(_Move, _Place):
    pass


class _Seed(_Move):
    seed = f.Text(required=True)


_SCHEMAS: dict[str, type[Schema]] = {"bet": _Bet, "remove": _Removal, "seed": _Seed}


def move_in_request() -> Move:
    try:
        sent: Any = request.get_json(silent=True)
    except RecursionError:
        sent = None
    if not isinstance(sent, dict):
        raise FieldsError([("body", "must be a JSON object, sent as application/json")], 400)
    try:
        read = _SCHEMAS.get(str(sent.get("move")).strip().lower(), _Move)().load(sent)
    except ValidationError as error:
        problems = dict(f.problems(error.messages))
        raise FieldsError(problems.items(), message=_for_the_player(sent, problems)) from None
    return Move(read.pop("move"), **read)


def _for_the_player(sent: dict[str, Any], problems: dict[str, str]) -> str | None:
    """Return a sentence on what the player typed, if that is all that is wrong."""
    if problems.keys() == {"amount"} and isinstance(sent.get("amount"), str):
        return "Pick a chip, or type an amount in figures under Other."
    if problems.keys() == {"seed"}:
        return f"Your seed {problems['seed']}."
    return None

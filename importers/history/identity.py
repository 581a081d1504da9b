"""Salvage the id of a round or a row that was rejected."""

from collections.abc import Callable
from typing import Any, Literal

from marshmallow import ValidationError

from importers.parsing.fields import read_source, read_text
from importers.reading import Identity


def identity_of(
    kind: Literal["round", "transaction"], id_: object, source: object, player: object = None
) -> Identity | None:
    """Return the identity that these values give, or None if the id cannot be read."""
    text = _readable(read_text, id_)
    if text is None:
        return None
    return Identity(kind, text, _readable(read_source, source), _readable(read_text, player))


def identity_of_round(history: Any) -> Identity | None:
    """Return the identity of parsed round history, whatever is wrong with the rest of it."""
    if not isinstance(history, dict):
        return None
    player = _first_player(history.get("boxes")) if history.get("partial") else None
    return identity_of("round", history.get("round"), history.get("source"), player)


def _first_player(boxes: Any) -> object:
    for box in boxes if isinstance(boxes, list) else ():
        if isinstance(box, dict) and (
            player := box.get("player") or _first_player(box.get("behind"))
        ):
            return player
    return None


def _readable(read: Callable[[object], str], value: object) -> str | None:
    try:
        return None if value is None else read(value)
    except (ValidationError, ValueError):
        return None

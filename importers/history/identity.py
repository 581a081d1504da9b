"""Salvage the id of a round or a row that was rejected."""

from typing import Any, Literal

from importers.parsing.fields import read_source, read_text, try_to_read
from importers.reading import Identity


def identity_of(
    kind: Literal["round", "transaction"], id_: object, source: object, player: object = None
) -> Identity | None:
    """Return the identity that these values give, or None if the id cannot be read."""
    text = try_to_read(read_text, id_)
    if text is None:
        return None
    return Identity(kind, text, try_to_read(read_source, source), try_to_read(read_text, player))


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

"""Events as they are stored, but for the hole card of a round that is still open."""

import json
from collections.abc import Sequence
from typing import Any

from domain import events as e
from domain import stored
from domain.errors import UnknownError
from domain.rounds.fold import fold
from domain.words import counted
from journal.reader import Reader
from journal.round_versions import read_tellings
from journal.seal import hash_of
from journal.tables import Row
from projections.runner.views import position_of
from proofs.encoding import to_base64
from replay.evidence.proof_files import proof_text
from service.core.home import Home
from service.rounds.replay import find_round

_A_CARD = stored.TOPICS[e.CardDealt]


def events_after(home: Home, position: int, limit: int) -> list[dict[str, Any]]:
    stop = min(position + limit, home.journal.last_position())
    return _shown(home.journal, home.journal.rows_after(position, stop))


def events_of_round(home: Home, reference: str) -> list[dict[str, Any]]:
    with home.views.current() as connection:
        located, stop = find_round(connection, reference), position_of(connection)
    return _shown(home.journal, list(home.journal.rows_of([located.stream], stop)))


def inclusion(home: Home, position: int) -> dict[str, Any]:
    seal = home.journal.seal()
    if position > seal.size:
        events = counted(seal.size, "event")
        raise UnknownError(f"The journal has {events}, and none at {position:,}.")
    (row,) = home.journal.rows_after(position - 1, position)
    proof = proof_text(seal.inclusion_proof(position))
    leaf = to_base64(hash_of(row))
    return {"position": position, "hash": leaf, "proof": proof, "checkpoint": seal.signed}


def _shown(journal: Reader, rows: Sequence[Row]) -> list[dict[str, Any]]:
    hole_cards = {row[0]: row[1] for row in rows if row[3] == _A_CARD and _is_hole_card(row)}
    tellings = read_tellings(journal, list(hole_cards.values()))
    # Another version of an open round may well have the same hole card.
    rivals = {s: x.opened.contests for s, x in tellings.items() if x.state == "contests"}
    tellings |= read_tellings(journal, list(filter(None, rivals.values())))
    is_open = {stream for stream, x in tellings.items() if fold(x.events).status == "open"}
    hidden = {at for at, s in hole_cards.items() if s in is_open or rivals.get(s) in is_open}
    return [
        {"position": position, "stream": stream, "version": version, "topic": topic}
        | {"hidden": position in hidden, "body": None if position in hidden else json.loads(body)}
        for position, stream, version, topic, body in rows
    ]


def _is_hole_card(row: Row) -> bool:
    event = stored.decode(*row[1:])
    return isinstance(event, e.CardDealt) and event.to == "hole"

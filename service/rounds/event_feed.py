"""Serve events as they are stored, hiding the hole card of any round that is still open."""

import json
from collections.abc import Sequence
from typing import Any

from domain import events as e
from domain import stored
from domain.errors import UnknownError
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from domain.words import counted
from journal.reader import Reader
from journal.round_versions import each_round_version
from journal.seal import hash_of
from journal.tables import Row
from projections.runner.views import position_of
from proofs.encoding import to_base64
from replay.evidence.proof_files import proof_text
from service.core.home import Home
from service.rounds.replay import find_round

_CARD_DEALT = stored.TOPICS[e.CardDealt]


def events_after(home: Home, position: int, limit: int) -> list[dict[str, Any]]:
    stop = min(position + limit, home.journal.last_position())
    return _events_json(home.journal, home.journal.rows_after(position, stop))


def events_of_round(home: Home, reference: str) -> list[dict[str, Any]]:
    with home.views.current() as connection:
        located, stop = find_round(connection, reference), position_of(connection)
    return _events_json(home.journal, list(home.journal.rows_of([located.stream], stop)))


def inclusion_json(home: Home, position: int) -> dict[str, Any]:
    """Return the proof that the event at a position is in the latest checkpoint."""
    seal = home.journal.seal()
    if position > seal.size:
        events = counted(seal.size, "event")
        raise UnknownError(f"The journal has {events}, and none at {position:,}.")
    (row,) = home.journal.rows_after(position - 1, position)
    proof = proof_text(seal.inclusion_proof(position))
    leaf = to_base64(hash_of(row))
    return {"position": position, "hash": leaf, "proof": proof, "checkpoint": seal.signed}


def _events_json(journal: Reader, rows: Sequence[Row]) -> list[dict[str, Any]]:
    hidden = _secret_positions(journal, rows)
    return [
        {"position": position, "stream": stream, "version": version, "topic": topic}
        | {"hidden": position in hidden, "body": None if position in hidden else json.loads(body)}
        for position, stream, version, topic, body in rows
    ]


def _secret_positions(journal: Reader, rows: Sequence[Row]) -> set[int]:
    """Return the positions of the hole cards among these rows that nobody may see yet."""
    stream_at = {
        position: stream
        for position, stream, version, topic, body in rows
        if topic == _CARD_DEALT and is_hole_card(stored.decode(stream, version, topic, body))
    }
    open_streams: set[str] = set()
    contested: dict[str, str] = {}
    for version in each_round_version(journal, list(set(stream_at.values()))):
        if _is_open(version):
            open_streams.add(version.stream)
        if version.state == "contests" and version.opened.contests:
            contested[version.stream] = version.opened.contests
    # A version that contests an open round may well have the same hole card.
    for version in each_round_version(journal, list(set(contested.values()))):
        if _is_open(version):
            open_streams.add(version.stream)
    return {
        position
        for position, stream in stream_at.items()
        if stream in open_streams or contested.get(stream) in open_streams
    }


def _is_open(version: RoundVersion) -> bool:
    return fold(version.events).status == "open"


def is_hole_card(event: e.Event) -> bool:
    return isinstance(event, e.CardDealt) and event.to == "hole"

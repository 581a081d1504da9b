"""Replay one round from its events."""

import unicodedata
from typing import Any

from msgspec import Struct

from domain import events as e
from domain.errors import CutcardError
from domain.fold import opening_of
from domain.rules import Ruleset
from domain.streams import import_stream
from domain.times import format_time, time_in_words
from projections.rounds import Located, locate
from replay.referee import Judgement, judge
from replay.steps import Step, step_json, tell
from replay.verdict import settlement_json, verdict_json
from service.home import Home


class UnknownRoundError(CutcardError):
    pass


class Replay(Struct):
    opened: e.RoundOpened
    rules: Ruleset
    judgement: Judgement
    steps: list[Step]
    came_from: list[str]  # The file and line of each record of it.

    @property
    def particulars(self) -> list[tuple[str, str]]:
        opened, record = self.opened, self.judgement.record
        known = [
            ("source", opened.source + (" (play money)" if opened.book == "play" else "")),
            ("played", time_in_words(record.time) if record.time else "not known"),
            ("table", opened.table),
            ("shoe", opened.shoe),
            ("rules", f"{self.judgement.verdict.ruleset}, digest {opened.ruleset[:12]}"),
            ("status", f"void: {record.reason}" if record.reason else record.status),
            ("recorded", time_in_words(opened.recorded_at)),
            *(("from", place) for place in self.came_from),
        ]
        return [(name, value) for name, value in known if value]


def replay(home: Home, reference: str) -> Replay:
    """`reference` is a round's id, or SOURCE/ID."""
    located = _locate(home, reference)
    events = home.journal.read(located.stream)
    opened = opening_of(events)
    rules = home.journal.ruleset(opened.ruleset)
    judgement = judge(located.stream, events, rules, located.in_shoe)
    return Replay(opened, rules, judgement, tell(events), _came_from(home, events))


def replay_json(replayed: Replay) -> dict[str, Any]:
    opened, record = replayed.opened, replayed.judgement.record
    return verdict_json(replayed.judgement.verdict) | {
        "status": record.status,
        "book": opened.book,
        "time": format_time(record.time) if record.time else None,
        "table": opened.table,
        "shoe": opened.shoe,
        "ruleset_digest": opened.ruleset,
        "steps": [step_json(step) for step in replayed.steps],
        "settlements": [settlement_json(bet) for bet in replayed.judgement.settlements],
    }


def _locate(home: Home, reference: str) -> Located:
    reference = unicodedata.normalize("NFC", reference.strip().encode(errors="replace").decode())
    source, slash, round_id = reference.partition("/")
    with home.views.current() as connection:
        # SOURCE/ID goes first, so that there is a way to name every round.
        found = (slash and locate(connection, round_id, source)) or locate(connection, reference)
    if not found:
        raise UnknownRoundError(f"Unknown round {reference!r}: the journal has no such id.")
    if len(found) > 1:
        choices = " or ".join(f"{match.source}/{match.round}" for match in found)
        raise UnknownRoundError(f"Several sources have a round {reference!r}: name {choices}.")
    return found[0]


def _came_from(home: Home, events: list[e.Event]) -> list[str]:
    places = []
    for event in events:
        if isinstance(event, e.RoundOpened | e.RoundContinued | e.RoundContested) and event.origin:
            started = home.journal.read(import_stream(event.origin.import_id))[:1]
            file = next((x.file for x in started if isinstance(x, e.ImportStarted)), "a file")
            note = " (the conflicting version)" if isinstance(event, e.RoundContested) else ""
            places.append(f"{file}, line {event.origin.line}{note}")
    return places

"""Replay one round from its events."""

import unicodedata
from typing import Any

from msgspec import Struct, field
from sqlalchemy import Connection

from domain import events as e
from domain.errors import CutcardError
from domain.fold import opening_of
from domain.rules import Ruleset
from domain.streams import import_stream
from domain.times import format_time, time_in_words
from projections.rounds import Located, locate
from projections.shoes import latest_shoe, place_rounds, read_shoes, rounds_from
from projections.views import position_of
from replay.card_count import Excess
from replay.dealing import Dealing
from replay.referee import Judgement, judge
from replay.shoe import CommittedShoe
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
    shoe: CommittedShoe | None
    came_from: list[str] = field(default_factory=list)  # The file and line of each record of it.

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

    @property
    def shuffle_particulars(self) -> list[tuple[str, str]]:
        shoe = self.shoe
        if shoe is None or shoe.committed is None:
            return []
        seed = "secret until the shoe is retired"
        if shoe.retired:
            seed = shoe.retired.seed or "not revealed"
        added = [("player's seed", f'"{x.seed}", from {x.player}') for x in shoe.player_seeds]
        return [
            ("commitment", shoe.committed.commitment),
            *(added or [("player's seed", "none, so the table alone decided the order")]),
            ("table's seed", seed),
            ("cards before", f"{self.opened.cards_before} had been dealt from the shoe"),
        ]


def replay(home: Home, reference: str) -> Replay:
    """`reference` is a round's id, or SOURCE/ID."""
    journal, dealing = home.journal, None
    with home.views.current() as connection:
        located, stop = find_round(connection, reference), position_of(connection)
        placed = journal.read_placed([located.stream], stop)
        events = [event for _, event in placed.get(located.stream, [])]
        opened = opening_of(events)
        if name := opened.committed_shoe:
            shoe = read_shoes(journal, [name], stop)[name]
            if shoe.retired:
                placed |= journal.read_placed(rounds_from(connection, [name]), stop)
            is_latest = latest_shoe(connection, opened.table) == name
            dealing = place_rounds(shoe, placed, is_latest)[located.stream]
        located.require_all(len(events) + (dealing.shoe.events if dealing else 0))
    rules = journal.ruleset(opened.ruleset)
    replayed = replay_events(located.stream, events, rules, located.in_shoe, dealing)
    replayed.came_from = _came_from(home, events)
    return replayed


def replay_events(
    stream: str,
    events: list[e.Event],
    rules: Ruleset,
    in_shoe: list[Excess] | None,
    dealing: Dealing | None,
) -> Replay:
    judgement = judge(stream, events, rules, in_shoe, dealing)
    return Replay(
        opening_of(events), rules, judgement, tell(events), dealing.shoe if dealing else None
    )


def replay_json(replayed: Replay) -> dict[str, Any]:
    opened, record = replayed.opened, replayed.judgement.record
    return verdict_json(replayed.judgement.verdict) | {
        "status": record.status,
        "book": opened.book,
        "time": format_time(record.time) if record.time else None,
        "table": opened.table,
        "shoe": opened.shoe,
        "ruleset_digest": opened.ruleset,
        "shuffle": _shuffle_json(replayed),
        "steps": [step_json(step) for step in replayed.steps],
        "settlements": [settlement_json(bet) for bet in replayed.judgement.settlements],
    }


def _shuffle_json(replayed: Replay) -> dict[str, Any] | None:
    shoe = replayed.shoe
    if shoe is None or shoe.committed is None:
        return None
    return {
        "commitment": shoe.committed.commitment,
        "player_seeds": player_seeds_json(shoe.player_seeds),
        "seed": shoe.retired.seed if shoe.retired else None,
        "decks": shoe.committed.decks,
        "cards_before": replayed.opened.cards_before,
    }


def player_seeds_json(seeds: list[e.PlayerSeedAdded]) -> list[dict[str, str]]:
    return [{"player": added.player, "seed": added.seed} for added in seeds]


def find_round(connection: Connection, reference: str) -> Located:
    reference = unicodedata.normalize("NFC", reference.strip().encode(errors="replace").decode())
    source, slash, round_id = reference.partition("/")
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

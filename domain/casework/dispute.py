"""A player's complaint, from his words to our answer."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from domain.casework import events as d
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event
from domain.streams import RoundKey

TIME_TO_ACKNOWLEDGE = timedelta(hours=24)
TIME_TO_DECIDE = timedelta(weeks=8)
MAX_ROUNDS = 20
MAX_NOTES = 500


class Dispute:
    """Each command gives the events that it adds: none, if it has been carried out already."""

    def __init__(self, id_: str, events: Sequence[Event]) -> None:
        if not events or not isinstance(opened := events[0], d.DisputeOpened):
            raise DamagedJournalError(f"The events of dispute {id_} do not start with its opening.")
        self.id = id_
        self.opened = opened
        self.events = events
        self.owner = opened.by
        self.rounds: list[RoundKey] = []
        self.notes: dict[str, d.DisputeNoted] = {}
        self.acknowledge_by, self.decide_by = opened.acknowledge_by, opened.decide_by
        self.acknowledged_at: datetime | None = None
        self.decision: d.DisputeDecided | None = None
        self.turns: list[d.DisputeDecided | d.DisputeReopened] = []
        for event in events[1:]:
            self._evolve(event)

    @property
    def player(self) -> str:
        return self.opened.player

    @property
    def status(self) -> str:
        if self.decision:
            return self.decision.outcome
        return "acknowledged" if self.acknowledged_at else "new"

    @property
    def next_deadline(self) -> datetime | None:
        if self.decision:
            return None
        return self.decide_by if self.acknowledged_at else self.acknowledge_by

    def add_round(self, key: RoundKey, by: str, at: datetime) -> list[Event]:
        if key in self.rounds:
            return []
        self._require_open("add a round")
        if len(self.rounds) >= MAX_ROUNDS:
            raise _refusal("add a round", f"a dispute takes up to {MAX_ROUNDS}")
        return [d.DisputeRoundAdded(by, at, *key)]

    def remove_round(self, key: RoundKey, by: str, at: datetime) -> list[Event]:
        if key not in self.rounds:
            return []
        self._require_open("remove a round")
        return [d.DisputeRoundRemoved(by, at, *key)]

    def assign(self, owner: str, by: str, at: datetime) -> list[Event]:
        if owner == self.owner:
            return []
        self._require_open("change the owner")
        return [d.DisputeAssigned(by, at, owner)]

    def reschedule(
        self, acknowledge_by: datetime, decide_by: datetime, by: str, at: datetime
    ) -> list[Event]:
        if (acknowledge_by, decide_by) == (self.acknowledge_by, self.decide_by):
            return []
        self._require_open("move the deadlines")
        if not self.opened.received_at <= acknowledge_by <= decide_by:
            order = "the complaint comes first, then the acknowledgement, then the decision"
            raise _refusal("move the deadlines", order)
        return [d.DisputeRescheduled(by, at, acknowledge_by, decide_by)]

    def acknowledge(self, by: str, at: datetime) -> list[Event]:
        return [] if self.acknowledged_at else [d.DisputeAcknowledged(by, at)]

    def note(self, key: str, note: str, by: str, at: datetime) -> list[Event]:
        if len(self.notes) >= MAX_NOTES:
            raise _refusal("add a note", f"a dispute takes up to {MAX_NOTES}")
        return [d.DisputeNoted(by, at, key, note)]

    def decide(
        self, outcome: d.Ruling, reason: str, grounds: Sequence[d.Ground], by: str, at: datetime
    ) -> list[Event]:
        self._require_open("decide it")
        return [d.DisputeDecided(by, at, outcome, reason, tuple(grounds))]

    def reopen(self, reason: str, by: str, at: datetime) -> list[Event]:
        if not self.decision:
            raise _refusal("reopen it", "it is open")
        return [d.DisputeReopened(by, at, reason)]

    def _require_open(self, move: str) -> None:
        if self.decision:
            done = f"{self.decision.by} has already {self.decision.outcome} dispute {self.id}"
            raise _refusal(move, f"{done}. Reopen it first")

    def _evolve(self, event: Event) -> None:
        match event:
            case d.DisputeRoundAdded():
                self.rounds.append((event.source, event.round))
            case d.DisputeRoundRemoved():
                self.rounds = [key for key in self.rounds if key != (event.source, event.round)]
            case d.DisputeAssigned():
                self.owner = event.owner
            case d.DisputeRescheduled():
                self.acknowledge_by, self.decide_by = event.acknowledge_by, event.decide_by
            case d.DisputeAcknowledged():
                self.acknowledged_at = event.at
            case d.DisputeNoted():
                self.notes[event.key] = event
            case d.DisputeDecided():
                self.turns.append(event)
                self.decision = event
                self.acknowledged_at = self.acknowledged_at or event.at  # An answer is one too.
            case d.DisputeReopened():
                self.turns.append(event)
                self.decision = None


def opening(
    player: str, words: str, received_at: datetime, by: str, at: datetime
) -> d.DisputeOpened:
    """The deadlines run from when the player complained, not from when it was typed in."""
    if received_at > at:
        raise _refusal("open the dispute", "the time that it was received is still to come")
    start = received_at.replace(second=0, microsecond=0)
    deadlines = start + TIME_TO_ACKNOWLEDGE, start + TIME_TO_DECIDE
    return d.DisputeOpened(by, at, player, words, start, *deadlines)


def _refusal(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "dispute", reason)

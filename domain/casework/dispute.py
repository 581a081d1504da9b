"""A player's complaint, from their words to our answer.

It is an immutable aggregate: a command returns entries to save, and `mutate_dispute` gives the
state that follows from each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from domain.casework.events import (
    DisputeAcknowledged,
    DisputeAssigned,
    DisputeDecided,
    DisputeNoted,
    DisputeOpened,
    DisputeReopened,
    DisputeRescheduled,
    DisputeRoundAdded,
    DisputeRoundRemoved,
    Ground,
    Ruling,
)
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event
from domain.streams import (
    DISPUTE_PREFIX,
    Entry,
    RoundKey,
    aggregate_projector,
    dispute_stream,
    entries,
)

TIME_TO_ACKNOWLEDGE = timedelta(hours=24)
TIME_TO_DECIDE = timedelta(weeks=8)
MAX_ROUNDS = 20
MAX_NOTES = 500


@dataclass(frozen=True, kw_only=True)
class Dispute:
    """A dispute's current state. A command that would change nothing returns no entries."""

    id: str
    events: tuple[Event, ...]
    opened: DisputeOpened
    owner: str
    acknowledge_by: datetime
    decide_by: datetime
    notes: Mapping[str, DisputeNoted]  # By key.
    rounds: tuple[RoundKey, ...] = ()
    acknowledged_at: datetime | None = None
    decision: DisputeDecided | None = None
    turns: tuple[DisputeDecided | DisputeReopened, ...] = ()  # Every decision and reopening.

    @property
    def version(self) -> int:
        return len(self.events)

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

    def add_round(self, key: RoundKey, by: str, at: datetime) -> list[Entry]:
        if key in self.rounds:
            return []
        self._require_open("add a round")
        if len(self.rounds) >= MAX_ROUNDS:
            raise _error("add a round", f"a dispute takes up to {MAX_ROUNDS}")
        return self._next_entries(DisputeRoundAdded(by, at, *key))

    def remove_round(self, key: RoundKey, by: str, at: datetime) -> list[Entry]:
        if key not in self.rounds:
            return []
        self._require_open("remove a round")
        return self._next_entries(DisputeRoundRemoved(by, at, *key))

    def assign(self, owner: str, by: str, at: datetime) -> list[Entry]:
        if owner == self.owner:
            return []
        self._require_open("change the owner")
        return self._next_entries(DisputeAssigned(by, at, owner))

    def reschedule(
        self, acknowledge_by: datetime, decide_by: datetime, by: str, at: datetime
    ) -> list[Entry]:
        if (acknowledge_by, decide_by) == (self.acknowledge_by, self.decide_by):
            return []
        self._require_open("move the deadlines")
        if not self.opened.received_at <= acknowledge_by <= decide_by:
            order = "the complaint comes first, then the acknowledgement, then the decision"
            raise _error("move the deadlines", order)
        return self._next_entries(DisputeRescheduled(by, at, acknowledge_by, decide_by))

    def acknowledge(self, by: str, at: datetime) -> list[Entry]:
        return [] if self.acknowledged_at else self._next_entries(DisputeAcknowledged(by, at))

    def add_note(self, key: str, note: str, by: str, at: datetime) -> list[Entry]:
        if len(self.notes) >= MAX_NOTES:
            raise _error("add a note", f"a dispute takes up to {MAX_NOTES}")
        return self._next_entries(DisputeNoted(by, at, key, note))

    def decide(
        self, outcome: Ruling, reason: str, grounds: Sequence[Ground], by: str, at: datetime
    ) -> list[Entry]:
        self._require_open("decide it")
        return self._next_entries(DisputeDecided(by, at, outcome, reason, tuple(grounds)))

    def reopen(self, reason: str, by: str, at: datetime) -> list[Entry]:
        if not self.decision:
            raise _error("reopen it", "it is open")
        return self._next_entries(DisputeReopened(by, at, reason))

    def _require_open(self, move: str) -> None:
        if self.decision:
            done = f"{self.decision.by} has already {self.decision.outcome} dispute {self.id}"
            raise _error(move, f"{done}. Reopen it first")

    def _next_entries(self, event: Event) -> list[Entry]:
        return [Entry(dispute_stream(self.id), self.version + 1, event)]


def opening(player: str, words: str, received_at: datetime, by: str, at: datetime) -> DisputeOpened:
    """Make a dispute's first event. The deadlines run from when the player complained."""
    if received_at > at:
        raise _error("open the dispute", "the time that it was received is still to come")
    start = received_at.replace(second=0, microsecond=0)
    return DisputeOpened(
        by=by,
        at=at,
        player=player,
        words=words,
        received_at=start,
        acknowledge_by=start + TIME_TO_ACKNOWLEDGE,
        decide_by=start + TIME_TO_DECIDE,
    )


def mutate_dispute(entry: Entry, dispute: Dispute | None) -> Dispute:
    """Return the dispute as it is after this entry."""
    if dispute is None:
        return _opened(entry.originator_id.removeprefix(DISPUTE_PREFIX), entry.event)
    dispute = replace(dispute, events=(*dispute.events, entry.event))
    match event := entry.event:
        case DisputeRoundAdded():
            return replace(dispute, rounds=(*dispute.rounds, (event.source, event.round)))
        case DisputeRoundRemoved():
            kept = tuple(key for key in dispute.rounds if key != (event.source, event.round))
            return replace(dispute, rounds=kept)
        case DisputeAssigned():
            return replace(dispute, owner=event.owner)
        case DisputeRescheduled():
            return replace(dispute, acknowledge_by=event.acknowledge_by, decide_by=event.decide_by)
        case DisputeAcknowledged():
            return replace(dispute, acknowledged_at=event.at)
        case DisputeNoted():
            return replace(dispute, notes={**dispute.notes, event.key: event})
        case DisputeDecided():
            return replace(
                dispute,
                decision=event,
                turns=(*dispute.turns, event),
                acknowledged_at=dispute.acknowledged_at or event.at,  # A decision acknowledges.
            )
        case DisputeReopened():
            return replace(dispute, decision=None, turns=(*dispute.turns, event))
    return dispute


project_dispute = aggregate_projector(mutate_dispute)


def dispute_from(id_: str, events: Sequence[Event]) -> Dispute:
    """Project a dispute from events that the caller has at hand."""
    dispute = project_dispute(None, entries(dispute_stream(id_), events))
    if dispute is None:
        raise _no_opening(id_)
    return dispute


def _opened(id_: str, event: Event) -> Dispute:
    if not isinstance(event, DisputeOpened):
        raise _no_opening(id_)
    return Dispute(
        id=id_,
        events=(event,),
        opened=event,
        owner=event.by,
        acknowledge_by=event.acknowledge_by,
        decide_by=event.decide_by,
        notes={},
    )


def _no_opening(id_: str) -> DamagedJournalError:
    return DamagedJournalError(f"The events of dispute {id_} do not start with its opening.")


def _error(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "dispute", reason)

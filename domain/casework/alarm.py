"""The closing of a fairness alarm, which one person proposes and another approves or declines.

It is an immutable aggregate: a command returns entries to save. Two commands at once need the same
version of its stream, so only one commits.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from domain.casework.events import AlarmClosed, AlarmClosingDeclined, AlarmClosingProposed
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event
from domain.streams import Entry, alarm_stream

MAX_PROPOSALS = 100

Raised = Mapping[str, str]  # By test with an alarm, the round at which it first had one.


class Proposal(NamedTuple):
    made: AlarmClosingProposed
    answer: AlarmClosingDeclined | AlarmClosed | None = None


@dataclass(frozen=True)
class Alarm:
    """The proposals to close a table's alarm, the earliest first. Only the last can be answered."""

    id: str
    version: int
    proposals: tuple[Proposal, ...]

    @property
    def closed(self) -> AlarmClosed | None:
        answer = self.proposals[-1].answer if self.proposals else None
        return answer if isinstance(answer, AlarmClosed) else None

    def proposal(self, key: str) -> Proposal | None:
        return next((each for each in self.proposals if each.made.key == key), None)

    def waiting(self, raised: Raised) -> AlarmClosingProposed | None:
        """Return the proposal that can still be approved, if there is one."""
        for made, answer in self.proposals[-1:]:
            if not answer and not _why_lapsed(made, raised):
                return made
        return None

    def propose(self, proposed: AlarmClosingProposed) -> list[Entry]:
        """Return the entry of a proposal. It takes the place of one that has lapsed."""
        move = "propose to close the alarm"
        if self.closed:
            raise _error(move, f"{self.closed.by} has closed it")
        if not proposed.raised:
            raise _error(move, _GONE)
        if other := self.waiting(proposed.raised):
            raise _error(move, f"{other.by} has proposed that already")
        if len(self.proposals) >= MAX_PROPOSALS:
            raise _error(move, f"an alarm takes up to {MAX_PROPOSALS} proposals")
        return self._next_entries(proposed)

    def approve(self, key: str, closed: AlarmClosed, raised: Raised) -> list[Entry]:
        """Return the closing, or no entries if this proposal has been approved already."""
        move = "close the alarm"
        made, answer = self._latest(key, move)
        if closed.by == made.by:
            raise _error(move, "you proposed it, so another person has to")
        if isinstance(answer, AlarmClosingDeclined):
            raise _error(move, f"{answer.by} has declined the proposal")
        if answer:
            return []
        if why := _why_lapsed(made, raised):
            raise _error(move, why)
        return self._next_entries(closed)

    def decline(self, key: str, declined: AlarmClosingDeclined) -> list[Entry]:
        """Return the entry that declines a proposal. This is also how its proposer withdraws it."""
        move = "decline the proposal"
        if answer := self._latest(key, move).answer:
            raise _error(move, f"{answer.by} has {'approved' if self.closed else 'declined'} it")
        return self._next_entries(declined)

    def _latest(self, key: str, move: str) -> Proposal:
        if not self.proposals or self.proposals[-1].made.key != key:
            raise _error(move, "that is not the latest proposal. Look at the alarm again")
        return self.proposals[-1]

    def _next_entries(self, event: Event) -> list[Entry]:
        return [Entry(alarm_stream(self.id), self.version + 1, event)]


def alarm_from(id_: str, events: Iterable[Event]) -> Alarm:
    """Project an alarm from its stream, which is empty until someone proposes to close it."""
    proposals: list[Proposal] = []
    version = 0
    for version, event in enumerate(events, 1):
        if isinstance(event, AlarmClosingProposed):
            proposals.append(Proposal(event))
        elif proposals and isinstance(event, AlarmClosingDeclined | AlarmClosed):
            proposals[-1] = Proposal(proposals[-1].made, event)
        else:
            raise DamagedJournalError(f"Event {version} of alarm {id_} answers no proposal.")
    return Alarm(id_, version, tuple(proposals))


_GONE = "it has gone, after a correction"


def _why_lapsed(proposed: AlarmClosingProposed, raised: Raised) -> str:
    """Return why a proposal no longer fits the alarm, or "" if it does."""
    if not raised:
        return _GONE
    if raised.keys() - proposed.raised.keys():
        return "other tests have alarmed since the proposal, so it has to be proposed again"
    if raised.items() - proposed.raised.items():
        return "a correction has changed it since the proposal, so it has to be proposed again"
    return ""


def _error(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "alarm", reason)

"""Findings that one person proposes to accept though a player may be owed, and another answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from domain.casework.events import (
    AcceptanceMade,
    FindingAccepted,
    WriteOffApproved,
    WriteOffDeclined,
    WriteOffListed,
    WriteOffProposed,
)
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event
from domain.money import Currency
from domain.streams import Entry, acceptance_stream, entries, write_off_stream


@dataclass(frozen=True)
class WriteOff:
    """A proposal, with its findings and its one answer.

    Two answers at once need the same version of its stream, so only one commits.
    """

    id: str
    proposed: WriteOffProposed
    lines: Sequence[WriteOffListed]
    answer: WriteOffApproved | WriteOffDeclined | None

    @property
    def state(self) -> str:
        if self.answer is None:
            return "proposed"
        return "approved" if isinstance(self.answer, WriteOffApproved) else "declined"

    @property
    def owed(self) -> list[tuple[Currency, int]]:
        """What its findings left players owed when it was proposed, as far as that is known."""
        return [(Currency(each.currency, each.digits), each.amount) for each in self.proposed.owed]

    def approve(self, by: str, at: datetime) -> list[Entry]:
        """Return the approval and the acceptance that it makes, or nothing if it is approved."""
        if by == self.proposed.by:
            raise _error("approve it", "you proposed it, so another person has to")
        if isinstance(self.answer, WriteOffDeclined):
            raise _error("approve it", f"{self.answer.by} has declined it")
        if self.answer:
            return []
        made = AcceptanceMade(by, at, self.proposed.reason, len(self.lines), self.proposed.incident)
        accepted = [
            FindingAccepted(line.source, line.round, line.finding, line.facts)
            for line in self.lines
        ]
        approval = self._answer_with(WriteOffApproved(by, at))
        return approval + entries(acceptance_stream(self.id), [made, *accepted])

    def decline(self, reason: str, by: str, at: datetime) -> list[Entry]:
        """Return the entry that declines it. This is also how the proposer withdraws it."""
        if self.answer:
            raise _error("decline it", f"{self.answer.by} has {self.state} it")
        return self._answer_with(WriteOffDeclined(by, at, reason))

    def _answer_with(self, event: Event) -> list[Entry]:
        return entries(write_off_stream(self.id), [event], after=1 + len(self.lines))


def write_off_from(id_: str, events: Sequence[Event]) -> WriteOff:
    """Read a write-off from all the events of its stream."""
    proposed, last = events[0], events[-1]
    lines = [event for event in events if isinstance(event, WriteOffListed)]
    if not isinstance(proposed, WriteOffProposed) or proposed.findings != len(lines):
        raise DamagedJournalError(f"Write-off {id_} does not have the findings it proposes.")
    answer = last if isinstance(last, WriteOffApproved | WriteOffDeclined) else None
    return WriteOff(id_, proposed, lines, answer)


def _error(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "write-off", reason)

"""A payment that one person proposes, and another approves or declines.

It is an immutable aggregate: a command returns entries to save, and `mutate_adjustment` gives the
state that follows from each.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from domain.casework.events import (
    AdjustmentApproved,
    AdjustmentDeclined,
    AdjustmentListed,
    AdjustmentProposed,
)
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event
from domain.streams import ADJUSTMENT_PREFIX, Entry, adjustment_stream, entries


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """A proposed payment, with its lines and its one answer.

    Two answers at once need the same version of its stream, so only one commits.
    """

    id: str
    version: int
    proposed: AdjustmentProposed
    lines: tuple[AdjustmentListed, ...] = ()
    answer: AdjustmentApproved | AdjustmentDeclined | None = None

    @property
    def state(self) -> str:
        if self.answer is None:
            return "proposed"
        return "approved" if isinstance(self.answer, AdjustmentApproved) else "declined"

    def approve(self, by: str, at: datetime) -> list[Entry]:
        """Return the approval, or no entries if it has been approved already."""
        if by == self.proposed.by:
            raise _error("approve it", "you proposed it, so another person has to")
        if isinstance(self.answer, AdjustmentDeclined):
            raise _error("approve it", f"{self.answer.by} has declined it")
        return [] if self.answer else self._next_entries(AdjustmentApproved(by, at))

    def decline(self, reason: str, by: str, at: datetime) -> list[Entry]:
        """Return the entry that declines it. This is also how the proposer withdraws it."""
        if self.answer:
            raise _error("decline it", f"{self.answer.by} has {self.state} it")
        return self._next_entries(AdjustmentDeclined(by, at, reason))

    def _next_entries(self, event: Event) -> list[Entry]:
        return [Entry(adjustment_stream(self.id), self.version + 1, event)]


def mutate_adjustment(entry: Entry, adjustment: Adjustment | None) -> Adjustment:
    """Return the adjustment as it is after this entry, which is its proposal or its answer."""
    event, version = entry.event, entry.originator_version
    if adjustment is None:
        id_ = entry.originator_id.removeprefix(ADJUSTMENT_PREFIX)
        if not isinstance(event, AdjustmentProposed):
            raise _no_proposal(id_)
        return Adjustment(id=id_, version=version, proposed=event)
    answer = event if isinstance(event, AdjustmentApproved | AdjustmentDeclined) else None
    return replace(adjustment, version=version, answer=answer)


def project_adjustment(
    adjustment: Adjustment | None, history: Iterable[Entry]
) -> Adjustment | None:
    """Apply the entries. The lines are added in one step, since there may be thousands."""
    lines, version = [], 0
    for entry in history:
        version = entry.originator_version
        if adjustment and isinstance(entry.event, AdjustmentListed):
            lines.append(entry.event)
        else:
            adjustment = mutate_adjustment(entry, adjustment)
    if adjustment is None:
        return None
    if adjustment.proposed.lines != len(adjustment.lines) + len(lines):
        raise DamagedJournalError(
            f"Adjustment {adjustment.id} does not have the lines it proposes."
        )
    version = max(version, adjustment.version)
    return replace(adjustment, version=version, lines=(*adjustment.lines, *lines))


def adjustment_from(id_: str, events: Sequence[Event]) -> Adjustment:
    """Project an adjustment from events that the caller has at hand."""
    adjustment = project_adjustment(None, entries(adjustment_stream(id_), events))
    if adjustment is None:
        raise _no_proposal(id_)
    return adjustment


def _no_proposal(id_: str) -> DamagedJournalError:
    return DamagedJournalError(f"Adjustment {id_} does not start with its proposal.")


def _error(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "adjustment", reason)

"""Money that one person proposes, and another approves."""

from collections.abc import Sequence
from datetime import datetime

from domain.casework import events as d
from domain.errors import DamagedJournalError, RefusedError
from domain.events import Event


class Adjustment:
    """It takes one answer. Two at once need the same version of its stream, so one commits."""

    def __init__(self, id_: str, events: Sequence[Event]) -> None:
        self.id = id_
        self.version = len(events)
        self.lines = [event for event in events if isinstance(event, d.AdjustmentListed)]
        if not events or not isinstance(proposed := events[0], d.AdjustmentProposed):
            raise DamagedJournalError(f"Adjustment {id_} does not start with its proposal.")
        if proposed.lines != len(self.lines):
            raise DamagedJournalError(f"Adjustment {id_} does not have the lines it proposes.")
        self.proposed = proposed
        last = events[-1]
        self.answer = (
            last if isinstance(last, d.AdjustmentApproved | d.AdjustmentDeclined) else None
        )

    @property
    def state(self) -> str:
        if self.answer is None:
            return "proposed"
        return "approved" if isinstance(self.answer, d.AdjustmentApproved) else "declined"

    def approve(self, by: str, at: datetime) -> list[Event]:
        if by == self.proposed.by:
            raise _refusal("approve it", "you proposed it, so another person has to")
        if isinstance(self.answer, d.AdjustmentDeclined):
            raise _refusal("approve it", f"{self.answer.by} has declined it")
        return [] if self.answer else [d.AdjustmentApproved(by, at)]

    def decline(self, reason: str, by: str, at: datetime) -> list[Event]:
        """Whoever proposed it may withdraw it so."""
        if self.answer:
            raise _refusal("decline it", f"{self.answer.by} has {self.state} it")
        return [d.AdjustmentDeclined(by, at, reason)]


def _refusal(move: str, reason: str) -> RefusedError:
    return RefusedError(move, "adjustment", reason)

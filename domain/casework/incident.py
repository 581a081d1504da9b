"""An incident's case: its owner, and the duty to tell the regulator by a deadline.

An incident keeps its id for ever, so findings can join it after the regulator was told. They make
a further notification, with its own deadline.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property

from domain.casework.events import (
    CaseAssigned,
    IncidentRescheduled,
    IncidentTakenUp,
    RegulatorNotTold,
    RegulatorTold,
)
from domain.events import Event

Answer = RegulatorTold | RegulatorNotTold

_DAY = timedelta(days=1)
_MINUTE = timedelta(minutes=1)
_SATURDAY = 5


def working_days_after(time: datetime, days: int) -> datetime:
    """Return the same time of day, so many days from Monday to Friday later, all in UTC."""
    time = time.astimezone(UTC)
    while days:
        time += _DAY
        days -= time.weekday() < _SATURDAY
    return time


@dataclass(frozen=True)
class Notification:
    """One occasion for telling the regulator."""

    number: int  # From 1.
    found_at: datetime  # When Cutcard detected its first finding.
    days: int  # The working days that were allowed then.
    rescheduled: IncidentRescheduled | None
    answer: Answer | None

    @property
    def detected_at(self) -> datetime:
        known_at = self.rescheduled and self.rescheduled.detected_at
        return min(self.found_at, known_at or self.found_at)

    @cached_property
    def deadline(self) -> datetime:
        deadline = self.rescheduled and self.rescheduled.deadline
        return deadline or working_days_after(self.detected_at, self.days)

    @property
    def told(self) -> RegulatorTold | None:
        return self.answer if isinstance(self.answer, RegulatorTold) else None

    @property
    def was_late(self) -> bool:
        return self.told is not None and self.told.told_at > self.deadline


@dataclass
class CaseFile:
    """What staff have recorded about an incident, apart from the notes."""

    is_empty: bool = True
    taken_up: IncidentTakenUp | None = None
    owner: str | None = None
    # Every answer and change of dates. A form says how many it saw, so that an old one cannot act.
    turns: list[Answer | IncidentRescheduled] = field(default_factory=list)
    _answers: dict[int, list[Answer]] = field(default_factory=dict)  # The last one stands.
    _rescheduled: dict[int, IncidentRescheduled] = field(default_factory=dict)

    @property
    def answered_until(self) -> datetime | None:
        """The findings that were detected up to this time have had their answer."""
        return max(map(_reach_of, self._answers.values()), default=None)

    def notifications(
        self, unanswered_since: datetime | None, days_at: Callable[[datetime], int]
    ) -> list[Notification]:
        """Return those that have an answer, and then the one for any findings that have none."""
        found = [answers[0].detected_at for answers in self._answers.values()]
        found += [unanswered_since] if unanswered_since else []
        return [
            Notification(
                number,
                found_at,
                days_at(found_at),
                self._rescheduled.get(number),
                self._answers[number][-1] if number in self._answers else None,
            )
            for number, found_at in enumerate(found, 1)
        ]

    def take(self, event: Event) -> None:
        self.is_empty = False
        match event:
            case IncidentTakenUp():
                self.taken_up = event
            case CaseAssigned():
                self.owner = event.owner
            case IncidentRescheduled():
                self._rescheduled[event.number] = event
                self.turns.append(event)
            case RegulatorTold() | RegulatorNotTold():
                self._answers.setdefault(event.number, []).append(event)
                self.turns.append(event)


def case_file_of(events: Iterable[Event]) -> CaseFile:
    file = CaseFile()
    for event in events:
        file.take(event)
    return file


def _reach_of(answers: list[Answer]) -> datetime:
    """Return the latest detection that an answer covers. A correction covers no newer findings.

    The regulator cannot have been told of what was detected afterwards, unless staff knew of the
    whole matter before Cutcard did. A time is typed to the minute.
    """
    first, last = answers[0], answers[-1]
    if isinstance(last, RegulatorTold) and last.told_at + _MINUTE > first.detected_at:
        return max(first.detected_at, min(first.at, last.told_at + _MINUTE))
    return max(first.detected_at, first.at)

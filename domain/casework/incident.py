"""An incident's case: its owner, and the duty to tell the regulator by a deadline.

An incident keeps its id for ever, so findings can join it after the regulator was told. They make
a further notification, with its own deadline.
"""

from collections.abc import Callable, Iterable, Iterator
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
_NEVER = datetime.min.replace(tzinfo=UTC)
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
    def usual_deadline(self) -> datetime:
        return working_days_after(self.detected_at, self.days)

    @property
    def deadline(self) -> datetime:
        return (self.rescheduled and self.rescheduled.deadline) or self.usual_deadline

    @property
    def deadline_set_by(self) -> str | None:
        return self.rescheduled.by if self.rescheduled and self.rescheduled.deadline else None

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

    def notifications(
        self,
        first: datetime,
        next_after: Callable[[datetime], datetime | None],
        days_at: Callable[[datetime], int],
    ) -> Iterator[Notification]:
        """Yield those that have an answer, and then the one for any findings that have none.

        `first` is the incident's first detection, and `next_after` gives the one after a time.
        """
        if not self._answers:
            yield self._notification(1, first, days_at)
        reach, uncovered = _NEVER, None
        for number, answers in self._answers.items():
            # A correction of the answer before can leave earlier findings to this one.
            found_at = min(filter(None, (answers[0].detected_at, uncovered)))
            yield self._notification(number, found_at, days_at)
            reach = max(reach, _reach_of(answers, found_at))
            uncovered = next_after(reach)
        if uncovered:
            yield self._notification(len(self._answers) + 1, uncovered, days_at)

    def _notification(
        self, number: int, found_at: datetime, days_at: Callable[[datetime], int]
    ) -> Notification:
        dates, answers = self._rescheduled.get(number), self._answers.get(number)
        if dates and dates.at < found_at:  # They were set for findings that have gone.
            dates = None
        answer = answers[-1] if answers else None
        return Notification(number, found_at, days_at(found_at), dates, answer)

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


def _reach_of(answers: list[Answer], found_at: datetime) -> datetime:
    """Return the latest detection that an answer covers. A correction covers no newer findings.

    Telling the regulator covers what had been detected by the end of that minute. If they were
    told before Cutcard detected anything, it covers the first day of detections, since importing
    the records takes time.
    """
    first, last = answers[0], answers[-1]
    told_by = last.told_at + _MINUTE if isinstance(last, RegulatorTold) else first.at
    return max(found_at, min(first.at, told_by if told_by > found_at else found_at + _DAY))

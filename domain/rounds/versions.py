"""Which events of a round's stream still count, once imports are retracted and versions accepted.

A source may send a round again with other content. Each such version has a stream of its own.
Its state follows from that stream and the retractions alone, so one round's evidence can prove it.
At most one version stands: accepting one marks every other that ever stood as replaced.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from domain.events import (
    Event,
    ImportRetracted,
    RoundContested,
    RoundContinued,
    RoundOpened,
    VersionAccepted,
    VersionReplaced,
)
from domain.rounds.fold import opening_of
from domain.streams import Placed

# Only a version that "stands" is judged and booked. One that "contests" it is kept as evidence.
State = Literal["stands", "contests", "replaced", "retracted"]
Retractions = Mapping[str, ImportRetracted]  # By import id.

# Each of these begins a part of the stream that a retraction removes as a whole.
_STARTS_A_PART = frozenset(
    (RoundOpened, RoundContinued, RoundContested, VersionAccepted, VersionReplaced)
)


class RoundVersion(Struct, gc=False):
    """One version of a round: its stream's events, which of them count, and its state."""

    stream: str
    opened: RoundOpened
    stored: list[Placed]  # Every event of the stream.
    state: State
    placed: list[Placed]  # Those that count. A retracted version keeps what its first import said.
    events: list[Event]  # The same, without their positions.
    retractions: Retractions  # Those that affect this stream.

    @property
    def position(self) -> int:
        """The position of its first event, which is the round's key in the views."""
        return self.stored[0].position

    @property
    def rests_on(self) -> tuple[str, ...]:
        """The imports that have continued this round, on which a further continuation depends."""
        return tuple(imports_in(event for event in self.events if type(event) is RoundContinued))


def imports_in(events: Iterable[Event]) -> list[str]:
    """Return the id of each import whose retraction would remove some of these events."""
    import_ids: list[str] = []
    for event in events:
        if type(event) in _STARTS_A_PART:
            import_ids += _imports_behind(event)
    return list(dict.fromkeys(import_ids))


def round_version_of(
    stream: str, stored: Sequence[Placed], retractions: Retractions
) -> RoundVersion:
    """Work out a round version's state, and the events that count, from its whole stream."""
    every_event = [entry.event for entry in stored]
    opened = opening_of(every_event)
    placed: list[Placed] = []
    events: list[Event] = []
    applied: dict[str, ImportRetracted] = {}
    state: State = "contests" if opened.contests else "stands"
    for start, end in _parts(every_event):
        first = every_event[start]
        if retractions and (
            retracted := [name for name in _imports_behind(first) if name in retractions]
        ):
            applied |= {name: retractions[name] for name in retracted}
            if first is not opened:
                continue
        if type(first) is VersionAccepted:
            state = "stands"
            placed = [entry for entry in placed if type(entry.event) is not RoundContested]
            events = [entry.event for entry in placed]
        elif type(first) is VersionReplaced:
            state = "replaced"
        placed += stored[start:end]
        events += every_event[start:end]
    if opened.origin and opened.origin.import_id in applied:
        state = "retracted"
    return RoundVersion(stream, opened, list(stored), state, placed, events, applied)


def _parts(events: list[Event]) -> Iterable[tuple[int, int]]:
    """Return the start and end index of each part of the stream."""
    if _STARTS_A_PART.isdisjoint(map(type, events[1:])):
        return ((0, len(events)),)
    starts = [index for index, event in enumerate(events) if type(event) in _STARTS_A_PART]
    return pairwise([*starts, len(events)])


def _imports_behind(event: Event) -> tuple[str, ...]:
    """Return the imports whose retraction removes the part that this event begins."""
    if type(event) is RoundOpened or type(event) is RoundContested:
        return (event.origin.import_id,) if event.origin else ()
    if type(event) is RoundContinued:
        return (*event.rests_on, event.origin.import_id)
    return (event.import_id,) if type(event) is VersionReplaced else ()

"""What is in force of a round's stream, once imports are retracted and versions accepted.

Each stream settles this by itself, so that one round's evidence can too. At most one telling
of an id stands: accepting a version marks every other that ever stood as replaced by it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from domain import events as e
from domain.rounds.fold import opening_of
from domain.streams import Placed

State = Literal["stands", "contests", "replaced", "retracted"]
Retractions = Mapping[str, e.ImportRetracted]  # By import.

# Each of these begins a part of the stream that stands or falls as one.
_STARTS_A_PART = frozenset(
    (e.RoundOpened, e.RoundContinued, e.RoundContested, e.VersionAccepted, e.VersionReplaced)
)


class Telling(Struct, gc=False):
    stream: str
    opened: e.RoundOpened
    stored: list[Placed]
    state: State
    placed: list[Placed]  # Those in force. Of a retracted telling, what its first import said.
    events: list[e.Event]  # The same, without their positions.
    retractions: Retractions  # That bear on it.

    @property
    def rests_on(self) -> tuple[str, ...]:
        """The imports whose continuations the next one would build on."""
        return tuple(imports_in(x for x in self.events if type(x) is e.RoundContinued))


def imports_in(events: Iterable[e.Event]) -> list[str]:
    names: list[str] = []
    for event in events:
        if type(event) in _STARTS_A_PART:
            names += _imports_under(event)
    return list(dict.fromkeys(names))


def telling_of(stream: str, stored: Sequence[Placed], retractions: Retractions) -> Telling:
    every_event = [x.event for x in stored]
    opened = opening_of(every_event)
    placed: list[Placed] = []
    events: list[e.Event] = []
    bearing: dict[str, e.ImportRetracted] = {}
    state: State = "contests" if opened.contests else "stands"
    for start, end in _parts(every_event):
        first = every_event[start]
        if retractions and (gone := [x for x in _imports_under(first) if x in retractions]):
            bearing |= {name: retractions[name] for name in gone}
            if first is not opened:
                continue
        if type(first) is e.VersionAccepted:
            state = "stands"
            placed = [x for x in placed if type(x.event) is not e.RoundContested]
            events = [x.event for x in placed]
        elif type(first) is e.VersionReplaced:
            state = "replaced"
        placed += stored[start:end]
        events += every_event[start:end]
    if opened.origin and opened.origin.import_id in bearing:
        state = "retracted"
    return Telling(stream, opened, list(stored), state, placed, events, bearing)


def _parts(events: list[e.Event]) -> Iterable[tuple[int, int]]:
    """Where each starts and ends."""
    if _STARTS_A_PART.isdisjoint(map(type, events[1:])):
        return ((0, len(events)),)
    starts = [at for at, event in enumerate(events) if type(event) in _STARTS_A_PART]
    return pairwise([*starts, len(events)])


def _imports_under(event: e.Event) -> tuple[str, ...]:
    if type(event) is e.RoundOpened or type(event) is e.RoundContested:
        return (event.origin.import_id,) if event.origin else ()
    if type(event) is e.RoundContinued:
        return (*event.rests_on, event.origin.import_id)
    return (event.import_id,) if type(event) is e.VersionReplaced else ()

"""What is in force of a round's stream, once imports are retracted and versions accepted.

Each stream settles this by itself, so that one round's evidence can too. At most one telling
of an id stands: accepting a version marks every other that ever stood as replaced by it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from domain import events as e
from domain.fold import opening_of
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
    parts = (event for event in events if type(event) in _STARTS_A_PART)
    return list(dict.fromkeys(name for event in parts for name in _imports_under(event)))


def telling_of(stream: str, stored: Sequence[Placed], retractions: Retractions) -> Telling:
    opened = opening_of([event for _, event in stored[:1]])
    placed: list[Placed] = []
    bearing: dict[str, e.ImportRetracted] = {}
    state: State = "contests" if opened.contests else "stands"
    for part in _parts(stored):
        first = part[0].event
        gone = {name: retractions[name] for name in _imports_under(first) if name in retractions}
        bearing |= gone
        if gone and first is not opened:
            continue
        if type(first) is e.VersionAccepted:
            state = "stands"
            placed = [x for x in placed if type(x.event) is not e.RoundContested]
        elif type(first) is e.VersionReplaced:
            state = "replaced"
        placed += part
    if opened.origin and opened.origin.import_id in bearing:
        state = "retracted"
    events = [event for _, event in placed]
    return Telling(stream, opened, list(stored), state, placed, events, bearing)


def _parts(stored: Sequence[Placed]) -> list[Sequence[Placed]]:
    starts = [at for at, (_, event) in enumerate(stored) if type(event) in _STARTS_A_PART]
    return [stored[start:end] for start, end in pairwise([*starts, len(stored)])]


def _imports_under(event: e.Event) -> tuple[str, ...]:
    if type(event) is e.RoundOpened or type(event) is e.RoundContested:
        return (event.origin.import_id,) if event.origin else ()
    if type(event) is e.RoundContinued:
        return (*event.rests_on, event.origin.import_id)
    return (event.import_id,) if type(event) is e.VersionReplaced else ()

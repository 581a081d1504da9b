"""Which events of a round's stream still count, once imports are retracted and versions accepted.

A source may send a round again with other content. Each such version has a stream of its own.
Its state follows from that stream and the retractions alone, so one round's evidence can prove it.
At most one version stands: accepting one marks every other that ever stood as replaced.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from domain.events import (
    Event,
    ImportRetracted,
    PartRecorded,
    RoundContested,
    RoundContinued,
    RoundOpened,
    VersionAccepted,
    VersionReplaced,
)
from domain.rounds.fold import fold, opening_of
from domain.rounds.parts import JoinedRound
from domain.rounds.record import RoundRecord, Unknown
from domain.rounds.unfold import unfold
from domain.streams import Placed

# Only a version that "stands" is judged and booked. One that "contests" it is kept as evidence.
State = Literal["stands", "contests", "replaced", "retracted"]
Retractions = Mapping[str, ImportRetracted]  # By import id.

# Each of these begins a section of the stream that a retraction removes as a whole.
_STARTS_A_SECTION = frozenset(
    (RoundOpened, RoundContinued, PartRecorded, RoundContested, VersionAccepted, VersionReplaced)
)
_CORRECTIONS = frozenset((RoundContested, VersionAccepted, VersionReplaced))
_PARTS_DISAGREE = Unknown("form", "parts that disagree")


class Part(NamedTuple):
    """One record of a round that comes in parts."""

    recorded: PartRecorded
    record: RoundRecord


class RoundVersion(Struct, gc=False):
    """One version of a round: its stream's events, which of them count, and its state."""

    stream: str
    opened: RoundOpened  # For a round in parts, as those in force give it together.
    stored: list[Placed]  # Every event of the stream.
    state: State
    placed: list[Placed]  # Those that count. A retracted version keeps what its first import said.
    events: list[Event]  # The same, without positions. Parts are joined, as if they came as one.
    retractions: Retractions  # Those that affect this stream.
    joined: JoinedRound | None = None  # If it has several parts in force. Only add to a fork.

    @property
    def position(self) -> int:
        """The position of its first event, which is the round's key in the views."""
        return self.stored[0].position

    @property
    def is_withdrawn(self) -> bool:
        """Whether it has been retracted, and would be in force but for that."""
        if self.state != "retracted":
            return False
        for entry in reversed(self.placed):
            if type(entry.event) in (VersionAccepted, VersionReplaced):
                return type(entry.event) is VersionAccepted
        return not self.opened.contests

    @property
    def is_in_parts(self) -> bool:
        return len(self.stored) > 1 and type(self.stored[1].event) is PartRecorded

    @property
    def has_replaced_parts(self) -> bool:
        """Whether an acceptance replaced some of its parts, which a retraction can restore."""
        return self.is_in_parts and any(
            type(event := entry.event) is PartRecorded and event.replaced_by
            for entry in self.stored
        )

    @property
    def rests_on(self) -> tuple[str, ...]:
        """The imports that have continued this round, on which a further continuation depends."""
        return tuple(imports_in(event for event in self.events if type(event) is RoundContinued))


def imports_in(events: Iterable[Event]) -> list[str]:
    """Return the id of each import whose retraction would remove some of these events."""
    import_ids: list[str] = []
    for event in events:
        if type(event) in _STARTS_A_SECTION:
            import_ids += _imports_behind(event)
    return list(dict.fromkeys(import_ids))


def round_version_of(
    stream: str, stored: Sequence[Placed], retractions: Retractions
) -> RoundVersion:
    """Work out a round version's state, and the events that count, from its whole stream."""
    every_event = [entry.event for entry in stored]
    opened = opening_of(every_event)
    state: State = "contests" if opened.contests else "stands"
    is_retracted = opened.origin and opened.origin.import_id in retractions
    if not is_retracted and _is_one_section(every_event):  # The usual round: every event counts.
        return RoundVersion(stream, opened, list(stored), state, list(stored), every_event, {})
    placed: list[Placed] = []
    events: list[Event] = []
    applied: dict[str, ImportRetracted] = {}
    for start, end in _sections(every_event):
        first = every_event[start]
        if retractions and (
            retracted := [name for name in _imports_behind(first) if name in retractions]
        ):
            applied |= {name: retractions[name] for name in retracted}
            if first is not opened:
                continue
        if type(first) is PartRecorded and imports_in_its_place(first, retractions):
            continue
        if type(first) is VersionAccepted:
            state = "stands"
            placed = [entry for entry in placed if type(entry.event) is not RoundContested]
            events = [entry.event for entry in placed]
        elif type(first) is VersionReplaced:
            state = "replaced"
        placed += stored[start:end]
        events += every_event[start:end]
    version = RoundVersion(stream, opened, list(stored), state, placed, events, applied)
    if version.is_in_parts:
        _join_parts(version)
    elif opened.origin and opened.origin.import_id in applied:
        version.state = "retracted"
    return version


def require_well_formed(version: RoundVersion) -> None:
    """Raise DamagedJournalError unless the events that no longer count fitted when they came."""
    if version.state != "stands":
        fold(version.events)
    if version.is_in_parts:
        parts_in(version.opened, [entry.event for entry in version.stored])
    else:
        retracted_continuations(version)


def retracted_continuations(version: RoundVersion) -> list[RoundRecord]:
    """Return the round as each continuation that no longer counts had left it."""
    stored, events = version.stored, [entry.event for entry in version.stored]
    records = []
    for start, end in _sections(events):
        rests_on = set(_imports_behind(events[start]))
        if type(events[start]) is RoundContinued and not rests_on.isdisjoint(version.retractions):
            others = {name: it for name, it in version.retractions.items() if name not in rests_on}
            records.append(fold(round_version_of(version.stream, stored[:end], others).events))
    return records


def parts_in(opened: RoundOpened, events: list[Event]) -> list[Part]:
    """Return each part among these events of a round's stream."""
    return [
        Part(recorded, fold([opening_as_in(recorded, opened), *events[start:end]]))
        for start, end in _sections(events)
        if type(recorded := events[start]) is PartRecorded
    ]


def unretracted_parts(version: RoundVersion) -> list[Part]:
    """Return the parts of a version that count, or that have only been replaced."""
    parts = parts_in(version.opened, [entry.event for entry in version.stored])
    return [part for part in parts if part.recorded.origin.import_id not in version.retractions]


def ready_for_parts(version: RoundVersion) -> JoinedRound:
    """Return a version as a round to add to, in which a replaced part's players keep their boxes.

    Otherwise a shared hand's player could get a second box, and both would count once the part is
    restored.
    """
    joined = version.joined.fork() if version.joined else JoinedRound(fold(version.events))
    for _, record in unretracted_parts(version) if version.has_replaced_parts else ():
        joined.reserve_numbers(record)
    return joined


def imports_in_its_place(part: PartRecorded, retractions: Retractions) -> tuple[str, ...]:
    """Return the imports that replaced a part and are still in force. With none, it counts."""
    return tuple(name for name in part.replaced_by if name not in retractions)


def are_only_parts(events: Iterable[Event]) -> bool:
    """Whether later events of a round in parts bring parts, and neither contest nor replace it."""
    return _CORRECTIONS.isdisjoint(map(type, events))


def joined_round(parts: Sequence[Part]) -> JoinedRound:
    """Join recorded parts.

    Two parts can each agree with a third that lacks some cards, and not with each other. If that
    third is retracted, the round keeps the earlier word on those cards, and is not judged.
    """
    joined = JoinedRound(parts[0].record)
    for _, record in parts[1:]:
        if not joined.agrees(record):
            rest = joined.additions(record) or replace(joined.header, boxes=[])
            record = replace(rest, unknown=(*rest.unknown, _PARTS_DISAGREE))
        joined.add(record)
    return joined


def opening_as_in(part: PartRecorded, opened: RoundOpened) -> RoundOpened:
    """Return the opening that the round would have if this were its only part."""
    return replace(
        opened,
        origin=part.origin,
        recorded_at=part.recorded_at,
        ruleset=part.ruleset,
        own_rules=part.own_rules,
        played_at=part.played_at,
        table=part.table,
        shoe=part.shoe,
    )


def first_openings(version: RoundVersion) -> list[RoundOpened]:
    """Return the round's opening as it was first sent, and after each retraction of a first part.

    The last is the one in force. Unlike `opened`, it does not change when a further part comes.
    """
    if not version.is_in_parts:
        return [version.opened]
    openings = []
    for entry in version.stored:
        if type(event := entry.event) is PartRecorded:
            openings.append(opening_as_in(event, version.opened))
            is_replaced = imports_in_its_place(event, version.retractions)
            if not is_replaced and event.origin.import_id not in version.retractions:
                break
    return openings


def _join_parts(version: RoundVersion) -> None:
    """Give a version in parts the opening and the events of the round that they make."""
    events = version.events
    markers = [event for event in events if type(event) is PartRecorded]
    if not markers:  # It keeps what its first part said.
        version.state = "retracted"
        every_event = [entry.event for entry in version.stored]
        _, (start, end), *_ = _sections(every_event)
        version.events = [version.opened, *every_event[start:end]]
        return
    version.opened = opened = opening_as_in(markers[0], version.opened)
    if len(markers) == 1:  # Nothing to join, which is quicker.
        corrections = [event for event in events[1:] if type(event) in _CORRECTIONS]
        play = [event for event in events[1:] if type(event) not in _CORRECTIONS]
        version.events = [opened, *play, *corrections]
        return
    version.joined = joined_round(parts_in(opened, events))
    record = version.joined.record()
    version.opened = replace(opened, played_at=record.time, table=record.table, shoe=record.shoe)
    version.events = [version.opened, replace(markers[0], is_whole=not record.is_partial)]
    version.events += unfold(record, rules=None)
    version.events += (event for event in events if type(event) in _CORRECTIONS)


def _is_one_section(events: list[Event]) -> bool:
    return _STARTS_A_SECTION.isdisjoint(map(type, events[1:]))


def _sections(events: list[Event]) -> Iterable[tuple[int, int]]:
    """Return the start and end index of each section of the stream."""
    if _is_one_section(events):
        return ((0, len(events)),)
    starts = [index for index, event in enumerate(events) if type(event) in _STARTS_A_SECTION]
    return pairwise([*starts, len(events)])


def _imports_behind(event: Event) -> tuple[str, ...]:
    """Return the imports whose retraction removes the section that this event begins."""
    if isinstance(event, (RoundOpened, PartRecorded, RoundContested)):
        return (event.origin.import_id,) if event.origin else ()
    if type(event) is RoundContinued:
        return (*event.rests_on, event.origin.import_id)
    return (event.import_id,) if type(event) is VersionReplaced and event.import_id else ()

"""Work out which players and conflicts stay when a version with only some players is accepted."""

from typing import NamedTuple

from msgspec.structs import replace

from domain.events import Event, PartRecorded
from domain.rounds.fold import fold
from domain.rounds.parts import JoinedRound, goes_by_player
from domain.rounds.record import RoundRecord
from domain.rounds.unfold import unfold
from domain.rounds.versions import (
    Part,
    RoundVersion,
    imports_in,
    imports_in_its_place,
    parts_in,
    round_version_of,
)
from domain.rules import Ruleset
from domain.streams import Placed
from importers.history.repeats import is_already_stored, numbered_as_in


class KeptParts(NamedTuple):
    events: list[Event]  # To add to the accepted version. Each part keeps the import it came from.
    players_left_out: int


def parts_to_keep(current: RoundVersion, chosen: RoundVersion, rules: Ruleset) -> KeptParts:
    """Return the current version's parts, as the chosen version has to carry them.

    The players that it lacks and can take stay in force. A part that it replaces, in whole or in
    part, is kept too, and counts again if the chosen version's imports are retracted.
    """
    own = JoinedRound(fold(chosen.events))
    if not own.header.is_partial:
        return KeptParts([], 0)
    joined = own.fork()
    events: list[Event] = []
    markers = (event for _, event in chosen.placed if type(event) is PartRecorded)
    its_imports = tuple(imports_in(markers))
    for recorded, record in _parts_of(current):
        record = joined.matched_by_player(record) if goes_by_player(record, rules) else record
        replaced_by = imports_in_its_place(recorded, current.retractions)
        kept = own.additions(record)
        if kept and not replaced_by:
            events += [replace(recorded, is_whole=False, replaced_by=()), *unfold(kept, rules)]
            joined.add(kept)
        if kept != record:
            replaced_by += its_imports
        if replaced_by:
            events += [replace(recorded, replaced_by=replaced_by), *unfold(record, rules)]
    players = {bet.player for bet in fold(current.events).bettors}
    return KeptParts(events, sum(not joined.has_player(player) for player in players))


def with_kept_parts(chosen: RoundVersion, kept: list[Event]) -> list[Event]:
    """Return the events that the chosen version will be judged from, once it has these parts."""
    stored = chosen.stored + [Placed(0, event) for event in kept]
    return round_version_of(chosen.stream, stored, chosen.retractions).events


def contests_other_players(
    rival: RoundRecord, chosen: RoundRecord, standing: list[Event], rules: Ruleset
) -> bool:
    """Whether a rival version differs from the `standing` round in a player that `chosen` lacks."""
    if not chosen.is_partial:
        return False
    others = JoinedRound(chosen).additions(numbered_as_in(chosen, rival, rules))
    return others is not None and not is_already_stored(standing, others, rules)


def _parts_of(version: RoundVersion) -> list[Part]:
    """Return the parts that are not retracted. A version that came whole is one such part."""
    opened = version.opened
    if version.is_in_parts:
        parts = parts_in(opened, [event for _, event in version.stored])
        return [part for part in parts if part.recorded.origin.import_id not in version.retractions]
    assert opened.origin, "Only imports bring other versions."
    record = fold(version.events)
    recorded = PartRecorded(
        origin=opened.origin,
        recorded_at=opened.recorded_at,
        ruleset=opened.ruleset,
        played_at=record.time,
        table=record.table,
        shoe=record.shoe,
        own_rules=opened.own_rules,
        is_whole=True,
    )
    return [Part(recorded, record)]

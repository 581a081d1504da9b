"""Work out which players and conflicts stay when a version with only some players is accepted."""

from typing import NamedTuple

from msgspec.structs import replace

from domain.events import Event, PartRecorded
from domain.rounds.fold import fold
from domain.rounds.parts import JoinedRound
from domain.rounds.record import RoundRecord
from domain.rounds.unfold import unfold
from domain.rounds.versions import (
    Part,
    RoundVersion,
    imports_in,
    imports_in_its_place,
    ready_for_parts,
    round_version_of,
    unretracted_parts,
)
from domain.rules import Ruleset
from domain.streams import Placed
from importers.history.repeats import is_already_stored, numbered_as_in


class KeptParts(NamedTuple):
    events: list[Event]  # To add to the accepted version. Each part keeps the import it came from.
    players_left_out: int  # Those who lose a bet, even if they keep another.


def parts_to_keep(current: RoundVersion, chosen: RoundVersion, rules: Ruleset) -> KeptParts:
    """Return the current version's parts, as the chosen version has to carry them.

    The players that it lacks and can take stay in force. A part that it replaces, in whole or in
    part, is kept too, and counts again if the chosen version's imports are retracted.
    """
    own = ready_for_parts(chosen)
    if not own.header.is_partial:
        return KeptParts([], 0)
    joined = own.fork()
    events: list[Event] = []
    markers = (event for _, event in chosen.placed if type(event) is PartRecorded)
    its_imports = tuple(imports_in(markers))
    for recorded, record in _parts_of(current):
        record = joined.renumbered(record, rules)
        joined.reserve_numbers(record)
        replaced_by = imports_in_its_place(recorded, current.retractions)
        kept = own.additions(record)
        if kept and not replaced_by:
            events += [replace(recorded, is_whole=False, replaced_by=()), *unfold(kept, rules)]
            if new := joined.additions(kept):  # Restored parts may disagree with each other.
                joined.add(new)
        if kept != record:
            replaced_by += its_imports
        if replaced_by:
            events += [replace(recorded, replaced_by=replaced_by), *unfold(record, rules)]
    before = joined.renumbered(fold(current.events), rules)
    return KeptParts(events, len({bet.player for bet in before.bettors if not joined.has_bet(bet)}))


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
    joined, rival = JoinedRound(chosen), numbered_as_in(chosen, rival, rules)
    if others := joined.additions(rival):
        joined.add(others)
    if not all(map(joined.has_bet, rival.bettors)):  # Their cards disagree with the chosen ones.
        return True
    return others is not None and not is_already_stored(standing, others, rules)


def _parts_of(version: RoundVersion) -> list[Part]:
    """Return the parts that are not retracted. A version that came whole is one such part."""
    opened = version.opened
    if version.is_in_parts:
        return unretracted_parts(version)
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

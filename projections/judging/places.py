"""Find where a round counts in the order of its shoe and of the fairness tests."""

from domain.events import ROUND_ENDINGS, RoundContinued
from domain.rounds.fold import opening_of
from domain.rounds.versions import RoundVersion
from journal.reader import Reader
from journal.round_versions import read_retractions
from projections.results import RoundPlace


def place_of(journal: Reader, version: RoundVersion, stop: int) -> RoundPlace:
    """Return the version's place, as it was when the journal ended at `stop`."""
    own, opened = version.position, version.opened
    place = RoundPlace(own, None, own, _position_of_ending(version))
    while opened.contests:
        contested = journal.read_placed([opened.contests], place.first - 1).get(opened.contests)
        if not contested:  # A dry run's journal has only the versions that the file adds to.
            break
        place.first, opened = contested[0].position, opening_of([contested[0].event])
        if opened.origin and not read_retractions(journal, [opened.origin.import_id], stop):
            place.position, place.lent_by = place.first, opened.origin.import_id
    if place.position != own and place.ended_at and RoundContinued not in map(type, version.events):
        place.ended_at = place.position  # A later version that came complete ends in its place.
    return place


def _position_of_ending(version: RoundVersion) -> int | None:
    for entry in version.placed if version.is_in_parts else reversed(version.placed):
        if type(entry.event) in ROUND_ENDINGS:
            return entry.position
    return None

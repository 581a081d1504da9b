"""Where a round counts in the order of its shoe and of the fairness tests.

That is where it was recorded. But a resettled round was played when its first version was, so an
accepted version takes the place of the earliest one that has not been retracted.
"""

from typing import NamedTuple

from domain.rounds.fold import opening_of
from domain.rounds.versions import Telling
from journal.reader import Reader
from journal.round_versions import read_retractions


class Place(NamedTuple):
    position: int
    lent_by: str | None  # The import of the earlier version whose place it is, if any.
    first: int  # Where the earliest version opened, retracted or not.


def place_of(journal: Reader, telling: Telling, stop: int) -> Place:
    """Return the version's place, as it was when the journal ended at `stop`."""
    position, opened = telling.stored[0].position, telling.opened
    place = Place(position, None, position)
    while opened.contests:
        contested = journal.read_placed([opened.contests], place.first - 1).get(opened.contests)
        if not contested:  # A dry run's journal has only the versions that the file adds to.
            break
        position, opened = contested[0].position, opening_of([contested[0].event])
        if opened.origin and not read_retractions(journal, [opened.origin.import_id], stop):
            place = Place(position, opened.origin.import_id, position)
        else:
            place = place._replace(first=position)
    return place

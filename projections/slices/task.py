"""The task that a worker does on one slice: prove its events, survey them and judge its rounds."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from operator import attrgetter

from msgspec import Struct
from sqlalchemy import Connection, delete

from domain.events import Event
from domain.rounds.versions import first_openings, require_well_formed
from journal.reader import Reader
from projections.judging import card_counts
from projections.judging.indexes import index_rounds
from projections.judging.judge import inputs_for, judge_rounds
from projections.judging.tables import DEALT, SEEDED, SHOE_PARTS, SHOES
from projections.runner.batch import apply_results
from projections.runner.registry import PROJECTIONS, tables_of
from projections.slices.digests import Digester, Digests
from projections.slices.reading import JournalSource, SliceEvents, read_slice
from projections.slices.scratch import RowsByTable, contents_of, fill, scratch_views
from projections.slices.spans import Slice
from projections.slices.survey import Survey, rounds_to_feed, survey_slice
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS

# The first process has all the rows of these, so a slice does not send its own back.
_CENTRAL = (SHOES, SEEDED, DEALT, TRANSACTIONS, REJECTED, PERIODS)


class Brief(Struct, frozen=True):
    """What all the tasks of one derivation are told."""

    journal: JournalSource
    stop: int  # The views are derived as they were when the journal ended here.
    after: int  # Every event after this position is in some slice.
    followed: Collection[type[Event]]  # The types of event that the first process takes.
    keeps_every_row: bool  # If not, the largest tables are only digested.


class SliceViews(Struct):
    """The rows that one slice adds to the views."""

    file: bytes  # An SQLite database.
    digests: Digests


class Surveyed(Struct):
    slice: Slice
    rest: Slice  # What the slice that was asked for still lacks.
    survey: Survey
    views: SliceViews | None  # As they are if nothing outside the slice bears on its rounds.


def survey(brief: Brief, slice_: Slice, and_judge: bool) -> Surveyed:
    """Survey a slice. With `and_judge`, also judge its rounds with no context from outside it."""
    with brief.journal.open() as journal, _scratch() as connection:
        events = read_slice(journal, slice_, brief.stop)
        for version in events.versions:
            if version.state != "stands" or len(version.placed) < len(version.stored):
                require_well_formed(version)
                for opened in first_openings(version):
                    journal.ruleset(opened.ruleset)  # It raises unless it matches its digest.
        work = _Work(brief, journal, connection, events, context={})
        to_feed = rounds_to_feed(journal, work.rounds, brief.stop)
        found = survey_slice(
            connection, events, work.rounds, work.parts, to_feed, brief.followed, brief.after
        )
        return Surveyed(events.slice, events.rest, found, work.judge() if and_judge else None)


def judge(brief: Brief, slice_: Slice, context: RowsByTable) -> SliceViews:
    """Judge a slice's rounds, given the rows from outside it that bear on them."""
    with brief.journal.open() as journal, _scratch() as connection:
        events = read_slice(journal, slice_, brief.stop, may_cut=False)
        return _Work(brief, journal, connection, events, context).judge()


def _scratch() -> AbstractContextManager[Connection]:
    return scratch_views(tables_of(PROJECTIONS), indexed=(SEEDED, DEALT))


class _Work:
    """A slice's rounds, indexed in a scratch database together with their context."""

    def __init__(
        self,
        brief: Brief,
        journal: Reader,
        connection: Connection,
        events: SliceEvents,
        context: RowsByTable,
    ) -> None:
        self._stop = brief.stop
        self._versions = events.versions
        self._connection = connection
        self._journal = journal
        self._digester = None if brief.keeps_every_row else Digester(connection)
        self.rounds = inputs_for(journal, events.versions)
        counted = {shoe for _, _, shoe, *_ in context.get(SHOE_PARTS.name, ())}
        self.parts = [
            part
            for round_ in self.rounds
            for part in card_counts.shoe_parts_of(journal, round_.version, brief.stop)
            if part.shoe not in counted
        ]
        self.parts.sort(key=attrgetter("place"))
        card_counts.add_parts(connection, self.parts, known=())
        fill(connection, tables_of(PROJECTIONS), context)
        index_rounds(connection, events.versions, self.rounds)

    def judge(self) -> SliceViews:
        connection, journal = self._connection, self._journal
        results = judge_rounds(connection, journal, self.rounds, self._stop)
        results.retracted = [version for version in self._versions if version.is_withdrawn]
        apply_results(connection, journal, results)
        for table in _CENTRAL:
            connection.execute(delete(table))
        return SliceViews(
            contents_of(connection), self._digester.digests() if self._digester else {}
        )

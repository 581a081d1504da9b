"""The task that a worker does on one slice: prove its events, survey them and judge its rounds."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter

from msgspec import Struct
from sqlalchemy import Connection, delete, select

from domain.events import Event
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader
from projections.judging import card_counts
from projections.judging.card_counts import ShoePart
from projections.judging.indexes import index_rounds
from projections.judging.judge import inputs_for, judge_rounds
from projections.judging.tables import DEALT, SEEDED, SHOE_PARTS, SHOES
from projections.projection import Step
from projections.rounds.tables import IS_NOT_VERIFIED, ROUNDS
from projections.runner.registry import PROJECTIONS, tables_of
from projections.slices.digests import DIGESTED, Digests, digests_of
from projections.slices.reading import JournalSource, SliceEvents, read_slice
from projections.slices.scratch import RowsByTable, contents_of, scratch_views
from projections.slices.spans import Slice
from projections.slices.survey import Survey, rounds_to_feed, survey_slice
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS
from replay.judging import RoundInput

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
    with brief.journal.open() as journal, _scratch({}) as connection:
        events = read_slice(journal, slice_, brief.stop)
        rounds = inputs_for(journal, events.versions)
        parts = _index(connection, journal, events, rounds, brief.stop)
        to_feed = rounds_to_feed(journal, rounds, brief.stop)
        found = survey_slice(
            connection, events, rounds, parts, to_feed, brief.followed, brief.after
        )
        views = _judge(connection, journal, events, rounds, brief) if and_judge else None
        return Surveyed(events.slice, events.rest, found, views)


def judge(brief: Brief, slice_: Slice, context: RowsByTable) -> SliceViews:
    """Judge a slice's rounds, given the rows from outside it that bear on them."""
    with brief.journal.open() as journal, _scratch(context) as connection:
        events = read_slice(journal, slice_, brief.stop, may_cut=False)
        rounds = inputs_for(journal, events.versions)
        _index(connection, journal, events, rounds, brief.stop)
        return _judge(connection, journal, events, rounds, brief)


def _scratch(context: RowsByTable) -> AbstractContextManager[Connection]:
    return scratch_views(tables_of(PROJECTIONS), context, indexed=(SEEDED, DEALT))


def _index(
    connection: Connection,
    journal: Reader,
    events: SliceEvents,
    rounds: Sequence[RoundInput],
    stop: int,
) -> list[ShoePart]:
    """Index the rounds, and count their shoes, but for those that the context has counted."""
    index_rounds(connection, events.versions, rounds)
    counted = set(connection.scalars(select(SHOE_PARTS.c.shoe)))
    parts = [
        part
        for round_ in rounds
        for part in card_counts.shoe_parts_of(journal, round_.version, stop)
        if part.shoe not in counted
    ]
    parts.sort(key=attrgetter("place"))
    card_counts.add_parts(connection, parts, known=())
    return parts


def _judge(
    connection: Connection,
    journal: Reader,
    events: SliceEvents,
    rounds: Sequence[RoundInput],
    brief: Brief,
) -> SliceViews:
    results = judge_rounds(connection, journal, rounds, brief.stop)
    results.retracted = [version for version in events.versions if version.is_withdrawn]
    step = Step(connection, journal, GrowingRounds(journal), events.runs, is_correction=False)
    for kind in PROJECTIONS:
        kind(step).take_results(results)
    digests: Digests = {}
    if not brief.keeps_every_row:
        digests = digests_of(connection, events.slice)
        # A report names the rounds that are not verified.
        connection.execute(delete(ROUNDS).where(~IS_NOT_VERIFIED))
        for table in set(DIGESTED) - {ROUNDS}:
            connection.execute(delete(table))
    for table in _CENTRAL:
        connection.execute(delete(table))
    return SliceViews(contents_of(connection), digests)

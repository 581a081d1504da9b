"""Find what to derive in order to check all that has been recorded since a checkpoint.

That is the new events, the older ones that are tied to them, those that are tied to these, and so
on. The stored views are the index of the older events, and are trusted for that: if an older row
was taken out of them, its tie goes unseen. Everything else is derived from the events.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, func, select

from domain.events import ImportFinished
from domain.streams import (
    ACCEPTANCE_PREFIX,
    ALARM_PREFIX,
    COVERAGE_PREFIX,
    RETRACTION_PREFIX,
    import_stream,
)
from domain.times import to_microseconds
from domain.wallet import round_ids_meant_by
from journal.reader import Reader
from projections.adjustments.tables import LINES
from projections.db.bulk import is_empty, rows_where
from projections.db.columns import unindexed
from projections.fairness import monitors
from projections.fairness.tables import MONITORS
from projections.findings.tables import FINDINGS
from projections.judging.tables import DEALT, SEEDED, SHOE_PARTS
from projections.rounds.tables import ROUNDS
from projections.slices.jobs import Job, Tasks, run_jobs
from projections.slices.spans import Scope, Slice, Span, contains, joined, slices_of
from projections.slices.ties import Novelty, Ties, ties_of
from projections.wallet.queries import played_between
from projections.wallet.tables import KNOWN_IDS, REJECTED, TRANSACTIONS

MOST_SPANS = 500_000  # Of older events. They are held in memory.
_POSITIONS_PER_MERGE = 100_000
_LONGEST_BRIDGED_GAP = 4  # Enough for the events of imports between rounds that were posted singly.
_ROWS_WORTH_REMEMBERING = 100

# Any round may depend on these, and they are few.
_ALWAYS_TAKEN = (RETRACTION_PREFIX, COVERAGE_PREFIX, ACCEPTANCE_PREFIX, ALARM_PREFIX)
_BY_ROUND_ID = (
    *(table.c.round for table in (ROUNDS, TRANSACTIONS, REJECTED, LINES, KNOWN_IDS)),
    *(table.c.shared_round for table in (TRANSACTIONS, REJECTED)),
)


class TooManyTiesError(Exception):
    """The new events are tied to so many scattered older ones that all may as well be checked."""


class Increment(NamedTuple):
    scope: Scope
    monitors: dict[str, int]  # By key, the position from which their rounds have changed.


def increment_since(
    kept: Connection, journal: Reader, tasks: Tasks, after: int, stop: int
) -> Increment:
    """Return what to derive for the events after one position, up to that of the `kept` views."""
    return _Search(kept, journal, tasks, after, stop).run()


class _Search:
    def __init__(
        self, kept: Connection, journal: Reader, tasks: Tasks, after: int, stop: int
    ) -> None:
        self._kept = kept
        self._journal = journal
        self._tasks = tasks
        self._taken: list[Span] = []
        self._unexplored: list[Span] = []  # These are among the taken.
        self._found: set[int] = set()  # Positions that are in neither yet.
        # Keys that have many rows, and that every slice of those rows would ask for again.
        self._asked: dict[tuple[Column[Any], str | None], set[str]] = defaultdict(set)
        self._monitors: dict[str, int] = {}
        self._by_round_id = [column for column in _BY_ROUND_ID if not is_empty(kept, column.table)]
        streams = [name for prefix in _ALWAYS_TAKEN for name in journal.streams_under(prefix)]
        rows = [(row[0], row[1]) for row in journal.rows_of(streams, stop)]
        retracted = {
            stream.removeprefix(RETRACTION_PREFIX)
            for position, stream in rows
            if position > after and stream.startswith(RETRACTION_PREFIX)
        }
        self._novelty = Novelty(after, stop, retracted)
        self._add(position for position, _ in rows)

    def run(self) -> Increment:
        after, stop = self._novelty.after, self._novelty.stop
        self._take([Span(after, stop), *self._spans_of_retracted_imports()])
        self._take_found()
        while spans := self._unexplored:
            self._unexplored = []
            run_jobs(map(self._explore, slices_of(spans)), self._tasks.at_once)
            self._add_rounds_to_feed_again()
            self._take_found()
        return Increment(Scope(self._taken, stop, after), self._monitors)

    def _spans_of_retracted_imports(self) -> Iterator[Span]:
        """The views no longer say what such an import recorded, so all of its time is taken."""
        streams = list(map(import_stream, self._novelty.retracted))
        for placed in self._journal.read_placed(streams, self._novelty.stop).values():
            (first, _), (last, ending) = placed[0], placed[-1]
            yield Span(first - 1, last if type(ending) is ImportFinished else self._novelty.stop)

    def _explore(self, slice_: Slice) -> Job:
        tasks = self._tasks
        while slice_:
            ties: Ties = yield tasks.executor.submit(ties_of, tasks.journal, slice_, self._novelty)
            self._follow(ties)
            slice_ = ties.rest

    def _follow(self, ties: Ties) -> None:
        self._add(ties.positions)
        ids: dict[str, set[str]] = {}  # By source.
        for source, round_id in ties.rounds:
            ids.setdefault(source, set()).update(round_ids_meant_by(round_id))
        for source, round_ids in ids.items():
            for column in self._by_round_id:
                self._add_where(column, round_ids, source)
        self._add_where(SHOE_PARTS.c.shoe, ties.shoes)
        self._add_where(DEALT.c.shoe, ties.committed_shoes)
        self._add_where(SEEDED.c.nonce_key, ties.nonce_keys)
        self._add_where(SEEDED.c.commitment, ties.commitments)
        self._add_where(FINDINGS.c.id, ties.findings)
        for table in ties.tables:
            latest = select(func.max(DEALT.c.position)).filter_by(table_name=table)
            older = self._kept.scalars(latest.where(DEALT.c.position <= self._novelty.after))
            self._add(filter(None, older))
        for period in ties.periods:
            start, end = map(to_microseconds, (period.start, period.end))
            covered = select(ROUNDS.c.position).where(played_between(period.source, start, end))
            self._add(self._kept.scalars(covered))
        for key, since in ties.monitors.items():
            self._monitors[key] = min(since, self._monitors.get(key, since))

    def _add_rounds_to_feed_again(self) -> None:
        """A fairness monitor can only go on from a snapshot, which is some rounds further back."""
        kept = self._kept
        for row in list(rows_where(kept, select(MONITORS), MONITORS.c.key, self._monitors)):
            point = monitors.rewind_point(kept, row.id, self._monitors[row.key])
            for positions in monitors.rounds_since(kept, row, point):
                self._add(positions)

    def _add_where(
        self, column: Column[Any], keys: Iterable[str], source: str | None = None
    ) -> None:
        """Add the older rows that have one of these keys in a column, and any given source."""
        row, asked = column.table.c, self._asked[column, source]
        query = select(row.position, column).where(unindexed(row.position) <= self._novelty.after)
        if source:
            query = query.where(unindexed(row.source) == source)
        rows = Counter[str]()
        for position, key in rows_where(self._kept, query, column, set(keys) - asked):
            rows[key] += 1
            self._add([position])
        asked.update(key for key, count in rows.items() if count >= _ROWS_WORTH_REMEMBERING)

    def _add(self, positions: Iterable[int]) -> None:
        for position in positions:
            if position <= self._novelty.after and not contains(self._taken, position):
                self._found.add(position)
                if len(self._found) == _POSITIONS_PER_MERGE:
                    self._take_found()

    def _take_found(self) -> None:
        """Take the positions found. A round in one piece is taken whole, so that spans join up."""
        found, self._found, rounds = self._found, set(), ROUNDS.c
        is_in_one_piece = rounds.ended_at - rounds.position + 1 == rounds.events
        query = select(rounds.position, rounds.ended_at).where(is_in_one_piece)
        whole = rows_where(self._kept, query, rounds.position, found)
        ends = {row.position: row.ended_at for row in whole}
        new = (at for at in found if not contains(self._taken, at))
        spans = [Span(at - 1, min(max(at, ends.get(at, at)), self._novelty.after)) for at in new]
        self._take(joined(spans, _LONGEST_BRIDGED_GAP))

    def _take(self, spans: list[Span]) -> None:
        self._taken = joined([*self._taken, *spans])
        self._unexplored = joined([*self._unexplored, *spans])
        if len(self._taken) > MOST_SPANS:
            raise TooManyTiesError

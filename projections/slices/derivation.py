"""Derive views from slices of the journal. The first process only plans, and adds the results up.

1. Workers prove and survey each slice. Unless the journal has wallet rows or the like, they judge
   its rounds at once, as if nothing outside the slice bore on them.
2. This process joins the surveys, and takes the events that are not rounds' in order.
3. Workers judge each slice that has a context, or was not judged yet, and feed the fairness
   monitors. Meanwhile this process adds the slices' rows to its views.
4. This process judges the wallet rows that no slice had a round for.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeVar

import msgspec
from sqlalchemy import Connection, exists, select

from domain.progress import Progress
from domain.streams import ADJUSTMENT_PREFIX, COVERAGE_PREFIX, SHOE_PREFIX, TRANSACTION_PREFIX
from journal.reader import Reader
from journal.tables import Row
from projections.adjustments.tables import LINES
from projections.db.bulk import insert_rows
from projections.db.columns import Position, Text
from projections.db.worklist import Worklist, worklist_table
from projections.fairness.monitors import Subject
from projections.findings.tables import ACCEPTED, FINDINGS
from projections.findings.writer import FindingsWriter
from projections.judging.judge import judge_cashier_conflicts, judge_rows_without_a_round
from projections.judging.tables import DEALT, SEEDED
from projections.results import Results
from projections.runner.batch import apply_results
from projections.runner.registry import PROJECTIONS, tables_of
from projections.slices import task
from projections.slices.context import Contexts, rounds_named_in
from projections.slices.digests import Digests
from projections.slices.fairness import Feeds
from projections.slices.jobs import Job, Tasks, run_jobs
from projections.slices.other_events import apply_other_events, followed_types
from projections.slices.reading import NeedsOrderError
from projections.slices.scratch import Rows, add_file
from projections.slices.shoes import Shoes
from projections.slices.spans import Scope, Slice, size_of, slices_of
from projections.slices.survey import Needs
from projections.slices.task import Brief, SliceViews, Surveyed
from projections.wallet.tables import TRANSACTIONS

# With any of these, most slices are likely to have a context. It only saves time to know that.
_STREAMS_OF_CONTEXT = (TRANSACTION_PREFIX, COVERAGE_PREFIX, ADJUSTMENT_PREFIX, SHOE_PREFIX)
_ROUNDS_PER_SLICE = 2000  # Roughly. It weighs slices against fairness in the progress.
T = TypeVar("T")
_WITHOUT_A_ROUND = worklist_table("keys_without_a_round", source=Text, round=Text)
_WITH_A_ROUND = worklist_table("keys_with_a_round", source=Text, round=Text)
_TO_RESTATE = worklist_table("findings_to_restate", position=Position)


class Derivation:
    """Fills empty views. Call `survey`, then start or resume the monitors, and then `finish`."""

    def __init__(
        self,
        connection: Connection,
        folder: Path,
        journal: Reader,
        tasks: Tasks,
        scope: Scope,
        keeps_every_row: bool,
    ) -> None:
        """`folder` is for work files. Without `keeps_every_row`, large tables are digested."""
        self.slices: dict[int, Slice] = {}  # Each by the position before it, which is its id.
        self.digests: dict[int, Digests] = {}
        self.feeds = Feeds(connection, folder)
        self._connection = connection
        self._folder = folder
        self._journal = journal
        self._tasks = tasks
        self._scope = scope
        followed = followed_types(connection, journal)
        self._brief = Brief(tasks.journal, scope.stop, scope.after, followed, keeps_every_row)
        self._judges_at_once = not any(
            next(journal.streams_under(prefix), None) for prefix in _STREAMS_OF_CONTEXT
        )
        self._shoes = Shoes(connection)
        self._events_unaccounted = 0
        _WITH_A_ROUND.create(connection)

    def survey(self, progress: Progress) -> None:
        """Do steps 1 and 2."""
        advance = _counter(progress, size_of(self._scope.spans))
        jobs = (self._survey(slice_, advance) for slice_ in slices_of(self._scope.spans))
        run_jobs(jobs, self._tasks.at_once)
        if self._events_unaccounted:
            raise NeedsOrderError("Some events belong to no round that could be read.")
        self.slices = dict(sorted(self.slices.items()))
        self._shoes.count(
            lambda id_: self._unpack(id_, "parts", dict[str, msgspec.Raw]),
            with_any_excess=not self._judges_at_once,  # An approval needs its rounds' findings.
        )
        batches = (self._unpack(id_, "events", list[Row]) for id_ in self.slices)
        apply_other_events(self._connection, self._journal, batches)

    @property
    def share_of_survey(self) -> float:
        """Roughly how much of all the work `survey` is."""
        return 0.75 if self._judges_at_once else 0.3

    def subjects(self) -> Iterator[list[Subject]]:
        """Yield what each slice's rounds are monitored under, in order."""
        return (self._unpack(id_, "subjects", list[Subject]) for id_ in self.slices)

    def finish(self, progress: Progress, more_jobs: Iterable[Job] = ()) -> None:
        """Do steps 3 and 4, with the caller's own jobs beside them."""
        contexts, tasks = Contexts(self._connection), self._tasks
        advance = _counter(progress, self.feeds.rounds + len(self.slices) * _ROUNDS_PER_SLICE)
        are_judged = {
            id_: self._judges_at_once and not self._context_of(id_, contexts) for id_ in self.slices
        }
        jobs = chain(
            self.feeds.jobs(tasks, advance),
            (self._judge(id_, contexts, advance) for id_ in self.slices if not are_judged[id_]),
            more_jobs,
        )
        chores = (partial(self._add_rows, id_, advance) for id_ in self.slices if are_judged[id_])
        run_jobs(jobs, tasks.at_once, chores)
        self._judge_rows_without_a_round()
        self._restate_accepted_findings()
        self._connection.commit()

    def _survey(self, slice_: Slice, advance: Callable[[int], None]) -> Job:
        connection, submit = self._connection, self._tasks.executor.submit
        while slice_:
            done: Surveyed = yield submit(task.survey, self._brief, slice_, self._judges_at_once)
            id_, survey, slice_ = done.slice[0].after, done.survey, done.rest
            self.slices[id_] = done.slice
            self._events_unaccounted += survey.events_seen - survey.events_of_its_rounds
            insert_rows(connection, SEEDED, survey.seeded)
            insert_rows(connection, DEALT, survey.dealt)
            self._shoes.add(id_, survey)
            self.feeds.add(survey.feeds, survey.closings)
            connection.commit()
            for name, packed in survey.packed.items():
                self._file(id_, name).write_bytes(packed)
            if done.views:
                self._keep(id_, done.views)
            advance(size_of(done.slice))

    def _judge(self, id_: int, contexts: Contexts, advance: Callable[[int], None]) -> Job:
        context = self._context_of(id_, contexts)
        insert_rows(self._connection, _WITH_A_ROUND, list(rounds_named_in(context)), "DO NOTHING")
        views = yield self._tasks.executor.submit(
            task.judge, self._brief, self.slices[id_], context
        )
        self._keep(id_, views)
        self._add_rows(id_, advance)

    def _context_of(self, id_: int, contexts: Contexts) -> dict[str, Rows]:
        if contexts.are_all_empty:
            return {}
        return contexts.of(self.slices[id_], self._unpack(id_, "needs", Needs))

    def _keep(self, id_: int, views: SliceViews) -> None:
        self._file(id_, "db").write_bytes(views.file)
        self.digests[id_] = views.digests

    def _add_rows(self, id_: int, advance: Callable[[int], None]) -> None:
        """Add a slice's rows and totals. A row that came to it as context may have changed."""
        add_file(self._connection, self._file(id_, "db"), tables_of(PROJECTIONS))
        advance(_ROUNDS_PER_SLICE)

    def _judge_rows_without_a_round(self) -> None:
        connection, found = self._connection, _WITH_A_ROUND.c
        keys = Worklist(connection, _WITHOUT_A_ROUND)
        for row in TRANSACTIONS.c, LINES.c:
            has_a_round = exists().where(found.source == row.source, found.round == row.round)
            keys.add_from(select(row.source, row.round).where(row.round.is_not(None), ~has_a_round))
        for chunk in keys.drain():
            self._take(
                judge_rows_without_a_round(connection, self._journal, {(*key,) for key in chunk})
            )
        for after, stop in chain.from_iterable(self.slices.values()):
            if (
                conflicts := judge_cashier_conflicts(connection, self._journal, after + 1, stop)
            ).unmatched:
                self._take(conflicts)

    def _take(self, results: Results) -> None:
        apply_results(self._connection, self._journal, results)
        self._connection.commit()

    def _restate_accepted_findings(self) -> None:
        """Workers are not told of acceptances, which name findings that are not known before."""
        positions = Worklist(self._connection, _TO_RESTATE)
        is_accepted = FINDINGS.c.id.in_(select(ACCEPTED.c.finding))
        positions.add_from(select(FINDINGS.c.position).where(is_accepted))
        for chunk in positions.drain():
            FindingsWriter(self._connection).restate(row.position for row in chunk)
            self._connection.commit()

    def _file(self, id_: int, kind: str) -> Path:
        return self._folder / f"{id_}.{kind}"

    def _unpack(self, id_: int, name: str, kind: type[T]) -> T:
        return msgspec.msgpack.decode(self._file(id_, name).read_bytes(), type=kind)


def _counter(progress: Progress, total: int) -> Callable[[int], None]:
    """Return a function that reports so much more of a total as done."""
    done = 0

    def advance(amount: int) -> None:
        nonlocal done
        done += amount
        progress(done, total)

    return advance

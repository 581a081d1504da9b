"""Take, in order and in the first process, the events that projections follow apart from judging.

They are wallet rows, imports, casework and the like. The rounds are not in these views yet.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from domain import stored
from domain.casework.events import AdjustmentApproved, AdjustmentListed, AdjustmentProposed
from domain.events import Event, ImportRetracted, SeedRevealed
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader, Run
from journal.round_versions import each_round_version, every_version_of, read_round_versions
from journal.tables import Row
from projections.fairness.projection import FairnessProjection
from projections.findings.projection import FindingsProjection
from projections.judging.context import add_context
from projections.judging.judge import inputs_for
from projections.judging.planner import Planner
from projections.projection import Handlers, Recorded, Step
from projections.results import Results
from projections.runner.batch import apply_batch, step_without_events
from projections.runner.registry import PROJECTIONS, Projections
from projections.slices.reading import NeedsOrderError
from replay.judging import judge_round


class _PlannerWithoutRounds(Planner):
    """Does the little of the planner's work that cannot wait until the rounds are judged."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._shown: list[int] = []  # The positions of rounds whose findings are in the views.

    def handlers(self) -> Handlers:
        return {
            SeedRevealed: self._queues.on_reveal,
            ImportRetracted: self._queues.withdraw_cashier_rows,
            AdjustmentApproved: self._show_findings,
        }

    def results(self) -> Iterator[Results]:
        yield from self._withdrawals()
        if self._shown:
            FindingsProjection(self.step).take_results(Results(replaced=self._shown))

    def _show_findings(self, recorded: Recorded[AdjustmentApproved]) -> None:
        """Put the findings of an adjustment's rounds in the views for this step, as they were then.

        A line stays for good in the incident that its finding had when it was approved.
        """
        step, journal, before = self.step, self.step.journal, self.step.start - 1
        events = [event for _, event in step.read_stream(recorded.stream)]
        lines = [
            line
            for line in events
            if isinstance(line, AdjustmentListed) and line.corrects == "settlement"
        ]
        missing = {line.finding for line in lines}
        keys = {(line.source, line.round) for line in lines}
        versions = every_version_of(keys, partial(each_round_version, journal, stop=before))
        in_force = [version.stream for version in versions if version.state == "stands"]
        for streams in journal.in_portions(in_force):
            rounds = inputs_for(journal, read_round_versions(journal, streams, before).values())
            add_context(self.connection, journal, rounds, before)
            judged = [judge_round(replace(round_, wallet=None)) for round_ in rounds]
            missing -= {explained.finding.id for one in judged for explained in one.findings}
            self._shown += [one.position for one in judged]
            FindingsProjection(step).take_results(Results(judged=judged))
        if missing and not (isinstance(events[0], AdjustmentProposed) and events[0].reverses):
            raise NeedsOrderError("An adjusted finding rested on other rounds that have changed.")


def _projections() -> Projections:
    """Return those that take the other events. The fairness monitors are made from the surveys."""
    kinds = (kind for kind in PROJECTIONS if kind is not FairnessProjection)
    return [_PlannerWithoutRounds if kind is Planner else kind for kind in kinds]


def followed_types(connection: Connection, journal: Reader) -> list[type[Event]]:
    """Return the types of event that `apply_other_events` has to be given."""
    step = step_without_events(connection, journal)
    bases = tuple(base for kind in _projections() for base in kind(step).handlers())
    return [kind for kind in stored.TOPICS if issubclass(kind, bases)]


def apply_other_events(
    connection: Connection, journal: Reader, batches: Iterable[Sequence[Row]]
) -> None:
    """Apply events that have been proved. They come in order, and a run may span batches."""
    growing_rounds = GrowingRounds(journal)
    runs: list[Run] = []
    for rows in batches:
        for (position, stream, version, _, _), event in zip(
            rows, stored.decode_all(rows), strict=True
        ):
            if runs and (runs[-1].stream, runs[-1].end) == (stream, position - 1):
                runs[-1].events.append(event)
            else:
                runs.append(Run(stream, position, version, [event]))
        if len(runs) > 1:
            apply_batch(connection, journal, runs[:-1], _projections(), growing_rounds)
            connection.commit()
            del runs[:-1]
    if runs:
        apply_batch(connection, journal, runs, _projections(), growing_rounds)

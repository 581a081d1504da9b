"""Join the planner to the wallet's projection, which may move rows from one round to another."""

from collections.abc import Iterator

from projections.judging.planner import Planner
from projections.judging.statements import recorded_rounds
from projections.results import Results


class RefilingPlanner(Planner):
    """A planner that also judges the rounds which have lost or gained rows by such a move."""

    def results(self) -> Iterator[Results]:
        for chunk in self.step.refiled_rounds.drain():
            keys = {(row.source, row.round) for row in chunk}
            recorded = recorded_rounds(self.connection, keys).values()
            self._to_judge.add([(row.position, row.stream) for row in recorded])
            self._to_reconcile.add(list(keys))  # The step may yet withdraw a recorded one.
        yield from super().results()

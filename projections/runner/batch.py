"""Apply one batch of events to the projections.

The rows must not depend on where batches happen to end, or a rebuild would give other rows. So
an event that changes what earlier ones mean is applied by itself, after all that came before it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any

from sqlalchemy import Connection

from domain import events as e
from domain.casework import events as casework
from domain.errors import DamagedJournalError
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader, Run
from projections.judging.planner import Planner
from projections.projection import Projection, Recorded, Step
from projections.results import Results
from projections.runner.registry import PROJECTIONS, Projections

_CORRECTIONS = frozenset(
    (
        e.ImportRetracted,
        e.ErasableRetraction,
        e.VersionAccepted,
        e.VersionReplaced,
        e.TimeCovered,
        casework.AdjustmentProposed,
        casework.AdjustmentListed,
        casework.AdjustmentApproved,
        casework.AdjustmentDeclined,
        casework.AcceptanceMade,
        casework.FindingAccepted,
        casework.FindingReopened,
    )
)


def apply_batch(
    connection: Connection,
    journal: Reader,
    runs: Sequence[Run],
    projections: Projections,
    growing_rounds: GrowingRounds,
) -> None:
    """Split consecutive runs into steps, and take every projection through each."""
    try:
        for step_runs, types in _split(runs):
            is_correction = not _CORRECTIONS.isdisjoint(types)
            step = Step(connection, journal, growing_rounds, step_runs, is_correction)
            _apply_step(step, types, [kind(step) for kind in projections])
    except OverflowError:
        raise DamagedJournalError(
            f"An event from position {runs[0].position} to {runs[-1].end} holds a number "
            "that is beyond every limit."
        ) from None


def step_without_events(connection: Connection, journal: Reader) -> Step:
    """Return a step for projections that are only to name their handlers, or to take results."""
    return Step(connection, journal, GrowingRounds(journal), runs=(), is_correction=False)


def apply_results(connection: Connection, journal: Reader, results: Results) -> None:
    """Have every projection write results that were not judged in one of the runner's steps."""
    step = step_without_events(connection, journal)
    for kind in PROJECTIONS:
        kind(step).take_results(results)


def _split(runs: Sequence[Run]) -> Iterator[tuple[Sequence[Run], set[type[e.Event]]]]:
    """Yield the runs of each step, with the types of event in them."""
    if _CORRECTIONS.isdisjoint(types := _types_in(runs)):
        yield runs, types
        return
    for is_ordinary, group in groupby(
        runs, lambda run: _CORRECTIONS.isdisjoint(map(type, run.events))
    ):
        for step_runs in [list(group)] if is_ordinary else ([run] for run in group):
            yield step_runs, _types_in(step_runs)


def _types_in(runs: Sequence[Run]) -> set[type[e.Event]]:
    return set(map(type, chain.from_iterable([run.events for run in runs])))


def _apply_step(step: Step, types: set[type[e.Event]], projections: Sequence[Projection]) -> None:
    handlers = [_handlers_for(projection, types) for projection in projections]
    events = _events_of(step, set().union(*handlers))
    for projection, by_type in zip(projections, handlers, strict=True):
        for recorded in events if by_type else ():
            if handler := by_type.get(type(recorded.event)):
                handler(recorded)
        projection.flush()
    if isinstance(planner := projections[0], Planner):
        for results in planner.results():
            for projection in projections:
                projection.take_results(results)


def _handlers_for(
    projection: Projection, types: Iterable[type[e.Event]]
) -> dict[type[e.Event], Callable[[Recorded[Any]], None]]:
    """Return the projection's handler for each of these types that it has one for."""
    handlers = projection.handlers()
    # From the widest class to the narrowest, so that the narrowest wins.
    return {
        type_: handlers[base]
        for type_ in (types if handlers else ())
        for base in reversed(type_.__mro__)
        if base in handlers
    }


def _events_of(step: Step, types: set[type[e.Event]]) -> list[Recorded[e.Event]]:
    return [
        Recorded(position, run.stream, event)
        for run in (step.runs if types else ())
        if not types.isdisjoint(map(type, run.events))
        for position, event in enumerate(run.events, run.position)
        if type(event) in types
    ]

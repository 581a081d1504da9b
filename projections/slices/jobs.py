"""Run jobs that each wait for one task at a time, a bounded number side by side."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from typing import Any, NamedTuple

from projections.slices.reading import JournalSource

# It yields the future of each task that it submits, and is resumed with the task's result.
Job = Generator[Future[Any], Any, None]


class Tasks(NamedTuple):
    """Where tasks run, and how they reach the journal."""

    executor: Executor
    at_once: int  # How many to keep under way.
    journal: JournalSource


def run_jobs(jobs: Iterable[Job], at_once: int, chores: Iterable[Callable[[], None]] = ()) -> None:
    """Run the jobs to their end, and do one of the `chores` whenever all of them are waiting."""
    waiting, chores = iter(jobs), iter(chores)
    running: dict[Future[Any], Job] = {}

    def resume(job: Job, result: object) -> None:
        with suppress(StopIteration):
            running[job.send(result)] = job

    while True:
        while len(running) < at_once and (job := next(waiting, None)):
            resume(job, None)
        if done := [future for future in running if future.done()]:
            for future in done:
                resume(running.pop(future), future.result())
        elif chore := next(chores, None):
            chore()
        elif running:
            wait(running, return_when=FIRST_COMPLETED)
        else:
            return

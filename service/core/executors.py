"""Run a job's tasks in this process, or spread them over the cores of this machine.

A task is a module-level function that changes nothing, so it can be run again. Workers therefore
only ever save time: what one fails to do, this process does, with a warning.
"""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple, ParamSpec, TypeVar

from service.core.processes import Process, WorkerFailedError

MOST_WORKERS = 64

P = ParamSpec("P")
T = TypeVar("T")


class Workers(NamedTuple):
    """Where to submit tasks, and how many of them run at once."""

    executor: Executor
    count: int  # type: ignore[assignment]  # It hides the tuple's method of that name.


def workers_for(wanted: int | None, is_long: bool) -> int:
    """Return how many processes to use. Starting one is slow, so by default only long jobs do."""
    if os.name != "posix":
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(wanted or (cores if is_long else 1) or 1, MOST_WORKERS)


@contextmanager
def local_workers(wanted: int | None, is_long: bool) -> Iterator[Workers]:
    """Start the workers for a job. Leaving the block ends them, and drops unfinished tasks."""
    count = workers_for(wanted, is_long)
    with _Inline() if count == 1 else _Pool(count) as executor:
        yield Workers(executor, count)


class _Inline(Executor):
    """Runs each task as it is submitted."""

    def submit(self, task: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(task(*arguments, **named))
        except Exception as error:
            future.set_exception(error)
        return future


class _Pool(Executor):
    """Hands each task to an idle process, from a thread that then waits for the result.

    `ProcessPoolExecutor` would wait for ever if a process were killed halfway through a result.
    """

    def __init__(self, count: int) -> None:
        self._processes = [Process() for _ in range(count)]
        self._idle: SimpleQueue[Process] = SimpleQueue()
        for process in self._processes:
            self._idle.put(process)
        self._threads = ThreadPoolExecutor(count)
        self._stand_in = ThreadPoolExecutor(1)  # One task at a time, as in a worker.
        self._first_failure = threading.Lock()  # Taken once, so that there is one warning.
        self._is_shut_down = False

    def submit(self, task: Callable[P, T], /, *arguments: P.args, **named: P.kwargs) -> Future[T]:
        return self._threads.submit(self._run, partial(task, *arguments, **named))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        self._is_shut_down = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.kill()
        self._stand_in.shutdown(cancel_futures=True)
        self._threads.shutdown()
        for process in self._processes:
            process.close()

    def _run(self, task: Callable[[], Any]) -> Any:
        process = self._idle.get()
        try:
            return process.call(task)
        except WorkerFailedError as failure:
            if self._is_shut_down:
                raise CancelledError from None
            # If the error is the task's own, it is raised here again, with its causes and
            # traceback, which pickling would drop.
            again = self._stand_in.submit(task)
            is_tasks_own = process.is_alive() and again.exception() is not None
            if not is_tasks_own and self._first_failure.acquire(blocking=False):
                failure.warn()
            again.exception()  # A dead process's turn lasts until its task is done.
        finally:
            self._idle.put(process)
        return again.result()

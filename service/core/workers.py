"""A worker process that takes a share of a long job, on a home that it opens for itself.

It only ever saves time. If it fails, that is reported as a warning, and the main process does the
work alone. It ends when the main process does, however that comes about.
"""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from typing import Any, Self, TypeVar

from service.core.home import Address, open_address
from service.core.logs import error_fields, report

MOST_WORKERS = 2
_MOST_PENDING_TASKS = 16

T = TypeVar("T")

# In the worker: what `_set_up` has opened, which stays open until the process ends.
_resources = ExitStack()
_state: Any = None


class WorkerFailedError(Exception):
    """The worker can take no more tasks. Its failure has been reported."""


class _TaskError(Exception):
    """Carries the log's fields for an error, since pickling drops its causes and traceback."""


def workers_for(wanted: int | None, is_long: bool) -> int:
    """Return how many processes to use. Starting one is slow, so by default only long jobs do."""
    if os.name != "posix":
        return 1
    usual = (os.cpu_count() or 1) if is_long else 1
    return min(wanted or usual, MOST_WORKERS)


class Worker:
    """Runs tasks in order, in one other process. Any method may raise `WorkerFailedError`.

    The process enters `set_up(home, *arguments)` once. What that gives is the first argument of
    every task. Pass anything large in a file: a pipe that is full can outlast its reader.
    """

    def __init__(
        self, address: Address, set_up: Callable[..., AbstractContextManager[Any]], *arguments: Any
    ) -> None:
        self._context = _Context()
        self._pending: deque[Future[Any]] = deque()
        self._pool: ProcessPoolExecutor | None = None
        with self._reporting_failure():
            self._pool = ProcessPoolExecutor(1, self._context, initializer=_start)
            with _spawning():
                self._pending.append(self._pool.submit(_set_up, address, set_up, arguments))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def count_pending(self) -> int:
        """Return how many tasks have not ended yet."""
        with self._reporting_failure():
            while self._pending and self._pending[0].done():
                self._pending.popleft().result()
        return len(self._pending)

    def submit(self, task: Callable[..., object], *arguments: object) -> None:
        """Queue a task. This waits only while the worker is far behind."""
        if self._pool is None:
            raise WorkerFailedError
        with self._reporting_failure():
            if self.count_pending() >= _MOST_PENDING_TASKS:
                self._pending.popleft().result()
            self._pending.append(self._pool.submit(_run, task, arguments))

    def call(self, task: Callable[..., T], *arguments: object) -> T:
        """Run a task and return its result, provided that every earlier task has succeeded."""
        self.submit(task, *arguments)
        with self._reporting_failure():
            while self._pending:
                result: T = self._pending.popleft().result()
        return result

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except _TaskError as error:
            raise self._fail(error.args[0]) from None
        except BrokenExecutor:
            raise self._fail({}) from None
        except (OSError, NotImplementedError) as error:  # The system has no processes to give.
            raise self._fail(error_fields(error)) from None

    def _fail(self, details: dict[str, Any]) -> WorkerFailedError:
        status = self._stop()
        cause = details["causes"][0]["type"] if details else f"exit status {status}"
        summary = f"the second process failed ({cause}), so this one does its work."
        report(
            "warning", "worker-failed", summary, exit_status=None if details else status, **details
        )
        return WorkerFailedError()

    def _stop(self) -> int | None:
        """End the process, and return its exit status. What it has not committed is not needed."""
        pool, process, self._pool = self._pool, self._context.process, None
        self._pending.clear()
        if process and process.pid:
            process.kill()
        if pool:
            pool.shutdown()
        return process.exitcode if process else None


class _Context(SpawnContext):
    """Spawns, since database connections do not survive a fork, and keeps hold of the process."""

    process: SpawnProcess | None = None

    def Process(self, *arguments: Any, **options: Any) -> SpawnProcess:  # type: ignore[override]
        self.process = SpawnProcess(*arguments, **options)
        return self.process


@contextmanager
def _spawning() -> Iterator[None]:
    """Have a new process import nothing from the working folder, and never see Ctrl-C."""
    was_set = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("PYTHONSAFEPATH", None)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


# The rest runs in the worker.


def _start() -> None:
    gc.set_threshold(100_000, 10, 10)  # As the command does.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _set_up(address: Address, set_up: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    global _state
    with _as_task_error():
        home = _resources.enter_context(open_address(address))
        _state = _resources.enter_context(set_up(home, *arguments))


def _run(task: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    with _as_task_error():
        return task(_state, *arguments)


@contextmanager
def _as_task_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _TaskError(error_fields(error)) from None

"""An import's worker, which takes tasks in order, on a home that it opens for itself.

It only ever saves time. If it fails, that is reported as a warning, and the main process does the
work alone.
"""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from typing import Any, Self

from service.core.home import Address, Home, open_address
from service.core.processes import Process, WorkerFailedError

_MOST_PENDING_TASKS = 4  # Each may hold some megabytes.

SetUp = Callable[[Home], AbstractContextManager[Any]]

# In the worker: what `_set_up` has opened, which stays open until the process ends.
_resources = ExitStack()
_state: Any = None


class Worker:
    """Runs tasks in order, in one other process. Any method may raise `WorkerFailedError`.

    The process enters `set_up(home)` once. What that gives is the first argument of every task.
    """

    def __init__(self, address: Address, set_up: SetUp) -> None:
        self._process = Process()
        self._thread = ThreadPoolExecutor(1)
        self._pending: deque[Future[Any]] = deque()
        self._has_stopped = False
        self._send(partial(_set_up, address, set_up))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def count_pending(self) -> int:
        """Return how many tasks have not ended yet."""
        while self._pending and self._pending[0].done():
            self._wait_for_oldest()
        return len(self._pending)

    def submit(self, task: Callable[..., object], *arguments: object) -> None:
        """Queue a task. This waits only while the worker is far behind."""
        if self._has_stopped:
            raise WorkerFailedError
        if self.count_pending() >= _MOST_PENDING_TASKS:
            self._wait_for_oldest()
        self._send(partial(_run, task, arguments))

    def call(self, task: Callable[..., object], *arguments: object) -> None:
        """Queue a task, and wait until it and every earlier one has succeeded."""
        self.submit(task, *arguments)
        while self._pending:
            self._wait_for_oldest()

    def _send(self, task: Callable[[], object]) -> None:
        self._pending.append(self._thread.submit(self._process.call, task))

    def _wait_for_oldest(self) -> None:
        try:
            self._pending.popleft().result()
        except WorkerFailedError as failure:
            self._stop()
            failure.warn()
            raise

    def _stop(self) -> None:
        """End the process. What it has not committed is not needed."""
        self._has_stopped = True
        self._pending.clear()
        self._process.kill()
        self._thread.shutdown(cancel_futures=True)
        self._process.close()


# The rest runs in the worker.


def _set_up(address: Address, set_up: SetUp) -> None:
    global _state
    home = _resources.enter_context(open_address(address))
    _state = _resources.enter_context(set_up(home))


def _run(task: Callable[..., object], arguments: tuple[Any, ...]) -> None:
    task(_state, *arguments)

"""A worker process, which runs the functions that it is sent, one at a time.

It ends when the main process does, however that comes about. It never sees Ctrl-C, and imports
nothing from the working folder.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.context import SpawnProcess
from typing import Any, TypeVar

from service.core.logs import error_fields, report

T = TypeVar("T")


class WorkerFailedError(Exception):
    """A worker did not finish a task. It has died, or never started, or the task raised."""

    def __init__(self, fields: dict[str, Any] | None = None, status: int | None = None) -> None:
        self._fields = fields or {}  # What the log may say of the error, if there was one.
        self._status = status

    def warn(self) -> None:
        """Tell the user, and write the log."""
        cause = self._fields["causes"][0]["type"] if self._fields else f"exit status {self._status}"
        summary = f"a worker process failed ({cause}), so this one does its work."
        report("warning", "worker-failed", summary, exit_status=self._status, **self._fields)


class Process:
    """Starts at once, and loads Cutcard while it waits for its first task.

    It is spawned, since database connections do not survive a fork. It has a pipe to itself, so
    its death ends any read or write, even in the middle of a message.
    """

    def __init__(self) -> None:
        self._resources = ExitStack()
        self._start_error: dict[str, Any] | None = None
        try:
            ours, theirs = multiprocessing.Pipe()
            self._pipe = self._resources.enter_context(ours)
            self._process = SpawnProcess(
                target=_serve, args=(theirs, gc.get_threshold()), daemon=True
            )
            with theirs, _spawning():
                self._process.start()
            self._resources.callback(self._process.join)
        except OSError as error:  # The system has no processes to give.
            self._start_error = error_fields(error)

    def is_alive(self) -> bool:
        return not self._start_error and self._process.is_alive()

    def call(self, task: Callable[[], T]) -> T:
        """Run the task in the process, and return its result, or raise `WorkerFailedError`."""
        if self._start_error:
            raise WorkerFailedError(self._start_error)
        message = pickle.dumps(task)
        try:
            self._pipe.send_bytes(message)
            reply = self._pipe.recv_bytes()
        except (EOFError, OSError):
            self.kill()
            self._process.join()
            raise WorkerFailedError(status=self._process.exitcode) from None
        result: T
        result, error = pickle.loads(reply)
        if error:
            raise WorkerFailedError(error)
        return result

    def kill(self) -> None:
        """End the process. A call that another thread is waiting in then fails."""
        if not self._start_error:
            self._process.kill()

    def close(self) -> None:
        """End the process, and close its pipe. No call may be going on."""
        self.kill()
        self._resources.close()


@contextmanager
def _spawning() -> Iterator[None]:
    """Have a new process import nothing from the working folder, and never see Ctrl-C."""
    with ExitStack() as undo:
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH", None)
        resource_tracker.ensure_running()  # Spawning would start it, which unblocks Ctrl-C.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


# The rest runs in the worker.


def _serve(pipe: Connection, gc_threshold: tuple[int, int, int]) -> None:
    gc.set_threshold(*gc_threshold)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module("service.core.home")  # It loads most of what any task needs.
    with suppress(EOFError, OSError):
        while True:
            pipe.send_bytes(_reply_to(pipe.recv_bytes()))


def _reply_to(message: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(message)(), None))
    except Exception as error:
        return pickle.dumps((None, error_fields(error)))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)

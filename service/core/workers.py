"""A second process that takes a share of a long job, on a home that it opens for itself.

It only ever saves time. If it fails, that is reported as a warning, and the first process does the
work alone. It ends when the first does, however that comes about.
"""

import gc
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection
from typing import Any, Self

from service.core.home import Address, open_address
from service.core.logs import error_fields, report

MOST_WORKERS = 2

# Gives the object whose methods the first process calls.
Role = Callable[..., AbstractContextManager[Any]]


class SecondFailedError(Exception):
    """The second process is gone. Its failure has been reported."""


def workers_for(wanted: int | None, is_long: bool) -> int:
    """Starting a process takes most of a second, so unasked it is kept for long jobs."""
    if os.name != "posix":
        return 1
    usual = (os.cpu_count() or 1) if is_long else 1
    return min(wanted or usual, MOST_WORKERS)


class Second:
    def __init__(self, address: Address, role: Role, *arguments: object) -> None:
        try:
            self._start()
        except OSError as error:
            raise _reported(None, error_fields(error)) from None
        self._send((address, role, arguments))

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,  # For the details of a failure.
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
            self._line = Connection(ours.detach())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._line.close()
        with self._process:
            self._process.kill()  # What it had not committed is not needed.

    def tell(self, method: str, *arguments: object) -> None:
        """Waits only while the second process is too far behind to take it in."""
        self._send((method, arguments, False))

    def ask(self, method: str, *arguments: object) -> Any:
        self._send((method, arguments, True))
        try:
            return self._line.recv()
        except (EOFError, OSError):
            raise self._failure() from None

    def _send(self, message: object) -> None:
        try:
            self._line.send(message)
        except OSError:
            raise self._failure() from None

    def _failure(self) -> SecondFailedError:
        """Wait for the process to end, and report what it said of its failure."""
        self._line.close()
        said = self._process.communicate()[0]
        details = json.loads(said) if said.endswith(b"}\n") else {}
        return _reported(self._process.returncode, details)


def _reported(exit_status: int | None, details: dict[str, Any]) -> SecondFailedError:
    cause = details["causes"][0]["type"] if details else f"exit status {exit_status}"
    summary = f"the second process failed ({cause}), so this one does its work."
    report("warning", "worker-failed", summary, exit_status=exit_status, **details)
    return SecondFailedError()


def _serve(line: Connection) -> None:
    address, role, arguments = line.recv()
    with open_address(address) as home, role(home, *arguments) as worker, suppress(EOFError):
        while True:
            method, arguments, is_asked = line.recv()
            result = getattr(worker, method)(*arguments)
            if is_asked:
                line.send(result)


def _end_with_the_first() -> None:
    os.read(sys.stdin.fileno(), 1)  # Nothing is written to it, and it closes if that is killed.
    os._exit(1)


if __name__ == "__main__":
    gc.set_threshold(100_000, 10, 10)  # As the command does.
    threading.Thread(target=_end_with_the_first, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the first process to answer.
    with Connection(int(sys.argv[1])) as to_the_first:
        try:
            _serve(to_the_first)
        except Exception as error:
            print(json.dumps(error_fields(error)), flush=True)
            sys.exit(1)

"""Start and follow the dashboard's long jobs: a dry run, an import, a check, a restatement.

Each job runs in a process of its own, the worker, so that pages stay quick. A job is a folder in
the home, where the worker writes its state. It counts as running while either of two locks is held:
the worker's, or the one that the server holds while it waits for the worker. The system releases a
lock when its holder dies. So a job is running from its very start, and also after its server stops.

An `Executor` cannot run the worker: a server could not exit before its jobs had ended.
"""

import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

import msgspec
from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct, field

from projections.rounds.coverage import Coverage
from service.core.home import Home, now
from service.core.logs import current_level, log

Step = Literal["dry-run", "import", "check", "restatement"]

JOBS_FOLDER = "jobs"


class Outcome(Struct):
    """The result of a dry run or an import, worded for the upload's page."""

    holds: str = "rounds"
    counts: dict[str, int] = field(default_factory=dict)
    import_id: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    beginning: list[tuple[str, str]] = field(default_factory=list)
    in_all: list[tuple[str, str, str, str]] = field(default_factory=list)
    verdicts: dict[str, int] = field(default_factory=dict)
    coverage: list[Coverage] = field(default_factory=list)
    rulesets: list[str] = field(default_factory=list)
    kinds: dict[str, int] = field(default_factory=dict)
    owed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)
    rejects: list[str] = field(default_factory=list)  # The names of the files that hold them all.


class State(Struct):
    """The step that a job last started, and how that stands. It is stored as `state.json`."""

    step: Step
    by: str
    at: datetime
    status: Literal["running", "done", "failed", "interrupted"] = "running"
    percent: int = 0
    error: str | None = None
    outcome: Outcome | None = None


class Job:
    """A job's folder, through which the server and the worker share its state."""

    def __init__(self, home: Path, name: str) -> None:
        self.home = home
        self.name = name
        self.folder = home / JOBS_FOLDER / name

    def make_folder(self) -> None:
        for folder in self.folder.parent, self.folder:
            folder.mkdir(mode=0o700, exist_ok=True)

    def state(self) -> State | None:
        """Return the state, if any. Whether it is running is taken from the locks."""
        if not self.folder.is_dir():
            return None
        with self._lock("state"):
            state, is_running = self._read(), self._has_a_live_process()
        if state and is_running:
            # Even if it has written its result: no next step can start until the worker has exited.
            state.status, state.outcome = "running", None
        elif state and state.status == "running":
            state.status = "interrupted"
        return state

    def write(self, state: State) -> None:
        with self._lock("state"):
            self._write(state)

    def is_running(self) -> bool:
        state = self.state()
        return state is not None and state.status == "running"

    def start(self, step: Step, by: str) -> None:
        """Start a worker on a step, unless one is running. So a double click starts only one."""
        self.make_folder()
        with self._lock("state"), ExitStack() as starting:
            if self._has_a_live_process():
                return
            starting.enter_context(self._lock("server").acquire(blocking=False))
            self._write(State(step, by, now()))
            arguments = str(self.home), self.name, current_level()
            command = [sys.executable, "-P", "-m", "service.jobs.worker", *arguments]
            worker = subprocess.Popen(command, stdin=subprocess.DEVNULL)
            server_lock = starting.pop_all()
        log("info", "job-started", job=self.name, step=step, who=by, pid=worker.pid)
        wait = partial(self._wait_for, worker, step, server_lock)
        threading.Thread(target=wait, daemon=True).start()

    @contextmanager
    def claim(self) -> Iterator[State | None]:
        """Hold the worker's lock. Yield the state, or None if there is nothing left to do."""
        with self._lock("worker"):
            with self._lock("state"):
                state = self._read()
            yield state if state and state.status == "running" else None

    def _wait_for(self, worker: subprocess.Popen[bytes], step: Step, lock: ExitStack) -> None:
        """Hold the server's lock until the worker exits, and log it if it was killed or crashed."""
        with lock:
            status = worker.wait()
        if status:
            log("error", "job-died", job=self.name, step=step, exit_status=status)

    def _lock(self, name: Literal["state", "server", "worker"]) -> BaseFileLock:
        """Return one of the job's locks. `state` guards its file, and probes of the other two.

        A probe takes those for a moment, which another probe would mistake for a running job.
        And Windows cannot replace a file that is being read.
        """
        # In a folder of their own, or they would change the time from which an upload's age counts.
        return FileLock(self.folder / "locks" / name, thread_local=False)

    def _has_a_live_process(self) -> bool:
        try:
            with (
                self._lock("server").acquire(blocking=False),
                self._lock("worker").acquire(blocking=False),
            ):
                return False
        except Timeout:
            return True

    def _read(self) -> State | None:
        try:
            return msgspec.json.decode((self.folder / "state.json").read_bytes(), type=State)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def _write(self, state: State) -> None:
        (self.folder / "state.new").write_bytes(msgspec.json.encode(state))
        (self.folder / "state.new").replace(self.folder / "state.json")

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def journal_check(home: Home) -> Job:
    """Return the job that verifies the home, of which there is only one."""
    return Job(home.path, "check")

"""Long work for the dashboard: a dry run, an import, a check of the journal.

Each runs in a process of its own, so that pages stay quick. A job is a folder in the home, where
the worker writes how far it is. It runs for as long as one of two locks is held, which the system
lifts if their holder dies: the worker's own, or the one that the server holds while it waits for
the worker. So a job is running from its very start, and also after its server has gone.
"""

import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct, field

from service.core.home import Home, now
from service.core.logs import current_level, log

Step = Literal["dry-run", "import", "check"]

JOBS_FOLDER = "jobs"


class Outcome(Struct):
    """What a file held, in words."""

    holds: str = "rounds"
    counts: dict[str, int] = field(default_factory=dict)
    import_id: str | None = None
    facts: dict[str, str] = field(default_factory=dict)
    beginning: list[tuple[str, str]] = field(default_factory=list)
    in_all: list[tuple[str, str, str, str]] = field(default_factory=list)
    verdicts: dict[str, int] = field(default_factory=dict)
    rulesets: list[str] = field(default_factory=list)
    kinds: dict[str, int] = field(default_factory=dict)
    owed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rejections: list[str] = field(default_factory=list)
    rejects: list[str] = field(default_factory=list)  # The names of the files that hold them all.


class State(Struct):
    step: Step
    by: str
    at: datetime
    status: Literal["running", "done", "failed", "interrupted"] = "running"
    percent: int = 0
    error: str | None = None
    outcome: Outcome | None = None


class Job:
    def __init__(self, home: Path, name: str) -> None:
        self.home = home
        self.name = name
        self.folder = home / JOBS_FOLDER / name

    def make_folder(self) -> None:
        for folder in self.folder.parent, self.folder:
            folder.mkdir(mode=0o700, exist_ok=True)

    def state(self) -> State | None:
        if not self.folder.is_dir():
            return None
        with self._lock("turn"):
            state, is_running = self._read(), self._is_held()
        if state and is_running:
            state.status, state.outcome = "running", None  # Nothing can follow until it has gone.
        elif state and state.status == "running":
            state.status = "interrupted"
        return state

    def write(self, state: State) -> None:
        with self._lock("turn"):
            self._write(state)

    def is_running(self) -> bool:
        state = self.state()
        return state is not None and state.status == "running"

    def start(self, step: Step, by: str) -> None:
        """Does nothing while it is at work, so a double click starts one process."""
        self.make_folder()
        with self._lock("turn"), ExitStack() as starting:
            if self._is_held():
                return
            starting.enter_context(self._lock("server").acquire(blocking=False))
            self._write(State(step, by, now()))
            arguments = str(self.home), self.name, current_level()
            command = [sys.executable, "-P", "-m", "service.jobs.worker", *arguments]
            worker = subprocess.Popen(command, stdin=subprocess.DEVNULL)
            held = starting.pop_all()
        log("info", "job-started", job=self.name, step=step, who=by, pid=worker.pid)
        threading.Thread(target=self._wait_for, args=[worker, step, held], daemon=True).start()

    @contextmanager
    def claim(self) -> Iterator[State | None]:
        """Hold the worker's lock. Yield the state, or None if there is nothing left to do."""
        with self._lock("worker"):
            with self._lock("turn"):
                state = self._read()
            yield state if state and state.status == "running" else None

    def _wait_for(self, worker: subprocess.Popen[bytes], step: Step, held: ExitStack) -> None:
        """A worker logs its own end, unless it is killed or crashes."""
        with held:
            status = worker.wait()
        if status:
            log("error", "job-died", job=self.name, step=step, exit_status=status)

    def _lock(self, name: Literal["turn", "server", "worker"]) -> BaseFileLock:
        """`turn` is held to use the state's file, and to test the other two locks.

        A test takes the lock for a moment, which another test would mistake for a running job.
        And Windows cannot replace a file that is being read.
        """
        # In a folder of their own, so that they do not change the time of the job's.
        return FileLock(self.folder / "locks" / name, thread_local=False)

    def _is_held(self) -> bool:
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
    return Job(home.path, "check")

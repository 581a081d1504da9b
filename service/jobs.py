"""Long work for the dashboard: a dry run, an import, a check of the journal.

Each runs in a process of its own, so that pages stay quick. A job is a folder in the home, where
the worker writes how far it is and holds a lock that the system lifts if it dies.
"""

import fcntl
import shutil
import subprocess
import sys
import threading
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from service.home import Home, now
from service.logs import log, present_level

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
        is_running = self.is_running()  # First, since it may end between the two looks.
        try:
            state = msgspec.json.decode((self.folder / "state.json").read_bytes(), type=State)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        if is_running or self.is_running():
            state.status, state.outcome = "running", None  # Nothing can follow until it has gone.
        elif state.status == "running":
            state.status = "interrupted"
        return state

    def write(self, state: State) -> None:
        (self.folder / "state.new").write_bytes(msgspec.json.encode(state))
        (self.folder / "state.new").replace(self.folder / "state.json")

    def is_running(self) -> bool:
        try:
            with (self.folder / "lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def start(self, step: Step, by: str) -> None:
        """Does nothing while it is at work, so a double click starts one process."""
        self.make_folder()
        with (self.folder / "start").open("a") as turn, (self.folder / "lock").open("a") as lock:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if self.is_running():
                return
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.write(State(step, by, now()))
            arguments = str(self.home), self.name, present_level()
            command = [sys.executable, "-P", "-m", "service.worker", *arguments]
            worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[lock.fileno()])
        log("info", "job-started", job=self.name, step=step, who=by, pid=worker.pid)
        threading.Thread(target=self._wait_for, args=[worker, step], daemon=True).start()

    def _wait_for(self, worker: subprocess.Popen[bytes], step: Step) -> None:
        """A worker logs its own end, unless it is killed or crashes."""
        if status := worker.wait():
            log("error", "job-died", job=self.name, step=step, exit_status=status)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


def journal_check(home: Home) -> Job:
    return Job(home.path, "check")

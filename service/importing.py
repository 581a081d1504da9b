"""Import history files into a home, a batch to a transaction."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from domain.events import ImportFinished, ImportStarted
from domain.progress import Progress
from domain.rules import Ruleset
from domain.streams import Entry, import_stream
from importers.files import ReadRound, Rejection, read_rounds
from importers.text import TextFile
from journal.journal import StaleWriteError
from projections.selection import select_rounds, start_selection
from service.home import Home, now, scratch_folder, storage_errors
from service.recording import Recording

ROUNDS_PER_BATCH = 1000
BYTES_PER_BATCH = 2_000_000  # Ends a batch of very large rounds early.
MAX_ATTEMPTS = 100


@dataclass
class Counts:
    recorded: int = 0
    duplicates: int = 0
    conflicts: int = 0
    rejected: int = 0


@dataclass(frozen=True)
class Listener:
    """Hears of each problem as it comes, so that none has to be kept."""

    reject: Callable[[Rejection], None]
    warn: Callable[[str], None]


class Importer:
    """Imports files. The rounds that they name become the selection on `connection`."""

    def __init__(self, home: Home, connection: Connection, listener: Listener) -> None:
        self.counts = Counts()
        self.warnings = 0
        self.connection = connection
        self._home = home
        self._listener = listener
        start_selection(connection)

    def add(
        self,
        path: Path,
        rules: Ruleset | None = None,
        source: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        job = _FileImport(self._home, path)
        try:
            with TextFile(path) as file:
                for batch in self._batches(file, rules, source, job.counts):
                    select_rounds(self.connection, job.record(batch))
                    self._home.views.catch_up()
                    if progress:
                        progress(file.bytes_read, file.size)
                job.finish(file.sha256.hexdigest())
        finally:
            for name, count in vars(job.counts).items():
                setattr(self.counts, name, getattr(self.counts, name) + count)
        self._home.views.catch_up()
        if job.under_other_rules:
            self._warn(
                f"{path}: {job.under_other_rules:,} of its rounds were already recorded under "
                "other rules, and keep those. Changing that takes a `retract` of the first "
                "import, which this release cannot do; `check` shows the other verdicts."
            )

    def _warn(self, message: str) -> None:
        self.warnings += 1
        self._listener.warn(message)

    def _batches(
        self, file: TextFile, rules: Ruleset | None, source: str | None, counts: Counts
    ) -> Iterator[list[ReadRound]]:
        batch: list[ReadRound] = []
        begun_at = 0
        for read in read_rounds(file, rules, source, self._warn):
            if isinstance(read, Rejection):
                counts.rejected += 1
                self._listener.reject(read)
                continue
            batch.append(read)
            if len(batch) == ROUNDS_PER_BATCH or file.bytes_read - begun_at > BYTES_PER_BATCH:
                yield batch
                batch, begun_at = [], file.bytes_read
        yield batch


class _FileImport:
    def __init__(self, home: Home, path: Path) -> None:
        self.counts = Counts()
        self.under_other_rules = 0
        self._journal = home.journal
        self._id = secrets.token_hex(6)
        self._name = path.name.encode(errors="replace").decode()
        # An import that brings nothing new leaves no trace, so it starts with its first round.
        self._started = False

    def record(self, rounds: list[ReadRound]) -> list[str]:
        """Record a batch, and return the stream that stands for each round of it."""
        attempts = 0
        while True:
            try:
                plan = self._try_to_record(rounds)
                break
            except StaleWriteError:
                attempts += 1
                if attempts == MAX_ATTEMPTS:
                    raise
        self.counts.recorded += plan.recorded
        self.counts.duplicates += plan.duplicates
        self.counts.conflicts += plan.conflicts
        self.under_other_rules += plan.under_other_rules
        return plan.streams

    def _try_to_record(self, rounds: list[ReadRound]) -> Recording:
        at = now()
        plan = Recording(self._journal, rounds, self._id, at)
        if plan.entries:
            start = Entry(import_stream(self._id), 1, ImportStarted(self._id, self._name, at))
            self._journal.append(plan.entries if self._started else [start, *plan.entries])
            self._started = True
        return plan

    def finish(self, sha256: str) -> None:
        if self._started:
            finished = ImportFinished(sha256, at=now(), **vars(self.counts))
            self._journal.append([Entry(import_stream(self._id), 2, finished)])


@contextmanager
def importing(home: Home, listener: Listener) -> Iterator[Importer]:
    with home.views.current() as connection:
        yield Importer(home, connection, listener)


@contextmanager
def checking(listener: Listener) -> Iterator[Importer]:
    """An import into a home that is thrown away, so that `check` cannot differ from `import`."""
    with (
        scratch_folder() as folder,
        storage_errors(folder),
        Home(folder, create=True, durable=False) as home,
        importing(home, listener) as importer,
    ):
        yield importer

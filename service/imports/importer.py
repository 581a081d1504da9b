"""Import the files of one command into a home, and keep its views up to date with them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, get_args

from sqlalchemy import Connection

from domain.events import ImportContent
from domain.progress import Progress
from domain.words import counted
from importers.reading import Reading, ReadSeed, Rejection
from importers.seed_list import read_seed_list
from projections.judging.seeds import commitments_in_use
from projections.queries.selection import (
    select_cashier_rows,
    select_period,
    select_rounds,
    select_seeded,
    start_selection,
)
from replay.shuffles import commitments_to
from service.core.home import Home, scratch_home
from service.imports.adjustment_effects import PaymentForecast
from service.imports.dry_run import DryRunStore
from service.imports.file_import import FileImport, FileResult
from service.imports.following import Follower
from service.imports.plans import Counts, ImportStore
from service.imports.receipts import FeedLookups, FileReceipt
from service.imports.statement_review import StatementReview

ITEMS_PER_BATCH = 1000
_PROGRESS_STEPS = 1000


class SeedList(NamedTuple):
    """A file of revealed seeds that has been read."""

    reading: Reading
    seeds: list[ReadSeed]


def read_seeds(path: Path, warn: Callable[[str], None]) -> SeedList:
    """Read a file with one revealed seed on each line. Raises UnreadableFileError."""
    reading, seeds = read_seed_list(path, commitments_to, warn)
    return SeedList(reading, seeds)


class Importer:
    """Imports files, and selects the rounds that they name on `connection`, to be reported on.

    After each file, `connection` is in a transaction that sees all that the file recorded.
    """

    def __init__(
        self,
        home: Home,
        connection: Connection,
        *,
        stores: Mapping[ImportContent, ImportStore],
        real_home: Home | None,
        by: str | None = None,
        workers: int | None = None,
    ) -> None:
        """Rounds are judged in `home`, which in a dry run is not the user's `real_home`."""
        self.connection = connection
        self.files: list[FileResult] = []
        self.seed_file: FileResult | None = None
        self._home = home
        self._real_home = real_home
        self._is_dry_run = home is not real_home
        self._stores = stores
        self._by = by
        self._workers = workers
        self._forecast: PaymentForecast | None = None
        start_selection(connection)

    @property
    def counts(self) -> Counts:
        """The counts of all the files together."""
        total = Counts()
        for file in self.files:
            total.add(file.counts)
        return total

    @property
    def settled_lines(self) -> int | None:
        """How many lines of adjustments the statements have settled, or None without any."""
        counts = [file.settled_lines for file in self.files if file.settled_lines is not None]
        return sum(counts) if counts else None

    @property
    def imports(self) -> list[FileResult]:
        """The results of the files, and then that of the list of seeds."""
        return [*self.files, self.seed_file] if self.seed_file else self.files

    def add(
        self,
        reading: Reading,
        reject: Callable[[Rejection], None],
        progress: Progress | None = None,
    ) -> None:
        """Import one file. `reject` is called with each round or row that cannot be recorded."""
        self.connection.commit()  # A long transaction would keep a rebuild waiting.
        receipt = (
            None if self._is_dry_run else FileReceipt(FeedLookups(self._home), reading, self._by)
        )
        file = FileImport(self._stores[reading.holds], reading, reject, self._by, receipt)
        self.files.append(file.result)
        is_judged = reading.holds == "rounds" or not self._is_dry_run
        review = self._start_review(reading)
        with Follower(self._home, self._workers) as follower:
            for plan in file.record_batches(ITEMS_PER_BATCH):
                if is_judged:
                    select_rounds(self.connection, plan.rounds_to_report)
                    select_cashier_rows(self.connection, plan.contested_cashier_rows)
                if review:
                    review.observe(plan)
                self._select_rounds_with(plan.revealed_commitments)
                follower.follow(reading.share, {named[1:] for named in plan.rounds_to_report})
                if progress:
                    progress(int(reading.share * _PROGRESS_STEPS), _PROGRESS_STEPS)
            follower.finish()
        if is_judged:
            for source, (start, end) in reading.covers.items():
                self._refresh()
                select_period(self.connection, source, start, end)
        reading.place = None
        file.warn_of_duplicates()
        if review:
            file.result.settled_lines = review.conclude(file.result.id)
        self._refresh()

    def add_seeds(self, seed_list: SeedList) -> None:
        """Record a list of seeds. Do that before the files, or their rounds are judged twice."""
        file = FileImport(self._stores["seeds"], seed_list.reading, lambda _: None, self._by)
        self.seed_file = file.result
        for _ in file.record_batches(ITEMS_PER_BATCH):
            self._home.views.catch_up()
        self._select_rounds_with([seed.commitment for seed in seed_list.seeds])
        self._refresh()

    def warn_of_unused_seeds(self, seed_list: SeedList) -> None:
        """Warn of seeds that fit no round, which are often mistyped. Call this after the files."""
        reading, seeds = seed_list
        commitments = [seed.commitment for seed in seeds]
        in_use = commitments_in_use(self.connection, commitments)
        if self._real_home and self._is_dry_run:
            with self._real_home.views.current() as connection:
                in_use |= commitments_in_use(connection, commitments)
        used = {seed.place for seed in seeds if seed.commitment in in_use}
        if unused := sorted({seed.place for seed in seeds} - used):
            more = f", nor those of {counted(len(unused) - 1, 'more line')}" if unused[1:] else ""
            reading.place = unused[0]
            reading.warn(f"no round so far has the hash of this seed as its commitment{more}")

    def _select_rounds_with(self, commitments: list[str]) -> None:
        """Select the recorded rounds with these commitments, whose seeds are now revealed."""
        if commitments and not self._is_dry_run:
            self._refresh()
            select_seeded(self.connection, commitments)

    def _start_review(self, reading: Reading) -> StatementReview | None:
        if not (self._real_home and reading.holds == "transactions"):
            return None
        self._forecast = self._forecast or PaymentForecast(self._real_home)
        return StatementReview(self._real_home, reading, self._forecast)

    def _refresh(self) -> None:
        """Let `connection` see all that has been recorded, until its next commit."""
        self._home.views.refresh(self.connection)


@contextmanager
def open_importer(
    home: Home, by: str | None = None, workers: int | None = None
) -> Iterator[Importer]:
    """Yield an importer that records in the home's journal."""
    stores: dict[ImportContent, ImportStore] = dict.fromkeys(get_args(ImportContent), home.journal)
    # Many files may each have a part of one round. Its fairness is tested once, after them all.
    with home.views.putting_off(), home.views.current() as connection:
        yield Importer(home, connection, stores=stores, real_home=home, by=by, workers=workers)
    home.views.catch_up()


@contextmanager
def open_dry_run(real_home: Home | None = None, workers: int | None = None) -> Iterator[Importer]:
    """Yield an importer for `check` or a dry run, which records in a scratch home.

    It runs the same code as a real import, so that the two cannot differ.
    """
    # Wallet rows go to a second scratch home. The first lacks the real home's rounds, so there
    # every row would be a finding.
    with scratch_home() as home, scratch_home() as wallet_home, home.views.current() as connection:
        rounds: ImportStore = home.journal
        transactions: ImportStore = wallet_home.journal
        if real_home:
            rounds = DryRunStore(real_home.journal, home.journal)
            transactions = DryRunStore(real_home.journal, wallet_home.journal)
        stores: dict[ImportContent, ImportStore] = {
            "rounds": rounds,
            "seeds": rounds,
            "transactions": transactions,
            "totals": transactions,
        }
        yield Importer(home, connection, stores=stores, real_home=real_home, workers=workers)

"""Import histories and wallet statements into a home, a batch to a transaction."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.events import Holds, ImportFinished, ImportStarted
from domain.progress import Progress
from domain.streams import Entry, import_stream, is_token
from domain.words import counted, counted_with_verb
from importers.files.place import Place
from importers.reading import Reading, ReadRound, ReadSeed, ReadTransaction, Rejection, Unread
from importers.seed_list import read_seed_list
from journal.round_versions import read_retractions
from projections.judging.seeds import commitments_in_use
from projections.queries.selection import (
    select_cashier_rows,
    select_period,
    select_rounds,
    select_seeded,
    start_selection,
)
from replay.shuffles import commitments_to
from service.core.home import Home, now, scratch_home
from service.core.plans import Counts, Plan, Store, until_it_commits
from service.imports.adjustment_effects import PaymentForecast
from service.imports.dry_run import Rehearsal
from service.imports.following import Follower
from service.imports.plan_rounds import plan_rounds
from service.imports.plan_seeds import add_seeds
from service.imports.plan_statements import plan_coverage, plan_transactions
from service.imports.statement_review import StatementReview

ITEMS_PER_BATCH = 1000
CHARACTERS_PER_BATCH = 2_000_000  # Ends a batch of very large rounds early.
SEEDS_PER_BATCH = 10_000
_UNREAD_HELD_BACK = 50_000
_STEPS = 1000  # Of the progress bar.


@dataclass
class Imported:
    reading: Reading
    counts: Counts = field(default_factory=Counts)
    id: str | None = None  # An import that brings nothing new leaves no trace.
    new_seeds: int = 0
    settled_lines: int | None = None  # Of adjustments. None unless it is a statement.


class SeedList(NamedTuple):
    """A file of revealed seeds that has been read."""

    reading: Reading
    seeds: list[ReadSeed]


def read_seeds(path: Path, warn: Callable[[str], None]) -> SeedList:
    """Raises UnreadableFileError."""
    return SeedList(*read_seed_list(path, commitments_to, warn))


class Importer:
    """Imports files. The rounds that they name become the selection on `connection`.

    After each file, `connection` is in a transaction that sees all that the file recorded.
    """

    def __init__(
        self,
        home: Home,
        connection: Connection,
        stores: Mapping[Holds, Store],
        real: Home | None,
        by: str | None = None,
        workers: int | None = None,
    ) -> None:
        """`home` is where rounds are judged, and `real` the one that the user named, if any."""
        self._workers = workers
        self._by = by
        # A game server hears only of what it has named, and nothing of other sources.
        self._is_for_staff = not (by and is_token(by))
        self.files: list[Imported] = []
        self.seed_file: Imported | None = None
        self.connection = connection
        self._home = home
        self._stores = stores
        self._real = real
        self._forecast: PaymentForecast | None = None
        start_selection(connection)

    @property
    def counts(self) -> Counts:
        total = Counts()
        for file in self.files:
            total.add(file.counts)
        return total

    @property
    def settled_lines(self) -> int | None:
        """How many lines of adjustments its statements have settled, or None without any."""
        counts = [file.settled_lines for file in self.files if file.settled_lines is not None]
        return sum(counts) if counts else None

    @property
    def imports(self) -> list[Imported]:
        """The files, and after them the list of seeds."""
        return [*self.files, self.seed_file] if self.seed_file else self.files

    def add_seeds(self, listed: SeedList) -> None:
        """Record a list of seeds. That is best done first, or new rounds are judged twice."""
        job = _FileImport(self._stores["seeds"], listed.reading, lambda _: None, self._by)
        self.seed_file = job.result
        for _ in job.run():
            self._home.views.catch_up()
        self._select_seeded([seed.commitment for seed in listed.seeds])
        self._refresh()

    def warn_of_unused_seeds(self, listed: SeedList) -> None:
        """Call this once the files are in. A seed that no round has is often a mistyped one."""
        commitments = [seed.commitment for seed in listed.seeds]
        in_use = commitments_in_use(self.connection, commitments)
        if self._real and self._real is not self._home:
            with self._real.views.current() as connection:
                in_use |= commitments_in_use(connection, commitments)
        used = {seed.place for seed in listed.seeds if seed.commitment in in_use}
        if unused := sorted({seed.place for seed in listed.seeds} - used):
            more = f", nor those of {counted(len(unused) - 1, 'more line')}" if unused[1:] else ""
            listed.reading.place = unused[0]
            listed.reading.warn(
                f"no round so far has the hash of this seed as its commitment{more}"
            )

    def _select_seeded(self, commitments: list[str]) -> None:
        """A seed is news of the rounds that were recorded before it."""
        if commitments and self._is_for_staff and self._home is self._real:
            self._refresh()
            select_seeded(self.connection, commitments)

    def _review_of(self, reading: Reading) -> StatementReview | None:
        if not (self._real and self._is_for_staff and reading.holds == "transactions"):
            return None
        self._forecast = self._forecast or PaymentForecast(self._real)
        return StatementReview(self._real, reading, self._forecast)

    def _refresh(self) -> None:
        """Let `connection` see all that has been recorded, until its next commit."""
        self._home.views.refresh(self.connection)

    def add(
        self,
        reading: Reading,
        reject: Callable[[Rejection], None],
        progress: Progress | None = None,
    ) -> None:
        self.connection.commit()  # A long transaction would keep a rebuild waiting.
        job = _FileImport(self._stores[reading.holds], reading, reject, self._by)
        self.files.append(job.result)
        is_judged = reading.holds == "rounds" or self._home is self._real
        review = self._review_of(reading)
        with Follower(self._home, self._workers) as follower:
            for plan in job.run():
                if is_judged:
                    select_rounds(self.connection, plan.named)
                    select_cashier_rows(self.connection, plan.contested_at_the_cashier)
                if review:
                    review.follow(plan)
                self._select_seeded(plan.revealed)
                follower.follow(reading.share)
                if progress:
                    progress(int(reading.share * _STEPS), _STEPS)
            follower.finish()
        for source, span in reading.covers.items() if is_judged and self._is_for_staff else ():
            self._refresh()
            select_period(self.connection, source, *span)
        reading.place = None
        job.warn_of_duplicates()
        if review:
            job.result.settled_lines = review.conclude(job.result.id)
        self._refresh()


class _FileImport:
    def __init__(
        self, store: Store, reading: Reading, reject: Callable[[Rejection], None], by: str | None
    ) -> None:
        self.result = Imported(reading)
        self._by = by
        self._under_other_rules = self._without_their_seeds = 0
        self._store = store
        self._reading = reading
        self._on_reject = reject
        self._rests_on: set[str] = set()
        self._id = secrets.token_hex(6)
        self._rounds: list[ReadRound] = []
        self._seeds: dict[tuple[str, str, str | None], ReadSeed] = {}
        self._rows: list[ReadTransaction] = []
        self._unread: list[tuple[Place, Unread]] = []

    def run(self) -> Iterator[Plan]:
        """Each batch, once it is recorded."""
        counts, characters = self.result.counts, 0
        for item in self._reading.items:
            if isinstance(item, Rejection):
                self._reject(item)
            elif isinstance(item, ReadTransaction):
                self._rows.append(item)
                characters += item.size
            elif isinstance(item, ReadSeed):
                self._keep(item)
            else:
                self._rounds.append(item)
                characters += item.size
                if item.server_seed and (seeds := item.record.seeds):
                    source = item.record.source
                    self._keep(ReadSeed(item.place, seeds.commitment, item.server_seed, source))
            is_full = len(self._rounds) + len(self._rows) == ITEMS_PER_BATCH
            if (
                is_full
                or characters > CHARACTERS_PER_BATCH
                or len(self._seeds) > SEEDS_PER_BATCH
                or len(self._unread) > _UNREAD_HELD_BACK
            ):
                yield self._record_batch()
                characters = 0
        # Where no row could be read, no round is judged on a part of its rows.
        was_any_read = counts.recorded + counts.duplicates + counts.conflicts
        if self._rounds or self._rows or self._seeds or was_any_read:
            yield self._record_batch()
        counts.skipped = self._reading.skipped
        covered = self._record(
            partial(plan_coverage, self._store, self._reading.covers, self._id, self._rests_on)
        )
        if self.result.id:
            finished = ImportFinished(at=now(), **vars(counts))
            self._store.append([Entry(import_stream(self._id), 2, finished)])
        yield covered

    def warn_of_duplicates(self) -> None:
        """Warn of rounds that came again with something new, which a duplicate cannot add."""
        if count := self._under_other_rules:
            self._reading.warn(
                f"of its rounds, {counted_with_verb(count, 'was', 'were')} already recorded "
                "under other rules, which stay. To change that, retract the first import"
            )
        if count := self._without_their_seeds:
            self._reading.warn(
                f"of its rounds, {counted_with_verb(count, 'was', 'were')} already recorded "
                "without seeds, so the shuffle stays unchecked. To change that, retract the first "
                "import"
            )

    def _keep(self, seed: ReadSeed) -> None:
        self._seeds.setdefault((seed.commitment, seed.seed, seed.source), seed)

    def _reject(self, rejection: Rejection) -> None:
        self.result.counts.rejected += 1
        self._unread += [(rejection.place, row) for row in rejection.unread]
        self._on_reject(rejection)

    def _record_batch(self) -> Plan:
        store, rounds, rows, unread = self._store, self._rounds, self._rows, self._unread
        seeds = list(self._seeds.values())
        self._rounds, self._rows, self._unread, self._seeds = [], [], [], {}

        def rounds_and_seeds() -> Plan:
            plan = plan_rounds(store, rounds, self._id, now())
            if seeds:
                brings_rounds = plan.counts.recorded + self.result.counts.recorded > 0
                add_seeds(plan, store, seeds, self._id, brings_rounds)
            return plan

        if rounds or seeds:
            return self._record(rounds_and_seeds)
        return self._record(lambda: plan_transactions(store, rows, unread, self._id))

    def _record(self, make_plan: Callable[[], Plan]) -> Plan:
        def attempt() -> Plan:
            if read_retractions(self._store, [self._id]):
                raise CutcardError(f"Import {self._id} was retracted while it was running.")
            plan = make_plan()
            if plan.entries:
                self._store.append(
                    plan.entries if self.result.id else [self._start(), *plan.entries]
                )
                self.result.id = self._id
            return plan

        plan = until_it_commits(attempt)
        self.result.counts.add(plan.counts)
        self.result.new_seeds += len(plan.revealed)
        if self._reading.holds == "seeds":
            self.result.counts.recorded += len(plan.revealed)
        self._under_other_rules += plan.under_other_rules
        self._without_their_seeds += plan.without_their_seeds
        if plan.repeated:
            self._reading.place = plan.repeated
            self._reading.warn(
                "a transaction comes twice in this statement, and counts once. If the wallet "
                "really moved the money twice under one id, that is not found"
            )
        self._rests_on |= plan.rests_on
        for rejection in plan.rejections:
            self._reject(rejection)
        return plan

    def _start(self) -> Entry:
        reading = self._reading
        read_as = {key: _storable(words) for key, words in reading.read_as.items()}
        name = _storable(Path(reading.name).name)
        started = ImportStarted(
            self._id, name, reading.sha256, reading.holds, read_as, now(), self._by
        )
        return Entry(import_stream(self._id), 1, started)


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


@contextmanager
def importing(home: Home, by: str | None = None, workers: int | None = None) -> Iterator[Importer]:
    with home.views.current() as connection:
        yield Importer(
            home, connection, dict.fromkeys(get_args(Holds), home.journal), home, by, workers
        )


@contextmanager
def rehearsing(real: Home | None = None, workers: int | None = None) -> Iterator[Importer]:
    """An import that is thrown away, so that `check` and a dry run cannot differ from one."""
    # Wallet rows are kept apart: held against none of the home's rounds, all would be findings.
    with scratch_home() as home, scratch_home() as apart, home.views.current() as connection:
        stores: dict[Holds, Store] = {"rounds": home.journal, "transactions": apart.journal}
        if real:
            stores["rounds"] = Rehearsal(real.journal, home.journal)
            stores["transactions"] = Rehearsal(real.journal, apart.journal)
        stores["seeds"] = stores["rounds"]
        yield Importer(home, connection, stores, real, workers=workers)

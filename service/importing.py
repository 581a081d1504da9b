"""Import histories and wallet statements into a home, a batch to a transaction."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import get_args

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.events import Holds, ImportFinished, ImportStarted
from domain.progress import Progress
from domain.streams import Entry, import_stream, is_token
from importers.place import Place
from importers.reading import Reading, ReadRound, ReadTransaction, Rejection, Unread
from journal.tellings import read_retractions
from projections import reconciliation
from projections.selection import select_period, select_rounds, start_selection
from service.following import Follower
from service.home import Home, now, scratch_home
from service.plans import Counts, Plan, Store, until_it_commits
from service.recording import plan_rounds
from service.rehearsal import Rehearsal
from service.statements import plan_coverage, plan_transactions

ITEMS_PER_BATCH = 1000
CHARACTERS_PER_BATCH = 2_000_000  # Ends a batch of very large rounds early.
_UNREAD_HELD_BACK = 50_000
_STEPS = 1000  # Of the progress bar.


@dataclass
class Imported:
    reading: Reading
    counts: Counts = field(default_factory=Counts)
    id: str | None = None  # An import that brings nothing new leaves no trace.


class Importer:
    """The rounds that its files name become the selection on `connection`."""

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
        self.connection = connection
        self._home = home
        self._stores = stores
        self._real = real
        start_selection(connection)

    @property
    def counts(self) -> Counts:
        total = Counts()
        for file in self.files:
            total.add(file.counts)
        return total

    def add(
        self,
        reading: Reading,
        reject: Callable[[Rejection], None],
        progress: Progress | None = None,
    ) -> None:
        job = _FileImport(self._stores[reading.holds], reading, reject, self._by)
        self.files.append(job.result)
        is_judged = reading.holds == "rounds" or self._home is self._real
        with Follower(self._home, self._workers) as follower:
            for plan in job.run():
                select_rounds(self.connection, plan.named if is_judged else [])
                follower.follow(reading.share)
                if progress:
                    progress(int(reading.share * _STEPS), _STEPS)
            follower.finish()
        for source, span in reading.covers.items() if is_judged and self._is_for_staff else ():
            select_period(self.connection, source, *span)
        reading.place = None
        if job.under_other_rules:
            reading.warn(
                f"{job.under_other_rules:,} of its rounds were already recorded under other "
                "rules, and keep those. To change that, `cutcard retract` the first import"
            )
        if self._real and self._is_for_staff and reading.holds == "transactions":
            with self._real.views.current() as connection:
                _warn_of_sources(connection, job.result)


def _warn_of_sources(connection: Connection, imported: Imported) -> None:
    reading = imported.reading
    for source in reading.covers if reconciliation.has_rounds_from(connection) else ():
        if not reconciliation.has_rounds_from(connection, source):
            reading.warn(
                f"its rows are of the source {source!r}, and this home's rounds are of others. "
                "A statement needs the same --source as its rounds"
            )
    if imported.id and (twins := reconciliation.count_twins(connection, imported.id)):
        reading.warn(
            f"{twins:,} of its deposits and withdrawals are also recorded under another source, "
            "so the balances count them twice"
        )


class _FileImport:
    def __init__(
        self, store: Store, reading: Reading, reject: Callable[[Rejection], None], by: str | None
    ) -> None:
        self.result = Imported(reading)
        self._by = by
        self.under_other_rules = 0
        self._store = store
        self._reading = reading
        self._on_reject = reject
        self._rests_on: set[str] = set()
        self._id = secrets.token_hex(6)
        self._rounds: list[ReadRound] = []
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
            else:
                self._rounds.append(item)
                characters += item.size
            is_full = len(self._rounds) + len(self._rows) == ITEMS_PER_BATCH
            if (
                is_full
                or characters > CHARACTERS_PER_BATCH
                or len(self._unread) > _UNREAD_HELD_BACK
            ):
                yield self._record_batch()
                characters = 0
        # Where no row could be read, no round is judged on a part of its rows.
        if self._rounds or self._rows or counts.recorded + counts.duplicates + counts.conflicts:
            yield self._record_batch()
        counts.skipped = self._reading.skipped
        covered = self._record(
            partial(plan_coverage, self._store, self._reading.covers, self._id, self._rests_on)
        )
        if self.result.id:
            finished = ImportFinished(at=now(), **vars(counts))
            self._store.append([Entry(import_stream(self._id), 2, finished)])
        yield covered

    def _reject(self, rejection: Rejection) -> None:
        self.result.counts.rejected += 1
        self._unread += [(rejection.place, row) for row in rejection.unread]
        self._on_reject(rejection)

    def _record_batch(self) -> Plan:
        store, rounds, rows, unread = self._store, self._rounds, self._rows, self._unread
        self._rounds, self._rows, self._unread = [], [], []
        if rounds:
            return self._record(lambda: plan_rounds(store, rounds, self._id, now()))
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
        self.under_other_rules += plan.under_other_rules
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
        yield Importer(home, connection, stores, real, workers=workers)

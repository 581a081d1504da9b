"""Record one file in the journal, with a transaction for each batch of its items."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from domain.errors import CutcardError
from domain.events import ImportFinished, ImportRetracted, ImportStarted
from domain.feeds.events import BalanceRow
from domain.streams import Entry, import_stream
from domain.words import counted_with_verb, make_storable
from importers.files.place import Place
from importers.history.gather import gathered
from importers.reading import (
    Item,
    OpenRow,
    Reading,
    ReadRound,
    ReadSeed,
    ReadTotals,
    ReadTransaction,
    Rejection,
    UnreadRow,
)
from journal.round_versions import read_retractions
from service.core.home import now
from service.core.retry import retry_if_stale
from service.imports.plan_feeds import add_balances, plan_totals
from service.imports.plan_rounds import plan_rounds
from service.imports.plan_seeds import add_seeds
from service.imports.plan_statements import plan_coverage, plan_transactions
from service.imports.plans import Counts, ImportStore, Plan
from service.imports.receipts import FileReceipt

# A batch ends early when it passes one of these.
_CHARACTERS_PER_BATCH = 2_000_000
_CHARACTERS_WITH_PARTS = 10_000_000
_SEEDS_PER_BATCH = 10_000
_REJECTED_ROWS_PER_BATCH = 50_000


class RetractedImportError(CutcardError):
    """Someone retracted the import while it was running."""


@dataclass
class FileResult:
    """What importing one file has recorded so far."""

    reading: Reading
    counts: Counts = field(default_factory=Counts)
    id: str | None = None  # Of the import. One that brings nothing new is not recorded.
    new_seeds: int = 0
    settled_lines: int | None = None  # Of adjustments. None unless the file is a statement.


@dataclass
class _Batch:
    """The items that have been read, and wait to be recorded."""

    rounds: list[ReadRound] = field(default_factory=list)
    seeds: dict[tuple[str, str, str | None], ReadSeed] = field(default_factory=dict)
    rows: list[ReadTransaction] = field(default_factory=list)
    rejected_rows: list[tuple[Place, UnreadRow]] = field(default_factory=list)
    totals: list[ReadTotals] = field(default_factory=list)
    balances: list[BalanceRow] = field(default_factory=list)
    characters: int = 0

    def add(self, item: Item) -> None:
        if isinstance(item, ReadTotals):
            self.totals.append(item)
            return
        if isinstance(item, BalanceRow):
            self.balances.append(item)
            return
        if isinstance(item, OpenRow | Rejection):
            self.rejected_rows += [(item.place, row) for row in item.unread]
            return
        if isinstance(item, ReadSeed):
            self.seeds.setdefault((item.commitment, item.seed, item.source), item)
            return
        self.characters += item.size
        if isinstance(item, ReadTransaction):
            self.rows.append(item)
            return
        self.rounds.append(item)
        if item.server_seed and (seeds := item.record.seeds):
            self.add(ReadSeed(item.place, seeds.commitment, item.server_seed, item.record.source))

    def has_room_for_part(self, item: Item) -> bool:
        """Whether the item is more of the last round. A full batch waits, to record that as one."""
        if not (self.rounds and isinstance(item, ReadRound)):
            return False
        last, record = self.rounds[-1].record, item.record
        is_same_round = (last.source, last.round) == (record.source, record.round)
        return is_same_round and self.characters < _CHARACTERS_WITH_PARTS

    def is_full(self, max_items: int) -> bool:
        return (
            len(self.rounds) + len(self.rows) + len(self.totals) + len(self.balances) >= max_items
            or self.characters > _CHARACTERS_PER_BATCH
            or len(self.seeds) > _SEEDS_PER_BATCH
            or len(self.rejected_rows) > _REJECTED_ROWS_PER_BATCH
        )


class FileImport:
    """One import, from its `ImportStarted` event to its `ImportFinished`."""

    def __init__(
        self,
        store: ImportStore,
        reading: Reading,
        reject: Callable[[Rejection], None],
        by: str | None,
        receipt: FileReceipt | None = None,
    ) -> None:
        """`receipt` keeps what the feed checks need of the file. A dry run has none."""
        self.result = FileResult(reading)
        self._id = secrets.token_hex(6)
        self._store = store
        self._reading = reading
        self._on_reject = reject
        self._by = by
        self._receipt = receipt
        self._batch = _Batch()
        self._duplicates_under_other_rules = 0
        self._duplicates_without_seeds = 0
        self._duplicates_with_other_tags = 0
        self._conflicts_with_other_tags = 0
        self._restated_totals = 0
        self._outdated_totals = 0
        self._rests_on: set[str] = set()  # The imports that first recorded a statement's rows.

    def record_batches(self, items_per_batch: int) -> Iterator[Plan]:
        """Record the file, and yield the plan of each batch once it is committed."""
        has_open_rows = False
        for item in gathered(self._reading):
            if self._batch.is_full(items_per_batch) and not self._batch.has_room_for_part(item):
                yield self._record_batch()
            has_open_rows |= isinstance(item, OpenRow)
            if isinstance(item, Rejection):
                self._reject(item)
            else:
                self._batch.add(item)
                if self._receipt:
                    self._receipt.observe(item)
        # Rejected rows are recorded so that no round is judged on a part of its rows. Where no
        # row at all could be read, that cannot happen.
        counts, batch = self.result.counts, self._batch
        was_any_read = counts.recorded + counts.duplicates + counts.conflicts or has_open_rows
        if batch.rounds or batch.rows or batch.seeds or batch.totals or was_any_read:
            yield self._record_batch()
        counts.skipped = self._reading.skipped
        coverage = self._commit(
            partial(plan_coverage, self._store, self._reading.covers, self._id, self._rests_on)
        )
        retry_if_stale(self._finish)
        yield coverage

    def _finish(self) -> None:
        """Record the file's receipt and the end of its import, in one transaction."""
        entries = self._receipt.entries(self._store, self.result.id) if self._receipt else []
        if self.result.id:
            finished = ImportFinished(at=now(), **vars(self.result.counts))
            entries.append(Entry(import_stream(self._id), 2, finished))
        if entries:
            self._store.append(entries)

    def warn_of_duplicates(self) -> None:
        """Warn of rounds that came again with other rules, seeds or tags, and of new totals."""
        if count := self._restated_totals:
            self._reading.warn(
                f"of its rows, {counted_with_verb(count, 'has', 'have')} other figures than "
                "earlier totals for the same period. The new figures are the ones compared"
            )
        if count := self._outdated_totals:
            self._reading.warn(
                f"of its rows, {counted_with_verb(count, 'has', 'have')} figures that later totals "
                "replaced, which stay. To go back, retract the import of the later ones"
            )
        if count := self._duplicates_under_other_rules:
            self._reading.warn(
                f"of its rounds, {counted_with_verb(count, 'was', 'were')} already recorded "
                "under other rules, which stay. To change that, retract the first import"
            )
        if count := self._duplicates_with_other_tags:
            self._reading.warn(
                f"of its rounds, {counted_with_verb(count, 'was', 'were')} already recorded with "
                "other tags or none, and reports go by the first. To change that, retract the "
                "first import, and import the rounds again with the right tags"
            )
        if count := self._conflicts_with_other_tags:
            self._reading.warn(
                f"of its conflicts, {counted_with_verb(count, 'has', 'have')} other tags than the "
                "recorded round, or none. Accepting such a version moves its money to its own tags"
            )
        if count := self._duplicates_without_seeds:
            self._reading.warn(
                f"of its rounds, {counted_with_verb(count, 'was', 'were')} already recorded "
                "without seeds, so the shuffle stays unchecked. To change that, retract the first "
                "import"
            )

    def _reject(self, rejection: Rejection) -> None:
        self.result.counts.rejected += 1
        self._batch.add(rejection)
        if self._receipt:
            self._receipt.reject(rejection)
        self._on_reject(rejection)

    def _record_batch(self) -> Plan:
        batch, self._batch = self._batch, _Batch()
        return self._commit(partial(self._plan, batch))

    def _plan(self, batch: _Batch) -> Plan:
        """Plan a batch, which holds control totals, a statement's rows, or rounds and seeds."""
        if batch.totals:
            return plan_totals(self._store, batch.totals, self._id)
        if not (batch.rounds or batch.seeds):
            plan = plan_transactions(self._store, batch.rows, batch.rejected_rows, self._id)
            if batch.balances:
                is_extract = self._reading.options.extract
                add_balances(plan, self._store, batch.balances, self._id, is_extract)
            return plan
        plan = plan_rounds(self._store, batch.rounds, self._id, now())
        if batch.seeds:
            brings_rounds = plan.counts.recorded + self.result.counts.recorded > 0
            seeds = list(batch.seeds.values())
            add_seeds(plan, self._store, seeds, import_id=self._id, brings_rounds=brings_rounds)
        return plan

    def _commit(self, make_plan: Callable[[], Plan]) -> Plan:
        """Make a plan and append its entries. Plan again if another writer gets in between."""

        def attempt() -> Plan:
            if self.result.id and read_retractions(self._store, [self._id]):
                raise RetractedImportError(f"Import {self._id} was retracted while it was running.")
            plan = make_plan()
            if plan.entries:
                start = [] if self.result.id else [self._start_entry()]
                self._store.append(start + plan.entries, plan.planned_at, [ImportRetracted])
                self.result.id = self._id
            return plan

        plan = retry_if_stale(attempt)
        self._add_to_result(plan)
        return plan

    def _add_to_result(self, plan: Plan) -> None:
        self.result.counts.add(plan.counts)
        self.result.new_seeds += len(plan.revealed_commitments)
        if self._reading.holds == "seeds":
            self.result.counts.recorded += len(plan.revealed_commitments)
        self._duplicates_under_other_rules += plan.duplicates_under_other_rules
        self._duplicates_without_seeds += plan.duplicates_without_seeds
        self._duplicates_with_other_tags += plan.duplicates_with_other_tags
        self._conflicts_with_other_tags += plan.conflicts_with_other_tags
        self._restated_totals += plan.restated_totals
        self._outdated_totals += plan.outdated_totals
        self._rests_on |= plan.rests_on
        if plan.first_repeated_row:
            self._reading.place = plan.first_repeated_row
            self._reading.warn(
                "a transaction comes twice in this statement, and counts once. If the wallet "
                "really moved the money twice under one id, that is not found"
            )
        for rejection in plan.rejections:
            self._reject(rejection)

    def _start_entry(self) -> Entry:
        reading = self._reading
        started = ImportStarted(
            import_id=self._id,
            file=make_storable(Path(reading.name).name),
            sha256=reading.sha256,
            holds=reading.holds,
            read_as={key: make_storable(words) for key, words in reading.read_as.items()},
            at=now(),
            by=self._by,
        )
        return Entry(import_stream(self._id), 1, started)

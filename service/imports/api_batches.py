"""Plan and answer a batch that came through the API. It is an import, and can be retracted."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection

from domain.events import ImportContent
from domain.streams import DEFAULT_SOURCE, RoundKey, token_actor
from importers import posted
from importers.reading import Options, Reading, Rejection
from projections.queries.findings import ListedFinding, unmatched_findings_on
from projections.queries.verdicts import verdicts_on
from replay.verdict import Verdict
from service.auth.tokens import Token
from service.core.home import Home
from service.imports.file_import import FileImport
from service.imports.plans import Counts, ImportStore
from service.imports.receipts import FeedLookups, FileReceipt
from service.sources.saved import SavedSource, completed

_NUMBER = itemgetter(0)
_OPTIONS_KEPT = 32


class Coverage(NamedTuple):
    """The period for which the sender says that it has sent all of a source's wallet rows."""

    source: str | None
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Batch:
    """The rounds or wallet rows of one request, as parsed JSON."""

    holds: ImportContent
    items: Sequence[Any]
    sha256: str
    size_bytes: int
    covers: Coverage | None = None


@dataclass
class Receipt:
    """What the sender of a batch is told."""

    counts: Counts = field(default_factory=Counts)
    import_id: str | None = None
    verdicts: list[Verdict] = field(default_factory=list)
    without_a_round: list[ListedFinding] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class PlannedBatch:
    """A batch that has been imported into `store`, which holds its events until they are committed.

    Nothing in the `receipt` is true before that, and it has no verdicts until `add_verdicts`.
    """

    def __init__(
        self,
        batch: Batch,
        token: Token,
        store: ImportStore,
        reader: posted.RoundsReader,
        lookups: FeedLookups,
    ) -> None:
        self.receipt = receipt = Receipt()
        self.holds = batch.holds
        reading = _reading_of(batch, token, reader, receipt.warnings.append, lookups)
        by = token_actor(token.name)
        file = FileImport(
            store, reading, receipt.rejections.append, by, FileReceipt(lookups, reading, by)
        )
        # All items in one plan, since `store` does not show a plan what it holds of another.
        plans = list(file.record_batches(len(batch.items)))
        reading.place = None
        file.warn_of_duplicates()
        receipt.counts, receipt.import_id = file.result.counts, file.result.id
        receipt.warnings += reading.notes
        named = sorted((named for plan in plans for named in plan.rounds_to_report), key=_NUMBER)
        self.rounds: list[RoundKey] = [(source, round_id) for _, source, round_id in named]
        if batch.holds == "transactions":  # Several rows name one round, which is listed once.
            self.rounds = list(dict.fromkeys(self.rounds))
        self.cashier_rows = [row for plan in plans for row in plan.contested_cashier_rows]


def add_verdicts(connection: Connection, batches: Collection[PlannedBatch]) -> None:
    """Complete the receipts of committed batches, from views that have caught up with them."""
    verdicts = verdicts_on(connection, {key for batch in batches for key in batch.rounds})
    for batch in batches:
        receipt, rounds = batch.receipt, batch.rounds
        receipt.verdicts = [verdicts[key] for key in rounds if key in verdicts]
        if batch.holds == "transactions":
            receipt.without_a_round = unmatched_findings_on(connection, rounds, batch.cashier_rows)


@lru_cache(_OPTIONS_KEPT)  # Reading a mapping takes longer than a round does.
def _options_of(token: Token, saved: SavedSource | None, home: Home) -> Options:
    """Return the token's options, completed by those of its saved source that bear on JSON."""
    given = Options(rules=token.rules, source=token.source, mark="point")
    if not saved:
        return given
    options = completed(given, saved, home.journal)
    mapping = options.mapping if options.mapping and options.mapping.nested else None
    return replace(options, mapping=mapping, encoding=None, games=(), extract=False)


def _reading_of(
    batch: Batch,
    token: Token,
    reader: posted.RoundsReader,
    warn: Callable[[str], None],
    lookups: FeedLookups,
) -> Reading:
    saved = lookups.saved_source(token.source) if token.source else None
    options = _options_of(token, saved, lookups.home)
    reading = Reading(f"posted by {token.name}", batch.sha256, warn, batch.holds, options)
    reading.read_as = {"form": "JSON, through the API"} | options.in_words()
    read = reader.read if batch.holds == "rounds" else posted.read_transactions
    reading.items = read(batch.items, reading, options)
    if covers := batch.covers:
        source = options.source or covers.source or DEFAULT_SOURCE
        reading.covers = {source: (covers.start, covers.end)}
    return reading

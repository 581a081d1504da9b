"""Record a batch that came through the API. It is an import, and can be retracted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from domain.events import ImportContent
from domain.streams import DEFAULT_SOURCE, token_actor
from importers.history import posted
from importers.reading import Options, Reading, Rejection
from projections.queries.findings import ListedFinding, unmatched_findings
from projections.queries.verdicts import selected_verdicts
from replay.verdict import Verdict
from service.auth.tokens import Token
from service.core.home import Home
from service.imports.importer import open_importer
from service.imports.plans import Counts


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


def import_batch(home: Home, batch: Batch, token: Token) -> Receipt:
    """Import the batch in the token's name, and return the verdicts on the rounds that it names."""
    receipt = Receipt()
    options = Options(rules=token.rules, source=token.source, mark="point")
    reading = Reading(f"posted by {token.name}", batch.sha256, receipt.warnings.append, batch.holds)
    reading.read_as = {"form": "JSON, through the API"} | options.in_words()
    read = posted.read_rounds if batch.holds == "rounds" else posted.read_transactions
    reading.items = read(batch.items, reading, options)
    if covers := batch.covers:
        source = token.source or covers.source or DEFAULT_SOURCE
        reading.covers = {source: (covers.start, covers.end)}
    with (
        home.views.putting_off(),
        open_importer(home, token_actor(token.name), workers=1) as importer,
    ):
        importer.add(reading, receipt.rejections.append)
        verdicts = list(selected_verdicts(importer.connection))
        if batch.holds == "transactions":  # Several rows name one round, which is listed once.
            by_round = {(verdict.source, verdict.round): verdict for verdict in verdicts}
            verdicts = list(by_round.values())
            receipt.without_a_round = list(unmatched_findings(importer.connection, selected=True))
        receipt.counts, receipt.import_id = importer.counts, importer.files[0].id
    receipt.verdicts = verdicts
    receipt.warnings += reading.notes
    return receipt

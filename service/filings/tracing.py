"""Take views forward from a filing's checkpoint, and find what moves the report's totals."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from sqlalchemy import Connection

from domain.filings import Filing
from domain.progress import Progress
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader
from projections.runner.batch import apply_batch
from projections.runner.registry import PROJECTIONS
from projections.runner.views import EVENTS_PER_BATCH, position_of
from service.filings.causes import Cause, Span, spans_of
from service.filings.comparing import body_now
from service.filings.figures import Change, changes_between, figures_of, totals_of
from service.reports.definition import Body

# A longer report is not read again for each cause that moved no total.
_ROWS_WATCHED = 1000
_ROWS_WATCHED_FOR_A_VERSION = 10_000  # These are few, and can move money between players.


class Move(NamedTuple):
    """What a cause did to the totals. With no changes, it changed only some rows."""

    cause: Cause
    changes: list[Change]


class Tracer:
    """Applies the journal's later events to scratch views, which stand at a filing's checkpoint."""

    def __init__(self, connection: Connection, journal: Reader, filing: Filing) -> None:
        self._connection = connection
        self._journal = journal
        self._filing = filing
        self._position = position_of(connection)
        self._growing_rounds = GrowingRounds(journal)
        self._totals = totals_of(self.body())
        self._digests: dict[int, str] = {}  # Of the rows that were read last, by position.

    def body(self) -> Body:
        """Return the report as of the events that have been applied."""
        return body_now(self._connection, self._journal.up_to(self._position), self._filing)

    def moves(self, progress: Progress | None = None) -> Iterator[Move]:
        """Go on to the journal's end. One cause can give several moves, which add up."""
        start, stop = self._position, self._journal.last_position()
        while self._position < stop:
            runs = self._journal.runs_after(self._position, stop, EVENTS_PER_BATCH)
            for only_adds, group in groupby(spans_of(runs), lambda span: span.cause.only_adds):
                # Most imports are of later periods, so many are tried at once.
                for spans in [list(group)] if only_adds else ([span] for span in group):
                    yield from self._moves_of(spans)
            if progress:
                progress(self._position - start, stop - start)

    def _moves_of(self, spans: Sequence[Span]) -> Iterator[Move]:
        """Apply some spans. If together they move the report, take each half by itself instead."""
        start = self._position
        self._apply(spans)
        changes = changes_between(self._totals, totals := totals_of(self.body()))
        has_moved = changes or self._has_moved_rows(spans, start)
        if has_moved and (half := len(spans) // 2):
            self._go_back(start)
            yield from self._moves_of(spans[:half])
            yield from self._moves_of(spans[half:])
            return
        self._connection.commit()
        self._totals = totals
        if has_moved:
            yield Move(spans[0].cause, changes)

    def _has_moved_rows(self, spans: Sequence[Span], start: int) -> bool:
        """Whether the spans that were just applied changed a row. A long report is not read."""
        most = _ROWS_WATCHED_FOR_A_VERSION if spans[0].cause.kind == "version" else _ROWS_WATCHED
        if self._filing.filed.figures.rows > most:
            return False
        after = figures_of(self.body(), most + 1)
        if after.rows > most:
            return False
        if not (before := self._digests.get(start)):
            self._go_back(start)
            before = figures_of(self.body(), most + 1).rows_sha256
            self._apply(spans)
        self._digests = {start: before, self._position: after.rows_sha256}
        return before != after.rows_sha256

    def _apply(self, spans: Sequence[Span]) -> None:
        runs = [run for span in spans for run in span.runs]
        apply_batch(self._connection, self._journal, runs, PROJECTIONS, self._growing_rounds)
        self._position = runs[-1].end

    def _go_back(self, committed: int) -> None:
        self._connection.rollback()
        self._position, self._growing_rounds = committed, GrowingRounds(self._journal)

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

_ROWS_WATCHED = 10_000  # A longer report is not read again for each version that was accepted.


class Move(NamedTuple):
    """What a cause did to the totals. With no changes, it moved money between the rows."""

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

    def body(self) -> Body:
        """Return the report as of the events that have been applied."""
        return body_now(self._connection, self._journal.up_to(self._position), self._filing)

    def moves(self, progress: Progress | None = None) -> Iterator[Move]:
        """Go on to the journal's end. One cause can give several moves, which add up."""
        start, stop = self._position, self._journal.last_position()
        while self._position < stop:
            runs = self._journal.runs_after(self._position, stop, EVENTS_PER_BATCH)
            for only_adds, group in groupby(spans_of(runs), lambda span: span.cause.only_adds):
                spans = list(group)
                if not (only_adds and spans[1:] and self._pass_over(spans)):
                    yield from filter(None, map(self._take, spans))
            if progress:
                progress(self._position - start, stop - start)

    def _pass_over(self, spans: Sequence[Span]) -> bool:
        """Apply many imports at once, unless they move a total. Most are of later periods."""
        before = self._position
        self._apply(spans)
        if not changes_between(self._totals, totals_of(self.body())):
            self._connection.commit()
            return True
        self._connection.rollback()
        self._position, self._growing_rounds = before, GrowingRounds(self._journal)
        return False

    def _take(self, span: Span) -> Move | None:
        # Nothing else replaces a round in one step, and so can leave every total as it was.
        is_swap = span.cause.kind == "version" and self._filing.filed.figures.rows <= _ROWS_WATCHED
        rows = self._rows_digest() if is_swap else None
        self._apply([span])
        self._connection.commit()
        before, self._totals = self._totals, totals_of(self.body())
        changes = changes_between(before, self._totals)
        has_moved = changes or (rows and rows != self._rows_digest())
        return Move(span.cause, changes) if has_moved else None

    def _apply(self, spans: Sequence[Span]) -> None:
        runs = [run for span in spans for run in span.runs]
        apply_batch(self._connection, self._journal, runs, PROJECTIONS, self._growing_rounds)
        self._position = runs[-1].end

    def _rows_digest(self) -> str:
        return figures_of(self.body()).rows_sha256

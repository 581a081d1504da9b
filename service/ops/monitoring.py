"""Measure a home for monitoring. Every figure comes from storage, so all its servers agree."""

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from domain.errors import BrokenSealError, CutcardError
from domain.events import Book
from projections.fairness.projection import FairnessProjection
from projections.fairness.queries import count_alarms
from projections.findings.queries import count_unresolved
from service.core.home import Home, now
from service.core.logs import log
from service.core.stores import storage_errors
from service.feeds.checks import feed_checks
from service.integrity.checkpoints import IssuedCheckpoint, last_checkpoint
from service.integrity.last_check import Checks, last_checks
from service.notices.addresses import addresses


@dataclass
class Measurements:
    """A home's metrics. One that cannot be known is None or empty, since a zero looks healthy."""

    checkpoint: IssuedCheckpoint | None
    checks: Checks
    failing_addresses: int  # Of notices.
    events: int | None = None
    seal_is_intact: bool | None = None
    views_are_usable: bool | None = None
    lag_events: int | None = None
    open_findings: dict[Book, int] = field(default_factory=dict)
    fairness_alarms: dict[Book, int] = field(default_factory=dict)
    feed_problems: Counter[tuple[str, str]] = field(default_factory=Counter)  # By source and check.


def measure(home: Home) -> Measurements:
    """Measure what can be measured, and log a store that cannot be used."""
    failing = sum(address.failure is not None for address in addresses(home.private))
    figures = Measurements(last_checkpoint(home), last_checks(home), failing)
    try:
        with storage_errors(home.path):
            figures.events, figures.seal_is_intact = home.journal.last_position(), True
    except CutcardError as error:
        figures.seal_is_intact = False if isinstance(error, BrokenSealError) else None
        log("error", "unhealthy", error, store="journal", timed_out=False)
        return figures  # Views mean nothing without the journal that they are derived from.
    try:
        with storage_errors(home.path):
            _measure_views(home, figures, figures.events)
    except BrokenSealError as error:
        figures.seal_is_intact = False
        log("error", "unhealthy", error, store="journal", timed_out=False)
    except CutcardError as error:
        figures.views_are_usable = False
        log("error", "unhealthy", error, store="views", timed_out=False)
    return figures


def _measure_views(home: Home, figures: Measurements, events: int) -> None:
    with home.views.connect() as connection:
        position = home.views.position_reached(connection)
        books: tuple[Book, ...] = () if position is None else get_args(Book)
        findings = {book: count_unresolved(connection, book) for book in books}
        alarms = {book: count_alarms(connection, book) for book in books}
        has_backlog = bool(books) and FairnessProjection.has_backlog(connection, only_due=False)
        feeds = [] if position is None else feed_checks(home, connection, now())
    for check in feeds:
        figures.feed_problems[check.source, check.check] += len(check.problems)
    figures.views_are_usable = True
    figures.open_findings, figures.fairness_alarms = findings, alarms
    # The views may have read events that came after the count. Late parts of rounds that the
    # fairness tests have yet to take are a lag too.
    figures.lag_events = max(events - (position or 0), int(has_backlog))

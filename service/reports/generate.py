"""Build a report as of a signed checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.tags import filter_in_words
from domain.words import counted, join_with_and
from journal.reader import Reader
from journal.seal import Seal
from projections.rounds.counts import rounds_by
from projections.rounds.coverage import coverage_in, percent_in_words
from projections.runner.views import position_of
from proofs.checkpoints import Checkpoint
from proofs.encoding import to_base64
from service.core.home import Home, now
from service.core.retry import MAX_ATTEMPTS
from service.core.settings import operator_in
from service.integrity.earlier import time_of_last_event
from service.reports.definition import Body, Report, ReportRequest, ReportScope
from service.reports.kinds import KINDS, verified
from service.reports.tag_facts import facts_on_tags

_REASONS_IN_THE_FACTS = 3


class Snapshot(NamedTuple):
    """A home's views and journal, which both end at one signed checkpoint."""

    connection: Connection
    journal: Reader
    seal: Seal
    is_sandbox: bool

    @property
    def last_event_at(self) -> datetime:
        """The time that stands for "now" in whatever has to be produced again."""
        return time_of_last_event(self.journal)


@contextmanager
def snapshot_of(home: Home) -> Iterator[Snapshot]:
    """Open the views at exactly the position of the journal's latest signed checkpoint."""
    for _ in range(MAX_ATTEMPTS):
        seal = home.journal.seal()
        home.views.catch_up(stop=seal.size)
        with home.views.connect() as connection:
            if position_of(connection) == seal.size:  # Another process may have gone further.
                yield Snapshot(connection, home.journal.up_to(seal.size), seal, home.is_sandbox)
                return
    raise CutcardError("The journal is growing too fast for a report to be made. Try again.")


@contextmanager
def report(home: Home, request: ReportRequest) -> Iterator[Report]:
    """Open a report. Its rows are lazy and all as of one checkpoint: read them inside the block."""
    with snapshot_of(home) as snapshot:
        yield build_report(snapshot, request, now())


def build_report(snapshot: Snapshot, request: ReportRequest, made_at: datetime) -> Report:
    """Return a report, whose rows can be read once."""
    name, days, book, tags = request
    scope = ReportScope(snapshot.connection, snapshot.journal, days, book, tags, made_at)
    facts = [*subject_facts(request), *facts_on_tags(snapshot.connection, request)]
    if snapshot.is_sandbox:
        facts.append(("Sandbox", "This home holds made-up rounds."))
    facts += [
        ("Made", days.clock(made_at)),
        ("Checkpoint", checkpoint_in_words(snapshot.seal.checkpoint)),
        ("Held against the wallet", _share_reconciled(scope)),
        *_share_verified(scope, 0 if name == verified.REPORT.name else _REASONS_IN_THE_FACTS),
    ]
    kind, operator = KINDS[name], operator_in(snapshot.journal)
    return Report(
        kind.title, request, operator, made_at, snapshot.seal.signed, facts, kind.build(scope)
    )


def body_of(
    connection: Connection, journal: Reader, request: ReportRequest, made_at: datetime
) -> Body:
    """Return a report's own contents, from views and a journal that end at the same event."""
    name, days, book, tags = request
    return KINDS[name].build(ReportScope(connection, journal, days, book, tags, made_at))


def subject_facts(request: ReportRequest) -> list[tuple[str, str]]:
    money = "real" if request.book == "real" else "play money"
    facts = [("Period", request.days.in_words), ("Money", money)]
    return [*facts, ("Tags", filter_in_words(request.tags))] if request.tags else facts


def checkpoint_in_words(checkpoint: Checkpoint) -> str:
    events = counted(checkpoint.size, "event")
    return f"{events} of {checkpoint.origin}, root {to_base64(checkpoint.root)}"


def _share_reconciled(scope: ReportScope) -> str:
    """Say how many of the period's rounds were compared with a wallet statement."""
    if scope.book == "play":
        return "play money meets no wallet"
    counts = rounds_by(scope.connection, "reconciled", scope.days.period, scope.book, scope.tags)
    reconciled, rounds = counts[True], counts.total()
    if not rounds:
        return "no round was played"
    return _share_of_rounds(reconciled, rounds)


def _share_verified(scope: ReportScope, most: int) -> Iterator[tuple[str, str]]:
    """Yield the facts on how much was verified, with at most `most` reasons for the rest."""
    coverage = coverage_in(scope.connection, scope.book, scope.days.period, most, scope.tags)
    if not coverage.rounds:
        yield "Verified", "no round was played"
        return
    shares = [_share_of_rounds(coverage.verified, coverage.rounds)]
    shares += (f"{part.percent} of the stakes in {part.currency.code}" for part in coverage.stakes)
    yield "Verified", f"{join_with_and(shares)}. {coverage.unchecked_in_words}".rstrip()
    reasons = [
        f"{counted(reason.rounds, 'round')} ({coverage.percent(reason.rounds)}): "
        f"{reason.in_words}. What would clear it: {reason.remedy}."
        for reason in coverage.reasons
    ]
    if others := coverage.other_reasons:
        more = counted(others, "more reason")
        reasons.append(f"The report “{verified.REPORT.title}” has {more}.")
    if coverage.has_overlap:
        reasons.append("A round with several reasons counts under each.")
    if reasons:
        # A source's word must not be able to start a line of its own.
        yield "Not verified", "\n".join(" ".join(line.split()) for line in reasons)


def _share_of_rounds(part: int, rounds: int) -> str:
    return f"{part:,} of {counted(rounds, 'round')} ({percent_in_words(part, rounds)})"

"""Build a report as of a signed checkpoint, and lay it out for CSV or as a workbook."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.words import counted, join_with_and
from importers.sheets.writing import Worksheet, write_workbook
from journal.seal import Seal
from projections.rounds.counts import rounds_by
from projections.rounds.coverage import coverage_in, percent_in_words
from projections.runner.views import position_of
from proofs.encoding import to_base64
from service.core.home import Home, now
from service.core.periods import Days
from service.core.retry import MAX_ATTEMPTS
from service.reports.definition import Body, ReportScope
from service.reports.downloads import Row
from service.reports.kinds import KINDS, verified

NO_ACTIVITY = "There was no activity to report in this period."

_REASONS_IN_THE_FACTS = 3


@dataclass
class Report:
    title: str
    facts: list[tuple[str, str]]  # Labels and values, such as the period.
    checkpoint: str  # As signed.
    body: Body

    @property
    def about(self) -> list[Row]:
        """The rows that head a download: the facts, the signed checkpoint and the notes."""
        rows: list[Row] = [*self.facts, ("Signed checkpoint", self.checkpoint)]
        if not self.body.has_activity:
            rows.append(("Activity", NO_ACTIVITY))
        return rows + [("Note", note) for note in self.body.notes]


@contextmanager
def report(home: Home, kind: str, days: Days, book: str, warning: str = "") -> Iterator[Report]:
    """Open a report. Its rows are lazy and all as of one checkpoint: read them inside the block."""
    with _views_at_a_checkpoint(home) as (connection, seal):
        scope = ReportScope(connection, home.journal, days=days, book=book, made_at=now())
        head = seal.checkpoint
        events = counted(head.size, "event")
        facts = [("Period", days.in_words), ("Money", "real" if book == "real" else "play money")]
        if home.is_sandbox:
            facts.append(("Sandbox", "This home holds made-up rounds."))
        facts += [
            ("Made", days.clock(scope.made_at)),
            ("Checkpoint", f"{events} of {head.origin}, root {to_base64(head.root)}"),
            ("Held against the wallet", _share_reconciled(scope)),
            *_share_verified(scope, 0 if kind == verified.REPORT.name else _REASONS_IN_THE_FACTS),
        ]
        if warning:
            facts.append(("Warning", warning))
        yield Report(KINDS[kind].title, facts, seal.signed, KINDS[kind].build(scope))


def rows_of(report: Report) -> Iterator[Row]:
    """Lay a report out as one sheet, for CSV: each table below the last, after an empty row."""
    yield "Report", report.title
    yield from report.about
    for section in report.body.sections:
        yield from [(), (section.title,), section.columns]
        yield from section.rows
        yield from [(), (f"{section.title}: totals",), section.total_columns]
        yield from section.totals


def save_workbook(report: Report, path: Path) -> None:
    """Write a report as XLSX, with a worksheet for each table."""
    # A worksheet takes groups of rows that it keeps together. `zip` makes each row its own group.
    sheets = [Worksheet("About", ("About", report.title), zip(report.about))]
    for section in report.body.sections:
        sheets += [
            Worksheet(section.title, section.columns, zip(section.rows)),
            Worksheet(f"{section.title}, totals", section.total_columns, zip(section.totals)),
        ]
    write_workbook(path, sheets)


def _share_reconciled(scope: ReportScope) -> str:
    """Say how many of the period's rounds were compared with a wallet statement."""
    if scope.book == "play":
        return "play money meets no wallet"
    counts = rounds_by(scope.connection, "reconciled", scope.days.period, scope.book)
    reconciled, rounds = counts[True], counts.total()
    if not rounds:
        return "no round was played"
    return _share_of_rounds(reconciled, rounds)


def _share_verified(scope: ReportScope, most: int) -> Iterator[tuple[str, str]]:
    """Yield the facts on how much was verified, with at most `most` reasons for the rest."""
    coverage = coverage_in(scope.connection, scope.book, scope.days.period, most)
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


@contextmanager
def _views_at_a_checkpoint(home: Home) -> Iterator[tuple[Connection, Seal]]:
    """Open the views at exactly the position of the journal's latest signed checkpoint."""
    for _ in range(MAX_ATTEMPTS):
        seal = home.journal.seal()
        home.views.catch_up(stop=seal.size)
        with home.views.connect() as connection:
            if position_of(connection) == seal.size:  # Another process may have gone further.
                yield connection, seal
                return
    raise CutcardError("The journal is growing too fast for a report to be made. Try again.")

"""Make a report stand on a signed checkpoint, and write it out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.words import counted
from importers.sheets.writing import Worksheet, write_workbook
from journal.seal import Seal
from projections.rounds.counts import rounds_by
from projections.runner.views import position_of
from proofs.encoding import to_base64
from service.core.home import Home, now
from service.core.periods import Days
from service.core.plans import MAX_ATTEMPTS
from service.reports.downloads import Row
from service.reports.kinds import KINDS, Body, Scope

NO_ACTIVITY = "There was no activity to report in this period."


@dataclass
class Report:
    title: str
    facts: list[tuple[str, str]]
    checkpoint: str
    body: Body

    @property
    def about(self) -> list[Row]:
        return [
            *self.facts,
            *(("Signed checkpoint", self.checkpoint),),
            *([] if self.body.has_activity else [("Activity", NO_ACTIVITY)]),
            *(("Note", note) for note in self.body.notes),
        ]


@contextmanager
def report(home: Home, kind: str, days: Days, book: str, warning: str = "") -> Iterator[Report]:
    """Its rows are read as they are asked for, and all from one moment."""
    with _at_a_checkpoint(home) as (connection, seal):
        scope, head = Scope(connection, home.journal, days, book, now()), seal.checkpoint
        facts = [
            ("Period", days.in_words),
            ("Money", "real" if book == "real" else "play money"),
            *([("Sandbox", "This home holds made-up rounds.")] if home.is_sandbox else []),
            ("Made", days.clock(scope.made_at)),
            (
                "Checkpoint",
                f"{counted(head.size, 'event')} of {head.origin}, root {to_base64(head.root)}",
            ),
            ("Held against the wallet", _held(scope)),
            *([("Warning", warning)] if warning else []),
        ]
        yield Report(KINDS[kind].title, facts, seal.signed, KINDS[kind].make(scope))


def rows_of(made: Report) -> Iterator[Row]:
    """For CSV, which has one sheet: the parts stand below each other."""
    yield "Report", made.title
    yield from made.about
    for x in made.body.sections:
        yield from chain([(), (x.title,), x.columns], x.rows)
        yield from chain([(), (f"{x.title}: totals",), x.total_columns], x.totals)


def save_workbook(made: Report, path: Path) -> None:
    sheets = [Worksheet("About", ("About", made.title), zip(made.about))]
    for x in made.body.sections:
        sheets += [Worksheet(x.title, x.columns, zip(x.rows))]
        sheets += [Worksheet(f"{x.title}, totals", x.total_columns, zip(x.totals))]
    write_workbook(path, sheets)


def _held(scope: Scope) -> str:
    held = rounds_by(scope.connection, "reconciled", scope.days.period, scope.book)
    if scope.book == "play":
        return "play money meets no wallet"
    if not (rounds := held.total()):
        return "no round was played"
    share = 1000 * held[1] // rounds / 10  # Rounded down, so that 100% means all.
    return f"{held[1]:,} of {counted(rounds, 'round')} ({share:g}%)"


@contextmanager
def _at_a_checkpoint(home: Home) -> Iterator[tuple[Connection, Seal]]:
    for _ in range(MAX_ATTEMPTS):
        seal = home.journal.seal()
        home.views.catch_up(stop=seal.size)
        with home.views.connect() as connection:
            if position_of(connection) == seal.size:  # Another process may have gone further.
                yield connection, seal
                return
    raise CutcardError("The journal is growing too fast for a report to be made. Try again.")

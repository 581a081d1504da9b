"""Set a filed report beside the same report as it is now, with what moved its figures."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from domain.events import ErasableRetraction, ImportRetracted
from domain.filings import Filing
from domain.progress import Progress
from importers.files.scratch import scratch_database
from journal.private.store import PrivateStore
from journal.reader import Reader
from journal.seal import Seal
from service.core.erasable_reasons import REASON_GONE, reason_of
from service.core.home import Home, now
from service.core.settings import operator_in
from service.filings import records
from service.filings.causes import described
from service.filings.figures import (
    EXACT,
    Change,
    FigureName,
    Totals,
    changes_between,
    side_by_side,
    split_row,
    totals_in,
    totals_of,
)
from service.filings.reproducing import Reproduction, reproduce
from service.filings.tracing import Tracer
from service.integrity.earlier import home_at
from service.reports.definition import Body, Report, Section
from service.reports.downloads import Row
from service.reports.formats import chunks_of
from service.reports.generate import build_report, checkpoint_in_words, snapshot_of, subject_facts
from service.reports.kinds import KINDS

_NAME_COLUMNS = "Part", "Row", "Column"
_FIGURE_COLUMNS = *_NAME_COLUMNS, "As filed", "Now", "Change"
_CAUSE_COLUMNS = "Recorded", "Cause", "By", *_NAME_COLUMNS, "Change"
_NOTE = (
    "The causes of each total add up to its change. In a long report, a cause that moved no total "
    "may show only in the rows. An empty figure is one that the report lacks."
)
_SCHEMA = """
CREATE TABLE cells (is_now INTEGER, part TEXT, name TEXT, content BLOB);
CREATE TABLE moves (cause TEXT, content BLOB);
"""
_PAIRS_OF_ROWS = """
SELECT part, name, max(iif(is_now, NULL, content)), max(iif(is_now, content, NULL))
FROM (SELECT *, rank() OVER (PARTITION BY is_now, part, name ORDER BY rowid) AS nth FROM cells)
GROUP BY part, name, nth ORDER BY part, name, nth
"""
_MOVES_BY_CAUSE = "SELECT * FROM moves ORDER BY min(rowid) OVER (PARTITION BY cause), rowid"


@dataclass
class Restatement:
    """A filing, traced to a later checkpoint. Its rows and its moves are on disk."""

    reproduction: Reproduction
    seal: Seal
    totals: Totals  # At that checkpoint.
    _journal: Reader
    _scratch: sqlite3.Connection
    _private: PrivateStore
    quoted: set[str] = field(default_factory=set)  # The hashes of the free text in its rows so far.

    @property
    def filing(self) -> Filing:
        return self.reproduction.filing

    @property
    def has_changes(self) -> bool:
        has_other_totals = any(change.is_real for change in self._figures())
        return has_other_totals or self.reproduction.has_other_rows or any(self._changed_rows())

    def report(self) -> Report:
        """Return the restatement in the form of a report, whose rows can be read once."""
        filed, made_at = self.filing.filed, now()
        request = records.request_of(filed)
        clock = request.days.clock
        facts = [
            *subject_facts(request),
            ("Filing", f"{self.filing.id}, by {filed.by} at {clock(filed.at)}"),
            *([("Reference", filed.reference)] if filed.reference else []),
            ("Checkpoint as filed", checkpoint_in_words(records.checkpoint_of(filed))),
            ("Produced again", self.reproduction.in_words),
            ("Made", clock(made_at)),
            ("Checkpoint", checkpoint_in_words(self.seal.checkpoint)),
        ]
        changed_first = sorted(self._figures(), key=lambda change: not change.is_real)
        sections = [
            Section("Totals", _FIGURE_COLUMNS, map(_cells, changed_first)),
            Section("What moved the totals", _CAUSE_COLUMNS, self._causes()),
            Section("Rows that changed", _FIGURE_COLUMNS, map(_cells, self._changed_rows())),
        ]
        notes = [_NOTE]
        if self.reproduction.has_other_rows:
            notes.append("The rows that are given as filed are this release's at that checkpoint.")
        title, operator = f"Restatement: {KINDS[request.kind].title}", operator_in(self._journal)
        body = Body(sections, has_activity=True, notes=notes)
        return Report(title, request, operator, made_at, self.seal.signed, facts, body)

    def _figures(self) -> Iterator[Change]:
        return side_by_side(totals_in(self.filing.filed.figures), self.totals)

    def _causes(self) -> Iterator[Row]:
        release = f"Release {self.reproduction.release} derives it differently"
        for change in self.reproduction.totals:
            yield "", release, "", *change.name, _amount_cell(change)
        clock = records.request_of(self.filing.filed).days.clock
        for _, stored in groupby(self._scratch.execute(_MOVES_BY_CAUSE), itemgetter(0)):
            amounts: dict[FigureName, Decimal] = {}
            for _, content in stored:
                cause, changes = pickle.loads(content)
                for change in (change for change in changes if change.amount is not None):
                    amounts[change.name] = EXACT.add(amounts.get(change.name, 0), change.amount)
            at, words, by = described(self._journal, cause, self._quote)
            moved: list[Row] = [(*name, amount) for name, amount in amounts.items() if amount]
            for cells in moved or [("", "No total", "", "")]:
                yield clock(at), words, by, *cells

    def _quote(self, retraction: ImportRetracted) -> str:
        reason = reason_of(self._private, retraction)
        if isinstance(retraction, ErasableRetraction) and reason != REASON_GONE:
            self.quoted.add(retraction.reason)
        return reason

    def _changed_rows(self) -> Iterator[Change]:
        for part, name, *contents in self._scratch.execute(_PAIRS_OF_ROWS):
            old, new = (
                {FigureName(part, name, key): cell for key, cell in pickle.loads(content).items()}
                if content
                else {}
                for content in contents
            )
            yield from changes_between(old, new)


@contextmanager
def restate(
    home: Home, filing: Filing, progress: Progress | None = None, copy: Path | None = None
) -> Iterator[Restatement]:
    """Derive a filed report again, and trace it through every later event.

    If `copy` is given, the report at the filing's checkpoint is saved there, as CSV.
    """
    seal = home.journal.seal()
    journal, filed = home.journal.up_to(seal.size), filing.filed
    with scratch_database(f"filing {filing.id}") as scratch:
        scratch.executescript(_SCHEMA)
        with (
            home_at(home, records.signed_checkpoint_of(filing), _half(progress, 0)) as earlier,
            snapshot_of(earlier) as snapshot,
        ):
            reproduction = reproduce(snapshot, filing)
            if copy:
                report = build_report(snapshot, records.request_of(filed), filed.made_at)
                with copy.open("wb") as file:
                    file.writelines(chunks_of(report, "csv"))
            tracer = Tracer(snapshot.connection, journal, filing)
            _keep_rows(scratch, tracer.body(), is_now=False)
            moves = tracer.moves(_half(progress, 1))
            stored = ((repr(move.cause), pickle.dumps(move)) for move in moves)
            scratch.executemany("INSERT INTO moves VALUES (?, ?)", stored)
            _keep_rows(scratch, body := tracer.body(), is_now=True)
        yield Restatement(reproduction, seal, totals_of(body), journal, scratch, home.private)


def _keep_rows(scratch: sqlite3.Connection, body: Body, *, is_now: bool) -> None:
    for section in body.sections:
        named = (split_row(section.columns, row) for row in section.rows)
        rows = ((is_now, section.title, name, pickle.dumps(cells)) for name, cells in named)
        scratch.executemany("INSERT INTO cells VALUES (?, ?, ?, ?)", rows)


def _cells(change: Change) -> Row:
    return *change.name, change.old, change.new, _amount_cell(change)


def _amount_cell(change: Change) -> Decimal | str:
    return "" if change.amount is None else change.amount


def _half(progress: Progress | None, number: int) -> Progress | None:
    """Return a callback that fills the first (0) or the second (1) half of a progress bar."""
    return progress and (lambda done, total: progress(number * total + done, 2 * total))

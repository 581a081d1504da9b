"""What a report is made of. The page, the CSV and the workbook are all made from one `Body`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from domain.events import Book
from journal.reader import Reader
from service.core.periods import Days
from service.reports.downloads import Row


class ReportRequest(NamedTuple):
    """Which report is wanted, and of which rounds."""

    kind: str
    days: Days
    book: Book = "real"
    tags: Mapping[str, str] = {}

    @property
    def file_stem(self) -> str:
        return f"{self.kind}-{self.days.first}-{self.days.last}"


class ReportScope(NamedTuple):
    """What a report may read, and the rounds that it was asked for."""

    connection: Connection  # To the views, as of the report's checkpoint.
    journal: Reader  # It too ends at the checkpoint.
    days: Days
    book: str  # "real" or "play".
    tags: Mapping[str, str]
    made_at: datetime


@dataclass
class Section:
    """One table of a report, with its totals. A cell is text, or a Decimal for a number."""

    title: str
    columns: Sequence[str]
    rows: Iterator[Row]  # Keep it lazy: the page reads only the first rows.
    total_columns: Sequence[str] = ()
    totals: Sequence[Row] = ()  # The page shows all of these.


@dataclass
class Body:
    """A report's own contents. The period, checkpoint and other common facts are added to it."""

    sections: list[Section]
    has_activity: bool  # If not, the report says that there was nothing to report.
    notes: list[str] = field(default_factory=list)


@dataclass
class Report:
    """A body, with what is said at the head of every report."""

    title: str
    request: ReportRequest
    operator: str | None
    made_at: datetime
    checkpoint: str  # As signed.
    facts: list[tuple[str, str]]  # Labels and values, such as the period.
    body: Body


class ReportKind(NamedTuple):
    """A report that the dashboard offers."""

    name: str  # In its address, /reports/NAME, and in the names of its downloads.
    title: str
    build: Callable[[ReportScope], Body]

"""A report that was filed: its events, and the state that they give.

The events' fields are the stored format (docs/journal.md).
"""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from domain.casework.events import StaffEvent
from domain.errors import DamagedJournalError
from domain.events import Book, Time
from domain.streams import FILING_PREFIX, Entry

Digest = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Figure(Struct, frozen=True, array_like=True, forbid_unknown_fields=True, gc=False):
    """One cell of a report's totals."""

    part: str  # The title of its table.
    row: str
    column: str
    value: str


class Figures(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """A report's totals in full, and its rows as a digest, since there can be millions."""

    totals: tuple[Figure, ...]
    rows: Annotated[int, Meta(ge=0)]
    rows_sha256: Digest


class ReportFiled(StaffEvent, frozen=True):
    report: str
    first: date
    last: date
    timezone: str
    book: Book
    tags: dict[str, str]
    checkpoint: str  # As signed.
    made_at: Time  # When the checkpoint's last event was recorded.
    sha256: dict[str, Digest]  # Of the report's file, by format.
    figures: Figures
    release: str  # Of Cutcard, which derived the figures.
    reference: str | None = None


class FilingChangeAccepted(StaffEvent, frozen=True):
    """The report now gives these figures, and staff have decided not to file it again."""

    reason: str
    figures: Figures


class FilingWithdrawn(StaffEvent, frozen=True):
    """The report was marked as filed by mistake."""

    reason: str


class Filing(Struct, frozen=True):
    id: str
    version: int
    filed: ReportFiled
    accepted: FilingChangeAccepted | None = None  # The latest.
    withdrawn: FilingWithdrawn | None = None


def mutate_filing(entry: Entry, filing: Filing | None) -> Filing:
    version = entry.originator_version
    match entry.event:
        case ReportFiled() as filed if filing is None:
            return Filing(entry.originator_id.removeprefix(FILING_PREFIX), version, filed)
        case FilingChangeAccepted() as accepted if filing:
            return replace(filing, version=version, accepted=accepted)
        case FilingWithdrawn() as withdrawn if filing:
            return replace(filing, version=version, withdrawn=withdrawn)
    raise DamagedJournalError(f"Event {version} of {entry.originator_id} does not fit a filing.")

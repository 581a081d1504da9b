"""Derive a filed report again at its checkpoint, and say whether it comes out the same."""

from typing import NamedTuple

from domain.filings import Filing
from domain.words import counted
from service.filings import records
from service.filings.figures import Change, changes_between, totals_in
from service.reports.generate import Snapshot


class Reproduction(NamedTuple):
    """How this release's report at a filing's checkpoint differs from what was filed."""

    filing: Filing
    release: str
    totals: list[Change]  # Those that differ.
    has_other_rows: bool
    has_other_bytes: bool

    @property
    def is_exact(self) -> bool:
        return not (self.totals or self.has_other_rows or self.has_other_bytes)

    @property
    def in_words(self) -> str:
        filed = self.filing.filed
        if self.is_exact:
            return (
                f"The journal gives filing {self.filing.id} again, byte for byte in CSV and JSON."
            )
        what = "the same figures in other words"
        if self.totals:
            what = counted(len(self.totals), "other total")
        elif self.has_other_rows:
            what = "the same totals with other rows"
        why = f"It was filed with release {filed.release}, and this is {self.release}."
        if filed.release == self.release:
            why = "The release is the same, so the views may have been damaged when it was filed."
        return f"At the checkpoint of filing {self.filing.id}, the journal now gives {what}. {why}"


def reproduce(snapshot: Snapshot, filing: Filing) -> Reproduction:
    """Compare a filing with the report that a snapshot at its checkpoint gives."""
    filed = filing.filed
    again = records.as_filed(snapshot, records.request_of(filed), filed.by)
    return Reproduction(
        filing,
        again.release,
        totals=changes_between(totals_in(filed.figures), totals_in(again.figures)),
        has_other_rows=again.figures.rows_sha256 != filed.figures.rows_sha256,
        has_other_bytes=again.sha256 != filed.sha256,
    )

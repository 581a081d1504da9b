"""The job that restates a filing, and the files that it leaves for the filing's page.

They can all be derived again, so its folder may be deleted at any time.
"""

from contextlib import suppress
from hashlib import file_digest
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from domain.filings import Filing
from domain.progress import Progress
from importers.sheets.grid import text_of
from journal import free_text
from service.core.home import Home
from service.filings import records
from service.filings.comparing import compare_filing
from service.filings.figures import digest_of
from service.filings.restatement import restate
from service.jobs.jobs import JOBS_FOLDER, Job
from service.reports.definition import Report
from service.reports.formats import ROWS_SHOWN, Format, write_report

_DOWNLOADS: tuple[Format, ...] = ("csv", "xlsx")


class Excerpt(Struct):
    """The first rows of a table."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    has_more: bool


class Restated(Struct):
    """What the page shows of a restatement."""

    events: int  # How far it went.
    totals_digest: str  # As they were there.
    is_exact: bool
    reproduction: str
    tables: list[Excerpt]
    quoted: list[str] = []  # The hashes of the free text that it and its downloads hold.


class FilingJob(Job):
    """It is named for its filing."""

    def restated(self) -> Restated | None:
        with suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode((self.folder / "page.json").read_bytes(), type=Restated)
        return None

    def restatement_file(self, file_format: str) -> Path:
        return self.folder / f"restatement.{file_format}"

    def filed_copy(self, filing: Filing) -> Path | None:
        """Return the file of the report, if it is here and is byte for byte as it was filed."""
        with suppress(FileNotFoundError), self._copy.open("rb") as file:
            if file_digest(file, "sha256").hexdigest() == filing.filed.sha256["csv"]:
                return self._copy
        return None

    def keep_copy(self, report: Report) -> None:
        """Keep a report that has just been filed, so that its download needs no job."""
        self.make_folder()
        _save(report, "csv", self._copy)

    def run(self, home: Home, progress: Progress) -> None:
        filing = records.filing_named(home.journal, self.name)
        copy = None if self.filed_copy(filing) else self._copy
        (self.folder / "page.json").unlink(missing_ok=True)
        with restate(home, filing, progress, copy) as restated:
            for file_format in _DOWNLOADS:
                _save(restated.report(), file_format, self.restatement_file(file_format))
            tables = []
            for section in restated.report().body.sections[1:]:  # The page has its own totals.
                rows = [list(map(text_of, row)) for row in islice(section.rows, ROWS_SHOWN + 1)]
                has_more = len(rows) > ROWS_SHOWN
                tables.append(
                    Excerpt(section.title, [*section.columns], rows[:ROWS_SHOWN], has_more)
                )
        found = restated.reproduction
        page = Restated(
            restated.seal.size,
            digest_of(restated.totals),
            found.is_exact,
            found.in_words,
            tables,
            sorted(restated.quoted),
        )
        with home.views.current() as connection:
            compare_filing(home, connection, filing.id)  # For pages that cannot read all its rows.
        (self.folder / "page.json").write_bytes(msgspec.json.encode(page))
        self.forget_if_erased(home)

    def forget_if_erased(self, home: Home) -> None:
        """Delete a restatement that quotes an erased reason, or that was left unfinished."""
        if restated := self.restated():
            if all(free_text.text_of(home.private, hash_) for hash_ in restated.quoted):
                return
        elif self.is_running():
            return
        for path in self.folder / "page.json", *map(self.restatement_file, _DOWNLOADS):
            path.unlink(missing_ok=True)

    @property
    def _copy(self) -> Path:
        return self.folder / "filed.csv"


def forget_erased_reasons(home: Home) -> None:
    """Delete those of this server's restatements that quote a reason which has been erased."""
    for path in (home.path / JOBS_FOLDER).glob("*/restatement.csv"):
        FilingJob(home.path, path.parent.name).forget_if_erased(home)


def _save(report: Report, file_format: Format, path: Path) -> None:
    with path.open("wb") as file:
        write_report(report, file_format, file)

"""Write a report to the file or the screen that `--format` and `--output` name."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import say, say_table, say_wrapped
from cli.saving import check_format, is_screen, refuse_to_overwrite, saving
from service.reports.definition import Report
from service.reports.downloads import Row
from service.reports.formats import NO_ACTIVITY, ROWS_SHOWN, Format, write_report

_BY_SUFFIX: dict[str, Format] = {".xlsx": "xlsx", ".json": "json"}


def output_options(command: options.Command) -> options.Command:
    """Add --format, --output and --bom to a command."""
    file_format = click.option(
        "--format",
        "file_format",
        type=click.Choice(get_args(Format), case_sensitive=False),
        help="The default is csv, unless --output ends in .xlsx or .json. A terminal gets tables.",
    )
    return file_format(options.optional_output(options.bom(command)))


@dataclass
class ReportOutput:
    """Where a report is to go. It is checked at once, since a report can take minutes."""

    home_path: Path
    file_format: Format | None
    path: Path
    bom: bool
    inputs: Sequence[Path] = ()

    def __post_init__(self) -> None:
        if str(self.path) != "-":
            refuse_to_overwrite(self.path, self.home_path, self.inputs)
        if not is_screen(self.path):
            self.file_format = self.file_format or _BY_SUFFIX.get(self.path.suffix.lower(), "csv")
        check_format(self.path, self.file_format, self.bom)

    def write(self, report: Report, what: str) -> None:
        if self.file_format is None:
            _say_report(report)
            return
        with saving(self.home_path, self.path, what) as file:
            file.write(codecs.BOM_UTF8 if self.bom else b"")
            write_report(report, self.file_format, file)
            file.flush()  # A report that could not be written must not be marked as filed.


def _say_report(report: Report) -> None:
    say(report.title, bold=True)
    for label, value in ("Operator", report.operator or ""), *report.facts:
        for line in value.splitlines():
            say_wrapped(line, f"  {label:25}")
    if not report.body.has_activity:
        say(NO_ACTIVITY)
    for section in report.body.sections:
        _say_rows(section.title, section.columns, list(islice(section.rows, ROWS_SHOWN)))
        if any(True for _ in islice(section.rows, 1)):
            say(f"  These are the first {ROWS_SHOWN} rows. --output writes them all.")
        _say_rows(f"{section.title}: totals", section.total_columns, section.totals)
    for note in report.body.notes:
        say()
        say_wrapped(note)


def _say_rows(title: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
    if rows:
        say()
        say(title, bold=True)
        has_numbers = (
            any(isinstance(cell, Decimal) for cell in cells) for cells in zip(*rows, strict=True)
        )
        cells = [
            [f"{cell:,f}" if isinstance(cell, Decimal) else str(cell) for cell in row]
            for row in rows
        ]
        say_table([columns, *cells], "".join(">" if each else "<" for each in has_numbers))

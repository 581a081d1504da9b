"""Write a report as CSV, XLSX or JSON.

Filings keep the digests of the CSV and the JSON. So a change to their bytes is a change to what
was filed, and the golden homes' test fails on it.
"""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal

from domain.times import format_time
from importers.sheets.grid import text_of
from importers.sheets.writing import Worksheet, csv_chunks, write_workbook
from service.core.periods import zone_name
from service.core.workbooks import write_saved
from service.reports.definition import Report, ReportRequest
from service.reports.downloads import Row

TextFormat = Literal["csv", "json"]  # These give the same bytes each time.
Format = Literal[TextFormat, "xlsx"]
ROWS_SHOWN = 100  # Of each table, on a page or a terminal.
NO_ACTIVITY = "There was no activity to report in this period."


def write_report(report: Report, file_format: Format, file: IO[bytes]) -> None:
    if file_format == "xlsx":
        write_saved(file, partial(save_workbook, report))
    else:
        file.writelines(chunks_of(report, file_format))


def chunks_of(report: Report, file_format: TextFormat) -> Iterator[bytes]:
    if file_format == "csv":
        return csv_chunks(rows_of(report))
    return map(str.encode, _json_chunks(report))


def rows_of(report: Report) -> Iterator[Row]:
    """Lay a report out as one sheet, for CSV: each table below the last, after an empty row."""
    yield "Report", report.title
    yield from _about(report)
    for section in report.body.sections:
        yield from [(), (section.title,), section.columns]
        yield from section.rows
        if section.total_columns:
            yield from [(), (f"{section.title}: totals",), section.total_columns]
            yield from section.totals


def save_workbook(report: Report, path: Path) -> None:
    """Write a report as XLSX, with a worksheet for each table."""
    # A worksheet takes groups of rows that it keeps together. `zip` makes each row its own group.
    sheets = [Worksheet("About", ("About", report.title), zip(_about(report)))]
    for section in report.body.sections:
        sheets.append(Worksheet(section.title, section.columns, zip(section.rows)))
        if section.total_columns:
            name = f"{section.title}, totals"
            sheets.append(Worksheet(name, section.total_columns, zip(section.totals)))
    write_workbook(path, sheets)


def request_json(request: ReportRequest) -> dict[str, Any]:
    return {
        "report": request.kind,
        "from": str(request.days.first),
        "to": str(request.days.last),
        "timezone": zone_name(request.days.zone),
        "book": request.book,
        "tags": dict(sorted(request.tags.items())),
    }


def _about(report: Report) -> list[Row]:
    """Return the rows that head a download: the facts, the signed checkpoint and the notes."""
    rows: list[Row] = [*report.facts, ("Signed checkpoint", report.checkpoint)]
    if not report.body.has_activity:
        rows.append(("Activity", NO_ACTIVITY))
    rows += (("Note", note) for note in report.body.notes)
    # It is last so that, for a program that reads the head by position, the other rows stay put.
    return [*rows, ("Operator", report.operator)] if report.operator else rows


def _json_chunks(report: Report) -> Iterator[str]:
    """Yield one JSON object on one line, in pieces, so that its rows are never held whole."""
    head = {
        **request_json(report.request),
        "title": report.title,
        "operator": report.operator,
        "made": format_time(report.made_at),
        "checkpoint": report.checkpoint,
        "facts": [{"label": label, "value": value} for label, value in report.facts],
        "has_activity": report.body.has_activity,
        "notes": report.body.notes,
    }
    yield f'{json.dumps(head).removesuffix("}")}, "sections": ['
    for number, section in enumerate(report.body.sections):
        about = {
            "title": section.title,
            "total_columns": section.total_columns,
            "totals": list(_as_text(section.totals)),
            "columns": section.columns,
        }
        yield f'{", " if number else ""}{json.dumps(about).removesuffix("}")}, "rows": ['
        for count, row in enumerate(_as_text(section.rows)):
            yield f"{', ' if count else ''}{json.dumps(row)}"
        yield "]}"
    yield "]}\n"


def _as_text(rows: Iterable[Row]) -> Iterator[list[str]]:
    return ([text_of(cell) for cell in row] for row in rows)

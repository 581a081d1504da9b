"""The reports for a period: each as a page, as CSV and as XLSX."""

from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import get_args
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from domain.events import Book
from service.core.home import now
from service.core.periods import Days
from service.reports import generate
from service.reports.downloads import Row
from service.reports.kinds import KINDS
from web.requests.access import needs
from web.requests.context import home, zone
from web.requests.downloads import BOM_PARAMETER, send_csv, send_workbook
from web.requests.fields import choice, parsed, read_day
from web.requests.ignored_parameters import ignored_in_words, note_used
from web.requests.inputs import from_address

pages = Blueprint("reports", __name__)

ROWS_SHOWN = 100


@pages.get("/reports")
@needs("viewer")
def index() -> ResponseReturnValue:
    """Redirect to the first kind of report, with the same query."""
    address = url_for("reports.page", kind=next(iter(KINDS)), zone=None)
    return redirect(f"{address}?{urlencode(list(request.args.items(multi=True)))}".rstrip("?"))


@pages.get("/reports/<kind>")
@needs("viewer")
def page(kind: str) -> str:
    days, book = _days_and_book(kind)
    with generate.report(home(), kind, days, book) as report:
        shown = [list(islice(section.rows, ROWS_SHOWN + 1)) for section in report.body.sections]
    return render_template(
        "report.html",
        report=report,
        shown=shown,
        limit=ROWS_SHOWN,
        kinds=KINDS,
        kind=kind,
        days=days,
        book=book,
        no_activity=generate.NO_ACTIVITY,
    )


@pages.get("/reports/<kind>.csv")
@needs("viewer")
def sheet(kind: str) -> Response:
    days, book = _days_and_book(kind)
    served = home()  # The rows are read after the request has ended.
    note_used(BOM_PARAMETER)
    ignored = ignored_in_words()

    def rows() -> Generator[Row, None, None]:
        with generate.report(served, kind, days, book, ignored) as report:
            yield from generate.rows_of(report)

    return send_csv(f"{kind}-{days.first}-{days.last}.csv", rows())


@pages.get("/reports/<kind>.xlsx")
@needs("viewer")
def workbook(kind: str) -> Response:
    days, book = _days_and_book(kind)

    def save(path: Path) -> None:
        with generate.report(home(), kind, days, book, ignored_in_words()) as report:
            generate.save_workbook(report, path)

    return send_workbook(f"{kind}-{days.first}-{days.last}.xlsx", save)


def _days_and_book(kind: str) -> tuple[Days, str]:
    """Read the period and the book. By default they are this month so far, and real money."""
    if kind not in KINDS:
        abort(404, f"The reports are {', '.join(KINDS)}.")
    query = from_address(
        first=parsed(read_day, data_key="from"),
        last=parsed(read_day, data_key="to"),
        book=choice(get_args(Book)),
    )
    last = query["last"] or now().astimezone(zone()).date()
    return Days(query["first"] or last.replace(day=1), last, zone()), query["book"] or "real"

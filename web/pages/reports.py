"""The figures for a period."""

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
from web.requests.context import home, zone
from web.requests.downloads import BOM_PARAMETER, send_csv, send_workbook
from web.requests.gate import needs
from web.requests.inputs import choice, from_address, part, read_day
from web.requests.query import ignored_in_words, note_used

pages = Blueprint("reports", __name__)

ROWS_SHOWN = 100


@pages.get("/reports")
@needs("viewer")
def first() -> ResponseReturnValue:
    address = url_for("reports.page", kind=next(iter(KINDS)), zone=None)
    return redirect(f"{address}?{urlencode([*request.args.items(multi=True)])}".rstrip("?"))


@pages.get("/reports/<kind>")
@needs("viewer")
def page(kind: str) -> str:
    days, book = _asked(kind)
    with generate.report(home(), kind, days, book) as made:
        shown = [list(islice(section.rows, ROWS_SHOWN + 1)) for section in made.body.sections]
    return render_template(
        "report.html",
        **{"report": made, "shown": shown, "most": ROWS_SHOWN, "kinds": KINDS, "kind": kind},
        **{"days": days, "book": book, "no_activity": generate.NO_ACTIVITY},
    )


@pages.get("/reports/<kind>.csv")
@needs("viewer")
def sheet(kind: str) -> Response:
    (days, book), of = _asked(kind), home()
    note_used(BOM_PARAMETER)
    ignored = ignored_in_words()

    def rows() -> Generator[Row, None, None]:
        with generate.report(of, kind, days, book, ignored) as made:
            yield from generate.rows_of(made)

    return send_csv(f"{kind}-{days.first}-{days.last}.csv", rows())


@pages.get("/reports/<kind>.xlsx")
@needs("viewer")
def workbook(kind: str) -> Response:
    days, book = _asked(kind)

    def save(path: Path) -> None:
        with generate.report(home(), kind, days, book, ignored_in_words()) as made:
            generate.save_workbook(made, path)

    return send_workbook(f"{kind}-{days.first}-{days.last}.xlsx", save)


def _asked(kind: str) -> tuple[Days, str]:
    if kind not in KINDS:
        abort(404, f"The reports are {', '.join(KINDS)}.")
    asked = from_address(
        first=part(read_day, data_key="from"),
        last=part(read_day, data_key="to"),
        book=choice(get_args(Book)),
    )
    last = asked["last"] or now().astimezone(zone()).date()
    return Days(asked["first"] or last.replace(day=1), last, zone()), asked["book"] or "real"

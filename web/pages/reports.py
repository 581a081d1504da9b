"""The reports for a period: each as a page, as CSV and as XLSX."""

from collections.abc import Generator
from itertools import islice
from pathlib import Path
from typing import get_args
from urllib.parse import urlencode

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from domain.errors import InputError, UnknownError
from domain.events import Book
from domain.tags import tag_text
from service.core.home import now
from service.core.periods import Days
from service.filings import records
from service.filings.comparing import ROWS_FOR_A_PAGE, compare_filings
from service.filings.figures import digest_of, totals_in, totals_of
from service.jobs.restating import FilingJob
from service.reports import formats, generate
from service.reports.definition import Report, ReportRequest
from service.reports.downloads import Row
from service.reports.formats import ROWS_SHOWN
from service.reports.kinds import KINDS
from web.requests.access import needs
from web.requests.context import home, user, zone
from web.requests.downloads import BOM_PARAMETER, send_csv, send_workbook
from web.requests.fields import Verbatim, choice, parsed, read_day
from web.requests.forms import action
from web.requests.ignored_parameters import ignored_in_words, note_used
from web.requests.inputs import from_address, from_form
from web.requests.round_addresses import read_tag_filter

pages = Blueprint("reports", __name__)


@pages.get("/reports")
@needs("viewer")
def index() -> ResponseReturnValue:
    """Redirect to the first kind of report, with the same query."""
    address = url_for("reports.page", kind=next(iter(KINDS)), zone=None)
    return redirect(f"{address}?{urlencode(list(request.args.items(multi=True)))}".rstrip("?"))


@pages.get("/reports/<kind>")
@needs("viewer")
def page(kind: str) -> str:
    asked = _request(kind)
    with generate.snapshot_of(home()) as snapshot:
        report = generate.build_report(snapshot, asked, now())
        shown = [list(islice(section.rows, ROWS_SHOWN + 1)) for section in report.body.sections]
        filings = compare_filings(home(), snapshot.connection, most_rows=ROWS_FOR_A_PAGE, kind=kind)
        doubts = list(records.doubts_about(snapshot.journal, asked))
    return render_template(
        "report.html",
        report=report,
        shown=shown,
        limit=ROWS_SHOWN,
        kinds=KINDS,
        kind=kind,
        days=asked.days,
        book=asked.book,
        tag=tag_text(asked.tags),
        filings=filings,
        this_filing=next(
            (
                each
                for each in filings
                if each.stands and records.request_of(each.filing.filed) == asked
            ),
            None,
        ),
        totals_digest=digest_of(totals_of(report.body)),
        doubts=doubts,
        no_activity=formats.NO_ACTIVITY,
    )


@action(pages, "/reports/<kind>/file", "analyst", page="reports.page")
def mark_filed(kind: str) -> str:
    """Record the report as filed, if its totals are still those that the page showed."""
    asked, form = _request(kind), from_form(key=Verbatim(), totals=Verbatim(), reference=Verbatim())
    with generate.snapshot_of(home()) as snapshot:
        filed = records.as_filed(snapshot, asked, user().name, form["reference"])
        if digest_of(totals_in(filed.figures)) != form["totals"]:
            raise InputError(
                "The totals have changed since you opened the page. Here they are now."
            )
        filing = records.mark_filed(home(), form["key"], filed)
        if filing.filed is filed:  # Otherwise the form was sent twice.
            report = generate.build_report(snapshot, asked, filed.made_at)
            FilingJob(home().path, filing.id).keep_copy(report)
    flash("The report is marked as filed. Send the copy that you download here.")
    return url_for("filings.page", id_=filing.id)


@pages.get("/reports/<kind>.csv")
@needs("viewer")
def sheet(kind: str) -> Response:
    asked = _request(kind)
    served = home()  # The rows are read after the request has ended.
    note_used(BOM_PARAMETER)
    ignored = ignored_in_words()

    def rows() -> Generator[Row, None, None]:
        with generate.report(served, asked) as report:
            yield from formats.rows_of(_with_warning(report, ignored))

    return send_csv(f"{asked.file_stem}.csv", rows())


@pages.get("/reports/<kind>.xlsx")
@needs("viewer")
def workbook(kind: str) -> Response:
    asked = _request(kind)

    def save(path: Path) -> None:
        with generate.report(home(), asked) as report:
            formats.save_workbook(_with_warning(report, ignored_in_words()), path)

    return send_workbook(f"{asked.file_stem}.xlsx", save)


def _with_warning(report: Report, warning: str) -> Report:
    if warning:
        report.facts.append(("Warning", warning))
    return report


def _request(kind: str) -> ReportRequest:
    """Read the period, the book and the tags. The default is this month's real money so far."""
    if kind not in KINDS:
        raise UnknownError(f"The reports are {', '.join(KINDS)}.")
    query = from_address(
        first=parsed(read_day, data_key="from"),
        last=parsed(read_day, data_key="to"),
        book=choice(get_args(Book)),
        tag=parsed(read_tag_filter),
    )
    last = query["last"] or now().astimezone(zone()).date()
    days = Days(query["first"] or last.replace(day=1), last, zone())
    return ReportRequest(kind, days, query["book"] or "real", query["tag"] or {})

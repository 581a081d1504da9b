"""The overview: the journal's state, the open work, and the rounds by verdict."""

from typing import get_args

from flask import Blueprint, Response, render_template, url_for

from domain.events import Book
from service.casework.alarms import awaiting_approval
from service.core.audit_log import record_action
from service.filings.comparing import ROWS_FOR_A_PAGE, compare_filings
from service.jobs.jobs import journal_check
from service.reports.overview import LISTED, overview
from web.rendering import charts
from web.rendering.progress import progress_reply
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.fields import choice
from web.requests.forms import action
from web.requests.inputs import from_address
from web.requests.lagging import may_lag

pages = Blueprint("overview", __name__)


@pages.get("/")
@needs("viewer")
@may_lag
def page() -> str:
    book = from_address(book=choice(get_args(Book)))["book"]
    with views() as connection:
        found = overview(home(), connection, book)
        filings = compare_filings(home(), connection, most_rows=ROWS_FOR_A_PAGE)
        to_approve = awaiting_approval(home(), connection, (each[0].scope for each in found.alarms))
    rows = {
        verdict: [bar.verdicts[verdict] for bar in found.bars]
        for verdict in ("verified", "fault", "unverifiable")
    }
    job = journal_check(home()).state()
    return render_template(
        "overview.html",
        overview=found,
        changed_filings=[each for each in filings if each.state == "changed"],
        to_approve=to_approve,
        rows=rows,
        bars=charts.bars,
        job=job,
        limit=LISTED,
    )


@action(pages, "/check", "analyst", page="overview.page")
def check() -> str:
    """Start verifying the journal in the background."""
    record_action(home(), user().name, "check-started")
    journal_check(home()).start("check", user().name)
    return url_for("overview.page")


@pages.get("/check/progress.json")
@needs("viewer")
def check_progress() -> Response:
    return progress_reply(journal_check(home()).state())

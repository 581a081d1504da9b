"""Is anything wrong?"""

from typing import get_args

from flask import Blueprint, render_template, url_for

from domain.events import Book
from service.core.audit_log import record_act
from service.jobs.jobs import journal_check
from service.reports.overview import LISTED, overview
from web.rendering import charts
from web.requests.context import home, user, views
from web.requests.gate import action, needs
from web.requests.inputs import choice, from_address

pages = Blueprint("overview", __name__)


@pages.get("/")
@needs("viewer")
def page() -> str:
    book = from_address(book=choice(get_args(Book)))["book"]
    with views() as connection:
        found = overview(home(), connection, book)
    rows = {
        verdict: [bar.verdicts[verdict] for bar in found.bars]
        for verdict in ("verified", "fault", "unverifiable")
    }
    job = journal_check(home()).state()
    return render_template(
        "overview.html", x=found, rows=rows, bars=charts.bars, job=job, most=LISTED
    )


@action(pages, "/check", "analyst", "overview.page")
def check() -> str:
    record_act(home(), user().name, "check-started")
    journal_check(home()).start("check", user().name)
    return url_for("overview.page")

"""The activity page: the audit log of who did what, and its download."""

from collections.abc import Iterable
from functools import partial

from flask import Blueprint, Response, render_template
from sqlalchemy import Connection

from projections.activity import queries
from projections.findings.incidents import incident_ids
from service.core.erasable_reasons import activity_with_reason
from service.reports import downloads
from web.requests.access import needs
from web.requests.context import home, views, zone
from web.requests.downloads import send_list
from web.requests.fields import number, text
from web.requests.inputs import from_address
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, all_pages, by_position

pages = Blueprint("activity", __name__)


@pages.get("/activity")
@needs("viewer")
@may_lag
def page() -> str:
    query = from_address(by=text(), cursor=number())
    with views() as connection:
        entries = queries.latest(connection, ROWS_PER_PAGE + 1, query["cursor"], by=query["by"])
        incidents = set(incident_ids(connection, only_open=False))
    entries = [activity_with_reason(home(), entry) for entry in entries]
    return render_template(
        "activity.html", page=Page(entries, by_position), by=query["by"], incidents=incidents
    )


@pages.get("/activity.csv")
@needs("viewer")
def sheet() -> Response:
    by = from_address(by=text())["by"]
    this_home, time_zone = home(), zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        entries = all_pages(partial(queries.latest, connection, by=by), by_position)
        return downloads.activity_list(
            map(partial(activity_with_reason, this_home), entries), time_zone
        )

    return send_list("activity.csv", rows)

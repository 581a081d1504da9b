"""Who did what?"""

from flask import Blueprint, Response, render_template

from projections.activity import queries as activity_queries
from projections.findings import incidents
from service.reports import downloads
from web.requests.context import views, zone
from web.requests.downloads import send_list
from web.requests.gate import needs
from web.requests.inputs import from_address, number, text
from web.requests.paging import ROWS_PER_PAGE, Page, every

pages = Blueprint("activity", __name__)


@pages.get("/activity")
@needs("viewer")
def page() -> str:
    asked = from_address(by=text(), cursor=number())
    with views() as connection:
        found = activity_queries.latest(connection, ROWS_PER_PAGE + 1, asked["cursor"], asked["by"])
        known = set(incidents.incident_ids(connection, only_open=False))
    shown = Page(found, lambda x: x.position)
    return render_template("activity.html", page=shown, by=asked["by"], incidents=known)


@pages.get("/activity.csv")
@needs("viewer")
def sheet() -> Response:
    by, in_zone = from_address(by=text())["by"], zone()
    return send_list(
        "activity.csv",
        lambda c: downloads.activity_list(
            every(
                lambda limit, before: activity_queries.latest(c, limit, before, by),
                lambda x: x.position,
            ),
            in_zone,
        ),
    )

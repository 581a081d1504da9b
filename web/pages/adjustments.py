"""Has every player been made good?"""

from pathlib import Path

from flask import Blueprint, Response, flash, render_template, request, url_for

from importers.sheets.writing import Worksheet, write_workbook
from projections.adjustments import queries as adjustment_queries
from service.casework import adjustments as adjusting
from service.reports import downloads
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_workbook
from web.requests.gate import action, needs
from web.requests.inputs import from_address, number, text
from web.requests.paging import ROWS_PER_PAGE, Page, every

pages = Blueprint("adjustments", __name__)


@pages.get("/adjustments")
@needs("viewer")
def page() -> str:
    before = from_address(cursor=number())["cursor"]
    with views() as connection:
        return render_template(
            "adjustments.html",
            proposed=adjustment_queries.unanswered(connection, "proposed", ROWS_PER_PAGE),
            outdated=adjustment_queries.unanswered(connection, "outdated", ROWS_PER_PAGE),
            page=Page(
                adjustment_queries.latest(connection, ROWS_PER_PAGE + 1, before),
                lambda x: x.position,
            ),
            unpaid=adjustment_queries.count_unpaid(connection),
            paid_elsewhere=adjustment_queries.count_paid_elsewhere(connection),
        )


@pages.get("/adjustments.csv")
@needs("viewer")
def sheet() -> Response:
    in_zone = zone()
    return send_list(
        "adjustments.csv",
        lambda c: downloads.adjustment_list(
            every(
                lambda limit, before: adjustment_queries.latest(c, limit, before),
                lambda x: x.position,
            ),
            in_zone,
        ),
    )


@pages.get("/adjustments/for-the-wallet.csv")
@needs("viewer")
def wallet_sheet() -> Response:
    id_ = from_address(adjustment=text())["adjustment"]
    return send_list(
        "adjustments-to-pay.csv",
        lambda c: downloads.for_the_wallet(adjustment_queries.unpaid_lines(c, id_)),
    )


@pages.get("/adjustments/for-the-wallet.xlsx")
@needs("viewer")
def wallet_workbook() -> Response:
    """The same sheet, in which a spreadsheet cannot take an id such as 0042 for a number."""
    id_ = from_address(adjustment=text())["adjustment"]

    def save(path: Path) -> None:
        with views() as connection:
            rows = downloads.for_the_wallet(adjustment_queries.unpaid_lines(connection, id_))
            header = [str(name) for name in next(rows)]
            write_workbook(path, [Worksheet("To pay", header, zip(rows))])

    return send_workbook("adjustments-to-pay.xlsx", save)


@pages.get("/adjustments/<id_>")
@needs("viewer")
def one(id_: str) -> str:
    after = from_address(cursor=number())["cursor"] or 0
    reasons = adjusting.reasons_for(home(), id_)
    with views() as connection:
        return render_template(
            "adjustment.html",
            x=adjustment_queries.adjustment(connection, id_),
            reasons=reasons,
            paid_elsewhere=adjustment_queries.count_paid_elsewhere(connection, id_),
            page=Page(adjustment_queries.lines_of(connection, id_, after), lambda x: x.position),
            reversal=next(
                (
                    x
                    for x in adjustment_queries.latest(connection, 1, reverses=id_)
                    if x.state != "declined"
                ),
                None,
            ),
        )


@pages.get("/adjustments/<id_>/lines.csv")
@needs("viewer")
def lines_sheet(id_: str) -> Response:
    with views() as connection:
        adjustment_queries.adjustment(connection, id_)
    return send_list(
        f"{id_}.csv", lambda c: downloads.adjustment_lines(adjustment_queries.lines_of(c, id_))
    )


@action(pages, "/adjustments/<id_>/approve", "analyst", "adjustments.one")
def approve(id_: str) -> str:
    is_new = adjusting.approve(home(), id_, user().name)
    flash("The adjustment is approved." if is_new else "It was approved already, and counts once.")
    return url_for("adjustments.one", id_=id_)


@action(pages, "/adjustments/<id_>/decline", "analyst", "adjustments.one")
def decline(id_: str) -> str:
    adjusting.decline(home(), id_, request.form.get("reason", ""), user().name)
    flash("The adjustment is declined, and nothing has moved.")
    return url_for("adjustments.one", id_=id_)


@action(pages, "/adjustments/<id_>/reverse", "analyst", "adjustments.one")
def reverse(id_: str) -> str:
    key = request.form.get("key", "")
    adjusting.propose_reversal(home(), key, id_, request.form.get("reason", ""), user().name)
    flash("The reversal is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.one", id_=key)

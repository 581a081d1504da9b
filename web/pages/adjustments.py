"""The adjustments' pages: the list, one adjustment or write-off, and the sheet for the wallet."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

from flask import Blueprint, Response, flash, render_template, url_for
from sqlalchemy import Connection

from importers.sheets.writing import Worksheet, write_workbook
from projections.adjustments import queries
from projections.cases.queries import latest_write_offs
from service.casework import adjustments, write_offs
from service.reports import downloads
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_workbook
from web.requests.fields import Verbatim, number, text
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, all_pages, by_position

pages = Blueprint("adjustments", __name__)


@pages.get("/adjustments")
@needs("viewer")
@may_lag
def page() -> str:
    before = from_address(cursor=number())["cursor"]
    with views() as connection:
        return render_template(
            "adjustments.html",
            proposed=queries.unanswered(connection, "proposed", ROWS_PER_PAGE),
            write_offs=latest_write_offs(connection, ROWS_PER_PAGE, state="proposed"),
            outdated=queries.unanswered(connection, "outdated", ROWS_PER_PAGE),
            page=Page(
                queries.latest_adjustments(connection, ROWS_PER_PAGE + 1, before), by_position
            ),
            unpaid=queries.count_unpaid(connection),
            paid_elsewhere=queries.count_paid_elsewhere(connection),
        )


@pages.get("/adjustments.csv")
@needs("viewer")
def sheet() -> Response:
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        listed = all_pages(partial(queries.latest_adjustments, connection), by_position)
        return downloads.adjustment_list(listed, time_zone)

    return send_list("adjustments.csv", rows)


@pages.get("/adjustments/for-the-wallet.csv")
@needs("viewer")
def wallet_sheet() -> Response:
    """Send the approved lines that the wallet has still to pay, of one adjustment or of all."""
    id_ = from_address(adjustment=text())["adjustment"]
    return send_list("adjustments-to-pay.csv", lambda connection: _unpaid_rows(connection, id_))


@pages.get("/adjustments/for-the-wallet.xlsx")
@needs("viewer")
def wallet_workbook() -> Response:
    """Send the same lines as XLSX, in which an id such as 0042 cannot be taken for a number."""
    id_ = from_address(adjustment=text())["adjustment"]

    def save(path: Path) -> None:
        with views() as connection:
            rows = _unpaid_rows(connection, id_)
            header = [str(name) for name in next(rows)]
            write_workbook(path, [Worksheet("To pay", header, zip(rows))])

    return send_workbook("adjustments-to-pay.xlsx", save)


def _unpaid_rows(connection: Connection, id_: str | None) -> Iterator[downloads.Row]:
    return downloads.for_the_wallet(queries.unpaid_lines(connection, id_))


@pages.get("/adjustments/<id_>")
@needs("viewer")
def detail(id_: str) -> str:
    after = from_address(cursor=number())["cursor"] or 0
    reasons = adjustments.reasons_for(home(), id_)
    with views() as connection:
        reversals = queries.latest_adjustments(connection, 1, reverses=id_)
        return render_template(
            "adjustment.html",
            adjustment=queries.adjustment(connection, id_),
            reasons=reasons,
            paid_elsewhere=queries.count_paid_elsewhere(connection, id_),
            page=Page(queries.lines_of(connection, id_, after), by_position),
            reversal=reversals[0] if reversals and reversals[0].state != "declined" else None,
        )


@pages.get("/adjustments/<id_>/lines.csv")
@needs("viewer")
def lines_sheet(id_: str) -> Response:
    def rows(connection: Connection) -> Iterable[downloads.Row]:
        queries.adjustment(connection, id_)  # Raises if it is unknown.
        return downloads.adjustment_lines(queries.lines_of(connection, id_))

    return send_list(f"{id_}.csv", rows)


@action(pages, "/adjustments/<id_>/approve", "analyst", page="adjustments.detail")
def approve(id_: str) -> str:
    is_new = adjustments.approve(home(), id_, user().name)
    flash("The adjustment is approved." if is_new else "It was approved already, and counts once.")
    return url_for("adjustments.detail", id_=id_)


@action(pages, "/adjustments/<id_>/decline", "analyst", page="adjustments.detail")
def decline(id_: str) -> str:
    adjustments.decline(home(), id_, from_form(reason=Verbatim())["reason"], user().name)
    flash("The adjustment is declined, and nothing has moved.")
    return url_for("adjustments.detail", id_=id_)


@action(pages, "/adjustments/<id_>/reverse", "analyst", page="adjustments.detail")
def reverse(id_: str) -> str:
    form = from_form(key=Verbatim(), reason=Verbatim())
    adjustments.propose_reversal(home(), form["key"], id_, form["reason"], user().name)
    flash("The reversal is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.detail", id_=form["key"])


@pages.get("/write-offs/<id_>")
@needs("viewer")
def write_off(id_: str) -> str:
    skipped = from_address(cursor=number())["cursor"]
    proposal = write_offs.load_write_off(home(), id_)
    with views() as connection:
        findings = write_offs.findings_in(connection, proposal)
    return render_template(
        "write_off.html",
        write_off=proposal,
        change=None if proposal.answer else write_offs.change_in(proposal, findings),
        page=Page(islice(enumerate(findings.values(), 1), skipped, None), itemgetter(0)),
        players=list(
            islice({x.player for each in findings.values() for x in each.shares}, ROWS_PER_PAGE)
        ),
    )


@action(pages, "/write-offs/<id_>/approve", "analyst", page="adjustments.write_off")
def approve_write_off(id_: str) -> str:
    is_new = write_offs.approve(home(), id_, user().name)
    flash("The write-off is approved." if is_new else "It was approved already, and counts once.")
    return url_for("adjustments.write_off", id_=id_)


@action(pages, "/write-offs/<id_>/decline", "analyst", page="adjustments.write_off")
def decline_write_off(id_: str) -> str:
    write_offs.decline(home(), id_, from_form(reason=Verbatim())["reason"], user().name)
    flash("The write-off is declined, and nothing is accepted.")
    return url_for("adjustments.write_off", id_=id_)

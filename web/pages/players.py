"""What happened to this player's money?"""

from itertools import islice
from typing import Any, get_args

from flask import Blueprint, Response, flash, render_template, request, url_for
from sqlalchemy import Connection

from domain.errors import InputError, UnknownError
from domain.events import Book
from domain.times import to_microseconds
from domain.words import counted
from importers.parsing import fields as f
from importers.parsing.fields import CurrencyDigits
from journal import free_text
from projections.db.rollups import ALL_TIME, Period
from projections.disputes import queries as dispute_queries
from projections.findings import queries as finding_queries
from projections.queries import accounts
from projections.queries.accounts import Account, Movements
from service.core import free_text as writings
from service.reports import downloads
from web.rendering import charts
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.gate import action, needs
from web.requests.inputs import choice, cursor, from_address, moment, part, read_time, text
from web.requests.paging import ROWS_PER_PAGE, Page

pages = Blueprint("players", __name__)

_LISTED = 10


@pages.get("/player")
@needs("viewer")
def page() -> str:
    asked = _asked()
    player, period = asked["id"], asked["period"]
    with views() as connection:
        his, statement = accounts.accounts_of(connection, player), {}
        if account := _chosen(his, asked):
            moved = _moved(connection, account, period)
            lines = accounts.lines(connection, account, period, ROWS_PER_PAGE + 1, asked["cursor"])
            course, step = accounts.course(connection, account, period, moved)
            statement = {"moved": moved, "page": Page(lines, lambda x: x.cursor)}
            statement |= {"chart": charts.line(course), "step": step}
        findings = finding_queries.of_player(connection, player, period, _LISTED + 1)
        complaints = list(islice(dispute_queries.latest(connection, player), _LISTED + 1))
    kept = free_text.count_of(home().private, player)
    if not (his or findings or complaints or kept):
        raise UnknownError(f"Unknown player {player!r}: nothing is recorded under that id.")
    return render_template(
        "player.html",
        **{"player": player, "accounts": his, "account": account, "asked": asked, "most": _LISTED},
        **{"findings": findings, "disputes": complaints, "texts": kept, **statement},
    )


@pages.get("/player.csv")
@needs("viewer")
def sheet() -> Response:
    asked, in_zone = _asked(), zone()

    def rows(connection: Connection) -> Any:
        account = _chosen(accounts.accounts_of(connection, asked["id"]), asked)
        if account is None:
            raise UnknownError(f"The player {asked['id']!r} has no such account.")
        lines = accounts.every_line(connection, account, asked["period"])
        moved = _moved(connection, account, asked["period"])
        return downloads.statement(account, lines, moved, in_zone, asked["period"])

    return send_list("statement.csv", rows)


@action(pages, "/player/erase", "admin", "players.page")
def erase() -> str:
    player = _asked()["id"]
    if "sure" not in request.form:
        raise InputError("Tick the box first: erased words cannot be brought back.")
    erased = writings.erase(home(), player, user().name)
    flash(f"Erased {counted(erased, 'text')}. Backups still hold what was erased.")
    return url_for("players.page", id=player)


def _asked() -> Any:
    asked = from_address(
        id=f.Text(required=True),
        book=choice(get_args(Book)),
        currency=text(),
        digits=CurrencyDigits(load_default=None),
        start=part(read_time, data_key="from"),
        end=part(read_time, data_key="to"),
        cursor=cursor(2),
    )
    asked["start"], asked["end"] = moment(asked["start"]), moment(asked["end"], is_an_end=True)
    start = to_microseconds(asked["start"]) if asked["start"] else ALL_TIME[0]
    end = to_microseconds(asked["end"]) if asked["end"] else ALL_TIME[1]
    if start > end:
        raise InputError("The period ends before it begins.")
    return asked | {"period": (start, end)}


def _chosen(his: list[Account], asked: Any) -> Account | None:
    fitting = (
        x
        for x in his
        if asked["book"] in (None, x.book)
        and asked["currency"] in (None, x.currency.code)
        and asked["digits"] in (None, x.currency.digits)
    )
    return next(fitting, None)


def _moved(connection: Connection, account: Account, period: Period) -> Movements:
    return accounts.movements(connection, [account.player], period).get(account, Movements())

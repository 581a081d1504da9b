"""A player's page: their statement, bonuses, findings and disputes, and its forms."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, get_args
from zipfile import ZipFile

from flask import Blueprint, Response, flash, render_template, url_for
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection
from werkzeug.utils import secure_filename

from domain.casework.events import AccountMarked
from domain.errors import InputError, UnknownError
from domain.events import Book
from domain.times import to_microseconds
from domain.words import counted
from importers.parsing.fields import CurrencyDigits
from journal.free_text import count_of, text_of
from projections.activity.queries import was_erased
from projections.bonuses import queries as bonus_queries
from projections.db.rollups import ALL_TIME, Period
from projections.disputes import queries as dispute_queries
from projections.findings import queries as finding_queries
from projections.ledger import accounts
from projections.ledger.accounts import Account, Movements
from projections.queries.player_statement import statement_page, whole_statement
from service.casework.marks import last_mark_event, set_mark
from service.core import free_text
from service.disclosure.player_data import add_player_data
from service.jobs.restating import forget_erased_reasons
from service.reports import downloads
from web.rendering import charts
from web.rendering.offline import render_offline
from web.requests import fields
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_zip
from web.requests.forms import action
from web.requests.inputs import ZonedAddress, from_address, from_form, to_utc
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, by_cursor

pages = Blueprint("players", __name__)

_ROWS_IN_A_SHORT_LIST = 10


class _PlayerAddress(ZonedAddress):
    """Names a player, and may choose one of their accounts and a period."""

    id = fields.text(required=True)
    book = fields.choice(get_args(Book))
    currency = fields.text()
    digits = CurrencyDigits(load_default=None)
    start = fields.parsed(fields.read_time, data_key="from")
    end = fields.parsed(fields.read_time, data_key="to")
    cursor = fields.cursor(2)

    def finish(self, data: dict[str, Any]) -> dict[str, Any]:
        start, end = to_utc(data["start"]), to_utc(data["end"], end_of_day=True)
        start_us = to_microseconds(start) if start else ALL_TIME[0]
        end_us = to_microseconds(end) if end else ALL_TIME[1]
        if start_us > end_us:
            raise InputError("The period ends before it begins.")
        return data | {"start": start, "end": end, "period": (start_us, end_us)}


@pages.get("/player")
@needs("viewer")
@may_lag
def page() -> ResponseReturnValue:
    query = from_address(_PlayerAddress)
    player, limit = query["id"], _ROWS_IN_A_SHORT_LIST
    with views() as connection:
        their_accounts = accounts.accounts_of(connection, player)
        account = _chosen_account(their_accounts, query)
        statement = _statement(connection, account, query) if account else {}
        findings = finding_queries.of_player(connection, player, query["period"], limit + 1)
        disputes = list(islice(dispute_queries.latest(connection, player), limit + 1))
        has_bonuses = bonus_queries.has_any(connection, player)
        bonus_sums = bonus_queries.sums_of(connection, player, query["period"])
        bonuses = bonus_queries.latest_of(connection, player, query["period"], limit + 1)
        had_texts = count_of(home().private, player) or was_erased(connection, player)
    mark = last_mark_event(home().journal, player)
    if not (their_accounts or findings or disputes or has_bonuses or had_texts or mark):
        return render_template("no_player.html", player=player), 404
    return render_template(
        "player.html",
        player=player,
        accounts=their_accounts,
        account=account,
        query=query,
        limit=limit,
        findings=findings,
        disputes=disputes,
        bonus_sums=bonus_sums,
        bonuses=bonuses,
        mark=mark,
        is_test=isinstance(mark, AccountMarked),
        mark_reason=mark and text_of(home().private, mark.reason),
        **statement,
    )


def _statement(connection: Connection, account: Account, query: Any) -> dict[str, Any]:
    """Return what the page shows of an account: its totals, a page of entries and the chart."""
    period = query["period"]
    moved = _movements(connection, account, period)
    lines = statement_page(connection, account, period, ROWS_PER_PAGE + 1, query["cursor"])
    balances, step = accounts.balance_history(connection, account, period, moved)
    chart = charts.line(balances)
    return {"moved": moved, "page": Page(lines, by_cursor), "chart": chart, "step": step}


@pages.get("/player.csv")
@needs("viewer")
def sheet() -> Response:
    query = from_address(_PlayerAddress)
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        account = _chosen_account(accounts.accounts_of(connection, query["id"]), query)
        if account is None:
            raise UnknownError(f"The player {query['id']!r} has no such account.")
        lines = whole_statement(connection, account, query["period"])
        moved = _movements(connection, account, query["period"])
        return downloads.statement(account, lines, moved, time_zone, query["period"])

    return send_list("statement.csv", rows)


@pages.get("/player.zip")
@needs("analyst")
def all_data() -> Response:
    """Send all that the home holds on a player, for them to have."""
    player = from_address(id=fields.text(required=True))["id"]

    def fill(archive: ZipFile) -> None:
        listed = add_player_data(home(), player, zone(), archive)
        index = render_offline("player_data.html", player=player, listed=listed)
        archive.writestr("index.html", index)

    return send_zip(f"player-data-{secure_filename(player)[:50]}.zip", fill)


@action(pages, "/player/erase", "admin", page="players.page")
def erase() -> str:
    player = from_address(_PlayerAddress)["id"]
    form = from_form(sure=fields.Checkbox(), undecided=fields.Verbatim())
    if not form["sure"]:
        raise InputError("Tick the box first: erased words cannot be brought back.")
    erased = free_text.erase(home(), player, user().name, set(form["undecided"].split()))
    forget_erased_reasons(home())
    flash(f"Erased {counted(erased, 'text')}. Backups still hold what was erased.")
    return url_for("players.page", id=player)


@action(pages, "/player/mark", "analyst", page="players.page")
def change_mark() -> str:
    player = from_address(_PlayerAddress)["id"]
    form = from_form(reason=fields.Verbatim(), test=fields.choice(("yes", "no"), required=True))
    is_test = form["test"] == "yes"
    set_mark(home(), player, is_test, form["reason"], user().name)
    flash(f"Reports of every period now {'set apart' if is_test else 'count'} this player's money.")
    return url_for("players.page", id=player)


def _chosen_account(candidates: list[Account], query: Any) -> Account | None:
    """Return the first account that fits the book and currency in the address."""
    fitting = (
        account
        for account in candidates
        if query["book"] in (None, account.book)
        and query["currency"] in (None, account.currency.code)
        and query["digits"] in (None, account.currency.digits)
    )
    return next(fitting, None)


def _movements(connection: Connection, account: Account, period: Period) -> Movements:
    return accounts.movements(connection, [account.player], period).get(account, Movements())

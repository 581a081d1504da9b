"""The fairness pages: the tests of each table's cards, and the return to player."""

from collections import Counter
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, get_args

from flask import Blueprint, Response, flash, jsonify, render_template, url_for

from domain.events import Book
from projections.fairness import queries
from projections.fairness.payouts import WHAT_IT_COUNTS, recent_payouts, returns_json
from projections.fairness.returns import Interval, returns, running_returns, whole_days
from service.casework import alarms as casework
from service.core.home import now
from web.rendering import charts
from web.requests import fields
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.forms import action
from web.requests.inputs import ZonedAddress, from_address, from_form
from web.requests.lagging import may_lag
from web.requests.paging import Page

pages = Blueprint("fairness", __name__)

MAX_TABLES = 200
TABLES_PER_JSON_PAGE = 500


class _Filters(ZonedAddress):
    book = fields.choice(get_args(Book))
    table = fields.text()
    each = fields.choice(get_args(Interval))
    first = fields.parsed(fields.read_day, data_key="from")
    last = fields.parsed(fields.read_day, data_key="to")

    def finish(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | {"period": whole_days(data["first"], data["last"])}


@pages.get("/fairness")
@needs("viewer")
@may_lag
def page() -> str:
    query = from_address(_Filters)
    with views() as connection:
        books = queries.books(connection)
        book = query["book"] or ("play" if books == {"play"} else "real")
        find_scopes = partial(queries.scopes, connection, home().journal, book=book)
        scopes = list(islice(find_scopes(table_name=query["table"]), MAX_TABLES + 1))
        alarms = [
            queries.alarms(connection, scope)
            for scope in islice(find_scopes(only_alarms=True), MAX_TABLES)
        ]
        alarmed = (each[0].scope for each in alarms)
        to_approve = casework.awaiting_approval(home(), connection, alarmed)
        rows = list(returns(connection, find_scopes(), "ruleset", query["period"], query["each"]))
        recent = recent_payouts(connection, find_scopes(), "ruleset", now(), query["last"])
    return render_template(
        "fairness.html",
        books=books,
        book=book,
        scopes=[(scope, Counter(queries.statuses(scope))) for scope in scopes[:MAX_TABLES]],
        has_more=len(scopes) > MAX_TABLES,
        alarms=alarms,
        to_approve=to_approve,
        rows=rows,
        recent=recent,
        what_it_counts=WHAT_IT_COUNTS,
        meaning=queries.WHAT_IT_MEANS[bool(alarms)],
    )


@pages.get("/fairness/<int:number>")
@needs("viewer")
@may_lag
def detail(number: int, id_: str = "") -> str:
    """Show a table. A form that is refused comes back here, with the id of its alarm."""
    query = from_address(_Filters)
    with views() as connection:
        scope = queries.scope_by_id(connection, home().journal, number)
        results = queries.results(connection, scope)
        alarms = queries.alarms(connection, scope)
        rows = list(returns(connection, [scope], "table", query["period"], query["each"]))
        recent = recent_payouts(connection, [scope], "table", now(), query["last"])
        cases = casework.alarm_cases(home(), connection, scope)
        funnels = [
            (course[-1], charts.funnel(course)) for course in running_returns(connection, scope)
        ]
    return render_template(
        "fairness_table.html",
        scope=scope,
        results=results,
        alarms=alarms,
        rows=rows,
        recent=recent,
        what_it_counts=WHAT_IT_COUNTS,
        cases=cases,
        p_in_words=queries.p_in_words,
        funnels=funnels,
        meaning=queries.WHAT_IT_MEANS[bool(alarms)],
    )


@pages.get("/fairness.json")
@needs("viewer")
def as_json() -> Response:
    """Return a page of tables. The first page has the alarms, for a script that reads no other."""
    query = from_address(_Filters, cursor=fields.number(low=0))
    skip = query["cursor"] or 0
    with views() as connection:
        ids = queries.scope_ids(
            connection,
            skip,
            TABLES_PER_JSON_PAGE + 1,
            book=query["book"],
            table_name=query["table"],
        )
        page = Page(enumerate(ids, skip + 1), itemgetter(0), TABLES_PER_JSON_PAGE)
        scopes = list(queries.scopes(connection, home().journal, ids=[id_ for _, id_ in page.rows]))
        tests = [
            queries.result_json(result)
            for scope in scopes
            for result in queries.results(connection, scope)
        ]
        rows = returns(connection, scopes, "table", query["period"], query["each"])
        recent = recent_payouts(connection, scopes, "table", now(), query["last"])
        alarms = [
            casework.alarm_case_json(worked)
            for scope in scopes
            for worked in casework.alarm_cases(home(), connection, scope)
        ]
        lines = list(returns_json(rows, recent))
        return jsonify(tests=tests, alarms=alarms, returns=lines, next=page.next)


_ALARM = "/fairness/<int:number>/alarms/<id_>"


@action(pages, f"{_ALARM}/owner", "analyst", page="fairness.detail")
def assign(number: int, id_: str) -> str:
    casework.assign(home(), number, id_, from_form(owner=fields.Verbatim())["owner"], user().name)
    return url_for("fairness.detail", number=number)


@action(pages, f"{_ALARM}/notes", "analyst", page="fairness.detail")
def add_note(number: int, id_: str) -> str:
    form = from_form(key=fields.Verbatim(), note=fields.Verbatim())
    casework.add_note(home(), number, id_, form["key"], form["note"], user().name)
    return url_for("fairness.detail", number=number)


@action(pages, f"{_ALARM}/propose", "analyst", page="fairness.detail")
def propose(number: int, id_: str) -> str:
    form = from_form(key=fields.Verbatim(), shown=fields.number(), reason=fields.Verbatim())
    shown, reason, by = form["shown"] or 0, form["reason"], user().name
    casework.propose_closing(home(), number, id_, form["key"], shown=shown, reason=reason, by=by)
    flash("The closing is proposed. The alarm stays until another person approves it.")
    return url_for("fairness.detail", number=number)


@action(pages, f"{_ALARM}/approve", "analyst", page="fairness.detail")
def approve(number: int, id_: str) -> str:
    key = from_form(proposal=fields.Verbatim())["proposal"]
    is_new = casework.approve_closing(home(), number, id_, key, user().name)
    flash(
        "The alarm is closed, and the tests start afresh." if is_new else "It was closed already."
    )
    return url_for("fairness.detail", number=number)


@action(pages, f"{_ALARM}/decline", "analyst", page="fairness.detail")
def decline(number: int, id_: str) -> str:
    form = from_form(proposal=fields.Verbatim(), reason=fields.Verbatim())
    casework.decline_closing(home(), id_, form["proposal"], form["reason"], user().name)
    flash("The proposal is declined, and the alarm stays.")
    return url_for("fairness.detail", number=number)

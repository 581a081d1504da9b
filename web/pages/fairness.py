"""The fairness pages: the tests of each table's cards, and the return to player."""

from collections import Counter
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, get_args

from flask import Blueprint, Response, jsonify, render_template

from domain.events import Book
from projections.fairness import queries
from projections.fairness.returns import Interval, return_json, returns, running_returns, whole_days
from web.rendering import charts
from web.requests import fields
from web.requests.access import needs
from web.requests.context import home, views
from web.requests.inputs import ZonedAddress, from_address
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
        rows = list(returns(connection, find_scopes(), "ruleset", query["period"], query["each"]))
    return render_template(
        "fairness.html",
        books=books,
        book=book,
        scopes=[(scope, Counter(queries.statuses(scope))) for scope in scopes[:MAX_TABLES]],
        has_more=len(scopes) > MAX_TABLES,
        alarms=alarms,
        rows=rows,
        meaning=queries.WHAT_IT_MEANS[bool(alarms)],
    )


@pages.get("/fairness/<int:number>")
@needs("viewer")
@may_lag
def detail(number: int) -> str:
    query = from_address(_Filters)
    with views() as connection:
        scope = queries.scope_by_id(connection, home().journal, number)
        results = queries.results(connection, scope)
        alarms = queries.alarms(connection, scope)
        rows = list(returns(connection, [scope], "table", query["period"], query["each"]))
        funnels = [
            (course[-1], charts.funnel(course)) for course in running_returns(connection, scope)
        ]
    return render_template(
        "fairness_table.html",
        scope=scope,
        results=results,
        alarms=alarms,
        rows=rows,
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
        return jsonify(tests=tests, returns=list(map(return_json, rows)), next=page.next)

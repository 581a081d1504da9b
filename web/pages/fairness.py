"""Did the cards come as a fair shuffle would bring them?"""

from collections import Counter
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any, get_args

from flask import Blueprint, Response, jsonify, render_template

from domain.events import Book
from projections.fairness import queries as fairness_queries
from projections.fairness import returns
from web.rendering import charts
from web.requests.context import home, views
from web.requests.gate import needs
from web.requests.inputs import choice, from_address, number, part, read_day, text
from web.requests.paging import Page

pages = Blueprint("fairness", __name__)

MAX_TABLES = 200
TABLES_PER_JSON_PAGE = 500


def _asked(**more: Any) -> Any:
    asked = from_address(
        book=choice(get_args(Book)),
        table=text(),
        each=choice(get_args(returns.Step)),
        first=part(read_day, data_key="from"),
        last=part(read_day, data_key="to"),
        **more,
    )
    return asked | {"period": returns.whole_days(asked["first"], asked["last"])}


@pages.get("/fairness")
@needs("viewer")
def page() -> str:
    asked = _asked()
    with views() as connection:
        books = fairness_queries.books(connection)
        book = asked["book"] or ("play" if books == {"play"} else "real")
        found = partial(fairness_queries.scopes, connection, home().journal, book=book)
        scopes = list(islice(found(table_name=asked["table"]), MAX_TABLES + 1))
        alarms = [fairness_queries.alarms(connection, x) for x in islice(found(True), MAX_TABLES)]
        rows = list(returns.returns(connection, found(), "ruleset", asked["period"], asked["each"]))
    return render_template(
        "fairness.html",
        books=books,
        book=book,
        scopes=[(x, Counter(fairness_queries.statuses(x))) for x in scopes[:MAX_TABLES]],
        has_more=len(scopes) > MAX_TABLES,
        alarms=alarms,
        rows=rows,
        meaning=fairness_queries.WHAT_IT_MEANS[bool(alarms)],
    )


@pages.get("/fairness/<int:number>")
@needs("viewer")
def one(number: int) -> str:
    asked = _asked()
    with views() as connection:
        scope = fairness_queries.scope_numbered(connection, home().journal, number)
        results, alarms = (
            fairness_queries.results(connection, scope),
            fairness_queries.alarms(connection, scope),
        )
        rows = list(returns.returns(connection, [scope], "table", asked["period"], asked["each"]))
        courses = returns.courses(connection, scope)
    return render_template(
        "fairness_table.html",
        scope=scope,
        results=results,
        alarms=alarms,
        rows=rows,
        funnels=[(course[-1], charts.funnel(course)) for course in courses],
        meaning=fairness_queries.WHAT_IT_MEANS[bool(alarms)],
    )


@pages.get("/fairness.json")
@needs("viewer")
def as_json() -> Response:
    """Return a page of tables. The first page has the alarms, for a script that reads no other."""
    asked = _asked(cursor=number(low=0))
    which, skip = {"book": asked["book"], "table_name": asked["table"]}, asked["cursor"] or 0
    with views() as connection:
        ids = fairness_queries.scope_ids(connection, skip, TABLES_PER_JSON_PAGE + 1, **which)
        page = Page(enumerate(ids, skip + 1), itemgetter(0), TABLES_PER_JSON_PAGE)
        scopes = list(
            fairness_queries.scopes(connection, home().journal, ids=[id_ for _, id_ in page.rows])
        )
        tests = [
            fairness_queries.result_json(x)
            for y in scopes
            for x in fairness_queries.results(connection, y)
        ]
        rows = returns.returns(connection, scopes, "table", asked["period"], asked["each"])
        return jsonify(tests=tests, returns=list(map(returns.return_json, rows)), next=page.next)

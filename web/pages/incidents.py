"""The incidents' pages: findings grouped by cause, and the forms that adjust or accept them."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from operator import itemgetter

from flask import Blueprint, Response, flash, render_template, url_for
from sqlalchemy import Connection

from domain.errors import UnknownError
from projections.adjustments import queries as adjustment_queries
from projections.findings import queries as finding_queries
from projections.findings.incidents import Owing, incident, incident_ids, players_in
from service.casework import acceptances, adjustments
from service.reports import downloads
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.fields import Checkbox, Verbatim, choice, cursor, number
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.lagging import may_lag
from web.requests.paging import Page, all_pages, by_cursor

pages = Blueprint("incidents", __name__)

_INCIDENTS_PER_PAGE = 20
_FINDINGS_PER_PAGE = 20
_ROWS_IN_A_SHORT_LIST = 10


@pages.get("/incidents")
@needs("viewer")
@may_lag
def page() -> str:
    query = from_address(show=choice(["all"]), cursor=number())
    with views() as connection:
        ids = incident_ids(connection, only_open=not query["show"])
        # Their order changes as they are resolved, and there are few, so they page by count.
        numbered = islice(enumerate(ids, 1), query["cursor"], None)
        shown = Page(numbered, itemgetter(0), _INCIDENTS_PER_PAGE)
        incidents = [incident(connection, id_) for _, id_ in shown.rows]
    return render_template("incidents.html", incidents=incidents, page=shown, show=query["show"])


@pages.get("/incidents.csv")
@needs("viewer")
def sheet() -> Response:
    only_open = not from_address(show=choice(["all"]))["show"]
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        incidents = (incident(connection, id_) for id_ in incident_ids(connection, only_open))
        return downloads.incident_list(incidents, time_zone)

    return send_list("incidents.csv", rows)


@pages.get("/incidents/<id_>")
@needs("viewer")
@may_lag
def detail(id_: str) -> str:
    """Show an incident. One whose findings have all cleared still shows its adjustments."""
    after = from_address(cursor=cursor(3))["cursor"]
    with views() as connection:
        its_adjustments = adjustment_queries.latest_adjustments(
            connection, _ROWS_IN_A_SHORT_LIST, incident=id_
        )
        try:
            found = incident(connection, id_)
        except UnknownError:
            if its_adjustments:
                return render_template("cleared.html", adjustments=its_adjustments)
            raise
        findings = finding_queries.of_incident(connection, id_, after)
        return render_template(
            "incident.html",
            incident=found,
            page=Page(findings, by_cursor, _FINDINGS_PER_PAGE),
            players=players_in(connection, id_, _ROWS_IN_A_SHORT_LIST),
            adjustments=its_adjustments,
            max_lines=adjustments.MAX_LINES,
        )


@pages.get("/incidents/<id_>/players.csv")
@needs("viewer")
def players_sheet(id_: str) -> Response:
    def sort_key(row: tuple[str, Owing]) -> tuple[str, str, int]:
        player, owing = row
        return player, owing.currency.code, owing.currency.digits

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        incident(connection, id_)  # Raises if it is unknown.
        return downloads.incident_players(all_pages(partial(players_in, connection, id_), sort_key))

    return send_list(f"incident-{id_}-players.csv", rows)


@pages.get("/incidents/<id_>/findings.csv")
@needs("viewer")
def findings_sheet(id_: str) -> Response:
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        incident(connection, id_)  # Raises if it is unknown.
        return downloads.findings(finding_queries.of_incident(connection, id_), time_zone)

    return send_list(f"incident-{id_}-findings.csv", rows)


@action(pages, "/incidents/<id_>/adjust", "analyst", page="incidents.detail")
def propose(id_: str) -> str:
    form = from_form(key=Verbatim(), reason=Verbatim(), takes_back=Checkbox())
    proposal = adjustments.Proposal(incident=id_, takes_back=form["takes_back"])
    adjustments.propose(home(), form["key"], proposal, form["reason"], user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.detail", id_=form["key"])


@action(pages, "/incidents/<id_>/accept", "analyst", page="incidents.detail")
def accept(id_: str) -> str:
    form = from_form(
        key=Verbatim(), reason=Verbatim(), shown=number(low=0), even_if_owed=Checkbox()
    )
    acceptances.accept_incident(
        home(),
        form["key"],
        incident=id_,
        shown=form["shown"] or 0,
        even_if_owed=form["even_if_owed"],
        reason=form["reason"],
        by=user().name,
    )
    flash("The findings are accepted. Their verdicts stay as they are.")
    return url_for("incidents.detail", id_=id_)

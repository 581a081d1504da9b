"""What is wrong, and how far does it reach?"""

from itertools import islice

from flask import Blueprint, Response, flash, render_template, request, url_for

from domain.errors import UnknownError
from projections.adjustments import queries as adjustment_queries
from projections.findings import incidents
from projections.findings import queries as finding_queries
from service.casework import acceptances
from service.casework import adjustments as adjusting
from service.reports import downloads
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.gate import action, needs
from web.requests.inputs import choice, cursor, from_address, from_form, number
from web.requests.paging import Page, every

pages = Blueprint("incidents", __name__)

_INCIDENTS_PER_PAGE = 20
_FINDINGS_PER_PAGE = 20
_LISTED = 10


@pages.get("/incidents")
@needs("viewer")
def page() -> str:
    asked = from_address(show=choice(["all"]), cursor=number())
    with views() as connection:
        ids = incidents.incident_ids(connection, only_open=not asked["show"])
        # Their order changes as they are resolved, and there are few, so they page by count.
        shown = Page(
            islice(enumerate(ids, 1), asked["cursor"], None), lambda x: x[0], _INCIDENTS_PER_PAGE
        )
        found = [incidents.incident(connection, id_) for _, id_ in shown.rows]
    return render_template("incidents.html", incidents=found, page=shown, show=asked["show"])


@pages.get("/incidents.csv")
@needs("viewer")
def sheet() -> Response:
    only_open, in_zone = not from_address(show=choice(["all"]))["show"], zone()
    return send_list(
        "incidents.csv",
        lambda c: downloads.incident_list(
            (incidents.incident(c, id_) for id_ in incidents.incident_ids(c, only_open)), in_zone
        ),
    )


@pages.get("/incidents/<id_>")
@needs("viewer")
def one(id_: str) -> str:
    after = from_address(cursor=cursor(3))["cursor"]
    with views() as connection:
        made = adjustment_queries.latest(connection, _LISTED, incident=id_)
        try:
            found = incidents.incident(connection, id_)
        except UnknownError:
            if made:
                return render_template("cleared.html", adjustments=made)
            raise
        findings = finding_queries.of_incident(connection, id_, after)
        return render_template(
            "incident.html",
            x=found,
            page=Page(findings, lambda x: x.cursor, _FINDINGS_PER_PAGE),
            players=incidents.players_in(connection, id_, _LISTED),
            adjustments=made,
            most_lines=adjusting.MAX_LINES,
        )


@pages.get("/incidents/<id_>/players.csv")
@needs("viewer")
def players_sheet(id_: str) -> Response:
    with views() as connection:
        incidents.incident(connection, id_)
    return send_list(
        f"incident-{id_}-players.csv",
        lambda c: downloads.incident_players(
            every(
                lambda limit, after: incidents.players_in(c, id_, limit, after),
                lambda x: (x[0], *x[1].currency),
            )
        ),
    )


@pages.get("/incidents/<id_>/findings.csv")
@needs("viewer")
def findings_sheet(id_: str) -> Response:
    in_zone = zone()
    with views() as connection:
        incidents.incident(connection, id_)
    return send_list(
        f"incident-{id_}-findings.csv",
        lambda c: downloads.findings(finding_queries.of_incident(c, id_), in_zone),
    )


@action(pages, "/incidents/<id_>/adjust", "analyst", "incidents.one")
def propose(id_: str) -> str:
    key, proposal = (
        request.form.get("key", ""),
        adjusting.Proposal(id_, None, "takes_back" in request.form),
    )
    adjusting.propose(home(), key, proposal, request.form.get("reason", ""), user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.one", id_=key)


@action(pages, "/incidents/<id_>/accept", "analyst", "incidents.one")
def accept(id_: str) -> str:
    shown, form = from_form(shown=number(low=0))["shown"] or 0, request.form
    reason, even_if_owed = form.get("reason", ""), "even_if_owed" in form
    acceptances.accept_incident(
        home(), form.get("key", ""), id_, shown, even_if_owed, reason, user().name
    )
    flash("The findings are accepted. Their verdicts stay as they are.")
    return url_for("incidents.one", id_=id_)

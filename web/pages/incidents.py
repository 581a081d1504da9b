"""The incidents' pages: findings grouped by cause, the forms that work on them, and the report."""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import Any

from flask import Blueprint, Response, flash, render_template, url_for
from sqlalchemy import Connection

from domain.errors import UnknownError
from projections.adjustments import queries as adjustment_queries
from projections.cases.queries import latest_write_offs
from projections.findings import queries as finding_queries
from projections.findings.incidents import Owing, incident, incident_ids, players_in
from service.casework import acceptances, adjustments, incident_cases, incident_work
from service.core.home import now
from service.core.settings import operator_in
from service.reports import downloads, incident_report
from service.reports.generate import snapshot_of
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.fields import Checkbox, Verbatim, choice, cursor, number, parsed, read_time
from web.requests.forms import action
from web.requests.inputs import from_address, from_form, to_utc
from web.requests.lagging import may_lag
from web.requests.paging import Page, all_pages, by_cursor

pages = Blueprint("incidents", __name__)

_INCIDENTS_PER_PAGE = 20
_FINDINGS_PER_PAGE = 20
_ROWS_IN_A_SHORT_LIST = 10
_LISTS = ("all", "due")  # Besides that of the open ones.


@pages.get("/incidents")
@needs("viewer")
@may_lag
def page() -> str:
    query = from_address(show=choice(_LISTS), cursor=number())
    with views() as connection:
        ids = _listed(connection, query["show"])
        # Their order changes as they are resolved, and there are few, so they page by count.
        numbered = islice(enumerate(ids, 1), query["cursor"], None)
        shown = Page(numbered, itemgetter(0), _INCIDENTS_PER_PAGE)
        incidents = [incident(connection, id_) for _, id_ in shown.rows]
        journal, at = home().journal, now()
        cases = incident_cases.cases_of(journal, connection, [id_ for _, id_ in shown.rows], at)
        is_the_end = query["show"] == "all" and not shown.next
        cleared = (
            incident_cases.cases_without_findings(journal, connection, at) if is_the_end else []
        )
    return render_template(
        "incidents.html",
        incidents=incidents,
        cases=cases,
        cleared=cleared,
        page=shown,
        show=query["show"],
    )


def _listed(connection: Connection, show: str | None) -> list[str]:
    if show == "due":
        waiting = incident_cases.waiting_cases(home().journal, connection, now())
        return [case.id for case, _ in waiting]
    return incident_ids(connection, only_open=not show)


@pages.get("/incidents.csv")
@needs("viewer")
def sheet() -> Response:
    show = from_address(show=choice(_LISTS))["show"]
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        incidents = (incident(connection, id_) for id_ in _listed(connection, show))
        return downloads.incident_list(incidents, time_zone)

    return send_list("incidents.csv", rows)


@pages.get("/incidents/<id_>")
@needs("viewer")
@may_lag
def detail(id_: str) -> str:
    """Show an incident. One whose findings have all cleared still shows what staff did."""
    after = from_address(cursor=cursor(3))["cursor"]
    with views() as connection:
        its_adjustments = adjustment_queries.latest_adjustments(
            connection, _ROWS_IN_A_SHORT_LIST, incident=id_
        )
        write_offs = latest_write_offs(connection, _ROWS_IN_A_SHORT_LIST, incident=id_)
        case = incident_cases.cases_of(home().journal, connection, [id_], now()).get(id_)
        render = partial(
            render_template,
            adjustments=its_adjustments,
            write_offs=write_offs,
            case=case,
            history=incident_report.history_of(home().journal, id_) if case else [],
        )
        try:
            found = incident(connection, id_)
        except UnknownError:
            if its_adjustments or write_offs or case:
                return render("cleared.html")
            raise
        findings = finding_queries.of_incident(connection, id_, after)
        return render(
            "incident.html",
            incident=found,
            page=Page(findings, by_cursor, _FINDINGS_PER_PAGE),
            players=players_in(connection, id_, _ROWS_IN_A_SHORT_LIST),
            sole_player=incident_work.sole_player(connection, id_),
            max_lines=adjustments.MAX_LINES,
        )


@pages.get("/incidents/<id_>/report")
@needs("viewer")
def report(id_: str) -> str:
    """Show the report to print, with all its figures as of one checkpoint."""
    from_address()  # For its zone.
    with snapshot_of(home()) as snapshot:
        connection, journal = snapshot.connection, snapshot.journal
        case = incident_cases.case_of(journal, connection, id_, now())
        found = incident(connection, id_) if case.has_findings else None
        facts = {
            "operator": operator_in(journal),
            "example": next(finding_queries.of_incident(connection, id_), None),
            "players": incident_work.sole_player(connection, id_),
            "money": incident_report.money_of(connection, id_, found),
            "timeline": incident_report.timeline_of(journal, connection, case, found),
        }
    most = incident_report.MAX_OF_A_KIND
    return render_template(
        "incident_report.html", incident=found, case=case, seal=snapshot.seal, most=most, **facts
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
    is_accepted = acceptances.accept_incident(
        home(),
        form["key"],
        incident=id_,
        shown=form["shown"] or 0,
        even_if_owed=form["even_if_owed"],
        reason=form["reason"],
        by=user().name,
    )
    if is_accepted:
        return _back_to(id_, "The findings are accepted. Their verdicts stay as they are.")
    flash("The write-off is proposed. The findings stay open until another person approves it.")
    return url_for("adjustments.write_off", id_=form["key"])


@action(pages, "/incidents/<id_>/owner", "analyst", page="incidents.detail")
def assign(id_: str) -> str:
    incident_work.assign(home(), id_, from_form(owner=Verbatim())["owner"], user().name)
    return _back_to(id_, "The owner is set.")


@action(pages, "/incidents/<id_>/notes", "analyst", page="incidents.detail")
def add_note(id_: str) -> str:
    form = from_form(key=Verbatim(), note=Verbatim())
    incident_work.add_note(home(), id_, form["key"], form["note"], user().name)
    return _back_to(id_, "The note is added.")


@action(pages, "/incidents/<id_>/dates", "analyst", page="incidents.detail")
def reschedule(id_: str) -> str:
    form = _notification_form(detected_at=parsed(read_time), deadline=parsed(read_time))
    dates = to_utc(form["detected_at"]), to_utc(form["deadline"], end_of_day=True)
    incident_work.reschedule(home(), id_, form["number"], form["turns"], *dates, user().name)
    return _back_to(id_, "The dates are set.")


@action(pages, "/incidents/<id_>/told", "analyst", page="incidents.detail")
def record_telling(id_: str) -> str:
    form = _notification_form(told_at=parsed(read_time, required=True), reference=Verbatim())
    told_at, reference = to_utc(form["told_at"]), form["reference"]
    assert told_at  # It is required.
    incident_work.record_telling(
        home(), id_, form["number"], form["turns"], told_at, reference, user().name
    )
    return _back_to(id_, "It is recorded that the regulator was told.")


@action(pages, "/incidents/<id_>/not-told", "analyst", page="incidents.detail")
def record_no_need(id_: str) -> str:
    form = _notification_form(reason=Verbatim())
    incident_work.record_no_need(
        home(), id_, form["number"], form["turns"], form["reason"], user().name
    )
    return _back_to(id_, "It is recorded that the regulator need not be told.")


def _notification_form(**fields: Any) -> Any:
    """Read a form about a notification: its number, how many turns the page showed, and more."""
    return from_form(number=number(required=True), turns=number(low=0, required=True), **fields)


def _back_to(id_: str, message: str) -> str:
    flash(message)
    return url_for("incidents.detail", id_=id_)

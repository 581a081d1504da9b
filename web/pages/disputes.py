"""The disputes' pages: the list, one complaint with the forms that work on it, and the answer."""

from collections.abc import Iterator
from functools import partial
from typing import Any, get_args

from flask import Blueprint, Response, flash, render_template, url_for
from sqlalchemy import Connection

from domain.casework import events
from domain.errors import InputError
from domain.times import to_microseconds
from projections.db.rollups import ALL_TIME
from projections.disputes import queries
from projections.findings import queries as finding_queries
from projections.ledger.accounts import accounts_of
from service.casework import disputes
from service.casework.answers.rounds import rounds_in, totals_of
from service.casework.timeline import describe
from service.integrity.checker import CHECKER_FILE_NAME
from service.reports import downloads
from web.rendering.case_file import add_case_file
from web.rendering.templating import local_time
from web.requests import fields
from web.requests.access import needs
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list, send_zip
from web.requests.fields import Checkbox, Verbatim, choice, number, parsed, read_time, text
from web.requests.forms import action
from web.requests.inputs import ZonedAddress, from_address, from_form, to_utc
from web.requests.lagging import may_lag
from web.requests.paging import Page

pages = Blueprint("disputes", __name__)


class _Filters(ZonedAddress):
    show = choice(["all"])
    owner = text()
    player = text()
    cursor = fields.cursor(2)


@pages.get("/disputes")
@needs("viewer")
@may_lag
def page() -> str:
    query = from_address(_Filters)
    with views() as connection:
        shown = Page(_list_disputes(connection, query), _sort_key)
        return render_template("disputes.html", page=shown, query=query)


@pages.get("/disputes.csv")
@needs("viewer")
def sheet() -> Response:
    query = from_address(_Filters)
    time_zone = zone()
    return send_list(
        "disputes.csv",
        lambda connection: downloads.dispute_list(_list_disputes(connection, query), time_zone),
    )


def _list_disputes(connection: Connection, query: Any) -> Iterator[queries.ListedDispute]:
    """List the undecided disputes by deadline, or else all of them, the latest first."""
    owner, after = query["owner"], query["cursor"]
    if query["show"] or query["player"]:
        return queries.latest(connection, query["player"], owner, after and after[1])
    return queries.undecided(connection, owner, after)


def _sort_key(dispute: queries.ListedDispute) -> tuple[int, int]:
    return to_microseconds(dispute.next_deadline) if dispute.next_deadline else 0, dispute.position


@pages.get("/disputes/new")
@needs("analyst")
def new() -> str:
    return render_template("dispute_new.html")


@action(pages, "/disputes/new", "analyst", page="disputes.new")
def open_dispute() -> str:
    form = from_form(
        key=Verbatim(),
        player=text(required=True),
        is_new=Checkbox(),
        words=Verbatim(),
        rounds=Verbatim(),
        received=parsed(read_time),
    )
    with views() as connection:
        if not (form["is_new"] or _is_known(connection, form["player"])):
            raise InputError(
                f"No money has moved for {form['player']!r}. Check its upper and lower case."
            )
    disputes.open_dispute(
        home(),
        form["key"],
        player=form["player"],
        text=form["words"],
        references=[line for line in form["rounds"].split("\n") if line.strip()],
        received_at=to_utc(form["received"]),
        by=user().name,
    )
    return _back_to(form["key"], "The dispute is open, and you own it.")


def _is_known(connection: Connection, player: str) -> bool:
    """Return whether a player has an account or a finding.

    A bet for a round that was never recorded opens no account, and leaves only a finding.
    """
    return bool(
        accounts_of(connection, player)
        or finding_queries.of_player(connection, player, ALL_TIME, 1)
    )


@pages.get("/disputes/<id_>")
@needs("viewer")
@may_lag
def detail(id_: str) -> str:
    dispute = disputes.load_dispute(home(), id_)
    return render_template(
        "dispute.html",
        dispute=dispute,
        rounds=rounds_in(home(), dispute),
        describe=partial(describe, when=partial(local_time, seconds=False)),
    )


@pages.get("/disputes/<id_>/answer")
@needs("viewer")
def answer(id_: str) -> str:
    """Show the answer to send to the player, which is a draft until the dispute is decided."""
    from_address()  # For its zone.
    dispute = disputes.load_dispute(home(), id_)
    key = home().journal.keys.verifier()
    rounds = rounds_in(home(), dispute)
    return render_template(
        "answer.html",
        dispute=dispute,
        rounds=rounds,
        totals=totals_of(rounds),
        key=key,
        checker=CHECKER_FILE_NAME,
    )


@pages.get("/disputes/<id_>/case-file.zip")
@needs("analyst")
def case_file(id_: str) -> Response:
    from_address()  # For its zone.
    dispute = disputes.load_dispute(home(), id_)
    return send_zip(f"case-file-{dispute.id}.zip", partial(add_case_file, dispute))


@action(pages, "/disputes/<id_>/rounds", "analyst", page="disputes.detail")
def add_round(id_: str) -> str:
    reference = from_form(round=text(limit=fields.MAX_REFERENCE_LENGTH, required=True))["round"]
    disputes.add_round(home(), id_, reference, user().name)
    return _back_to(id_, "The round is in the dispute.")


@action(pages, "/disputes/<id_>/rounds/remove", "analyst", page="disputes.detail")
def remove_round(id_: str) -> str:
    form = from_form(source=text(required=True), round=text(required=True))
    disputes.remove_round(home(), id_, (form["source"], form["round"]), user().name)
    return _back_to(id_, "The round is no longer in the dispute.")


@action(pages, "/disputes/<id_>/acknowledge", "analyst", page="disputes.detail")
def acknowledge(id_: str) -> str:
    disputes.acknowledge(home(), id_, user().name)
    return _back_to(id_, "The acknowledgement is on record.")


@action(pages, "/disputes/<id_>/notes", "analyst", page="disputes.detail")
def add_note(id_: str) -> str:
    form = from_form(key=Verbatim(), note=Verbatim())
    disputes.add_note(home(), id_, form["key"], form["note"], user().name)
    return _back_to(id_, "The note is added.")


@action(pages, "/disputes/<id_>/owner", "analyst", page="disputes.detail")
def assign(id_: str) -> str:
    disputes.assign(home(), id_, from_form(owner=Verbatim())["owner"], user().name)
    return _back_to(id_, "The owner is changed.")


@action(pages, "/disputes/<id_>/deadlines", "analyst", page="disputes.detail")
def reschedule(id_: str) -> str:
    form = from_form(acknowledge_by=parsed(read_time), decide_by=parsed(read_time))
    acknowledge_by = to_utc(form["acknowledge_by"], end_of_day=True)
    decide_by = to_utc(form["decide_by"], end_of_day=True)
    if acknowledge_by is None or decide_by is None:
        raise InputError("A dispute has both deadlines.")
    disputes.reschedule(home(), id_, acknowledge_by, decide_by, user().name)
    return _back_to(id_, "The deadlines are changed.")


@action(pages, "/disputes/<id_>/decision", "analyst", page="disputes.detail")
def decide(id_: str) -> str:
    rulings = get_args(events.Ruling)
    form = from_form(outcome=choice(rulings, required=True), turns=number(low=0), reason=Verbatim())
    disputes.decide(home(), id_, form["turns"] or 0, form["outcome"], form["reason"], user().name)
    flash(f"The dispute is {form['outcome']}. This is the answer to send.")
    return url_for("disputes.answer", id_=id_)


@action(pages, "/disputes/<id_>/reopen", "analyst", page="disputes.detail")
def reopen(id_: str) -> str:
    form = from_form(turns=number(low=0), reason=Verbatim())
    disputes.reopen(home(), id_, form["turns"] or 0, form["reason"], user().name)
    return _back_to(id_, "The dispute is open again.")


def _back_to(id_: str, message: str) -> str:
    flash(message)
    return url_for("disputes.detail", id_=id_)

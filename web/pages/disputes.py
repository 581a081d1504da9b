"""A complaint, from the player's words to our answer."""

from collections.abc import Iterator
from typing import Any, get_args

from flask import Blueprint, Response, flash, render_template, request, url_for
from sqlalchemy import Connection

from domain.casework import events as d
from domain.errors import InputError
from domain.events import Event
from domain.times import to_microseconds
from importers.parsing import fields as f
from journal import free_text
from projections.db.rollups import ALL_TIME
from projections.disputes import queries as listing
from projections.findings import queries as finding_queries
from projections.queries.accounts import accounts_of
from service.auth import users
from service.casework import disputes
from service.casework.answers.rounds import rounds_in, totals_of
from service.reports import downloads
from web.rendering.templating import when
from web.requests.context import home, user, views, zone
from web.requests.downloads import send_list
from web.requests.gate import action, needs
from web.requests.inputs import (
    MAX_REFERENCE_LENGTH,
    choice,
    cursor,
    from_address,
    from_form,
    moment,
    number,
    part,
    read_time,
    text,
)
from web.requests.paging import Page

pages = Blueprint("disputes", __name__)


@pages.get("/disputes")
@needs("viewer")
def page() -> str:
    asked = _asked()

    def key(x: listing.Listed) -> tuple[int, int]:
        return to_microseconds(x.next_deadline) if x.next_deadline else 0, x.position

    with views() as connection:
        return render_template(
            "disputes.html", page=Page(_listed(connection, asked), key), asked=asked
        )


@pages.get("/disputes.csv")
@needs("viewer")
def sheet() -> Response:
    asked, in_zone = _asked(), zone()
    return send_list("disputes.csv", lambda c: downloads.dispute_list(_listed(c, asked), in_zone))


def _asked() -> Any:
    return from_address(show=choice(["all"]), owner=text(), player=text(), cursor=cursor(2))


def _listed(connection: Connection, asked: Any) -> Iterator[listing.Listed]:
    owner, after = asked["owner"], asked["cursor"]
    if asked["show"] or asked["player"]:
        return listing.latest(connection, asked["player"], owner, after and after[1])
    return listing.undecided(connection, owner, after)


@pages.get("/disputes/new")
@needs("analyst")
def new() -> str:
    return render_template("dispute_new.html")


@action(pages, "/disputes/new", "analyst", "disputes.new")
def open_() -> str:
    form, id_ = (
        from_form(player=f.Text(required=True), received=part(read_time)),
        request.form.get("key", ""),
    )
    rounds = [line for line in request.form.get("rounds", "").split("\n") if line.strip()]
    with views() as connection:
        if "is_new" not in request.form and not _is_known(connection, form["player"]):
            raise InputError(
                f"No money has moved for {form['player']!r}. Check its upper and lower case."
            )
    words, received = request.form.get("words", ""), moment(form["received"])
    disputes.open_dispute(home(), id_, form["player"], words, rounds, received, user().name)
    return _done(id_, "The dispute is open, and you own it.")


def _is_known(connection: Connection, player: str) -> bool:
    """A bet for a round that was never recorded opens no account, and leaves only a finding."""
    return bool(
        accounts_of(connection, player)
        or finding_queries.of_player(connection, player, ALL_TIME, 1)
    )


@pages.get("/disputes/<id_>")
@needs("viewer")
def one(id_: str) -> str:
    dispute = disputes.dispute_named(home(), id_)
    owners = [x.name for x in users.users(home()) if x.may("analyst") and not x.is_disabled]
    return render_template(
        "dispute.html",
        x=dispute,
        rounds=rounds_in(home(), dispute),
        owners=owners,
        described=_described,
        texts=free_text.count_of(home().private, dispute.player),
    )


@pages.get("/disputes/<id_>/answer")
@needs("viewer")
def answer(id_: str) -> str:
    from_address()
    dispute, key = disputes.dispute_named(home(), id_), home().journal.keys.verifier()
    rounds = rounds_in(home(), dispute)
    return render_template(
        "answer.html", x=dispute, rounds=rounds, totals=totals_of(rounds), key=key
    )


@action(pages, "/disputes/<id_>/rounds", "analyst", "disputes.one")
def add_round(id_: str) -> str:
    reference = from_form(round=f.Text(MAX_REFERENCE_LENGTH, required=True))["round"]
    disputes.add_round(home(), id_, reference, user().name)
    return _done(id_, "The round is in the dispute.")


@action(pages, "/disputes/<id_>/rounds/remove", "analyst", "disputes.one")
def remove_round(id_: str) -> str:
    form = from_form(source=f.Text(required=True), round=f.Text(required=True))
    disputes.remove_round(home(), id_, (form["source"], form["round"]), user().name)
    return _done(id_, "The round is no longer in the dispute.")


@action(pages, "/disputes/<id_>/acknowledge", "analyst", "disputes.one")
def acknowledge(id_: str) -> str:
    disputes.acknowledge(home(), id_, user().name)
    return _done(id_, "The acknowledgement is on record.")


@action(pages, "/disputes/<id_>/notes", "analyst", "disputes.one")
def note(id_: str) -> str:
    disputes.add_note(
        home(), id_, request.form.get("key", ""), request.form.get("note", ""), user().name
    )
    return _done(id_, "The note is added.")


@action(pages, "/disputes/<id_>/owner", "analyst", "disputes.one")
def assign(id_: str) -> str:
    disputes.assign(home(), id_, request.form.get("owner", ""), user().name)
    return _done(id_, "The owner is changed.")


@action(pages, "/disputes/<id_>/deadlines", "analyst", "disputes.one")
def reschedule(id_: str) -> str:
    form = from_form(acknowledge_by=part(read_time), decide_by=part(read_time))
    first, second = moment(form["acknowledge_by"], True), moment(form["decide_by"], True)
    if first is None or second is None:
        raise InputError("A dispute has both deadlines.")
    disputes.reschedule(home(), id_, (first, second), user().name)
    return _done(id_, "The deadlines are changed.")


@action(pages, "/disputes/<id_>/decision", "analyst", "disputes.one")
def decide(id_: str) -> str:
    outcome = from_form(outcome=f.Choice(get_args(d.Ruling), required=True))["outcome"]
    disputes.decide(home(), id_, _turns(), outcome, request.form.get("reason", ""), user().name)
    flash(f"The dispute is {outcome}. This is the answer to send.")
    return url_for("disputes.answer", id_=id_)


@action(pages, "/disputes/<id_>/reopen", "analyst", "disputes.one")
def reopen(id_: str) -> str:
    disputes.reopen(home(), id_, _turns(), request.form.get("reason", ""), user().name)
    return _done(id_, "The dispute is open again.")


def _described(event: Event) -> tuple[str, str | None]:
    """In words, and the hash of what was written with it."""
    match event:
        case d.DisputeRoundAdded():
            return f"added round {event.round}.", None
        case d.DisputeRoundRemoved():
            return f"removed round {event.round}.", None
        case d.DisputeAssigned():
            return f"made {event.owner} the owner.", None
        case d.DisputeRescheduled():
            deadlines = (when(at, False) for at in (event.acknowledge_by, event.decide_by))
            return f"moved the deadlines to {' and '.join(deadlines)}.", None
        case d.DisputeAcknowledged():
            return "acknowledged it.", None
        case d.DisputeNoted():
            return "noted:", event.note
        case d.DisputeDecided():
            return f"{event.outcome} it:", event.reason
        case d.DisputeReopened():
            return "reopened it:", event.reason
    return "opened the dispute.", None


def _turns() -> int:
    return int(from_form(turns=number(low=0))["turns"] or 0)


def _done(id_: str, message: str) -> str:
    flash(message)
    return url_for("disputes.one", id_=id_)

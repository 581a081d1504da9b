"""What happened in this round, and was it right?"""

import json
import re
from decimal import Decimal
from itertools import islice

from flask import Blueprint, Response, abort, flash, g, jsonify, render_template, request, url_for
from marshmallow import ValidationError
from werkzeug.utils import secure_filename

from domain.cards import BACK, EVERY_CARD
from domain.clauses import clauses
from domain.errors import InputError, UnknownError
from domain.rules import online_settings
from importers import fields as f
from projections import accounts, adjustments, disputes, standing
from replay.proof_files import write_file
from service import accepting, adjusting, feed, seats, tables
from service.evidence import make_evidence
from service.replaying import desk_json, replay, replay_json
from web import cards
from web.context import home, user, views
from web.felt import felt_of
from web.gate import action, needs
from web.inputs import MAX_NUMBER, RoundAddress, from_address, from_form, read_amount
from web.sending import as_attachment, note_download
from web.templating import when

pages = Blueprint("replay", __name__)

_DISPUTES_OFFERED = 5
_AN_AMOUNT = re.compile(r"amount (?P<finding>\w+) (?P<currency>\w+) (?P<player>([0-9a-f]{2})+)")


@pages.get("/round")
@needs("player")
def page() -> str:
    from_address()
    reference = _reference()
    try:
        replayed = replay(home(), reference)
    except UnknownError as error:
        return _named_by_the_wallet(error)
    record = replayed.judgement.record
    players = list(dict.fromkeys(box.player for box in record.boxes))
    with views() as connection:
        balances = accounts.around_round(connection, replayed.position)
        disputed = disputes.of_round(connection, record.source, record.round)
        latest = (islice(disputes.latest(connection, x), _DISPUTES_OFFERED) for x in players)
        offered = [x for found in latest for x in found if x.next_deadline and x not in disputed]
    if not user().may("viewer"):  # What the desk has done or written is not a player's to read.
        replayed.standings, replayed.lines, disputed, offered = {}, [], [], []
        balances = {x: around for x, around in balances.items() if x.player == user().name}
    return render_template(
        "round.html",
        replay=replayed,
        source=record.source,
        round_id=record.round,
        standings=replayed.standings,
        findings=replayed.judgement.verdict.findings,
        lines=replayed.lines,
        felt=felt_of(replayed.events, replayed.steps),
        clauses=clauses(replayed.rules),
        is_playable=not online_settings(replayed.rules),
        players=players,
        balances=balances,
        disputed=disputed,
        offered=offered,
        when=when,
    )


def _reference() -> str:
    reference: str = from_address(RoundAddress)
    return reference if user().may("viewer") else seats.own_round(home(), user().name, reference)


def _named_by_the_wallet(unknown: UnknownError) -> str:
    source, round_id = request.args.get("source", ""), request.args["id"]
    with views() as connection:
        found = standing.of_round(connection, source, round_id)
        lines = adjustments.lines_on_round(connection, source, round_id)
    if not found and not lines:
        raise unknown
    return render_template(
        "no_round.html",
        source=source,
        round_id=round_id,
        standings={x.finding.id: x for x in found},
        findings=[x.finding for x in found],
        lines=lines,
    )


@pages.get("/round.json")
@needs("player")
def as_json() -> Response:
    told = desk_json if user().may("viewer") else replay_json
    return jsonify(told(replay(home(), _reference())))


@pages.get("/round/events")
@needs("player")
def events() -> str:
    found = feed.events_of_round(home(), _reference())
    bodies = [json.dumps(event["body"], ensure_ascii=False) for event in found]
    return render_template("events.html", events=found, bodies=bodies, opened=found[0]["body"])


@pages.get("/evidence.json")
@needs("player")
def evidence() -> Response:
    reference = _reference()
    file, name = (
        write_file(make_evidence(home(), reference)),
        secure_filename(f"evidence {reference}"),
    )
    note_download("evidence")
    return as_attachment(Response(file, mimetype="application/json"), f"{name[:100]}.json")


@pages.get("/cards/<card>.svg")
@needs("player")
def card(card: str) -> Response:
    if card != BACK and card not in EVERY_CARD:
        abort(404)
    g.may_be_cached = True
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(cards.drawn(card), mimetype="image/svg+xml", headers=headers)


@action(pages, "/round/adjust", "analyst", "replay.page")
def propose() -> str:
    key, id_ = (
        (request.args.get("source", ""), request.args.get("id", "")),
        request.form.get("key", ""),
    )
    by_hand = {}
    for name, value in request.form.items():
        if (whose := _AN_AMOUNT.fullmatch(name)) and value.strip():
            player = bytes.fromhex(whose["player"]).decode(errors="replace")
            by_hand[whose["finding"], player, whose["currency"]] = _amount(value, player)
    proposal = adjusting.Proposal(None, key, "takes_back" in request.form, by_hand)
    adjusting.propose(home(), id_, proposal, request.form.get("reason", ""), user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.one", id_=id_)


@action(pages, "/round/accept", "analyst", "replay.page")
def accept() -> str:
    finding, form = from_form(finding=f.Text(required=True))["finding"], request.form
    accepting.accept_finding(
        home(), form.get("key", ""), finding, form.get("reason", ""), user().name
    )
    flash("The finding is accepted. The verdict stays as it is.")
    return _back()


@action(pages, "/round/reopen", "analyst", "replay.page")
def reopen() -> str:
    accepting.reopen(home(), from_form(finding=f.Text(required=True))["finding"], user().name)
    flash("The finding is open again.")
    return _back()


@action(pages, "/round/void", "analyst", "replay.page")
def void() -> str:
    seen = from_form(version=f.WholeNumber(1, MAX_NUMBER, required=True))["version"]
    tables.void_round(home(), _reference(), request.form.get("reason", ""), user().name, seen)
    flash("The round is void. Every bet that was not yet decided has gone back.")
    return _back()


def _back() -> str:
    return url_for("replay.page", source=request.args.get("source"), id=request.args.get("id"))


def _amount(text: str, player: str) -> Decimal:
    try:
        return read_amount(text)
    except (ValueError, ValidationError):
        raise InputError(f"For {player}, {text[:40]!r} is not an amount such as 12.50.") from None

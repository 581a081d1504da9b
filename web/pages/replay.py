"""What happened in this round, and was it right?"""

import json
import re
from decimal import Decimal
from itertools import islice

from flask import Blueprint, Response, abort, flash, g, jsonify, render_template, request, url_for
from marshmallow import ValidationError
from sqlalchemy import Connection
from werkzeug.utils import secure_filename

from domain.cards import BACK, EVERY_CARD
from domain.clauses import clauses
from domain.errors import InputError, UnknownError
from domain.rules import online_settings
from domain.streams import RoundKey
from importers.parsing import fields as f
from projections.disputes import queries as dispute_queries
from projections.queries import accounts
from replay.evidence.proof_files import write_file
from service.casework import acceptances, adjustments
from service.imports import corrections
from service.integrity.evidence import make_evidence
from service.play import seats, tables
from service.rounds import event_feed
from service.rounds.replay import desk_json, replay, replay_json, unrecorded
from service.rounds.version_choices import versions_to_choose_from
from web.rendering import cards
from web.rendering.felt import felt_of
from web.rendering.templating import when
from web.requests.context import home, user, views
from web.requests.downloads import as_attachment, note_download
from web.requests.gate import action, needs
from web.requests.inputs import MAX_NUMBER, RoundAddress, from_address, from_form, read_amount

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
        return _named_by_the_wallet(reference, error)
    record = replayed.judgement.record
    key = record.source, record.round
    players = list(dict.fromkeys(box.player for box in record.boxes))
    strangers = sorted({row.player for row in replayed.wallet_rows}.difference(players))
    with views() as connection:
        balances = accounts.around_round(connection, replayed.position)
        disputed, offered = _disputes(connection, key, players + strangers)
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
        strangers=strangers,
        balances=balances,
        disputed=disputed,
        offered=offered,
        when=when,
        versions=versions_to_choose_from(home(), key) if user().may("viewer") else [],
        key=home().journal.keys.verifier(),
        evidence_file=_evidence_file("/".join(key)),
    )


def _reference() -> str:
    reference: str = from_address(RoundAddress)
    return reference if user().may("viewer") else seats.own_round(home(), user().name, reference)


def _disputes(
    connection: Connection, key: RoundKey, players: list[str]
) -> tuple[list[dispute_queries.Listed], list[dispute_queries.Listed]]:
    """Return the disputes that have this round, and the players' undecided ones that could."""
    disputed = dispute_queries.of_round(connection, *key)
    latest = (
        islice(dispute_queries.latest(connection, player), _DISPUTES_OFFERED) for player in players
    )
    others = (dispute for found in latest for dispute in found if dispute not in disputed)
    return disputed, [dispute for dispute in others if dispute.next_deadline]


def _named_by_the_wallet(reference: str, unknown: UnknownError) -> str:
    with views() as connection:
        keys = accounts.rounds_in_the_wallet(connection, reference)
    key = keys[0] if len(keys) == 1 else (request.args.get("source", ""), request.args["id"])
    found = unrecorded(home(), key)
    if not (found.findings or found.lines) or not user().may("viewer"):
        raise unknown
    players = sorted({row.player for row in found.wallet.rows})
    with views() as connection:
        disputed, offered = _disputes(connection, key, players)
    return render_template(
        "no_round.html",
        source=key[0],
        round_id=key[1],
        standings=found.standings,
        findings=found.findings,
        lines=found.lines,
        wallet_rows=found.wallet.rows,
        players=players,
        disputed=disputed,
        offered=offered,
    )


@pages.get("/round.json")
@needs("player")
def as_json() -> Response:
    told = desk_json if user().may("viewer") else replay_json
    return jsonify(told(replay(home(), _reference())))


@pages.get("/round/events")
@needs("player")
def events() -> str:
    found = event_feed.events_of_round(home(), _reference())
    bodies = [json.dumps(event["body"], ensure_ascii=False) for event in found]
    return render_template("events.html", events=found, bodies=bodies, opened=found[0]["body"])


@pages.get("/evidence.json")
@needs("player")
def evidence() -> Response:
    reference = _reference()
    file = write_file(make_evidence(home(), reference))
    note_download("evidence")
    return as_attachment(Response(file, mimetype="application/json"), _evidence_file(reference))


def _evidence_file(reference: str) -> str:
    return f"{secure_filename(f'evidence {reference}')[:100]}.json"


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
    proposal = adjustments.Proposal(None, key, "takes_back" in request.form, by_hand)
    adjustments.propose(home(), id_, proposal, request.form.get("reason", ""), user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.one", id_=id_)


@action(pages, "/round/accept", "analyst", "replay.page")
def accept() -> str:
    finding, form = from_form(finding=f.Text(required=True))["finding"], request.form
    acceptances.accept_finding(
        home(), form.get("key", ""), finding, form.get("reason", ""), user().name
    )
    flash("The finding is accepted. The verdict stays as it is.")
    return _back()


@action(pages, "/round/accept-version", "admin", "replay.page")
def accept_version() -> str:
    number = from_form(version=f.WholeNumber(1, MAX_NUMBER, required=True))["version"]
    reference, opened = _reference(), replay(home(), _reference()).opened
    versions = versions_to_choose_from(home(), (opened.source, opened.round))
    chosen = next((version for version in versions if version.number == number), None)
    if chosen is None:
        raise InputError(f"The round has no version {number} to choose. It may be retracted.")
    if chosen.state != "stands":  # A form that is sent twice counts once.
        corrections.accept(home(), reference, request.form.get("reason", ""), user().name, number)
    flash(f"Version {number} now stands. The one that it replaces stays in the journal.")
    return _back()


@action(pages, "/round/reopen", "analyst", "replay.page")
def reopen() -> str:
    acceptances.reopen(home(), from_form(finding=f.Text(required=True))["finding"], user().name)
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

"""A round's page: its replay, verdict and evidence, and the forms that act on its findings."""

import json
import re
from decimal import Decimal
from itertools import islice

from flask import Blueprint, Response, abort, flash, g, jsonify, render_template, request, url_for
from marshmallow import Schema, ValidationError
from sqlalchemy import Connection
from werkzeug.utils import secure_filename

from domain.cards import BACK, EVERY_CARD
from domain.clauses import clauses
from domain.errors import InputError, UnknownError
from domain.rules import online_settings
from domain.streams import RoundKey
from projections.disputes import queries as dispute_queries
from projections.ledger import accounts
from projections.wallet.queries import rounds_in_the_wallet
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
from web.rendering.templating import local_time
from web.requests.context import home, user, views
from web.requests.downloads import as_attachment, note_download
from web.requests.fields import (
    Checkbox,
    Verbatim,
    number,
    read_amount,
    text,
)
from web.requests.forms import action
from web.requests.gate import needs
from web.requests.inputs import (
    RoundAddress,
    from_address,
    from_form,
)
from web.requests.lagging import may_lag

pages = Blueprint("replay", __name__)

_DISPUTES_OFFERED = 5
# The name of a field for an amount that is set by hand. The player's id is in hex.
_AMOUNT_FIELD = re.compile(r"amount (?P<finding>\w+) (?P<currency>\w+) (?P<player>([0-9a-f]{2})+)")


@pages.get("/round")
@needs("player")
@may_lag
def page() -> str:
    from_address()  # For its zone.
    reference = _reference()
    try:
        replayed = replay(home(), reference)
    except UnknownError as error:
        return _unrecorded_round_page(reference, error)
    record = replayed.judgement.record
    key = record.source, record.round
    players = list(dict.fromkeys(box.player for box in record.boxes))
    wallet_only_players = sorted({row.player for row in replayed.wallet_rows}.difference(players))
    with views() as connection:
        balances = accounts.around_round(connection, replayed.position)
        disputed, offered = _disputes(connection, key, players + wallet_only_players)
    if not user().may("viewer"):  # A player may not read what staff have done or written.
        replayed.standings, replayed.lines, disputed, offered = {}, [], [], []
        balances = {
            account: before_and_after
            for account, before_and_after in balances.items()
            if account.player == user().name
        }
    return render_template(
        "round.html",
        replay=replayed,
        source=record.source,
        round_id=record.round,
        tracked_findings=replayed.standings,
        findings=replayed.judgement.verdict.findings,
        lines=replayed.lines,
        felt=felt_of(replayed.events, replayed.steps),
        clauses=clauses(replayed.rules),
        is_playable=not online_settings(replayed.rules),
        players=players,
        wallet_only_players=wallet_only_players,
        balances=balances,
        disputed=disputed,
        offered=offered,
        local_time=local_time,
        versions=versions_to_choose_from(home(), key) if user().may("viewer") else [],
        key=home().journal.keys.verifier(),
        evidence_file=_evidence_file_name("/".join(key)),
    )


def _reference() -> str:
    """Return the round that the address names. A player may name only their own."""
    reference: str = from_address(RoundAddress)
    return reference if user().may("viewer") else seats.own_round(home(), user().name, reference)


def _key_in_address() -> RoundKey:
    """Return the source and id exactly as the address has them, as in one of our own links."""
    query = from_address(Schema, source=Verbatim(), id=Verbatim())
    return query["source"], query["id"]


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


def _unrecorded_round_page(reference: str, unknown: UnknownError) -> str:
    """Show a round that only a wallet statement names, or raise `unknown` if none does."""
    with views() as connection:
        keys = rounds_in_the_wallet(connection, reference)
    key = keys[0] if len(keys) == 1 else _key_in_address()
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
        tracked_findings=found.standings,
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
    to_json = desk_json if user().may("viewer") else replay_json
    return jsonify(to_json(replay(home(), _reference())))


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
    return as_attachment(
        Response(file, mimetype="application/json"), _evidence_file_name(reference)
    )


def _evidence_file_name(reference: str) -> str:
    return f"{secure_filename(f'evidence {reference}')[:100]}.json"


@pages.get("/cards/<card>.svg")
@needs("player")
def card(card: str) -> Response:
    if card != BACK and card not in EVERY_CARD:
        abort(404)
    g.may_be_cached = True
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(cards.card_svg(card), mimetype="image/svg+xml", headers=headers)


@action(pages, "/round/adjust", "analyst", page="replay.page")
def propose() -> str:
    form = from_form(key=Verbatim(), reason=Verbatim(), takes_back=Checkbox())
    proposal = adjustments.Proposal(
        round=_key_in_address(), takes_back=form["takes_back"], by_hand=_amounts_set_by_hand()
    )
    adjustments.propose(home(), form["key"], proposal, form["reason"], user().name)
    flash("The adjustment is proposed. Nothing moves until another person approves it.")
    return url_for("adjustments.detail", id_=form["key"])


def _amounts_set_by_hand() -> dict[tuple[str, str, str], Decimal]:
    """Read the form's amounts, by the finding, player and currency in each field's name."""
    amounts = {}
    for name, typed in request.form.items():
        if not ((field := _AMOUNT_FIELD.fullmatch(name)) and typed.strip()):
            continue
        player = bytes.fromhex(field["player"]).decode(errors="replace")
        try:
            amounts[field["finding"], player, field["currency"]] = read_amount(typed)
        except (ValueError, ValidationError):
            message = f"For {player}, {typed[:40]!r} is not an amount such as 12.50."
            raise InputError(message) from None
    return amounts


@action(pages, "/round/accept", "analyst", page="replay.page")
def accept() -> str:
    form = from_form(key=Verbatim(), finding=text(required=True), reason=Verbatim())
    acceptances.accept_finding(home(), form["key"], form["finding"], form["reason"], user().name)
    return _back_to_round("The finding is accepted. The verdict stays as it is.")


@action(pages, "/round/accept-version", "admin", page="replay.page")
def accept_version() -> str:
    form = from_form(version=number(required=True), reason=Verbatim())
    wanted, reference = form["version"], _reference()
    opened = replay(home(), reference).opened
    versions = versions_to_choose_from(home(), (opened.source, opened.round))
    chosen = next((version for version in versions if version.number == wanted), None)
    if chosen is None:
        raise InputError(f"The round has no version {wanted} to choose. It may be retracted.")
    if chosen.state != "stands":  # A form that is sent twice counts once.
        corrections.accept(home(), reference, form["reason"], user().name, wanted)
    return _back_to_round(
        f"Version {wanted} now stands. The one that it replaces stays in the journal."
    )


@action(pages, "/round/reopen", "analyst", page="replay.page")
def reopen() -> str:
    acceptances.reopen(home(), from_form(finding=text(required=True))["finding"], user().name)
    return _back_to_round("The finding is open again.")


@action(pages, "/round/void", "analyst", page="replay.page")
def void() -> str:
    form = from_form(version=number(required=True), reason=Verbatim())
    tables.void_round(home(), _reference(), form["reason"], user().name, seen=form["version"])
    return _back_to_round("The round is void. Every bet that was not yet decided has gone back.")


def _back_to_round(message: str) -> str:
    flash(message)
    source, round_id = _key_in_address()
    return url_for("replay.page", source=source or None, id=round_id or None)

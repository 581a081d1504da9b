"""A round's page: its replay and verdict, with its events, its evidence and the cards' images."""

import json
from itertools import islice

from flask import Blueprint, Response, abort, g, jsonify, render_template
from sqlalchemy import Connection
from werkzeug.utils import secure_filename

from domain.cards import BACK, EVERY_CARD
from domain.clauses import clauses
from domain.errors import UnknownError
from domain.rules import settings_the_table_lacks
from domain.streams import RoundKey
from projections.disputes import queries as dispute_queries
from projections.ledger import accounts
from projections.wallet.queries import rounds_in_the_wallet
from replay.evidence.proof_files import write_file
from service.integrity.evidence import make_evidence
from service.rounds import event_feed
from service.rounds.replay import read_unrecorded, replay, replay_json, replay_with_casework_json
from service.rounds.version_choices import versions_to_choose_from
from web.rendering import cards
from web.rendering.felt import felt_of
from web.rendering.templating import local_time
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.downloads import as_attachment, note_download
from web.requests.inputs import from_address
from web.requests.lagging import may_lag
from web.requests.round_addresses import round_in_address, round_key_in_address

pages = Blueprint("replay", __name__)

_DISPUTES_OFFERED = 5


@pages.get("/round")
@needs("player")
@may_lag
def page() -> str:
    from_address()  # For its zone.
    reference = round_in_address()
    try:
        replayed = replay(home(), reference)
    except UnknownError as error:
        return _unrecorded_round_page(reference, error)
    record = replayed.judgement.record
    key = record.source, record.round
    players = list(dict.fromkeys(box.player for box in record.bettors))
    wallet_only_players = sorted({row.player for row in replayed.wallet_rows}.difference(players))
    with views() as connection:
        balances = accounts.around_round(connection, replayed.position)
        disputed, offered = _disputes(connection, key, players + wallet_only_players)
    if not user().may("viewer"):  # A player may not read what staff have done or written.
        replayed.tracked_findings, replayed.lines, disputed, offered = {}, [], [], []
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
        tracked_findings=replayed.tracked_findings,
        findings=replayed.judgement.verdict.findings,
        lines=replayed.lines,
        felt=felt_of(replayed.events, replayed.steps),
        clauses=clauses(replayed.rules),
        is_playable=not settings_the_table_lacks(replayed.rules),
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


def _disputes(
    connection: Connection, key: RoundKey, players: list[str]
) -> tuple[list[dispute_queries.ListedDispute], list[dispute_queries.ListedDispute]]:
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
    key = keys[0] if len(keys) == 1 else round_key_in_address()
    found = read_unrecorded(home(), key)
    if not (found.findings or found.lines) or not user().may("viewer"):
        raise unknown
    players = sorted({row.player for row in found.wallet.rows})
    with views() as connection:
        disputed, offered = _disputes(connection, key, players)
    return render_template(
        "no_round.html",
        source=key[0],
        round_id=key[1],
        tracked_findings=found.tracked_findings,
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
    to_json = replay_with_casework_json if user().may("viewer") else replay_json
    return jsonify(to_json(replay(home(), round_in_address())))


@pages.get("/round/events")
@needs("player")
def events() -> str:
    found = event_feed.events_of_round(home(), round_in_address())
    bodies = [json.dumps(event["body"], ensure_ascii=False) for event in found]
    return render_template("events.html", events=found, bodies=bodies, opened=found[0]["body"])


@pages.get("/evidence.json")
@needs("player")
def evidence() -> Response:
    reference = round_in_address()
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

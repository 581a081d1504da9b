"""A round's page: its replay and verdict, with its events, its evidence and the cards' images."""

import json
from itertools import islice
from operator import itemgetter
from typing import Any

from flask import Blueprint, Response, abort, g, jsonify, render_template
from sqlalchemy import Connection
from werkzeug.utils import secure_filename

from domain.cards import BACK, EVERY_CARD
from domain.clauses import clauses
from domain.errors import UnknownError
from domain.money import subtotals
from domain.rules import settings_the_table_lacks
from domain.streams import RoundKey
from domain.words import counted
from projections.disputes import queries as dispute_queries
from projections.findings.queries import Share
from projections.ledger import accounts
from projections.wallet.queries import rounds_in_the_wallet
from replay.evidence.proof_files import write_file
from service.integrity.player_copy import evidence_for
from service.rounds import event_feed
from service.rounds.excerpt import Excerpt
from service.rounds.replay import Replay, Unrecorded, read_unrecorded, replay
from service.rounds.replay_json import replay_json, replay_with_casework_json
from service.rounds.version_choices import versions_to_choose_from
from web.rendering import cards
from web.rendering.felt import felt_of
from web.rendering.templating import local_time, money
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.downloads import as_attachment, note_download
from web.requests.fields import Verbatim, number, text
from web.requests.inputs import from_address
from web.requests.lagging import may_lag
from web.requests.paging import Page
from web.requests.round_addresses import round_in_address, round_key_in_address

pages = Blueprint("replay", __name__)

_DISPUTES_OFFERED = 5
_EVENTS_PER_PAGE = 500


@pages.get("/round")
@needs("player")
@may_lag
def page() -> str:
    query = from_address(player=text(), cursor=number())
    reference, player, skip = round_in_address(), query["player"], query["cursor"] or 0
    try:
        replayed = replay(home(), reference)
    except UnknownError as error:
        found = _unrecorded_round(reference, error)
        excerpt = Excerpt(found, player, skip)
        rows = excerpt.of_its_players(found.wallet.all_rows)
        return _render("no_round.html", found.key, found, excerpt, wallet_rows=rows)
    key = replayed.opened.source, replayed.opened.round
    is_staff = user().may("viewer")
    if not is_staff:  # A player may not read what staff have done or written.
        replayed.tracked_findings, replayed.lines = {}, []
    excerpt = Excerpt(replayed, player, skip)
    with views() as connection:
        players = excerpt.players if is_staff else [user().name]
        balances = accounts.around_round(connection, replayed.position, players)
    return _render(
        "round.html",
        key,
        replayed,
        excerpt,
        replay=replayed,
        wallet_rows=excerpt.of_its_players(replayed.wallet_rows),
        steps=excerpt.steps,
        felt=felt_of(replayed.events, excerpt.steps),
        clauses=clauses(replayed.rules),
        is_playable=not settings_the_table_lacks(replayed.rules),
        balances={account: balances[account] for account in excerpt.of_its_players(balances)},
        local_time=local_time,
        versions=versions_to_choose_from(home(), key) if is_staff else [],
        key=home().journal.keys.verifier(),
        evidence_file=_evidence_file_name("/".join(key), None if is_staff else user().name),
    )


def _render(
    template: str, key: RoundKey, found: Replay | Unrecorded, excerpt: Excerpt, /, **values: Any
) -> str:
    """Render a round's page with its findings and casework, whether or not it is recorded."""
    with views() as connection:
        is_staff = user().may("viewer")
        disputed, offered = _disputes(connection, key, excerpt.players) if is_staff else ([], [])
    unadjusted = [
        (tracked.finding, share)
        for tracked in found.tracked_findings.values()
        if tracked.state == "open" and tracked.book == "real" and not tracked.is_open
        for share in tracked.shares
        if share.remaining != 0
    ]
    elsewhere = [share for _, share in unadjusted if not excerpt.shows(share.player)]
    return render_template(
        template,
        source=key[0],
        round_id=key[1],
        excerpt=excerpt,
        tracked_findings=found.tracked_findings,
        findings=excerpt.findings,
        lines=excerpt.of_its_players(found.lines),
        unadjusted=unadjusted,
        unadjusted_elsewhere=_shares_in_words(elsewhere),
        disputed=disputed,
        offered=offered,
        **values,
    )


def _shares_in_words(shares: list[Share]) -> list[str]:
    """Sum up what a proposal takes in from the round's other pages."""
    words = [
        f"Players on other pages {'get' if owed > 0 else 'were overpaid'} "
        f"{money(abs(owed), currency)} in all."
        for currency, owed, _ in subtotals((share.remaining, share.currency) for share in shares)
    ]
    if unknown := sum(share.remaining is None for share in shares):
        words.append(f"Left out: {counted(unknown, 'amount')} to set by hand on other pages.")
    return words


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


def _unrecorded_round(reference: str, unknown: UnknownError) -> Unrecorded:
    """Find a round that only a wallet statement names, or raise `unknown` if none does."""
    with views() as connection:
        keys = rounds_in_the_wallet(connection, reference)
    key = keys[0] if len(keys) == 1 else round_key_in_address()
    found = read_unrecorded(home(), key)
    if not (found.findings or found.lines) or not user().may("viewer"):
        raise unknown
    return found


@pages.get("/round.json")
@needs("player")
def as_json() -> Response:
    to_json = replay_with_casework_json if user().may("viewer") else replay_json
    return jsonify(to_json(replay(home(), round_in_address())))


@pages.get("/round/events")
@needs("player")
def events() -> str:
    found = event_feed.events_of_round(home(), round_in_address())
    after = from_address(cursor=number())["cursor"] or 0
    shown = Page(found[after:], itemgetter("version"), _EVENTS_PER_PAGE)
    bodies = [json.dumps(event["body"], ensure_ascii=False) for event in shown.rows]
    return render_template(
        "events.html", page=shown, bodies=bodies, opened=found[0]["body"], stream=found[0]["stream"]
    )


@pages.get("/evidence.json")
@needs("player")
def evidence() -> Response:
    # A blank player must not count as left out, which would give every player's bets.
    reference, player = round_in_address(), from_address(player=Verbatim(None))["player"]
    if not user().may("viewer"):
        player = user().name
    file = write_file(evidence_for(home(), reference, player))
    note_download("evidence")
    name = _evidence_file_name(reference, player)
    return as_attachment(Response(file, mimetype="application/json"), name)


def _evidence_file_name(reference: str, player: str | None) -> str:
    """Name a copy for its player, so that nobody sends the whole round's file in its place."""
    kind = "evidence" if player is None else f"copy for {player:.40} of"
    return f"{secure_filename(f'{kind} {reference}')[:100]}.json"


@pages.get("/cards/<card>.svg")
@needs("player")
def card(card: str) -> Response:
    if card != BACK and card not in EVERY_CARD:
        abort(404)
    g.may_be_cached = True
    headers = {"Cache-Control": "private, max-age=86400"}
    return Response(cards.card_svg(card), mimetype="image/svg+xml", headers=headers)

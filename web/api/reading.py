"""Readers page through rounds, balances, findings and events, and fetch proofs."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import RAISE, Schema

from domain.times import format_time
from importers.parsing import fields as f
from projections.findings import queries as finding_queries
from projections.ledger import balances
from projections.queries import search
from projections.queries.outstanding import still_owed_json
from projections.queries.reconciliation import Found, found_json
from proofs.encoding import to_base64
from replay.evidence.proof_files import write_file
from replay.verdict import KINDS, debt_json
from service.integrity.checkpoints import note_checkpoint
from service.integrity.consistency import consistency_since
from service.integrity.evidence import make_evidence
from service.rounds import event_feed
from service.rounds.replay import desk_json, replay
from web.api import schemas
from web.requests import inputs
from web.requests.context import home, views
from web.requests.gate import API_PREFIX, needs
from web.requests.paging import Page

routes = Blueprint(
    "read", __name__, url_prefix=API_PREFIX, description="For a token that may read, or a user."
)

DEFAULT_LIMIT, MAX_LIMIT = 100, 1000


def _asking(base: type[Schema] = Schema, **fields: Any) -> Any:
    """A misspelt filter is refused, or it would return everything."""
    return routes.arguments(base.from_dict(fields), location="query", unknown=RAISE)


def _limit() -> f.WholeNumber:
    about = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT}
    return f.WholeNumber(1, MAX_LIMIT, load_default=DEFAULT_LIMIT, metadata=about)


def _size(description: str) -> f.WholeNumber:
    about = {"type": "integer", "description": description}
    return f.WholeNumber(1, inputs.MAX_NUMBER, required=True, metadata=about)


@routes.route("/rounds")
@needs("read")
@_asking(inputs.RoundFilters, limit=_limit())
@routes.response(200, schemas.page_of(schemas.Round, "rounds"))
def rounds(asked: Any) -> Any:
    """List rounds, the last played first"""
    with views() as connection:
        found = search.list_rounds(
            connection, asked["filters"], asked["limit"] + 1, asked["cursor"]
        )
    page = Page(found, lambda x: x.cursor, asked["limit"])
    return {"rounds": list(map(_round_json, page.rows)), "next": page.next}


def _round_json(x: search.Listed) -> dict[str, Any]:
    players = [
        {"player": player, "currency": c.code, "staked": c.format(staked), "paid": c.format(paid)}
        for (player, c), (staked, paid) in x.money.items()
    ]
    time = x.played_at and format_time(x.played_at)
    owed = {"debts": list(map(debt_json, x.debts)), "still_owed": still_owed_json(x.outstanding)}
    return vars(x) | {"time": time, "players": players} | owed


@routes.route("/round")
@needs("read")
@_asking(inputs.RoundAddress)
@routes.response(200, schemas.Replay)
def round_(reference: str) -> Any:
    """Replay one round from its events"""
    return desk_json(replay(home(), reference))


def _read_holder(text: str) -> tuple[Any, ...]:
    try:
        key = json.loads(urlsafe_b64decode(text))
        if list(map(type, key)) == [str, str, str, int] and 0 <= key[3] < 99:
            return *map(f.read_text, key[:3]), key[3]
    except (ValueError, TypeError, RecursionError):
        pass
    raise ValueError("is not one that was given out")


@routes.route("/balances")
@needs("read")
@_asking(player=inputs.text(), cursor=inputs.part(_read_holder), limit=_limit())
@routes.response(200, schemas.page_of(schemas.Balance, "balances"))
def balances_(asked: Any) -> Any:
    """List balances, by book, player and currency"""

    def key(x: balances.Balance) -> str:
        return urlsafe_b64encode(json.dumps([x.book, x.player, *x.currency]).encode()).decode()

    with views() as connection:
        found = balances.balances_after(
            connection, asked["cursor"], asked["limit"] + 1, asked["player"]
        )
    page = Page(found, key, asked["limit"])
    return {"balances": list(map(balances.balance_json, page.rows)), "next": page.next}


@routes.route("/findings")
@needs("read")
@_asking(
    incident=inputs.text(),
    kind=inputs.choice(KINDS),
    state=inputs.choice(inputs.STATES),
    cursor=inputs.cursor(3),
    limit=_limit(),
)
@routes.response(200, schemas.page_of(schemas.ListedFinding, "findings"))
def findings(asked: Any) -> Any:
    """List findings, the first played first"""
    with views() as connection:
        found = finding_queries.listed(
            connection, *(asked[x] for x in ("incident", "kind", "state", "cursor"))
        )
        page = Page(found, lambda x: x.cursor, asked["limit"])
    listed = [
        found_json(Found(x.source, x.round, x.finding, x.state, x.incident)) for x in page.rows
    ]
    return {"findings": listed, "next": page.next}


@routes.route("/events")
@needs("read")
@_asking(cursor=inputs.number("The position to go on after.", low=0), limit=_limit())
@routes.response(200, schemas.Feed)
def events(asked: Any) -> Any:
    """Follow the journal, in the order recorded"""
    found = event_feed.events_after(home(), asked["cursor"] or 0, asked["limit"])
    return {"events": found, "next": (asked["cursor"] or 0) + len(found)}


@routes.route("/checkpoint")
@needs("read")
@routes.response(200, schemas.Checkpoint)
def checkpoint() -> Any:
    """Fetch the signed checkpoint of all that is recorded"""
    seal = home().journal.seal()
    head = seal.checkpoint
    _note(seal.signed)
    return {
        "origin": head.origin,
        "size": head.size,
        "root": to_base64(head.root),
        "checkpoint": seal.signed,
    }


@routes.route("/proofs/inclusion")
@needs("read")
@_asking(position=_size("Of the event, from 1."))
@routes.response(200, schemas.Inclusion)
def inclusion(asked: Any) -> Any:
    """Prove that an event is under the checkpoint"""
    return event_feed.inclusion(home(), asked["position"])


@routes.route("/proofs/consistency")
@needs("read")
@_asking(old_size=_size("Of the checkpoint that you hold."))
@routes.response(200, description="A file for `cutcard verify-consistency`.")
def consistency(asked: Any) -> Response:
    """Prove that the journal has only grown"""
    proof = consistency_since(home(), asked["old_size"])
    _note(proof.checkpoint)
    return Response(write_file(proof), mimetype="application/json")


def _note(checkpoint: str) -> None:
    if request.method == "GET":
        note_checkpoint(home(), checkpoint)


@routes.route("/evidence")
@needs("read")
@_asking(inputs.RoundAddress)
@routes.response(200, description="A file for `cutcard verify-evidence`.")
def evidence(reference: str) -> Response:
    """Fetch one round's evidence"""
    return Response(write_file(make_evidence(home(), reference)), mimetype="application/json")

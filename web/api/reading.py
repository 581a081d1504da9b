"""The API's routes for reading: rounds, balances, findings, events and proofs."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import Any

from flask import Response, request
from flask_smorest import Blueprint
from marshmallow import RAISE, Schema

from domain.times import format_time
from importers.parsing.fields import WholeNumber, read_text
from projections.findings import queries as finding_queries
from projections.ledger import balances
from projections.queries import search
from projections.queries.findings import ListedFinding, listed_finding_json
from projections.queries.listed_rounds import ListedRound
from projections.queries.outstanding import still_owed_json
from proofs.encoding import to_base64
from replay.evidence.proof_files import write_file
from replay.reasons import reason_json
from replay.verdict import KINDS, debt_json
from service.integrity.checkpoints import note_checkpoint
from service.integrity.consistency import consistency_since
from service.integrity.player_copy import evidence_for
from service.rounds import event_feed
from service.rounds.replay import replay
from service.rounds.replay_json import replay_with_casework_json
from web.api import schemas
from web.requests import fields
from web.requests.access import API_PREFIX, needs
from web.requests.context import home, views
from web.requests.paging import Page, by_cursor
from web.requests.round_addresses import FINDING_STATES, EvidenceAddress, RoundAddress, RoundFilters

routes = Blueprint(
    "read", __name__, url_prefix=API_PREFIX, description="For a token that may read, or a user."
)

DEFAULT_LIMIT, MAX_LIMIT = 100, 1000


def _query_of(base: type[Schema] = Schema, **more_fields: Any) -> Any:
    """Declare a route's query. An unknown name is refused, or a misspelt filter would match all."""
    return routes.arguments(base.from_dict(more_fields), location="query", unknown=RAISE)


def _limit() -> WholeNumber:
    metadata = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT}
    return WholeNumber(1, MAX_LIMIT, load_default=DEFAULT_LIMIT, metadata=metadata)


def _position(description: str) -> WholeNumber:
    metadata = {"type": "integer", "description": description}
    return WholeNumber(1, fields.MAX_NUMBER, required=True, metadata=metadata)


@routes.route("/rounds")
@needs("read")
@_query_of(RoundFilters, limit=_limit())
@routes.response(200, schemas.page_of(schemas.Round, "rounds"))
def rounds(query: Any) -> Any:
    """List rounds, the last played first"""
    with views() as connection:
        found = search.page_of_rounds(connection, query["filters"], query["limit"], query["cursor"])
    page = Page.of(*found)
    return {"rounds": list(map(_round_json, page.rows)), "next": page.next}


def _round_json(listed: ListedRound) -> dict[str, Any]:
    players = [
        {
            "player": player,
            "currency": currency.code,
            "staked": currency.format(staked),
            "paid": currency.format(paid),
        }
        for (player, currency), (staked, paid) in listed.money.items()
    ]
    return vars(listed) | {
        "time": listed.played_at and format_time(listed.played_at),
        "players": players,
        "reasons": list(map(reason_json, listed.reasons)),
        "debts": list(map(debt_json, listed.debts)),
        "still_owed": still_owed_json(listed.outstanding),
    }


@routes.route("/round")
@needs("read")
@_query_of(RoundAddress)
@routes.response(200, schemas.Replay)
def replay_round(reference: str) -> Any:
    """Replay one round from its events"""
    return replay_with_casework_json(replay(home(), reference))


def _balance_cursor(balance: balances.Balance) -> str:
    key = [balance.book, balance.player, balance.currency.code, balance.currency.digits]
    return urlsafe_b64encode(json.dumps(key).encode()).decode()


def _read_balance_cursor(text: str) -> tuple[Any, ...]:
    try:
        key = json.loads(urlsafe_b64decode(text))
        if list(map(type, key)) == [str, str, str, int] and 0 <= key[3] < 99:
            return *map(read_text, key[:3]), key[3]
    except (ValueError, TypeError, RecursionError):
        pass
    raise ValueError("is not one that was given out")


@routes.route("/balances")
@needs("read")
@_query_of(player=fields.text(), cursor=fields.parsed(_read_balance_cursor), limit=_limit())
@routes.response(200, schemas.page_of(schemas.Balance, "balances"))
def list_balances(query: Any) -> Any:
    """List balances, by book, player and currency"""
    with views() as connection:
        found = balances.balances_after(
            connection, query["cursor"], query["limit"] + 1, query["player"]
        )
    page = Page(found, _balance_cursor, query["limit"])
    return {"balances": list(map(balances.balance_json, page.rows)), "next": page.next}


@routes.route("/findings")
@needs("read")
@_query_of(
    incident=fields.text(),
    kind=fields.choice(KINDS),
    state=fields.choice(FINDING_STATES),
    cursor=fields.cursor(3),
    limit=_limit(),
)
@routes.response(200, schemas.page_of(schemas.ListedFinding, "findings"))
def findings(query: Any) -> Any:
    """List findings, the first played first"""
    with views() as connection:
        found = finding_queries.list_findings(
            connection,
            incident=query["incident"],
            kind=query["kind"],
            state=query["state"],
            after=query["cursor"],
        )
        page = Page(found, by_cursor, query["limit"])
    listed = [
        listed_finding_json(
            ListedFinding(row.source, row.round, row.finding, row.state, row.incident)
        )
        for row in page.rows
    ]
    return {"findings": listed, "next": page.next}


@routes.route("/events")
@needs("read")
@_query_of(cursor=fields.number("The position to go on after.", low=0), limit=_limit())
@routes.response(200, schemas.Feed)
def events(query: Any) -> Any:
    """Follow the journal, in the order recorded"""
    after = query["cursor"] or 0
    found = event_feed.events_after(home(), after, query["limit"])
    return {"events": found, "next": after + len(found)}


@routes.route("/checkpoint")
@needs("read")
@routes.response(200, schemas.Checkpoint)
def checkpoint() -> Any:
    """Fetch the signed checkpoint of all that is recorded"""
    seal = home().journal.seal()
    head = seal.checkpoint
    _note_if_sent(seal.signed)
    return {
        "origin": head.origin,
        "size": head.size,
        "root": to_base64(head.root),
        "checkpoint": seal.signed,
    }


@routes.route("/proofs/inclusion")
@needs("read")
@_query_of(position=_position("Of the event, from 1."))
@routes.response(200, schemas.Inclusion)
def inclusion(query: Any) -> Any:
    """Prove that an event is under the checkpoint"""
    return event_feed.inclusion_json(home(), query["position"])


@routes.route("/proofs/consistency")
@needs("read")
@_query_of(old_size=_position("Of the checkpoint that you hold."))
@routes.response(200, description="A file for `cutcard verify-consistency`.")
def consistency(query: Any) -> Response:
    """Prove that the journal has only grown"""
    proof = consistency_since(home(), query["old_size"])
    _note_if_sent(proof.checkpoint)
    return Response(write_file(proof), mimetype="application/json")


def _note_if_sent(checkpoint: str) -> None:
    """Record that a checkpoint was handed out, which it is not by a HEAD request."""
    if request.method == "GET":
        note_checkpoint(home(), checkpoint)


@routes.route("/evidence")
@needs("read")
@_query_of(EvidenceAddress)
@routes.response(200, description="A file for `cutcard verify-evidence`.")
def evidence(address: tuple[str, str | None]) -> Response:
    """Fetch one round's evidence"""
    return Response(write_file(evidence_for(home(), *address)), mimetype="application/json")

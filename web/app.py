"""The dashboard's pages: rounds with their verdicts, and one round's replay and evidence."""

from typing import Any, get_args

from flask import Flask, Response, abort, jsonify, render_template, request
from marshmallow import EXCLUDE, Schema, ValidationError
from werkzeug.exceptions import HTTPException

from domain.cards import RED_SUITS, SUIT_SIGNS, card_name
from domain.clauses import clauses
from domain.errors import CutcardError
from domain.times import time_in_words
from importers import fields
from projections.reconciliation import any_unmatched
from projections.rounds import count_by_verdict, list_rounds
from replay.arithmetic import total_in_words
from replay.proof_files import write_file
from replay.verdict import UNCHECKED, Outcome
from service.evidence import make_evidence
from service.home import Home, storage_errors
from service.replaying import Replay, UnknownRoundError, replay, replay_json

LOOPBACK_HOSTS = ("127.0.0.1", "localhost")
ROUNDS_PER_PAGE = 50

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class _RoundFilters(Schema):
    q = fields.Text(load_default=None)
    verdict = fields.Choice(get_args(Outcome), load_default=None)
    before = fields.WholeNumber(1, 2**62, load_default=None)


class _RoundAddress(Schema):
    # In the query, not the path: an id may hold anything, and browsers rewrite `..` in a path.
    source = fields.Source(load_default=None)
    id = fields.Text(required=True)


def create_app(home: Home) -> Flask:
    app = Flask(__name__)
    # Without a sign-in, this is what keeps another site from reading us through its own name.
    app.config["TRUSTED_HOSTS"] = list(LOOPBACK_HOSTS)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(card_name=card_name, time=time_in_words, total=total_in_words)
    app.jinja_env.globals.update(SUIT_SIGNS=SUIT_SIGNS, RED_SUITS=RED_SUITS, UNCHECKED=UNCHECKED)

    @app.get("/")
    def rounds() -> str:
        filters = _query(_RoundFilters)
        with storage_errors(home.path), home.views.current() as connection:
            counts, has_unmatched = count_by_verdict(connection), any_unmatched(connection)
            found = list_rounds(
                connection, ROUNDS_PER_PAGE + 1, filters["before"], filters["verdict"], filters["q"]
            )
        page = found[:ROUNDS_PER_PAGE]
        older = page[-1].position if len(found) > len(page) else None
        return render_template(
            "rounds.html",
            rounds=page,
            counts=counts,
            has_unmatched=has_unmatched,
            older=older,
            sandbox=home.is_sandbox,
            **filters,
        )

    @app.get("/round")
    def round_page() -> str:
        replayed = _replay(home)
        return render_template(
            "round.html", replay=replayed, clauses=clauses(replayed.rules), sandbox=home.is_sandbox
        )

    @app.get("/round.json")
    def round_json() -> Response:
        return jsonify(replay_json(_replay(home)))

    @app.get("/evidence.json")
    def evidence_file() -> Response:
        with storage_errors(home.path):
            evidence = make_evidence(home, _reference())
        saved_as = {"Content-Disposition": 'attachment; filename="evidence.json"'}
        return Response(write_file(evidence), mimetype="application/json", headers=saved_as)

    app.register_error_handler(HTTPException, _error_page)
    app.register_error_handler(CutcardError, _error_page)
    app.after_request(_with_headers)
    return app


def _query(schema: type[Schema]) -> dict[str, Any]:
    given = {name: value for name, value in request.args.items() if value.strip()}
    try:
        loaded: dict[str, Any] = schema(unknown=EXCLUDE).load(given)
    except ValidationError as error:
        causes = "; ".join(f"{name} {cause}" for name, cause in fields.problems(error.messages))
        abort(400, f"The address is wrong: {causes}.")
    return loaded


def _reference() -> str:
    address = _query(_RoundAddress)
    return "/".join(filter(None, (address["source"], address["id"])))


def _replay(home: Home) -> Replay:
    with storage_errors(home.path):
        return replay(home, _reference())


def _error_page(error: Exception) -> tuple[Response | str, int]:
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description
    else:
        status, message = 404 if isinstance(error, UnknownRoundError) else 500, str(error)
    if request.url_rule is None and status == 400:
        return Response(message, mimetype="text/plain"), status  # A host that no link can name.
    if request.path.endswith(".json"):
        return jsonify(error=message), status
    return render_template("error.html", status=status, message=message), status


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response

"""The API's routes for game servers and wallets, which post batches and get verdicts back."""

import hashlib
from typing import Any

from flask import g, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError

from domain.events import ImportContent
from importers.files import json_text
from importers.files.toml_files import require_known
from importers.parsing.fields import Part, Source, problems
from importers.parsing.times import TimeReader
from projections.queries.findings import listed_finding_json
from replay.verdict import verdict_json
from service.imports.api_batches import Batch, Coverage
from web.api import schemas
from web.requests.access import API_PREFIX, MAX_BATCH_BYTES, needs
from web.requests.context import post_queue
from web.requests.errors import FieldsError, problems_json

routes = Blueprint(
    "post", __name__, url_prefix=API_PREFIX, description="For a token that may post."
)

MAX_ITEMS = 1000

_REJECTED = "Some items were rejected. The others are recorded."
_TOO_LARGE = f"The body is over {MAX_BATCH_BYTES:,} bytes, or has over {MAX_ITEMS:,} items."


def _request_body(schema: type[Schema], example: dict[str, Any]) -> dict[str, Any]:
    return {
        "required": True,
        "content": {"application/json": {"schema": schema, "example": example}},
    }


_EXAMPLE_HAND = {"cards": ["KH", "QD"], "actions": ["stand"], "stake": "10.00", "paid": "20.00"}
_EXAMPLE_ROUND = {
    "round": "r-1",
    "ruleset": "five-box",
    "currency": "EUR",
    "dealer": ["TS", "8H"],
    "boxes": [{"box": 1, "player": "p-17", "bet": "10.00", "hands": [_EXAMPLE_HAND]}],
}
_EXAMPLE_ROW = {
    "transaction": "b-1",
    "time": "2026-03-01T20:15:00Z",
    "player": "p-17",
    "type": "bet",
    "amount": "10.00",
    "currency": "EUR",
    "round": "r-1",
}


@routes.route("/rounds", methods=["POST"])
@needs("post", MAX_BATCH_BYTES)
@routes.doc(requestBody=_request_body(schemas.RoundBatch, {"rounds": [_EXAMPLE_ROUND]}))
@routes.response(200, schemas.Receipt)
@routes.alt_response(422, schema=schemas.Receipt, description=_REJECTED)
@routes.alt_response(413, schema=schemas.Error, description=_TOO_LARGE)
def rounds() -> Any:
    """Record rounds, and judge them

    A round's id is its idempotency key, so a batch can be sent again.
    """
    return _record_batch("rounds")


@routes.route("/transactions", methods=["POST"])
@needs("post", MAX_BATCH_BYTES)
@routes.doc(requestBody=_request_body(schemas.TransactionBatch, {"transactions": [_EXAMPLE_ROW]}))
@routes.response(200, schemas.Receipt)
@routes.alt_response(422, schema=schemas.Receipt, description=_REJECTED)
@routes.alt_response(413, schema=schemas.Error, description=_TOO_LARGE)
def transactions() -> Any:
    """Record wallet rows, and judge the rounds that they name

    A row's id and type are its idempotency key, so a batch can be sent again.
    """
    return _record_batch("transactions")


def _record_batch(holds: ImportContent) -> Any:
    receipt = post_queue().submit(_read_batch(holds), g.token)
    causes = []
    for rejection in receipt.rejections:
        item = f"{holds}[{(rejection.place.item or 1) - 1}]"
        causes += [(f"{item}.{name}" if name else item, why) for name, why in rejection.problems]
    reply = vars(receipt.counts) | {
        "import_id": receipt.import_id,
        "verdicts": list(map(verdict_json, receipt.verdicts)),
        "without_a_round": list(map(listed_finding_json, receipt.without_a_round)),
        "warnings": receipt.warnings,
        "error": _REJECTED if causes else None,
        "problems": problems_json(causes),
    }
    return reply, 422 if causes else 200


def _read_batch(holds: ImportContent) -> Batch:
    """Read the body as far as its list of items, which the importers then read one by one."""
    sent = request.get_data()
    body = _parse_json(sent)
    body = {holds: body} if isinstance(body, list) else body
    if not isinstance(body, dict) or not isinstance(items := body.get(holds), list):
        raise FieldsError([(holds, "is missing, or is not a list")])
    if len(items) > MAX_ITEMS:
        raise FieldsError([(holds, f"has more than the limit of {MAX_ITEMS:,} items")], 413)
    known_keys = [holds, "covers"] if holds == "transactions" else [holds]
    try:
        require_known(body, known_keys, "part of a batch")
        covers = None if body.get("covers") is None else _read_covers(body["covers"])
    except ValidationError as error:
        raise FieldsError(problems(error.messages)) from None
    return Batch(holds, items, hashlib.sha256(sent).hexdigest(), len(sent), covers)


def _parse_json(sent: bytes) -> Any:
    """Parse a body as a file is parsed: no number becomes a float, and no key may come twice."""
    try:
        return json_text.parse(sent.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FieldsError([("body", "is not UTF-8")], 400) from None
    except ValidationError as error:
        causes = ((name or "body", why) for name, why in problems(error.messages))
        raise FieldsError(causes, 400) from None


def _read_covers(sent: Any) -> Coverage:
    """Read the source, start and end of the period whose wallet rows have now all been sent."""
    times = TimeReader(None, None, lambda _warning: None)
    schema = Schema.from_dict(
        {
            "start": Part(times.read, required=True),
            "end": Part(times.read, required=True),
            "source": Source(load_default=None),
        }
    )
    try:
        covers = schema().load(sent)
        if covers["start"] > covers["end"]:
            raise ValidationError({"end": ["is before the start"]})
    except ValidationError as error:
        raise ValidationError({"covers": error.messages}) from None
    return Coverage(**covers)

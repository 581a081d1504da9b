"""Game servers and wallets post batches, and get verdicts back."""

import hashlib
from typing import Any

from flask import g, request
from flask_smorest import Blueprint
from marshmallow import Schema, ValidationError

from domain.events import Holds
from importers.files import json_text
from importers.files.toml_files import require_known
from importers.parsing import fields as f
from importers.parsing.times import TimeReader
from projections.queries.reconciliation import found_json
from replay.verdict import verdict_json
from service.imports.api_batches import Batch, post
from web.api import schemas
from web.requests.context import home
from web.requests.errors import FieldsError, problems_json
from web.requests.gate import API_PREFIX, MAX_BATCH_BYTES, needs

routes = Blueprint(
    "post", __name__, url_prefix=API_PREFIX, description="For a token that may post."
)

MAX_ITEMS = 1000

_REJECTED = "Some items were rejected. The others are recorded."
_TOO_LARGE = f"The body is over {MAX_BATCH_BYTES:,} bytes, or has over {MAX_ITEMS:,} items."


def _taking(schema: type[Schema], example: dict[str, Any]) -> dict[str, Any]:
    return {
        "required": True,
        "content": {"application/json": {"schema": schema, "example": example}},
    }


_HAND = {"cards": ["KH", "QD"], "actions": ["stand"], "stake": "10.00", "paid": "20.00"}
_ROUND = {"round": "r-1", "ruleset": "five-box", "currency": "EUR", "dealer": ["TS", "8H"]} | {
    "boxes": [{"box": 1, "player": "p-17", "bet": "10.00", "hands": [_HAND]}]
}
_ROW = {"transaction": "b-1", "time": "2026-03-01T20:15:00Z", "player": "p-17", "type": "bet"} | {
    "amount": "10.00", "currency": "EUR", "round": "r-1"
}  # fmt: skip


@routes.route("/rounds", methods=["POST"])
@needs("post", MAX_BATCH_BYTES)
@routes.doc(requestBody=_taking(schemas.RoundBatch, {"rounds": [_ROUND]}))
@routes.response(200, schemas.Receipt)
@routes.alt_response(422, schema=schemas.Receipt, description=_REJECTED)
@routes.alt_response(413, schema=schemas.Error, description=_TOO_LARGE)
def rounds() -> Any:
    """Record rounds, and judge them

    A round's id is its idempotency key, so a batch can be sent again.
    """
    return _take("rounds")


@routes.route("/transactions", methods=["POST"])
@needs("post", MAX_BATCH_BYTES)
@routes.doc(requestBody=_taking(schemas.TransactionBatch, {"transactions": [_ROW]}))
@routes.response(200, schemas.Receipt)
@routes.alt_response(422, schema=schemas.Receipt, description=_REJECTED)
@routes.alt_response(413, schema=schemas.Error, description=_TOO_LARGE)
def transactions() -> Any:
    """Record wallet rows, and judge the rounds that they name

    A row's id and type are its idempotency key, so a batch can be sent again.
    """
    return _take("transactions")


def _take(holds: Holds) -> Any:
    receipt = post(home(), _batch(holds), g.token)
    problems = [
        (".".join(filter(None, (f"{holds}[{(x.place.item or 1) - 1}]", name))), cause)
        for x in receipt.rejections
        for name, cause in x.problems
    ]
    reply = vars(receipt.counts) | {
        "import_id": receipt.import_id,
        "verdicts": list(map(verdict_json, receipt.verdicts)),
        "without_a_round": list(map(found_json, receipt.without_a_round)),
        "warnings": receipt.warnings,
        "error": _REJECTED if problems else None,
        "problems": problems_json(problems),
    }
    return reply, 422 if problems else 200


def _batch(holds: Holds) -> Batch:
    """Parsed as a file is: no float, and no key given twice."""
    sent = request.get_data()
    try:
        body = json_text.parse(sent.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FieldsError([("body", "is not UTF-8")], 400) from None
    except ValidationError as error:
        raise FieldsError(
            ((x or "body", why) for x, why in f.problems(error.messages)), 400
        ) from None
    body = {holds: body} if isinstance(body, list) else body
    if not isinstance(body, dict) or not isinstance(items := body.get(holds), list):
        raise FieldsError([(holds, "is missing, or is not a list")])
    if len(items) > MAX_ITEMS:
        raise FieldsError([(holds, f"has more than the limit of {MAX_ITEMS:,} items")], 413)
    try:
        require_known(body, [holds, *["covers"] * (holds == "transactions")], "part of a batch")
        covers = _covers(body["covers"]) if body.get("covers") is not None else None
    except ValidationError as error:
        raise FieldsError(f.problems(error.messages)) from None
    return Batch(holds, items, hashlib.sha256(sent).hexdigest(), covers)


def _covers(sent: Any) -> Any:
    times = TimeReader(None, None, lambda _: None)
    fields: dict[str, Any] = {name: f.Part(times.read, required=True) for name in ("start", "end")}
    try:
        read = Schema.from_dict(fields | {"source": f.Source(load_default=None)})().load(sent)
        if read["start"] > read["end"]:
            raise ValidationError({"end": ["is before the start"]})
    except ValidationError as error:
        raise ValidationError({"covers": error.messages}) from None
    return read["source"], read["start"], read["end"]

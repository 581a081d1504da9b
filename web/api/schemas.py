"""The API's bodies. Every reply is written through these, so the OpenAPI description is true."""

from typing import Any, get_args

from marshmallow import Schema, fields

from domain.events import Action, RowType
from domain.rounds.record import Status
from replay.reasons import ReasonKind
from replay.verdict import KINDS, UNCHECKED, Outcome


def _text(
    description: str = "", *, null: bool = False, required: bool = True, **openapi: Any
) -> fields.String:
    described = {"description": description} if description else {}
    return fields.String(required=required, allow_none=null, metadata=described | openapi)


def _optional(description: str = "", **openapi: Any) -> fields.String:
    return _text(description, required=False, **openapi)


def _amount(null: bool = False, required: bool = True) -> fields.String:
    """Describe an amount. It is text, so that no parser makes a float of it."""
    return _text("In major units.", null=null, required=required, example="12.50")


def _integer(null: bool = False) -> fields.Integer:
    return fields.Integer(required=True, allow_none=null)


def _list_of(schema: type[Schema], required: bool = True) -> fields.List[Any]:
    return fields.List(fields.Nested(schema), required=required)


def _cards(*example: str) -> fields.List[Any]:
    return fields.List(fields.String(), required=True, metadata={"example": list(example)})


def _ignored_parameters() -> fields.List[Any]:
    metadata = {"description": "The query's parameters, if any were sent. This route takes none."}
    return fields.List(fields.String(), metadata=metadata)


def page_of(schema: type[Schema], name: str) -> type[Schema]:
    """Make the schema of one page of a list, whose items are under the key `name`."""
    cursor = _text("The `cursor` for the next page, or null on the last.", null=True)
    return Schema.from_dict({name: _list_of(schema), "next": cursor}, name=f"{schema.__name__}Page")


class Problem(Schema):
    field = _text(example="rounds[2].boxes[0].bet")
    message = _text()


class Error(Schema):
    error = _text()
    problems = _list_of(Problem)


class Finding(Schema):
    id = _text("The same after a rebuild.")
    kind = _text(enum=list(KINDS))
    rule = _text()
    player = _text(null=True)
    box = _integer(null=True)
    hand = _integer(null=True)
    bet = _text(null=True)
    name = _optional("Of a side bet other than pairs.")
    currency = _text(null=True)
    due = _amount(null=True)
    paid = _amount(null=True)
    owed = _amount(null=True)
    message = _text()
    clause = _text()


class ListedFinding(Finding):
    round = _text(null=True)
    source = _text()
    state = _text(enum=["open", "proposed", "adjusted", "accepted"])
    incident = _text()


class Debt(Schema):
    player = _text()
    currency = _text()
    owed = _amount(null=True)


class Reason(Schema):
    kind = _text(enum=list(get_args(ReasonKind)))
    word = _text(null=True)
    message = _text()
    remedy = _text()


class _Judged(Schema):
    round = _text()
    source = _text()
    ruleset = _text()
    verdict = _text(enum=list(get_args(Outcome)))
    debts = _list_of(Debt)
    unchecked = fields.List(_text(enum=list(UNCHECKED)), required=True)
    reasons = _list_of(Reason)


class Verdict(_Judged):
    owed = fields.Dict(fields.String(), _amount(null=True), required=True)
    findings = _list_of(Finding)


class Stakes(Schema):
    player = _text()
    currency = _text()
    staked = _amount()
    paid = _amount()


class Round(_Judged):
    book = _text()
    time = _text(null=True)
    table = _text(null=True)
    status = _text(enum=list(get_args(Status)))
    kinds = fields.List(_text(enum=list(KINDS)), required=True)
    players = _list_of(Stakes)
    still_owed = _list_of(Debt)


class Replay(Verdict):
    book = _text()
    time = _text(null=True)
    table = _text(null=True)
    shoe = _text(null=True)
    status = _text(enum=list(get_args(Status)))
    is_partial = fields.Boolean(data_key="partial", attribute="partial")
    shared_cards = fields.List(fields.String(), allow_none=True)
    tags = fields.Dict(fields.String(), fields.String())
    tags_by_player = fields.Dict(allow_none=True)
    ruleset_digest = _text()
    came_from = fields.List(fields.String(), data_key="from", attribute="from")
    retracted = fields.Dict(allow_none=True)
    shuffle = fields.Dict(allow_none=True)
    seeds = fields.Dict(allow_none=True)
    wallet = fields.List(fields.Dict())
    steps = fields.List(fields.Dict())
    settlements = fields.List(fields.Dict())
    states = fields.Dict(fields.String(), fields.String())
    adjustments = fields.List(fields.Dict())


class Balance(Schema):
    book = _text()
    player = _text()
    currency = _text()
    balance = _amount()
    on_game = _amount()


class Event(Schema):
    position = _integer()
    stream = _text()
    version = _integer()
    topic = _text()
    hidden = fields.Boolean(required=True, metadata={"description": "An open round's hole card."})
    body = fields.Dict(allow_none=True, metadata={"description": "As stored, in minor units."})


class Feed(Schema):
    events = _list_of(Event)
    next = _text("The `cursor` to go on from. Keep asking with it to follow the journal.")


class Checkpoint(Schema):
    origin = _text()
    size = _integer()
    root = _text()
    checkpoint = _text("A signed note.")
    ignored_parameters = _ignored_parameters()


class Inclusion(Schema):
    position = _integer()
    hash = _text()
    proof = fields.List(fields.String(), required=True)
    checkpoint = _text()


class Receipt(Schema):
    recorded = _integer()
    duplicates = _integer()
    conflicts = _integer()
    rejected = _integer()
    import_id = fields.String(data_key="import", allow_none=True, required=True)
    verdicts = _list_of(Verdict)
    without_a_round = _list_of(ListedFinding)
    warnings = fields.List(fields.String(), required=True)
    ignored_parameters = _ignored_parameters()
    error = _text(null=True)
    problems = _list_of(Problem)


# These describe what is posted. It is read by the importers' own schemas, as a file would be.


class SideBet(Schema):
    stake = _amount()
    paid = _amount(required=False)


class Hand(SideBet):
    cards = _cards("KH", "QD")
    actions = fields.List(_optional(enum=list(get_args(Action))), metadata={"example": ["stand"]})


class OtherBet(SideBet):
    name = _text()


def _digits() -> fields.Integer:
    return fields.Integer(metadata={"description": "For a currency with other digits, or unknown."})


def _tags(description: str) -> fields.Dict:
    metadata = {"description": description, "example": {"licence": "MT"}}
    return fields.Dict(fields.String(), fields.String(), metadata=metadata)


class Seeds(Schema):
    scheme = _text(example="stake")
    commitment = _text()
    client_seed = _text()
    nonce = _integer()
    server_seed = _optional("Once it is revealed.")


class Box(Schema):
    box = _integer()
    player = _text()
    bet = _amount()
    hands = _list_of(Hand)
    currency = _optional()
    paid = _amount(required=False)
    pairs = fields.Nested(SideBet)
    insurance = fields.Nested(SideBet)
    other_bets = _list_of(OtherBet, required=False)
    tags = _tags("For this player, over the round's.")


class History(Schema):
    round = _text()
    source = _optional()
    time = _optional(format="date-time")
    table = _optional()
    shoe = _optional()
    ruleset = _optional(example="five-box")
    currency = _optional(example="EUR")
    currency_digits = _digits()
    seeds = fields.Nested(Seeds)
    status = _optional(enum=list(get_args(Status)))
    reason = _optional("Of a void round.")
    tags = _tags("What reports can be cut by.")
    dealer = _cards("TS", "8H")
    boxes = _list_of(Box)


class RoundBatch(Schema):
    rounds = _list_of(History)


class Transaction(Schema):
    transaction = _text()
    time = _text(format="date-time")
    player = _text()
    type = _text(enum=list(get_args(RowType)))
    amount = _amount()
    currency = _text(example="EUR")
    currency_digits = _digits()
    round = _optional("For a bet, win, refund or adjustment. A bonus may have one.")
    source = _optional()
    game = _optional()


class Cover(Schema):
    start = _text(format="date-time")
    end = _text(format="date-time")
    source = _optional()


class TransactionBatch(Schema):
    transactions = _list_of(Transaction)
    covers = fields.Nested(
        Cover, metadata={"description": "Every row of this time, ends included, has now been sent."}
    )

"""Read an address or a form through marshmallow."""

import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any, get_args

from flask import g, request
from marshmallow import EXCLUDE, Schema, ValidationError, post_load

from domain.errors import InputError
from domain.events import Book
from domain.rounds.record import Status
from importers.parsing import fields as f
from projections.findings.resolution import State
from projections.queries.search import OWED, Filters
from replay.verdict import KINDS, UNCHECKED, Outcome
from web.rendering.zones import read_typed_zone
from web.requests.context import zone
from web.requests.query import note_used

STATES = ("unresolved", *get_args(State))
MAX_NUMBER = 2**62
MAX_REFERENCE_LENGTH = 2 * f.MAX_TEXT_LENGTH + 1  # SOURCE/ID

_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII)


def _about(description: str = "", **more: Any) -> dict[str, Any]:
    """An optional field, with what OpenAPI says of it."""
    said = {"description": description} if description else {}
    return {"load_default": None, "metadata": {"type": "string", **said, **more}}


def text(description: str = "", **options: Any) -> f.Text:
    return f.Text(**_about(description), **options)


def choice(choices: Any, description: str = "") -> f.Choice:
    return f.Choice(tuple(choices), **_about(description, enum=list(choices)))


def part(read: Any, description: str = "", **options: Any) -> f.Part:
    return f.Part(read, **_about(description), **options)


def number(description: str = "", low: int = 1, high: int = MAX_NUMBER) -> f.WholeNumber:
    return f.WholeNumber(low, high, **_about(description, type="integer", minimum=low))


def cursor(length: int) -> f.Part:
    def read(value: str) -> tuple[int, ...]:
        if not re.fullmatch("_".join(["-?[0-9]{1,18}"] * length), value):
            raise ValueError("is not one that was given out")
        return tuple(map(int, value.split("_")))

    return part(read, "The `next` of the page before.")


def cursor_text(key: tuple[int, ...]) -> str:
    return "_".join(map(str, key))


def read_time(value: object) -> date | datetime:
    """A day or a moment, which `moment` places in a zone."""
    try:
        if not isinstance(value, str) or not _TIME.fullmatch(value := value.strip().upper()):
            raise ValueError
        time = datetime.fromisoformat(value) if value[10:] else date.fromisoformat(value)
    except ValueError:
        raise ValueError(
            f"must be like 2026-03-01 or 2026-03-01T21:00, not {f.quoted(value)}"
        ) from None
    if not 1970 <= time.year <= 2200:
        raise ValueError("must be in the years 1970 to 2200")
    return time


def read_day(value: object) -> date:
    if isinstance(day := read_time(value), datetime):
        raise ValueError("must be a day, like 2026-03-01")
    return day


def read_amount(value: object) -> Decimal:
    amount = f.read_decimal(value)
    if amount.adjusted() > 15:
        raise ValueError("is too large")
    return amount


def read_stake(value: object) -> Decimal:
    if (stake := read_amount(value)) < 0:
        raise ValueError("is below zero")
    return stake


def moment(time: date | datetime | None, is_an_end: bool = False) -> datetime | None:
    """A period that ends on a day takes in that day."""
    if time is None:
        return None
    if not isinstance(time, datetime):
        time = datetime.combine(time + timedelta(is_an_end), datetime.min.time())
    return (time if time.tzinfo else time.replace(tzinfo=zone())).astimezone(UTC)


class InAZone(Schema):
    zone = part(read_typed_zone, "For times that name none, such as Europe/Malta or +01:00.")

    @post_load
    def _take_zone(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        g.zone = data.pop("zone")
        return self.in_the_zone(data)

    def in_the_zone(self, data: dict[str, Any]) -> dict[str, Any]:
        return data


class RoundFilters(InAZone):
    q = text("A whole round id, SOURCE/ID or player id.", limit=MAX_REFERENCE_LENGTH)
    player = text()
    start = part(read_time, "Played, or else recorded, from this day or time.", data_key="from")
    end = part(read_time, "Before this time, or up to the end of this day.", data_key="to")
    table = text()
    source = text()
    ruleset = text(limit=2 * f.MAX_TEXT_LENGTH)
    verdict = choice(get_args(Outcome))
    status = choice(get_args(Status))
    book = choice(get_args(Book))
    import_id = text("The import that recorded it.", data_key="import")
    unchecked = choice(UNCHECKED, "This check could not be made.")
    currency = part(lambda code: f.read_text(code).upper())
    min_stake = part(read_stake, "Staked in one currency: by the player asked for, or by all.")
    max_stake = part(read_stake)
    kind = choice(KINDS, "It has a finding of this kind.")
    incident = text("It has a finding in this incident.")
    state = choice(STATES, "It has a finding in this state.")
    owed = choice(OWED, "It has an unresolved finding that leaves a player so.")
    cursor = cursor(2)

    def in_the_zone(self, data: dict[str, Any]) -> dict[str, Any]:
        rest: dict[str, Any] = {
            name: data.pop(name) for name in ("cursor", "limit") if name in data
        }
        data |= {"start": moment(data["start"]), "end": moment(data["end"], is_an_end=True)}
        if data["start"] and data["end"] and data["start"] > data["end"]:
            raise ValidationError("is before the start", "to")
        return {"filters": Filters(**data), **rest}


class RoundAddress(Schema):
    # In the query, not the path: an id may hold anything, and browsers rewrite `..` in a path.
    source = f.Source(**_about("Needed where two sources share the id."))
    id = f.Text(required=True, metadata={"type": "string"})

    @post_load
    def _as_reference(self, data: dict[str, Any], **_: Any) -> str:
        return "/".join(filter(None, (data["source"], data["id"])))


class WrongFieldsError(InputError):
    def __init__(self, problems: list[tuple[str, str]]) -> None:
        self.names = {name for name, _ in problems}
        causes = (f"“{name}” {cause}" for name, cause in problems)
        super().__init__(f"The field {'; '.join(causes)}.")


def from_address(schema: type[Schema] = InAZone, **fields: Any) -> Any:
    """Read the query, less any filters that were refused and are being shown back in their form."""
    refused = g.get("refused_filters", ()) if issubclass(schema, InAZone) else ()
    values = {name: value for name, value in request.args.items() if name not in refused}
    reader = _reader(schema, fields)
    note_used(*(field.data_key or name for name, field in reader.fields.items()))
    return _load(reader, values)


def from_form(**fields: Any) -> Any:
    return _load(_reader(Schema, fields), request.form)


def _reader(schema: type[Schema], fields: dict[str, Any]) -> Schema:
    return (schema.from_dict(fields) if fields else schema)(unknown=EXCLUDE)


def _load(reader: Schema, values: Any) -> Any:
    """A field that was left empty was not given."""
    given = {name: value for name, value in values.items() if value.strip()}
    try:
        return reader.load(given)
    except ValidationError as error:
        raise WrongFieldsError(list(f.problems(error.messages))) from None

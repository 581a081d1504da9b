"""Read an address or a form through marshmallow. Schemas that several routes use are here too."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any, get_args

from flask import g, request
from marshmallow import EXCLUDE, Schema, ValidationError, post_load

from domain.errors import InputError
from domain.events import Book
from domain.rounds.record import Status
from importers.parsing.fields import MAX_TEXT_LENGTH, problems, read_text
from projections.findings.resolution import State
from projections.queries.search import OWED, Filters
from replay.verdict import KINDS, UNCHECKED, Outcome
from web.requests import fields
from web.requests.context import zone
from web.requests.fields import choice, parsed, read_stake, read_time, text
from web.requests.ignored_parameters import note_used
from web.requests.zones import read_typed_zone

FINDING_STATES = ("unresolved", *get_args(State))


class WrongFieldsError(InputError):
    """A page's address or form has wrong fields. `names` says which."""

    def __init__(self, causes: dict[str, str]) -> None:
        self.names = set(causes)
        sentences = (f"“{name}” {cause}" for name, cause in causes.items())
        super().__init__(f"The field {'; '.join(sentences)}.")


class ZonedAddress(Schema):
    """An address that may name the time zone in which its times are read and shown."""

    zone = parsed(read_typed_zone, "For times that name none, such as Europe/Malta or +01:00.")

    @post_load
    def _set_zone(self, data: dict[str, Any], **_: Any) -> dict[str, Any]:
        g.zone = data.pop("zone")
        return self.finish(data)

    def finish(self, data: dict[str, Any]) -> dict[str, Any]:
        """Work out what depends on the zone, which is now set. Subclasses override this."""
        return data


def from_address(schema: type[Schema] = ZonedAddress, **more_fields: Any) -> Any:
    """Read the query, less any filters that were refused and are being shown back in their form."""
    refused = g.get("refused_filters", ()) if issubclass(schema, ZonedAddress) else ()
    reader = (schema.from_dict(more_fields) if more_fields else schema)(unknown=EXCLUDE)
    note_used(*(field.data_key or name for name, field in reader.fields.items()))
    return _load(reader, (pair for pair in request.args.items() if pair[0] not in refused))


def from_form(**form_fields: Any) -> Any:
    """Read these fields of the posted form into a dict."""
    return _load(Schema.from_dict(form_fields)(unknown=EXCLUDE), request.form.items())


def _load(reader: Schema, sent: Iterable[tuple[str, str]]) -> Any:
    """Load what was sent. A blank value counts as left out, unless its field takes it as it is."""
    given = {
        name: value
        for name, value in sent
        if value.strip() or isinstance(reader.fields.get(name), fields.Verbatim | fields.Checkbox)
    }
    try:
        return reader.load(given)
    except ValidationError as error:
        raise WrongFieldsError(dict(problems(error.messages))) from None


def to_utc(time: date | datetime | None, *, end_of_day: bool = False) -> datetime | None:
    """Convert a day or time in the request's zone. A day means its start, or else its end."""
    if time is None:
        return None
    if not isinstance(time, datetime):
        day = time + timedelta(days=1) if end_of_day else time
        time = datetime.combine(day, datetime.min.time())
    return (time if time.tzinfo else time.replace(tzinfo=zone())).astimezone(UTC)


class RoundFilters(ZonedAddress):
    """The address of a list of rounds. It loads as `filters`, with any `cursor` and `limit`."""

    q = text("A whole round id, SOURCE/ID or player id.", limit=fields.MAX_REFERENCE_LENGTH)
    player = text()
    start = parsed(read_time, "Played, or else recorded, from this day or time.", data_key="from")
    end = parsed(read_time, "Before this time, or up to the end of this day.", data_key="to")
    table = text()
    source = text()
    ruleset = text(limit=2 * MAX_TEXT_LENGTH)
    verdict = choice(get_args(Outcome))
    status = choice(get_args(Status))
    book = choice(get_args(Book))
    import_id = parsed(read_text, "The import that recorded it.", data_key="import")
    unchecked = choice(UNCHECKED, "This check could not be made.")
    currency = parsed(lambda code: read_text(code).upper())
    min_stake = parsed(read_stake, "Staked in one currency: by the player asked for, or by all.")
    max_stake = parsed(read_stake)
    kind = choice(KINDS, "It has a finding of this kind.")
    incident = text("It has a finding in this incident.")
    state = choice(FINDING_STATES, "It has a finding in this state.")
    owed = choice(OWED, "It has an unresolved finding that leaves a player so.")
    cursor = fields.cursor(2)

    def finish(self, data: dict[str, Any]) -> dict[str, Any]:
        paging: dict[str, Any] = {
            name: data.pop(name) for name in ("cursor", "limit") if name in data
        }
        data |= {"start": to_utc(data["start"]), "end": to_utc(data["end"], end_of_day=True)}
        if data["start"] and data["end"] and data["start"] > data["end"]:
            raise ValidationError("is before the start", "to")
        return {"filters": Filters(**data), **paging}


class RoundAddress(Schema):
    """The address of one round. It loads as the text ID, or SOURCE/ID."""

    # In the query, not the path: an id may hold anything, and browsers rewrite `..` in a path.
    source = fields.source("Needed where two sources share the id.")
    id = text(required=True)

    @post_load
    def _as_reference(self, data: dict[str, Any], **_: Any) -> str:
        return "/".join(filter(None, (data["source"], data["id"])))

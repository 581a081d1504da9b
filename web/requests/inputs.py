"""Read an address or a form through marshmallow."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any

from flask import g, request
from marshmallow import EXCLUDE, Schema, ValidationError, post_load

from domain.errors import InputError
from importers.parsing.fields import problems
from web.requests import fields
from web.requests.context import zone
from web.requests.fields import parsed
from web.requests.ignored_parameters import note_used
from web.requests.zones import read_typed_zone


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

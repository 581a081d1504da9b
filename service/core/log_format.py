"""Turn a log record into one line of JSON, with nothing in it that a library or an error quoted."""

from datetime import UTC, datetime

from structlog.processors import JSONRenderer
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict

from service.core.logs import LOGGER_NAME, error_fields, level_of
from service.core.redaction import library_message


def _safe_fields(_logger: object, _method: str, given: EventDict) -> EventDict:
    """Start the line afresh, from only those parts of the record that are known to be safe."""
    record = given["_record"]
    if record.name == LOGGER_NAME:
        fields = {"event": given["event"], **record.fields}
    else:
        message = library_message(record.msg, given["positional_args"])
        fields = {"event": "library", "logger": record.name, "message": message}
    if request_id := getattr(record, "request_id", None):
        fields["request_id"] = request_id
    if "exc_info" in given and (error := given["exc_info"][1]):
        fields |= error_fields(error)
    return {"level": level_of(record.levelno), **fields}


def _with_time(_logger: object, _method: str, fields: EventDict) -> EventDict:
    """Put the time first, in milliseconds, which structlog's own `TimeStamper` cannot do."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {"time": time, **fields}


FORMATTER = ProcessorFormatter(
    # Without a default, a value that is not JSON is an error. Its repr could show anything.
    processors=[_safe_fields, _with_time, JSONRenderer(default=None)],
    use_get_message=False,
    pass_foreign_args=True,
)

"""Times are UTC, and are written in RFC 3339."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def parse_time(text: str) -> datetime:
    """Parse an ISO 8601 time and convert it to UTC. A time that names no zone stays naive."""
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return time.astimezone(UTC) if time.tzinfo else time
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:40]!r} is not a time such as 2026-03-01T20:15:00Z") from None


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")


def time_in_words(time: datetime) -> str:
    return f"{time.astimezone(UTC).isoformat(' ', 'seconds')[:19]} UTC"


def to_microseconds(time: datetime) -> int:
    """Return the microseconds since 1970, which is how the views store a time."""
    return (time - _EPOCH) // _MICROSECOND


def from_microseconds(microseconds: int) -> datetime:
    return _EPOCH + microseconds * _MICROSECOND

"""The times at which a source's files are due, such as `06:00`, `mon-fri 06:00` or `:15`."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

MAX_DUE_TIMES = 50  # Of one source.

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = "|".join(_WEEKDAYS)
_DUE_TIME = re.compile(
    rf"(?:(?P<first>{_WEEKDAY})(?:-(?P<last>{_WEEKDAY}))? )?"
    r"(?P<hour>[01]?[0-9]|2[0-3])?:(?P<minute>[0-5][0-9])"
)


class _DueTime(NamedTuple):
    weekdays: list[int]
    hours: list[int]
    minute: int


def read_due_time(text: str) -> str:
    """Return a due time in its stored form. Raises ValueError."""
    stored = " ".join(text.lower().split())
    _parse(stored)
    return stored


def due_time_in_words(stored: str) -> str:
    """Describe a due time: "every day at 06:00", "Mon-Fri at 06:00" or "every hour at :15"."""
    days, _, clock = stored.rpartition(" ")
    if clock.startswith(":"):
        return f"every hour at {clock}{f', {days.title()}' if days else ''}"
    return f"{days.title() or 'every day'} at {clock}"


def due_between(
    due_times: Iterable[str], zone: tzinfo, after: datetime, until: datetime
) -> Iterator[datetime]:
    """Yield in order the moments after `after` and up to `until` at which a file is due."""
    parsed = list(map(_parse, due_times))
    day, last_day = after.astimezone(zone).date(), until.astimezone(zone).date()
    while parsed and day <= last_day:
        yield from (due for due in _due_on(day, parsed, zone) if after < due <= until)
        day += timedelta(days=1)


def _due_on(day: date, due_times: Iterable[_DueTime], zone: tzinfo) -> list[datetime]:
    return sorted(
        {
            datetime.combine(day, time(hour, due.minute), zone).astimezone(UTC)
            for due in due_times
            if day.weekday() in due.weekdays
            for hour in due.hours
        }
    )


def _parse(stored: str) -> _DueTime:
    if not (match := _DUE_TIME.fullmatch(stored)):
        raise ValueError(
            f"{stored[:40]!r} is not a due time: write 06:00 for every day, 'mon 06:00' or "
            "'mon-fri 06:00' for some days, or :15 for every hour"
        )
    first = _WEEKDAYS.index(match["first"] or "mon")
    last = _WEEKDAYS.index(match["last"] or match["first"] or "sun")
    weekdays = [(first + days) % 7 for days in range((last - first) % 7 + 1)]
    hours = [int(match["hour"])] if match["hour"] else list(range(24))
    return _DueTime(weekdays, hours, int(match["minute"]))

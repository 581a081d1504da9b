"""Parse dates, times and time zones in the ways that people and programs write them.

dateutil's parser is not used: it fills in what is missing, and swaps day and month when one does
not fit.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from importers.parsing.fields import quoted

Order = Literal["dmy", "mdy", "ymd"]  # Of the day, month and year in a date in figures.
Date = tuple[int, int, int]  # Year, month and day.

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:letters]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for letters in (3, 4, len(name))
}
_ORDER_IN_WORDS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
# Names with one meaning in today's time zone database. BST, CST, IST and PST have several.
_HOURS_EAST = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "est": -5, "edt": -4, "pdt": -7,
}  # fmt: skip
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?)(?::?([0-5]\d))?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII)
_CLOCK = (
    r"(?:(?:t|,? (?:at )?|[:_])(?P<hour>\d\d?)(?P<colon>[:.])(?P<minute>\d\d)"
    r"(?:(?P=colon)(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>[a-z]{1,4}|(?:utc|gmt)? ?[+-][\d:]{1,5})?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH_NAME = r"(?P<month>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4})"
_FIGURES = r"(?P<first>\d\d?)(?P<by>[/.-])(?P<middle>\d\d?)(?P=by)(?P<last>\d{4}|\d\d)"
_IN_FIGURES = re.compile(_WEEKDAY + _FIGURES + _CLOCK, re.ASCII)
_UNAMBIGUOUS_FORMS = tuple(
    re.compile(_WEEKDAY + date + _CLOCK, re.ASCII)
    for date in (
        _YEAR + r"(?P<by>[/.-])(?P<month>\d\d?|[a-z]{3})(?P=by)(?P<day>\d\d?)",
        rf"{_DAY}[ /-]?{_MONTH_NAME},?[ /-]?(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH_NAME} {_DAY},? {_YEAR}",
    )
)
# As `date` prints it.
_YEAR_LAST = re.compile(r"^([a-z ]+ \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$")
_NUMBER = re.compile(r"(\d{1,19})(?:[.,](\d{1,15}))?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:[t _]?(\d{4}|\d{6})(z|[+-]\d{4})?)?", re.ASCII)
# The microseconds in one unit of a Unix time, by its number of digits.
_UNIX_UNITS: dict[int, int | Decimal] = {
    9: 10**6,
    10: 10**6,
    13: 10**3,
    16: 1,
    19: Decimal("0.001"),
}
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a sheet's dates have no zone)


@lru_cache(maxsize=64)  # Listing the zones walks a folder.
def read_zone(name: str) -> tzinfo:
    """Read a zone such as `Europe/Malta`, `UTC` or `+01:00`, in any case. Raises ValueError."""
    text = name.strip().lower()
    if text in ("utc", "z"):
        return UTC
    if (offset := _OFFSET.fullmatch(text)) and int(offset[2]) < 15:
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-east if offset[1] == "-" else east)
    if known := next((zone for zone in available_timezones() if zone.lower() == text), None):
        return ZoneInfo(known)
    raise ValueError(f"unknown time zone {quoted(name)}: write one like Europe/Malta or +01:00")


def dates_by_order(text: str) -> dict[Order, Date]:
    """Return what a date in figures means under each order that gives a real date."""
    match = _IN_FIGURES.fullmatch(_normalised(text))
    return _dates_by_order(match) if match else {}


def likely_orders(text: str) -> list[Order]:
    """Return the orders that a date in figures may plausibly be in.

    With dots the day comes first, and only with hyphens does the year.
    """
    found, match = dates_by_order(text), _IN_FIGURES.fullmatch(_normalised(text))
    if match and match["by"] == "." and "dmy" in found:
        return ["dmy"]
    return [order for order in found if order != "ymd" or (match and match["by"] == "-")]


def ambiguity_message(text: str) -> str:
    """Return the message for a date whose meaning depends on the order."""
    found = dates_by_order(text)
    dates = " or ".join("{}-{:02}-{:02}".format(*found[order]) for order in likely_orders(text))
    options = " or ".join(f"--date-order {order}" for order in likely_orders(text))
    return f"{quoted(text)} is {dates}: say which with {options}"


class TimeReader:
    """Reads the times of one file. `note` is told of each order or zone that was assumed."""

    def __init__(
        self, order: Order | None, zone: tzinfo | None, note: Callable[[str], None]
    ) -> None:
        self.order = order
        self._zone = zone or UTC
        self._note = note
        self._zone_note = f"Times without a zone were taken as {self._zone}" + (
            "." if zone else "; --timezone names another."
        )

    def read(self, value: object) -> datetime:
        """Return the time in UTC. Raises ValueError."""
        try:
            time = value if isinstance(value, datetime) else self._parse(value)
        except (OverflowError, LookupError):
            time = None
        if time is None or not 1970 <= time.year <= 2200:
            raise ValueError(f"{quoted(value)} is not a time such as 2026-03-01T20:15:00Z")
        return (time if time.tzinfo else self._in_default_zone(time)).astimezone(UTC)

    def _parse(self, value: object) -> datetime | None:
        if type(value) not in (str, int, Decimal):
            return None
        text = str(value)
        if _ISO.fullmatch(text):
            return _if_valid(datetime.fromisoformat, text)
        text = _YEAR_LAST.sub(r"\1 \3 \2", _normalised(text))
        if compact := _COMPACT.fullmatch(text):
            iso = f"{compact[1]}T{compact[2] or '00'}{compact[3] or ''}".upper()
            return _if_valid(datetime.fromisoformat, iso)
        if number := _NUMBER.fullmatch(text):
            return _from_number(number[1], number[2] or "")
        if match := _IN_FIGURES.fullmatch(text):
            return self._with_clock(
                self._date_in_figures(str(value), _dates_by_order(match)), match
            )
        for form in _UNAMBIGUOUS_FORMS:
            if match := form.fullmatch(text):
                date = _year(match["year"]), _month(match["month"]), int(match["day"])
                return self._with_clock(date, match)
        return None

    def _date_in_figures(self, text: str, found: dict[Order, Date]) -> Date:
        if self.order and found and self.order not in found:
            raise ValueError(f"{quoted(text)} is not a date in the order {self.order}")
        choices = [self.order] if self.order else likely_orders(text)
        if len({found[order] for order in choices}) > 1:
            raise ValueError(ambiguity_message(text))
        self._note(f"Dates in figures were read as {_ORDER_IN_WORDS[choices[0]]}.")
        return found[choices[0]]

    def _with_clock(self, date: Date, clock: re.Match[str]) -> datetime | None:
        hour, minute, second = (int(part or 0) for part in clock.group("hour", "minute", "second"))
        if clock["half"]:
            if not 1 <= hour <= 12:
                return None
            hour = hour % 12 + 12 * (clock["half"] == "p")
        microsecond = int((clock["fraction"] or "").ljust(6, "0")[:6])
        time = _if_valid(datetime, *date, hour, minute, second, microsecond)
        if time is None or not (name := clock["zone"]):
            return time
        zone = self._abbreviated_zone(name, time) if name.isalpha() else read_zone(name)
        return time.replace(tzinfo=zone)

    def _abbreviated_zone(self, name: str, time: datetime) -> tzinfo:
        """Return the offset that an abbreviation stands for. The user's zone is asked first."""
        # Australians shorten AEST to EST.
        abbreviations = name.upper(), f"A{name.upper()}"
        winter_and_summer = (time.replace(month=month, day=1) for month in (1, 7))
        for moment in time, time.replace(fold=1), *winter_and_summer:
            local = moment.replace(tzinfo=self._zone)
            if local.tzname() in abbreviations:
                return timezone(local.utcoffset() or timedelta())
        if name in _HOURS_EAST:
            return timezone(timedelta(hours=_HOURS_EAST[name]))
        raise ValueError(
            f"the zone {name.upper()} is not known, or has several meanings: name its place with "
            "--timezone, or write its offset, such as -08:00"
        )

    def _in_default_zone(self, time: datetime) -> datetime:
        """Give a time without a zone the user's, unless the clocks skipped or repeated it."""
        self._note(self._zone_note)
        first, second = (time.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1))
        if first.utcoffset() != second.utcoffset():
            raise ValueError(
                f"the clocks changed at about {time} in {self._zone}: say which is meant with "
                f"--timezone {first:%z} or --timezone {second:%z}"
            )
        return first


def _normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:100]).lower().split())


def _if_valid(make: Callable[..., datetime], *parts: object) -> datetime | None:
    try:
        return make(*parts)
    except ValueError:
        return None


def _year(text: str) -> int:
    return int(text) + (2000 if len(text) <= 2 else 0)


def _month(text: str) -> int:
    return int(text) if text.isdigit() else _MONTH_NUMBERS[text]


def _dates_by_order(match: re.Match[str]) -> dict[Order, Date]:
    first, middle, last = match.group("first", "middle", "last")
    dates: dict[Order, Date] = {
        "dmy": (_year(last), int(middle), int(first)),
        "mdy": (_year(last), int(first), int(middle)),
    }
    if len(first) == len(last):
        dates["ymd"] = _year(first), int(middle), int(last)
    return {order: date for order, date in dates.items() if _if_valid(datetime, *date)}


def _from_number(whole: str, fraction: str) -> datetime:
    """Read a Unix time or one of Excel's dates. Raises LookupError if it is neither."""
    number = Decimal(f"{whole}.{fraction}")
    if len(whole) == 5:  # Excel's days. Saved as text, they keep the second at best.
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    since = timedelta(microseconds=int(number * _UNIX_UNITS[len(whole)]))
    return datetime(1970, 1, 1, tzinfo=UTC) + since

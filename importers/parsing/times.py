"""Times in their usual spellings.

Not dateutil's parser: it fills in what is missing, and swaps day and month when one does not fit.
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

Order = Literal["dmy", "mdy", "ymd"]

_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:n]: at for at, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, len(name))}
# Names with one meaning in today's time zone database. BST, CST, IST and PST have several.
_HOURS_EAST = {
    **{"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3},
    **{"est": -5, "edt": -4, "pdt": -7},
}
_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-])(\d\d?)(?::?([0-5]\d))?")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII)
_CLOCK = (
    r"(?:(?:t|,? (?:at )?|[:_])(?P<hour>\d\d?)(?P<s>[:.])(?P<minute>\d\d)"
    r"(?:(?P=s)(?P<second>\d\d)(?:[.,](?P<part>\d{1,9}))?)? ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>[a-z]{1,4}|(?:utc|gmt)? ?[+-][\d:]{1,5})?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _NAME, _YEAR = (
    r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?",
    r"(?P<month>[a-z]{3,9})\.?",
    r"(?P<year>\d{4})",
)
_IN_FIGURES, *_OTHERS = (
    re.compile(_WEEKDAY + date + _CLOCK, re.ASCII)
    for date in (
        r"(?P<a>\d\d?)(?P<by>[/.-])(?P<b>\d\d?)(?P=by)(?P<c>\d{4}|\d\d)",
        _YEAR + r"(?P<by>[/.-])(?P<month>\d\d?|[a-z]{3})(?P=by)(?P<day>\d\d?)",
        rf"{_DAY}[ /-]?{_NAME},?[ /-]?(?P<year>\d{{4}}|\d\d)",
        rf"{_NAME} {_DAY},? {_YEAR}",
    )
)
# As `date` prints it.
_YEAR_LAST = re.compile(r"^([a-z ]+ \d\d?) (\d\d:\d\d:\d\d(?: \S+)?) (\d{4})$")
_NUMBER = re.compile(r"(\d{1,19})(?:[.,](\d{1,15}))?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:[t _]?(\d{4}|\d{6})(z|[+-]\d{4})?)?", re.ASCII)
_UNIX_DIGITS: dict[int, int | Decimal] = {
    9: 10**6,
    10: 10**6,
    13: 10**3,
    16: 1,
    19: Decimal("0.001"),
}  # To microseconds.
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001 (a sheet's dates have no zone)


@lru_cache(maxsize=64)  # Listing the zones walks a folder.
def read_zone(name: str) -> tzinfo:
    """Raises ValueError."""
    text = name.strip().lower()
    if text in ("utc", "z"):
        return UTC
    if (offset := _OFFSET.fullmatch(text)) and int(offset[2]) < 15:
        east = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-east if offset[1] == "-" else east)
    if known := next((zone for zone in available_timezones() if zone.lower() == text), None):
        return ZoneInfo(known)
    raise ValueError(f"unknown time zone {quoted(name)}: write one like Europe/Malta or +01:00")


def orders(text: str) -> dict[Order, tuple[int, int, int]]:
    """A date in figures as year, month and day, under each order that it allows."""
    match = _IN_FIGURES.fullmatch(_tidy(text))
    return _orders(match) if match else {}


def likely(text: str) -> list[Order]:
    """The orders in which anyone would write it so."""
    found, match = orders(text), _IN_FIGURES.fullmatch(_tidy(text))
    if match and match["by"] == "." and "dmy" in found:
        return ["dmy"]
    return [order for order in found if order != "ymd" or (match and match["by"] == "-")]


def two_readings(text: str) -> str:
    found = orders(text)
    dates = " or ".join("{}-{:02}-{:02}".format(*found[order]) for order in likely(text))
    options = " or ".join(f"--date-order {order}" for order in likely(text))
    return f"{quoted(text)} is {dates}: say which with {options}"


class TimeReader:
    def __init__(
        self, order: Order | None, zone: tzinfo | None, note: Callable[[str], None]
    ) -> None:
        self.order = order
        self._zone = zone or UTC
        self._note = note
        self._in_zone = f"Times without a zone were taken as {self._zone}" + (
            "." if zone else "; --timezone names another."
        )

    def read(self, value: object) -> datetime:
        """In UTC. Raises ValueError."""
        try:
            time = value if isinstance(value, datetime) else self._parse(value)
        except (OverflowError, LookupError):
            time = None
        if time is None or not 1970 <= time.year <= 2200:
            raise ValueError(f"{quoted(value)} is not a time such as 2026-03-01T20:15:00Z")
        return (time if time.tzinfo else self._place(time)).astimezone(UTC)

    def _parse(self, value: object) -> datetime | None:
        if type(value) not in (str, int, Decimal):
            return None
        text = str(value)
        if _ISO.fullmatch(text):
            return _possible(datetime.fromisoformat, text)
        text = _YEAR_LAST.sub(r"\1 \3 \2", _tidy(text))
        if compact := _COMPACT.fullmatch(text):
            return _possible(
                datetime.fromisoformat,
                "{}T{}{}".format(compact[1], compact[2] or "00", compact[3] or "").upper(),
            )
        if number := _NUMBER.fullmatch(text):
            return _from_number(number[1], number[2] or "")
        if match := _IN_FIGURES.fullmatch(text):
            return self._at(self._date_in_figures(str(value), _orders(match)), match)
        for form in _OTHERS:
            if match := form.fullmatch(text):
                month = int(match["month"]) if match["month"].isdigit() else _MONTH[match["month"]]
                return self._at((_year(match["year"]), month, int(match["day"])), match)
        return None

    def _date_in_figures(
        self, text: str, found: dict[Order, tuple[int, int, int]]
    ) -> tuple[int, int, int]:
        if self.order and found and self.order not in found:
            raise ValueError(f"{quoted(text)} is not a date in the order {self.order}")
        choices = [self.order] if self.order else likely(text)
        if len({found[order] for order in choices}) > 1:
            raise ValueError(two_readings(text))
        words = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}
        self._note(f"Dates in figures were read as {words[choices[0]]}.")
        return found[choices[0]]

    def _at(self, date: tuple[int, int, int], clock: re.Match[str]) -> datetime | None:
        hour, minute, second = (int(x or 0) for x in clock.group("hour", "minute", "second"))
        if clock["half"]:
            if not 1 <= hour <= 12:
                return None
            hour = hour % 12 + 12 * (clock["half"] == "p")
        part = int((clock["part"] or "").ljust(6, "0")[:6])
        time = _possible(datetime, *date, hour, minute, second, part)
        if time is None or not (name := clock["zone"]):
            return time
        zone = self._abbreviated_zone(name, time) if name.isalpha() else read_zone(name)
        return time.replace(tzinfo=zone)

    def _abbreviated_zone(self, name: str, time: datetime) -> tzinfo:
        """Return the offset that an abbreviation stands for. The user's zone is asked first."""
        # Australians shorten AEST to EST.
        spellings = name.upper(), f"A{name.upper()}"
        winter_and_summer = (time.replace(month=month, day=1) for month in (1, 7))
        for moment in time, time.replace(fold=1), *winter_and_summer:
            local = moment.replace(tzinfo=self._zone)
            if local.tzname() in spellings:
                return timezone(local.utcoffset() or timedelta())
        if name in _HOURS_EAST:
            return timezone(timedelta(hours=_HOURS_EAST[name]))
        raise ValueError(
            f"the zone {name.upper()} is not known, or has several meanings: name its place with "
            "--timezone, or write its offset, such as -08:00"
        )

    def _place(self, time: datetime) -> datetime:
        self._note(self._in_zone)
        first, second = (time.replace(tzinfo=self._zone, fold=fold) for fold in (0, 1))
        if first.utcoffset() != second.utcoffset():
            raise ValueError(
                f"the clocks changed at about {time} in {self._zone}: say which is meant with "
                f"--timezone {first:%z} or --timezone {second:%z}"
            )
        return first


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text[:100]).lower().split())


def _possible(make: Callable[..., datetime], *parts: object) -> datetime | None:
    try:
        return make(*parts)
    except ValueError:
        return None


def _year(text: str) -> int:
    return int(text) + (2000 if len(text) <= 2 else 0)


def _orders(match: re.Match[str]) -> dict[Order, tuple[int, int, int]]:
    a, b, c = match.group("a", "b", "c")
    dates: dict[Order, tuple[int, int, int]] = {
        "dmy": (_year(c), int(b), int(a)),
        "mdy": (_year(c), int(a), int(b)),
    }
    if len(a) == len(c):
        dates["ymd"] = _year(a), int(b), int(c)
    return {order: date for order, date in dates.items() if _possible(datetime, *date)}


def _from_number(whole: str, fraction: str) -> datetime | None:
    number = Decimal(f"{whole}.{fraction}")
    if len(whole) == 5:  # Excel's days. Saved as text, they keep the second at best.
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    since = timedelta(microseconds=int(number * _UNIX_DIGITS[len(whole)]))
    return datetime(1970, 1, 1, tzinfo=UTC) + since

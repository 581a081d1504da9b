"""Periods of whole days in a time zone, and how times and zones are written in reports."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo

from domain.errors import InputError
from projections.db.rollups import ALL_TIME, QUARTER, Period
from projections.ledger.revenue import midnight

YEARS = range(1970, 2201)
# The name that some systems have for their own zone. Another machine would give other figures.
MACHINE_ZONE = "localtime"


@dataclass(frozen=True)
class Days:
    """The days from `first` to `last`, both included."""

    first: date
    last: date
    zone: tzinfo

    def __post_init__(self) -> None:
        if not (self.first.year in YEARS and self.last.year in YEARS):
            raise InputError(f"A period has to be in the years {YEARS[0]} to {YEARS[-1]}.")
        if any(edge % QUARTER for edge in self.period):
            raise InputError(f"The zone {self.zone} is not whole quarters of an hour from UTC.")

    @property
    def period(self) -> Period:
        return period_of(self.first, self.last, self.zone)

    @property
    def in_words(self) -> str:
        days = self.first if self.first == self.last else f"{self.first} to {self.last}"
        return f"{days}, in the time zone {zone_name(self.zone)}"

    def clock(self, time: datetime | None) -> str:
        return clock(time, self.zone)


def period_of(first: date | None, last: date | None, zone: tzinfo) -> Period:
    """Return the time from one day through another. Without a day, that end is open."""
    if first and last and first > last:
        raise InputError(f"The period ends on {last}, before it begins on {first}.")
    start = midnight(first, zone) if first else ALL_TIME[0]
    end = midnight(last + timedelta(1), zone) if last and last < date.max else ALL_TIME[1]
    return start, end


def clock(time: datetime | None, zone: tzinfo) -> str:
    """Write a time in the zone, to the second and with its offset. None is written as nothing."""
    return "" if time is None else time.astimezone(zone).isoformat(" ", "seconds")


def zone_name(zone: tzinfo) -> str:
    """Return the zone's name in a form that `read_zone` reads back."""
    return str(zone).removeprefix("UTC") or "UTC"

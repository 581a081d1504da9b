"""What was staked and paid, and what the house took."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.money import Currency
from domain.postings import NOT_BETS
from domain.times import from_microseconds, to_microseconds
from projections.db.rollups import ALL_TIME, DAY, Period, totals_in
from projections.ledger.tables import REVENUE
from projections.queries.accounts import Movements

_c = REVENUE.c


class Takings(NamedTuple):
    """Of bets that were settled. An adjustment counts as paid."""

    currency: Currency
    staked: int
    paid: int

    @property
    def revenue(self) -> int:
        return self.staked - self.paid


def takings_by(
    connection: Connection, by: str, period: Period, book: str
) -> Iterator[tuple[tuple[str, ...], Takings]]:
    """`by` names columns, the last of them `kind`."""
    where = _c.book == book, _c.kind.not_in(NOT_BETS[:2])
    found = totals_in(connection, REVENUE, period, f"{by} currency digits", *where)
    for (*key, code, digits), (_, _, house, paid) in found.items():
        paid = -house if key[-1] == "adjustment" else paid
        if house or paid:
            yield tuple(key), Takings(Currency(code, digits), house + paid, paid)


def all_accounts(connection: Connection, period: Period, book: str) -> dict[Currency, Movements]:
    """Every player's movements together."""
    found: dict[Currency, Movements] = {}
    for within in (ALL_TIME[0], period[0]), period:
        totals = totals_in(connection, REVENUE, within, "currency digits kind", _c.book == book)
        for (code, digits, kind), (entries, to_player, _, paid) in totals.items():
            moved = found.setdefault(Currency(code, digits), Movements())
            if within is period:
                moved.add(kind, entries, to_player, paid)
            else:
                moved.opening += to_player
    return dict(sorted(found.items()))


def days_with_money(
    connection: Connection, first: date, last: date, zone: tzinfo, book: str
) -> Iterator[date]:
    """The days in that zone on which any may have moved, so that the others cost nothing."""
    day = first
    while day <= last:
        start = midnight(day, zone)
        later = _c.span == DAY, _c.start_us >= start - start % DAY, _c.book == book
        found = connection.scalar(select(_c.start_us).where(*later).order_by(_c.start_us).limit(1))
        if found is None or found > midnight(last, zone) + 2 * DAY:
            return
        day = max(day, from_microseconds(found).astimezone(zone).date())
        if day <= last:
            yield day
        day += timedelta(days=1)


def midnight(day: date, zone: tzinfo) -> int:
    return to_microseconds(datetime.combine(day, time(), zone))

"""Read the house's revenue: what was staked, less what was paid."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from domain.money import Currency
from domain.times import from_microseconds, to_microseconds
from projections.db.reading import within
from projections.db.rollups import DAY, Period
from projections.ledger.cuts import Cut, totals_of_cut
from projections.ledger.tables import LEDGER, REVENUE


class Revenue(NamedTuple):
    """The money of bets that were settled. An adjustment counts as paid."""

    currency: Currency
    staked: int
    paid: int

    @property
    def net(self) -> int:
        return self.staked - self.paid


def revenue_by(
    connection: Connection, columns: str, period: Period, book: str, cut: Cut
) -> Iterator[tuple[tuple[str, ...], Revenue]]:
    """Yield the revenue for each value of the named columns, the last of which must be `kind`."""
    found = totals_of_cut(connection, period, book, f"{columns} currency digits", cut)
    for (*key, code, digits), (_, _, house, paid) in found.items():
        paid = -house if key[-1] == "adjustment" else paid
        if house or paid:  # Deposits and withdrawals have neither.
            yield tuple(key), Revenue(Currency(code, digits), staked=house + paid, paid=paid)


def revenue_entries(period: Period) -> ColumnElement[bool]:
    """Return the condition on the ledger's entries that a period's revenue is made of."""
    entry = LEDGER.c
    return within(entry.at_us, period) & ((entry.house != 0) | (entry.paid != 0))


def days_with_money(
    connection: Connection, first: date, last: date, zone: tzinfo, book: str
) -> Iterator[date]:
    """Yield the zone's days on which money may have moved, so that the others cost nothing."""
    rollup = REVENUE.c
    day = first
    while day <= last:
        start = midnight(day, zone)
        later = rollup.span == DAY, rollup.start_us >= start - start % DAY, rollup.book == book
        query = select(rollup.start_us).where(*later).order_by(rollup.start_us).limit(1)
        next_us = connection.scalar(query)
        if next_us is None or next_us > midnight(last, zone) + 2 * DAY:
            return
        day = max(day, from_microseconds(next_us).astimezone(zone).date())
        if day <= last:
            yield day
        day += timedelta(days=1)


def midnight(day: date, zone: tzinfo) -> int:
    """Return when a day starts in a zone, in microseconds."""
    return to_microseconds(datetime.combine(day, time(), zone))

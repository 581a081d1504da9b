"""Work out all that was paid over all that was staked in the last 30 days."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from projections.db.bulk import rows_where
from projections.db.columns import from_json
from projections.fairness.queries import FairnessScope
from projections.fairness.returns import (
    By,
    ReturnRow,
    group_name,
    group_of,
    return_json,
    whole_days,
)
from projections.fairness.tables import MONITOR_DAYS
from replay.fairness.returns import Payout, payouts_of
from replay.fairness.sums import Sums, add_all

DAYS = 30
WHAT_IT_COUNTS = (
    "This counts every stake, with doubles, splits and insurance in the main bet's, so it differs "
    "from the return on opening stakes. Void and open rounds are left out, and days are in UTC. "
    "The band holds the true figure 19 times in 20, so an expected figure outside it is no alarm "
    "by itself. The main bet has no expected figure on this basis."
)


class PayoutRow(NamedTuple):
    """Paid over staked for one bet and currency, at one table or under one ruleset."""

    scope: FairnessScope  # Any one of them, where the row is of a whole ruleset.
    by: By
    figures: Payout

    @property
    def name(self) -> str:
        return group_name(self.scope, self.by)

    @property
    def band_in_words(self) -> str:
        band = self.figures.band
        return f"{band[0]:.2%} to {band[1]:.2%}" if band else f"none: {self.figures.why_no_band}"

    @property
    def expected_in_words(self) -> str:
        expected, lies = self.figures.expected, self.figures.expected_lies
        where = f", {lies} the band" if lies else ""
        return "" if expected is None else f"{expected:.2%}{where}"


class RecentPayouts(NamedTuple):
    first: date
    last: date
    rows: list[PayoutRow]


def recent_payouts(
    connection: Connection,
    scopes: Iterable[FairnessScope],
    by: By,
    now: datetime,
    until: date | None = None,
) -> RecentPayouts:
    """Return the figures of the 30 days in UTC that end today, or on `until` if that is earlier."""
    last = min(now.astimezone(UTC).date(), until or date.max)
    first = last - min(timedelta(days=DAYS - 1), last - date.min)
    groups: dict[object, tuple[FairnessScope, Sums]] = {}
    money_of = {
        scope.id: groups.setdefault(group_of(scope, by), (scope, {}))[1] for scope in scopes
    }
    day, (start, end) = MONITOR_DAYS.c, whole_days(first, last)
    query = select(day.monitor, day.money).where(day.day_us >= start, day.day_us < end)
    for monitor, money in rows_where(connection, query, day.monitor, money_of):
        add_all(money_of[monitor], from_json(money, Sums))
    rows = [
        PayoutRow(scope, by, figures)
        for scope, money in groups.values()
        for figures in payouts_of(money, scope.rules)
    ]
    return RecentPayouts(first, last, rows)


def returns_json(rows: Iterable[ReturnRow], recent: RecentPayouts) -> Iterator[dict[str, Any]]:
    """Yield each return, with the last 30 days of the same table or ruleset, bet and currency."""
    found = {_key_of(row): _figures_json(recent, row.figures) for row in recent.rows}
    for row in rows:
        yield return_json(row) | {"last_30_days": found.get(_key_of(row))}


def _key_of(row: ReturnRow | PayoutRow) -> object:
    return group_of(row.scope, row.by), row.figures.bet, row.figures.currency


def _figures_json(recent: RecentPayouts, figures: Payout) -> dict[str, Any]:
    low, high = (round(end, 6) for end in figures.band) if figures.band else (None, None)
    return {
        "from": recent.first.isoformat(),
        "to": recent.last.isoformat(),
        "bets": figures.bets,
        "staked": figures.currency.format(figures.staked),
        "paid": figures.currency.format(figures.paid),
        "paid_over_staked": round(figures.actual, 6),
        "low": low,
        "high": high,
        "why_no_band": figures.why_no_band,
        "expected": figures.expected and round(figures.expected, 6),
        "expected_lies": figures.expected_lies,
    }

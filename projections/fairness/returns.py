"""Work out the return to player, by ruleset, table, bet and period."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from domain.errors import InputError
from domain.times import from_microseconds
from projections.db.columns import from_json
from projections.db.rollups import ALL_TIME, DAY, Period
from projections.fairness.queries import FairnessScope
from projections.fairness.tables import MONITOR_BLOCKS, MONITOR_DAYS
from projections.ledger.revenue import midnight
from replay.fairness.returns import Return, returns_of
from replay.fairness.sums import Sums, add_all

Interval = Literal["day", "month"]
By = Literal["table", "ruleset"]

_MAX_POINTS = 100
_LABEL_LENGTH = {"day": len("2026-03-31"), "month": len("2026-03"), None: 0}


class ReturnRow(NamedTuple):
    """The return of one bet and currency, at one table or under one ruleset."""

    scope: FairnessScope  # Any one of them, where the row is of a whole ruleset.
    by: By
    period: str | None  # Such as 2026-03, in UTC.
    figures: Return

    @property
    def name(self) -> str:
        return group_name(self.scope, self.by)


def group_of(scope: FairnessScope, by: By) -> object:
    """Return what the scopes whose money is added up have in common."""
    return scope.id if by == "table" else (scope.book, scope.digest)


def group_name(scope: FairnessScope, by: By) -> str:
    if by == "table":
        return scope.name
    book = ", play money" if scope.book == "play" else ""
    return f"{scope.rules.name} ({scope.digest[:6]}){book}"


def whole_days(first: date | None, last: date | None) -> Period:
    """Return the period from one day to another in UTC, both included. None leaves an end open."""
    if first and last and first > last:
        raise InputError("The period ends before it starts.")
    start = midnight(first, UTC) if first else ALL_TIME[0]
    return start, midnight(last, UTC) + DAY if last else ALL_TIME[1]


def returns(
    connection: Connection,
    scopes: Iterable[FairnessScope],
    by: By = "table",
    period: Period = ALL_TIME,
    step: Interval | None = None,
) -> Iterator[ReturnRow]:
    """Yield the returns in a period of whole days, in all or for each day or month of it."""
    groups: dict[object, tuple[FairnessScope, dict[str, Sums]]] = {}
    for scope in scopes:
        _, by_label = groups.setdefault(group_of(scope, by), (scope, {}))
        for label, money in _money(connection, scope, period, step):
            add_all(by_label.setdefault(label, {}), money)
    for scope, by_label in groups.values():
        for label, money in sorted(by_label.items()):
            for figures in returns_of(money, scope.rules):
                yield ReturnRow(scope, by, label or None, figures)


def _money(
    connection: Connection, scope: FairnessScope, period: Period, step: Interval | None
) -> Iterator[tuple[str, Sums]]:
    """Yield a scope's sums, each with its day or month, or with "" if there is no step."""
    if period == ALL_TIME and step is None:
        yield "", scope.results.money
        return
    stored, length = MONITOR_DAYS.c, _LABEL_LENGTH[step]
    query = select(stored.day_us, stored.money).where(
        stored.monitor == scope.id, stored.day_us >= period[0], stored.day_us < period[1]
    )
    for label, rows in groupby(connection.execute(query), lambda row: _day(row[0])[:length]):
        # One array is decoded more quickly than each day by itself.
        days = from_json(f"[{','.join(row[1] for row in rows)}]", list[Sums])
        for key in {key for day in days for key in day}:
            columns = zip(*(day[key] for day in days if key in day), strict=True)
            yield label, {key: list(map(sum, columns))}


@lru_cache(maxsize=4096)
def _day(day_us: int) -> str:
    return from_microseconds(day_us).date().isoformat()


def running_returns(connection: Connection, scope: FairnessScope) -> list[list[Return]]:
    """Return each bet and currency's running return, at up to 100 looks and now, for a chart."""
    looks = scope.results.block  # With those before any restart.
    stride = looks // _MAX_POINTS + 1
    block = MONITOR_BLOCKS.c
    is_charted = block.block.in_(range(stride - 1, looks, stride))
    query = select(block.money).where(block.monitor == scope.id, is_charted).order_by(block.block)
    at_looks = [from_json(money, Sums) for money in connection.scalars(query)]
    # Points are keyed by the number of bets, so that a look with no new bet adds no point.
    points: dict[object, dict[int, Return]] = {
        (figures.bet, figures.currency): {}
        for figures in returns_of(scope.results.money, scope.rules)
    }
    for money in *at_looks, scope.results.money:
        for figures in returns_of(money, scope.rules):
            if figures.margin is not None:
                points[figures.bet, figures.currency][figures.bets] = figures
    return [list(of_bet.values()) for of_bet in points.values() if len(of_bet) > 1]


def return_json(row: ReturnRow) -> dict[str, Any]:
    scope, figures, is_a_table = row.scope, row.figures, row.by == "table"
    return {
        "book": scope.book,
        "source": scope.source if is_a_table else None,
        "table": scope.table if is_a_table else None,
        "ruleset": scope.rules.name,
        "ruleset_digest": scope.digest,
        "period": row.period,
        "bet": figures.bet,
        "currency": figures.currency.code,
        "bets": figures.bets,
        "staked": figures.currency.format(figures.staked),
        "net": figures.currency.format(figures.net),
        "return": round(figures.actual, 6),
        "margin": figures.margin and round(figures.margin, 6),
        "expected": figures.expected and round(figures.expected, 6),
    }

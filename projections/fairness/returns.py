"""Return to player, by ruleset, table, bet and period."""

from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from functools import lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from domain.errors import InputError
from domain.times import from_microseconds, to_microseconds
from projections.db.columns import from_json
from projections.db.rollups import ALL_TIME, DAY, Period
from projections.fairness.queries import Scope
from projections.fairness.tables import MONITOR_BLOCKS, MONITOR_DAYS
from replay.fairness.monitor import ROUNDS_PER_LOOK
from replay.fairness.returns import Return, returns_of
from replay.fairness.sums import Sums, add_all

Step = Literal["day", "month"]
By = Literal["table", "ruleset"]

_POINTS = 100


class Row(NamedTuple):
    scope: Scope  # Any one of them, where the row is of a whole ruleset.
    by: By
    period: str | None  # Such as 2026-03, in UTC.
    figures: Return

    @property
    def name(self) -> str:
        scope = self.scope
        if self.by == "table":
            return scope.name
        return f"{scope.rules.name} ({scope.digest[:6]}){', play money' * (scope.book == 'play')}"


def whole_days(first: date | None, last: date | None) -> Period:
    def start_of(day: date) -> int:
        return to_microseconds(datetime.combine(day, time(), UTC))

    if first and last and first > last:
        raise InputError("The period ends before it starts.")
    return start_of(first) if first else ALL_TIME[0], start_of(last) + DAY if last else ALL_TIME[1]


def returns(
    connection: Connection,
    scopes: Iterable[Scope],
    by: By = "table",
    period: Period = ALL_TIME,
    step: Step | None = None,
) -> Iterator[Row]:
    groups: dict[object, tuple[Scope, dict[str, Sums]]] = {}
    for scope in scopes:
        key = scope.id if by == "table" else (scope.book, scope.digest)
        _, by_label = groups.setdefault(key, (scope, {}))
        for label, money in _money(connection, scope, period, step):
            add_all(by_label.setdefault(label, {}), money)
    for scope, by_label in groups.values():
        for label, money in sorted(by_label.items()):
            yield from (Row(scope, by, label or None, x) for x in returns_of(money, scope.rules))


def _money(
    connection: Connection, scope: Scope, period: Period, step: Step | None
) -> Iterator[tuple[str, Sums]]:
    if period == ALL_TIME and step is None:
        yield "", scope.record.money
        return
    c, length = MONITOR_DAYS.c, {"day": 10, "month": 7, None: 0}[step]
    within = c.monitor == scope.id, c.day_us >= period[0], c.day_us < period[1]
    query = select(c.day_us, c.money).where(*within)
    for label, rows in groupby(connection.execute(query), lambda x: _day(x[0])[:length]):
        days = from_json(f"[{','.join(x[1] for x in rows)}]", list[Sums])  # Quicker in one go.
        for key in {key for day in days for key in day}:
            columns = zip(*(day[key] for day in days if key in day), strict=True)
            yield label, {key: list(map(sum, columns))}


@lru_cache(maxsize=4096)
def _day(day_us: int) -> str:
    return from_microseconds(day_us).date().isoformat()


def courses(connection: Connection, scope: Scope) -> list[list[Return]]:
    """For each bet and currency, its return so far at up to 100 looks and now."""
    b, every = MONITOR_BLOCKS.c, scope.tested // ROUNDS_PER_LOOK // _POINTS + 1
    looks = range(every - 1, scope.tested // ROUNDS_PER_LOOK, every)
    query = select(b.money).where(b.monitor == scope.id, b.block.in_(looks)).order_by(b.block)
    so_far = [from_json(money, Sums) for money in connection.scalars(query)]
    found: dict[object, dict[int, Return]] = {
        (x.bet, x.currency): {} for x in returns_of(scope.record.money, scope.rules)
    }
    for money in *so_far, scope.record.money:
        for x in returns_of(money, scope.rules):
            if x.margin is not None:
                found[x.bet, x.currency][x.bets] = x
    return [list(course.values()) for course in found.values() if len(course) > 1]


def return_json(row: Row) -> dict[str, Any]:
    scope, x, is_a_table = row.scope, row.figures, row.by == "table"
    return {
        "book": scope.book,
        "source": scope.source if is_a_table else None,
        "table": scope.table if is_a_table else None,
        "ruleset": scope.rules.name,
        "ruleset_digest": scope.digest,
        "period": row.period,
        "bet": x.bet,
        "currency": x.currency.code,
        "bets": x.bets,
        "staked": x.currency.format(x.staked),
        "net": x.currency.format(x.net),
        "return": round(x.actual, 6),
        "margin": x.margin and round(x.margin, 6),
        "expected": x.expected and round(x.expected, 6),
    }

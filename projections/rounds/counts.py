"""How many rounds there are: by verdict, by day, and held against the wallet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from projections.db.bulk import rows_where
from projections.db.rollups import ALL_TIME, DAY, QUARTER, Period, Rollup, totals, totals_in
from projections.rounds.tables import PLACES, ROUND_COUNTS, ROUNDS

_column = ROUNDS.c.keys().index
_AT = _column("at_us")
_COUNTED = itemgetter(
    *map(_column, ("book", "source", "verdict", "status", "unchecked", "table_name", "ruleset"))
)
_HOUR = 4 * QUARTER


class Bar(NamedTuple):
    period: Period
    verdicts: Counter[str]


class Silence(NamedTuple):
    source: str
    period: Period  # Whole days, in UTC.
    goes_on: bool


def count_rounds(connection: Connection, old: Sequence[int], new: Sequence[Sequence[Any]]) -> None:
    """Before the rows in the `old` positions make way for the `new` ones."""
    counts, places = Rollup(connection, ROUND_COUNTS), Rollup(connection, PLACES)
    before = rows_where(connection, select(ROUNDS), ROUNDS.c.position, old)
    changes: list[tuple[int, Any]] = [(-1, before), (1, new)]
    for sign, rows in changes:
        alike = Counter((row[_AT] // QUARTER, _COUNTED(row)) for row in rows)
        for (quarter, (*counted, unchecked, table, ruleset)), rounds in alike.items():
            held = int("wallet" not in unchecked)
            counts.add_at(quarter * QUARTER, (*counted, held), sign * rounds)
            places.add((counted[1], table or "", ruleset), sign * rounds)
    counts.write()
    places.write()


def rounds_by(
    connection: Connection, column: str, period: Period = ALL_TIME, book: str | None = None
) -> Counter[Any]:
    of_book = [ROUND_COUNTS.c.book == book] if book else []
    found = totals_in(connection, ROUND_COUNTS, period, column, *of_book)
    return Counter({key: rounds for (key,), (rounds,) in found.items()})


def places(connection: Connection) -> dict[str, list[str]]:
    """The sources, tables and rulesets that rounds have, up to 500 of each."""
    return {
        column: [name for (name,) in totals(connection, PLACES, column, limit=500) if name]
        for column in ("source", "table_name", "ruleset")
    }


def bars(connection: Connection, book: str, most: int) -> list[Bar]:
    """From the first round to the last, by the hour or by whole days."""
    c = ROUND_COUNTS.c
    found = totals(connection, ROUND_COUNTS, "start_us verdict", c.span == DAY, c.book == book)
    if not found:
        return []
    start, end = min(found)[0], max(found)[0] + DAY
    step = -((start - end) // (most * DAY)) * DAY
    if end - start <= most * _HOUR:
        where = c.span == QUARTER, c.book == book, c.start_us.between(start, end)
        found, step = totals(connection, ROUND_COUNTS, "start_us verdict", *where), _HOUR
    listed = [Bar((at, min(at + step, end)), Counter()) for at in range(start, end, step)]
    for (at, verdict), (rounds,) in found.items():
        listed[(at - start) // step].verdicts[verdict] += rounds
    return listed


def silences(connection: Connection, now_us: int) -> Iterator[Silence]:
    """The days since its first on which a source played no round. Today is not over yet."""
    c, today = ROUND_COUNTS.c, now_us - now_us % DAY
    where = c.span == DAY, c.book == "real", c.start_us <= today
    found = totals(connection, ROUND_COUNTS, "source start_us", *where)
    for source, keys in groupby(found, lambda key: key[0]):
        days = [day for _, day in keys]
        for day, next_day in pairwise([*days, today]):
            if next_day - day > DAY:
                yield Silence(source, (day + DAY, next_day), day == days[-1])

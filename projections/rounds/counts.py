"""Read the counts of rounds: by verdict, by day, and by whether they were reconciled."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from sqlalchemy import Connection

from domain.tags import NO_TAGS, Tags
from projections.db.rollups import ALL_TIME, DAY, QUARTER, Period, totals, totals_in
from projections.rounds.tables import FILTER_CHOICES, ROUND_COUNTS
from projections.rounds.tags import round_has_another_value, round_has_tags

_HOUR = 4 * QUARTER
_counts = ROUND_COUNTS.c


class Bar(NamedTuple):
    """One bar of the chart of rounds over time."""

    period: Period
    verdicts: Counter[str]


class Silence(NamedTuple):
    """A stretch of days on which a source played no round."""

    source: str
    period: Period  # Whole days, in UTC.
    goes_on: bool  # The source has played none since.


def rounds_by(
    connection: Connection,
    column: str,
    period: Period = ALL_TIME,
    book: str | None = None,
    tags: Tags = NO_TAGS,
) -> Counter[Any]:
    """Count a period's rounds by one column of the counts."""
    of_book = [ROUND_COUNTS.c.book == book] if book else []
    found = totals_in(
        connection, ROUND_COUNTS, period, column, *of_book, round_has_tags(_counts.tags, tags)
    )
    return Counter({key: rounds for (key,), (rounds,) in found.items()})


def count_with_another_value(
    connection: Connection, period: Period, book: str, name: str, value: str
) -> int:
    """Count a period's rounds in which some player has this tag, with any other value."""
    where = _counts.book == book, round_has_another_value(_counts.tags, name, value)
    return totals_in(connection, ROUND_COUNTS, period, "book", *where).get((book,), [0])[0]


def filter_choices(connection: Connection) -> dict[str, list[str]]:
    """Return the sources, tables and rulesets that rounds have, up to 500 of each."""
    return {
        column: [name for (name,) in totals(connection, FILTER_CHOICES, column, limit=500) if name]
        for column in ("source", "table_name", "ruleset")
    }


def bars(connection: Connection, book: str, most: int) -> list[Bar]:
    """Return at most `most` bars from the first round to the last, of an hour or whole days."""
    found = totals(
        connection, ROUND_COUNTS, "start_us verdict", _counts.span == DAY, _counts.book == book
    )
    if not found:
        return []
    start, end = min(found)[0], max(found)[0] + DAY
    step = -((start - end) // (most * DAY)) * DAY
    if end - start <= most * _HOUR:
        where = _counts.span == QUARTER, _counts.book == book, _counts.start_us.between(start, end)
        found, step = totals(connection, ROUND_COUNTS, "start_us verdict", *where), _HOUR
    listed = [Bar((at, min(at + step, end)), Counter()) for at in range(start, end, step)]
    for (at, verdict), (rounds,) in found.items():
        listed[(at - start) // step].verdicts[verdict] += rounds
    return listed


def silences(connection: Connection, now_us: int) -> Iterator[Silence]:
    """Yield the gaps in each source's rounds. Today is not over, so it is never one."""
    today = now_us - now_us % DAY
    where = _counts.span == DAY, _counts.book == "real", _counts.start_us <= today
    found = totals(connection, ROUND_COUNTS, "source start_us", *where)
    for source, keys in groupby(found, lambda key: key[0]):
        days = [day for _, day in keys]
        for day, next_day in pairwise([*days, today]):
            if next_day - day > DAY:
                yield Silence(source, (day + DAY, next_day), day == days[-1])

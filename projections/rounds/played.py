"""Count each source's rounds, stakes and payments over time, to compare with its control totals."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select

from domain.money import Currency
from projections.db.reading import join_parts, within
from projections.db.rollups import QUARTER, SPANS, Period, Rollup, Totals, add_to, split_period
from projections.rounds.coverage_writer import RoundRow, money_of
from projections.rounds.tables import PLAYED, ROUNDS

_UNTIMED = "untimed"  # In place of the status of a round that has no time.

_index_of = ROUNDS.c.keys().index
_COUNTED_BY = itemgetter(*map(_index_of, ("book", "played_us", "source", "table_name", "status")))


class Played(NamedTuple):
    """The rounds of one table, currency and status. The amounts are in major units."""

    table: str  # Empty if they name none.
    currency: str
    status: str
    rounds: int
    staked: Decimal
    paid: Decimal


def write_played(connection: Connection, old: Sequence[RoundRow], new: Sequence[RoundRow]) -> None:
    """Take the old rounds out of the totals, and add the new ones."""
    played = Rollup(connection, PLAYED)
    for sign, rows in (-1, old), (1, new):
        for at_us, key, staked, paid in _lines_of(rows):
            played.add_at(at_us, key, sign, sign * staked, sign * paid)
    played.write()


def played_in(connection: Connection, source: str, period: Period) -> Iterator[Played]:
    """Yield what a source's rounds in a period add up to."""
    totals = _totals_in(connection, source, period)
    for (table, code, digits, status), (rounds, staked, paid) in totals.items():
        if status != _UNTIMED:
            to_major = Currency(code, digits).to_major
            yield Played(table, code, status, rounds, to_major(staked), to_major(paid))


def count_untimed(connection: Connection, source: str) -> int:
    """Return how many of a source's rounds are in no period, counted once for each currency."""
    at_time_0 = _totals_in(connection, source, (0, QUARTER))
    return sum(rounds for (*_, status), (rounds, _, _) in at_time_0.items() if status == _UNTIMED)


def _totals_in(connection: Connection, source: str, period: Period) -> Totals:
    """Return a period's rounds, stakes and payments, by table, currency, digits and status.

    Only what lies outside whole quarters of an hour is read round by round.
    """
    start, end = period
    quarters_start = min(start + -start % QUARTER, end)
    quarters_end = max(end - end % QUARTER, quarters_start)
    found: Totals = {}
    for span, since, until in split_period(quarters_start, quarters_end, SPANS):
        given = {"source": source, "span": span, "since": since, "until": until}
        rows = connection.execute(_totals_query(), given)
        for table, code, digits, status, rounds, *parts in rows:
            add_to(found, (table, code, digits, status), [rounds, *join_parts(parts)])
    for edge in (start, quarters_start), (quarters_end, end):
        if edge[0] < edge[1]:
            query = select(ROUNDS).filter_by(source=source).where(within(ROUNDS.c.at_us, edge))
            for _, key, staked, paid in _lines_of(connection.execute(query).all()):
                add_to(found, key[1:], (1, staked, paid))
    return found


def _lines_of(rows: Sequence[RoundRow]) -> Iterator[tuple[int, tuple[Any, ...], int, int]]:
    """Yield the time, the key, the stakes and the payments of each real round in each currency."""
    for row in rows:
        book, at_us, source, table, status = _COUNTED_BY(row)
        if book == "real":
            status = _UNTIMED if at_us is None else status
            for code, digits, staked, paid in money_of(row):
                yield at_us or 0, (source, table or "", code, digits, status), staked, paid


@cache  # It is run for every period, and building it costs more than running it.
def _totals_query() -> Select[*tuple[Any, ...]]:
    played = PLAYED.c
    keys = played.table_name, played.currency, played.digits, played.status
    sums = (func.sum(column) for column in PLAYED.c if not column.primary_key)
    return (
        select(*keys, *sums)
        .where(played.span == bindparam("span"), played.source == bindparam("source"))
        .where(played.start_us >= bindparam("since"), played.start_us < bindparam("until"))
        .group_by(*keys)
    )

"""Count each source's rounds, stakes and payments over time, to compare with its control totals."""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Select, bindparam, func, select

from projections.db.reading import join_parts, within
from projections.db.rollups import QUARTER, SPANS, Period, Rollup, Totals, add_to, split_period
from projections.rounds.coverage_writer import RoundRow, money_of
from projections.rounds.tables import PLAYED, ROUNDS

UNTIMED = "untimed"

_index_of = ROUNDS.c.keys().index
_COUNTED_BY = itemgetter(*map(_index_of, ("book", "played_us", "source", "table_name", "status")))


def write_played(connection: Connection, old: Sequence[RoundRow], new: Sequence[RoundRow]) -> None:
    """Take the old rounds out of the totals, and add the new ones."""
    played = Rollup(connection, PLAYED)
    for sign, rows in (-1, old), (1, new):
        for at_us, key, staked, paid in _lines_of(rows):
            played.add_at(at_us, key, sign, sign * staked, sign * paid)
    played.write()


def played_in(connection: Connection, source: str, period: Period) -> Totals:
    """Return a period's rounds, stakes and payments, by table, currency, digits and status.

    Only what lies outside whole quarters of an hour is read round by round.
    """
    start, end = period
    first = min(start + -start % QUARTER, end)
    last = max(end - end % QUARTER, first)
    found: Totals = {}
    for span, since, until in split_period(first, last, SPANS):
        given = {"source": source, "span": span, "since": since, "until": until}
        for table, code, digits, status, rounds, *parts in connection.execute(
            _totals_query(), given
        ):
            add_to(found, (table, code, digits, status), [rounds, *join_parts(parts)])
    for edge in (start, first), (last, end):
        if edge[0] < edge[1]:
            query = select(ROUNDS).filter_by(source=source).where(within(ROUNDS.c.at_us, edge))
            for _, key, staked, paid in _lines_of(connection.execute(query).all()):
                add_to(found, key[1:], (1, staked, paid))
    return found


def count_untimed(connection: Connection, source: str) -> int:
    """Return how many of a source's rounds are in no period, counted once for each currency."""
    found = played_in(connection, source, (0, QUARTER))
    return sum(rounds for (*_, status), (rounds, _, _) in found.items() if status == UNTIMED)


def _lines_of(rows: Sequence[RoundRow]) -> Iterator[tuple[int, tuple[Any, ...], int, int]]:
    """Yield the time, the key, the stakes and the payments of each real round in each currency."""
    for row in rows:
        book, at_us, source, table, status = _COUNTED_BY(row)
        if book == "real":
            status = UNTIMED if at_us is None else status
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

"""Running totals, so that a page adds up a few rows and not a million.

Totals over time are kept for each quarter of an hour, day and 32 days. Any period in any time
zone can be split into a few ranges of those.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from operator import add
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func, select

from projections.db.bulk import delete_rows, insert_rows
from projections.db.columns import SPLIT

MINUTE = 60 * 10**6
QUARTER = 15 * MINUTE
DAY = 96 * QUARTER
SPANS = (32 * DAY, DAY, QUARTER)
ALL_TIME = (-40_000 * SPANS[0], 100_000 * SPANS[0])  # Beyond the years 1 and 9999.

Key = tuple[Any, ...]
Period = tuple[int, int]  # In microseconds, without its end.
Totals = dict[Key, list[int]]  # The entries, then each sum.


class Rollup:
    """Collects changes to a table made by `rollup_table`, and writes them together."""

    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection = connection
        self._table = table
        self._changes: Totals = {}

    def add(self, key: Key, *amounts: int) -> None:
        """Add to a key's totals. The first amount counts the rows, and is below 0 to take out."""
        add_to(self._changes, key, amounts)

    def add_at(self, at_us: int, key: Key, *amounts: int) -> None:
        """Add to a key's totals at a time, in a table that has `span` and `start_us`."""
        add_to(self._changes, (QUARTER, at_us - at_us % QUARTER, *key), amounts)

    def write(self) -> None:
        changes, self._changes = self._changes, {}
        if self._table.c.keys()[0] == "span":
            for (_, start, *rest), amounts in list(changes.items()):
                for span in SPANS[:-1]:
                    add_to(changes, (span, start - start % span, *rest), amounts)
        rows = []
        for key, amounts in changes.items():
            if any(amounts):
                row = (*key, amounts[0])
                for amount in amounts[1:]:
                    row += divmod(amount, SPLIT)
                rows.append(row)
        insert_rows(self._connection, self._table, rows, on_conflict=_add_up(self._table))
        reduced = [key for key, amounts in changes.items() if amounts[0] < 0]
        key_names = self._table.primary_key.columns.keys()
        delete_rows(self._connection, self._table, key_names, reduced, only_if="entries = 0")


def add_from(connection: Connection, table: Table, schema: str) -> None:
    """Add the totals of the same table in the SQLite database that is attached as `schema`."""
    # Without a WHERE, SQLite would take ON for the start of a join's condition.
    rows = f"SELECT * FROM {schema}.{table.name} WHERE TRUE"
    connection.exec_driver_sql(f"INSERT INTO main.{table.name} {rows} ON CONFLICT {_add_up(table)}")


def add_to(totals: Totals, key: Key, amounts: Sequence[int]) -> None:
    if so_far := totals.get(key):
        totals[key] = list(map(add, so_far, amounts))
    else:
        totals[key] = list(amounts)


def totals(
    connection: Connection, table: Table, by: str, *where: ColumnElement[bool], limit: int = 0
) -> Totals:
    """Return the totals, grouped and ordered by the columns that `by` names between spaces."""
    keys = [table.c[name] for name in by.split()]
    sums = [func.sum(column) for column in table.c if not column.primary_key]
    query = select(*keys, *sums).where(*where).group_by(*keys).order_by(*keys)
    found: Totals = {}
    for row in connection.execute(query.limit(limit or None)):
        entries, *parts = row[len(keys) :]
        if entries:
            whole = (high * SPLIT + low for high, low in zip(parts[::2], parts[1::2], strict=True))
            found[row[: len(keys)]] = [entries, *whole]
    return found


def totals_in(
    connection: Connection, table: Table, period: Period, by: str, *where: ColumnElement[bool]
) -> Totals:
    """Return the totals of a period, which has to start and end on a quarter of an hour."""
    found: Totals = {}
    for within in ranges_of(table, period):
        for key, amounts in totals(connection, table, by, within, *where).items():
            add_to(found, key, amounts)
    return dict(sorted(found.items()))


def ranges_of(table: Table, period: Period) -> Iterator[ColumnElement[bool]]:
    """Yield conditions for the few ranges of a table's rows that together make up a period."""
    for span, start, end in split_period(*period, SPANS):
        yield (table.c.span == span) & (table.c.start_us >= start) & (table.c.start_us < end)


def split_period(start: int, end: int, spans: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Cover a period with the longest spans that fit. Yield each part's span, start and end."""
    if start >= end:
        return
    span, *finer = spans
    first, last = start + -start % span, end - end % span
    if first >= last:
        yield from split_period(start, end, finer)
        return
    yield from split_period(start, first, finer)
    yield span, first, last
    yield from split_period(last, end, finer)


@cache
def _add_up(table: Table) -> str:
    """Return the SQL that adds to a total. Its low part stays under SPLIT, so it has one form."""
    keys, kept = ", ".join(column.name for column in table.primary_key), table.name
    changes = [f"entries = {kept}.entries + excluded.entries"]
    for name in (part.name.removesuffix("_low") for part in table.c if part.name.endswith("_low")):
        high, low = (f"({kept}.{name}_{part} + excluded.{name}_{part})" for part in ("high", "low"))
        changes += [f"{name}_high = {high} + {low} / {SPLIT}", f"{name}_low = {low} % {SPLIT}"]
    return f"({keys}) DO UPDATE SET {', '.join(changes)}"

"""Compare two copies of the views, row by row."""

from collections.abc import Generator
from contextlib import closing
from functools import cache
from itertools import zip_longest
from typing import Any

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Table,
    cast,
    select,
    type_coerce,
)
from sqlalchemy.types import NullType

from projections.judging.tables import SHOES
from projections.ledger.tables import BALANCES
from projections.rounds.tables import ROUNDS
from projections.runner.registry import PROJECTIONS, tables_of

ROWS_PER_READ = 1000


def differences(kept: Connection, derived: Connection) -> list[str]:
    """Name the first row that differs in each table."""
    found = (first_difference(table, kept, derived) for table in tables_of(PROJECTIONS))
    return [difference for difference in found if difference]


def first_difference(
    table: Table, kept: Connection, derived: Connection, *where: ColumnElement[bool]
) -> str | None:
    """Name the first row that differs, among those that meet the conditions."""
    with (
        closing(rows_as_stored(kept, table, *where)) as kept_rows,
        closing(rows_as_stored(derived, table, *where)) as derived_rows,
    ):
        for ours, theirs in zip_longest(kept_rows, derived_rows, fillvalue=()):
            if ours != theirs:
                row = next(new or old for old, new in zip_longest(ours, theirs) if old != new)
                return f"{table.name}, first at {_row_name(table, row)}"
    return None


def rows_as_stored(
    connection: Connection, table: Table, *where: ColumnElement[bool]
) -> Generator[list[tuple[Any, ...]], None, None]:
    """Yield rows in chunks, in the order of their keys, and in the same form on either database.

    Nothing is converted, since a damaged amount may not be a number at all.
    """
    query = _rows_in_order(table, connection.dialect.supports_native_boolean)
    with connection.execute(query.where(*where) if where else query) as rows:
        for chunk in rows.partitions(ROWS_PER_READ):
            yield list(map(tuple, chunk))


@cache  # For a small table, building the statement costs more than running it.
def _rows_in_order(table: Table, has_booleans: bool) -> Select[*tuple[Any, ...]]:
    columns = [
        cast(column, Integer)
        if has_booleans and isinstance(column.type, Boolean)
        else type_coerce(column, NullType)
        for column in table.columns
    ]
    return select(*columns).order_by(*table.primary_key)


def _row_name(table: Table, values: tuple[Any, ...]) -> str:
    row = dict(zip(table.c.keys(), values, strict=True))
    if table is BALANCES:
        return f"{row['player']}'s {row['currency']} in the {row['book']} book"
    if table is ROUNDS:
        return f"round {row['source']}/{row['round']}"
    if "position" in row:
        return f"the event in position {row['position']}"
    return f"shoe {row['shoe']}" if table is SHOES else "one of its totals"

"""Compare two copies of the views, row by row."""

from itertools import zip_longest
from typing import Any

from sqlalchemy import Connection, Table, select, type_coerce
from sqlalchemy.types import NullType

from projections.judging.tables import SHOES
from projections.ledger.tables import BALANCES
from projections.rounds.tables import ROUNDS
from projections.runner.registry import PROJECTIONS, tables_of

_ROWS_PER_READ = 1000


def differences(kept: Connection, derived: Connection) -> list[str]:
    """Name the first row that differs in each table."""
    found = (_first_difference(table, kept, derived) for table in tables_of(PROJECTIONS))
    return [difference for difference in found if difference]


def _first_difference(table: Table, kept: Connection, derived: Connection) -> str | None:
    # As stored, since a damaged amount may not be a number at all.
    columns = [type_coerce(column, NullType).label(column.name) for column in table.columns]
    query = select(*columns).order_by(*table.primary_key)
    with kept.execute(query) as kept_rows, derived.execute(query) as derived_rows:
        parts = (rows.partitions(_ROWS_PER_READ) for rows in (kept_rows, derived_rows))
        for ours, theirs in zip_longest(*parts, fillvalue=()):
            if list(map(tuple, ours)) != list(map(tuple, theirs)):
                row = next(new or old for old, new in zip_longest(ours, theirs) if old != new)
                return f"{table.name}, first at {_row_name(table, row)}"
    return None


def _row_name(table: Table, row: Any) -> str:
    if table is BALANCES:
        return f"{row.player}'s {row.currency} in the {row.book} book"
    if table is ROUNDS:
        return f"round {row.source}/{row.round}"
    if "position" in table.c:
        return f"the event in position {row.position}"
    return f"shoe {row.shoe}" if table is SHOES else "one of its totals"

"""Hold one copy of the views against another, row by row."""

from itertools import zip_longest
from typing import Any

from sqlalchemy import Connection, Table, select, type_coerce
from sqlalchemy.types import NullType

from projections import tables as t
from projections.judging.tables import SHOES
from projections.ledger.tables import BALANCES
from projections.rounds.tables import ROUNDS

_ROWS_PER_READ = 1000


def differences(kept: Connection, derived: Connection) -> list[str]:
    """The first row that differs in each table."""
    found = (_first_difference(table, kept, derived) for table in t.DERIVED)
    return [difference for difference in found if difference]


def _first_difference(table: Table, kept: Connection, derived: Connection) -> str | None:
    # As stored, since a damaged amount may not be a number at all.
    columns = [type_coerce(column, NullType).label(column.name) for column in table.columns]
    query = select(*columns).order_by(*table.primary_key)
    with kept.execute(query) as kept_rows, derived.execute(query) as derived_rows:
        parts = (rows.partitions(_ROWS_PER_READ) for rows in (kept_rows, derived_rows))
        for ours, theirs in zip_longest(*parts, fillvalue=()):
            if list(map(tuple, ours)) != list(map(tuple, theirs)):
                row = next(y or x for x, y in zip_longest(ours, theirs) if x != y)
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

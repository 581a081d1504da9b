"""Hold one copy of the views against another, row by row."""

from itertools import zip_longest
from typing import Any

from sqlalchemy import Connection, Table, Text, select, type_coerce

from projections import tables as t
from projections.columns import Total


def differences(kept: Connection, derived: Connection) -> list[str]:
    """The first row that differs in each table."""
    found = (_first_difference(table, kept, derived) for table in t.DERIVED)
    return [difference for difference in found if difference]


def _first_difference(table: Table, kept: Connection, derived: Connection) -> str | None:
    # Totals are compared as stored, since a damaged one may not be a number at all.
    columns = [
        type_coerce(column, Text).label(column.name) if isinstance(column.type, Total) else column
        for column in table.columns
    ]
    query = select(*columns).order_by(*table.primary_key)
    with kept.execute(query) as kept_rows, derived.execute(query) as derived_rows:
        for ours, theirs in zip_longest(kept_rows, derived_rows):
            if ours != theirs:
                return f"{table.name}, first at {_row_name(table, theirs or ours)}"
    return None


def _row_name(table: Table, row: Any) -> str:
    if table is t.balances:
        return f"{row.player}'s {row.currency} in the {row.book} book"
    if table is t.rounds:
        return f"round {row.source}/{row.round}"
    if "position" in table.c:
        return f"the event in position {row.position}"
    return f"shoe {row.shoe}" if table is t.shoes else "one of its totals"

"""Declare the projections' tables, and write the SQL that creates them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import BigInteger, Column, Dialect, Index, Integer, MetaData, Table
from sqlalchemy.schema import CreateIndex, CreateTable

from projections.db.columns import Digits, Text

# The `info` of a table whose rows, like running totals, depend on events anywhere in the journal.
RUNNING = {"is_running": True}

_ROLLUP_KEY_TYPES = {
    "span": BigInteger,
    "start_us": BigInteger,
    "digits": Digits,
    "reconciled": Integer,
    "block": BigInteger,
    "width": Integer,
}


def key_column(name: str, type_: Any) -> Column[Any]:
    """Return a column of the primary key, whose values we give ourselves."""
    return Column(name, type_, primary_key=True, autoincrement=False)


def partial_index(name: str, *columns: str, where: str, on_postgresql: str = "") -> Index:
    """Return an index of the rows that meet a condition.

    SQLAlchemy's `postgresql_where` would load that dialect for every command, so the condition
    is kept in `info`, where `create_indexes` finds it.
    """
    return Index(name, *columns, info={"sqlite": where, "postgresql": on_postgresql or where})


def index_unless_null(table: str, column: str) -> Index:
    return partial_index(f"ix_{table}_{column}", column, where=f"{column} IS NOT NULL")


def rollup_table(
    name: str, metadata: MetaData, keys: Sequence[str], sums: Sequence[str] = ()
) -> Table:
    """Return a table of running totals, for `projections.db.rollups` to keep.

    `entries` counts the rows behind each total. Each sum is stored as a high and a low part.
    Only such a table has `is_rollup` in its `info`.
    """
    parts = [f"{total}_{part}" for total in sums for part in ("high", "low")]
    return Table(
        name,
        metadata,
        *(key_column(key, _ROLLUP_KEY_TYPES.get(key, Text)) for key in keys),
        *(Column(column, BigInteger, nullable=False) for column in ("entries", *parts)),
        sqlite_with_rowid=False,
        info={"is_rollup": True, **RUNNING},
    )


def create_table(table: Table, dialect: Dialect) -> str:
    return str(CreateTable(table).compile(dialect=dialect))


def create_indexes(table: Table, dialect: Dialect) -> list[str]:
    return sorted(
        f"{CreateIndex(index).compile(dialect=dialect)}"
        + (f" WHERE {index.info[dialect.name]}" if index.info else "")
        for index in table.indexes
    )

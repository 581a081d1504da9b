"""Read, write and delete more rows than one statement can take."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, bindparam, delete

_KEYS_PER_QUERY = 500


def rows_where(
    connection: Connection, query: Select[Any], column: ColumnElement[Any], keys: Iterable[Any]
) -> Iterator[Row[*tuple[Any, ...]]]:
    listed = list(keys)
    for start in range(0, len(listed), _KEYS_PER_QUERY):
        yield from connection.execute(
            query.where(column.in_(listed[start : start + _KEYS_PER_QUERY]))
        )


def delete_rows(
    connection: Connection, table: Table, columns: list[str], keys: Sequence[tuple[Any, ...]]
) -> None:
    if keys:
        statement = delete(table).where(*(table.c[c] == bindparam(f"key_{c}") for c in columns))
        names = [f"key_{column}" for column in columns]
        connection.execute(statement, [dict(zip(names, key, strict=True)) for key in keys])


def insert_rows(connection: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    """Straight to the driver, so the rows have to be in the columns' order and stored form."""
    if rows:
        marks = ", ".join("?" * len(table.columns))
        connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)

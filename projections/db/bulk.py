"""Read, write and delete more rows than one statement can take."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, select, true
from sqlalchemy.exc import DBAPIError

from journal.sqlite.session import insert_statements

_KEYS_PER_QUERY = 500
_ROWS_PER_COPY = 1000

Rows = Sequence[tuple[Any, ...]]


def in_chunks(keys: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield the keys in lists that are short enough for one query."""
    listed = list(keys)
    for start in range(0, len(listed), _KEYS_PER_QUERY):
        yield listed[start : start + _KEYS_PER_QUERY]


def rows_where(
    connection: Connection, query: Select[Any], column: ColumnElement[Any], keys: Iterable[Any]
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield the query's rows that have one of the keys in this column."""
    for chunk in in_chunks(keys):
        yield from connection.execute(query.where(column.in_(chunk)))


def is_empty(connection: Connection, table: Table, *where: ColumnElement[bool]) -> bool:
    """Return whether no row meets the conditions, which is cheaper than asking key by key."""
    query = _any_row_of(table)
    return connection.scalar(query.where(*where) if where else query) is None


@cache  # Building a statement costs more than running it.
def _any_row_of(table: Table) -> Select[Any]:
    return select(true()).select_from(table).limit(1)


def count_rows(connection: Connection, table: Table) -> int:
    return int(connection.exec_driver_sql(f"SELECT count(*) FROM {table.name}").scalar_one())


# The functions below go straight to the driver. Rows must be in column order and stored form.


def delete_rows(
    connection: Connection, table: Table, columns: list[str], keys: Rows, only_if: str = "TRUE"
) -> None:
    """Delete the rows that have these values in these columns. `only_if` is SQL."""
    has_key = " AND ".join(f"{column} = ?" for column in columns)
    _run_for_each(connection, f"DELETE FROM {table.name} WHERE {has_key} AND {only_if}", keys)


def delete_at(connection: Connection, table: Table, positions: Iterable[int]) -> None:
    """Delete the rows that have one of these values in the column `position`."""
    delete_rows(connection, table, ["position"], list(zip(positions)))


def insert_rows(connection: Connection, table: Table, rows: Rows, on_conflict: str = "") -> None:
    """Insert rows. `on_conflict` is the SQL that follows ON CONFLICT."""
    if diversion := connection.info.get("diversions", {}).get(table):
        rows = diversion(rows)
    then = on_conflict and f"ON CONFLICT {on_conflict}"
    if connection.dialect.name == "postgresql" and rows and not then:
        _copy(connection, table, rows)
        return
    for statement, parameters in insert_statements(table.name, rows, then):
        if connection.dialect.name == "sqlite":
            # An error undoes the whole transaction, so SQLite need not save pages to undo this.
            statement = statement.replace("INSERT", "INSERT OR FAIL", 1)
        _run_for_each(connection, statement, parameters)


def divert(connection: Connection, table: Table, diversion: Callable[[Rows], Rows]) -> None:
    """Pass the rows of each `insert_rows` to a function, and insert only those that it returns."""
    connection.info.setdefault("diversions", {})[table] = diversion


def copy_rows(file: Path, connection: Connection, tables: Iterable[Table]) -> None:
    """Insert all the rows that these tables have in a file of views."""
    with closing(sqlite3.connect(file)) as source:
        for table in tables:
            rows = source.execute(f"SELECT * FROM {table.name}")
            while chunk := rows.fetchmany(_ROWS_PER_COPY):
                insert_rows(connection, table, chunk)


def _run_for_each(connection: Connection, statement: str, rows: Rows) -> None:
    if connection.dialect.name == "postgresql":
        statement = statement.replace("%", "%%").replace("?", "%s")
    if rows:
        connection.exec_driver_sql(statement, list(rows))


def _copy(connection: Connection, table: Table, rows: Rows) -> None:
    import psycopg  # Only there with the extra.

    from journal.postgres.server import Session

    try:
        driver: Any = connection.connection.driver_connection
        Session(driver).insert(table.name, rows)
    except psycopg.Error as error:
        raise DBAPIError.instance(None, None, error, psycopg.Error) from None

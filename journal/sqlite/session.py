"""Run statements on an SQLite connection."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from journal import sql
from journal.sql import Values
from journal.sqlite.library import error_code, is_undecodable_text

_ROWS_PER_INSERT = 100

T = TypeVar("T")


class Session:
    """A `SqlWriter` on an SQLite connection."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def select(self, statement: str, parameters: Values = ()) -> list[Any]:
        connection, cursor = self._connection, self._connection.cursor()
        cursor.row_factory = None  # Plain tuples, as from PostgreSQL.
        try:
            return cursor.execute(statement, parameters).fetchall()
        except sqlite3.OperationalError as error:
            if not is_undecodable_text(error):
                raise
        # Someone stored text that is not UTF-8. Return it, so the seal's check can say where.
        connection.text_factory = partial(bytes.decode, errors="surrogateescape")
        try:
            return cursor.execute(statement, parameters).fetchall()
        finally:
            connection.text_factory = str

    def execute(self, statement: str, parameters: Values = ()) -> int:
        return self._connection.execute(statement, parameters).rowcount

    def execute_many(self, statement: str, rows: Iterable[Values]) -> None:
        self._connection.executemany(statement, rows)

    def insert(self, into: str, rows: Sequence[Values]) -> None:
        for statement, parameters in insert_statements(into, rows):
            self.execute_many(statement, parameters)


def insert_statements(
    into: str, rows: Sequence[Values], then: str = ""
) -> list[tuple[str, list[Any]]]:
    """Return the statements that insert the rows, each with its parameters for `executemany`.

    Many rows to a statement halves the cost. `then` is a clause to add, such as ON CONFLICT.
    """
    if not rows:
        return []
    placeholders = f"({', '.join('?' * len(rows[0]))})"
    in_blocks = len(rows) - len(rows) % _ROWS_PER_INSERT
    blocks = [
        tuple(chain.from_iterable(rows[start : start + _ROWS_PER_INSERT]))
        for start in range(0, in_blocks, _ROWS_PER_INSERT)
    ]
    return [
        (f"INSERT INTO {into} VALUES {', '.join([placeholders] * count)} {then}", parameters)
        for count, parameters in ((_ROWS_PER_INSERT, blocks), (1, list(rows[in_blocks:])))
        if parameters
    ]


def retry_while_locked(switch_to_wal: Callable[[], T]) -> T:
    """Retry while the file is locked. SQLite does not wait when it switches to write-ahead mode."""
    deadline = time.monotonic() + sql.LOCK_TIMEOUT_SECONDS
    while True:
        try:
            return switch_to_wal()
        except sqlite3.OperationalError as error:
            if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)

"""The interface through which plain SQL runs on either database. Parameters are written `?`."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

LOCK_TIMEOUT_SECONDS = 60

Values = Sequence[Any]


class SqlReader(Protocol):
    def select(self, statement: str, parameters: Values = ()) -> list[Any]: ...


class SqlWriter(SqlReader, Protocol):
    """One transaction, which holds its store's write lock."""

    def execute(self, statement: str, parameters: Values = ()) -> int:
        """Run a statement, and return how many rows it changed."""

    def execute_many(self, statement: str, rows: Iterable[Values]) -> None: ...

    def insert(self, into: str, rows: Sequence[Values]) -> None:
        """Insert rows in bulk. `into` is a table, with or without a list of its columns."""

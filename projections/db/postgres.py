"""The views as a schema on PostgreSQL.

A rebuild swaps tables, and a reader whose snapshot is older than the swap would find the new ones
empty. So each reader first takes a shared lock on a gate, which the swap locks exclusively.
"""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import Connection, Select, Table, event, inspect
from sqlalchemy.exc import OperationalError

from domain.errors import UnavailableError
from journal import sql
from journal.postgres.server import JOURNAL, VIEWS, Server, begin_locked, lock_for_writing
from projections.db.bulk import copy_rows
from projections.db.cursors import close_cursors_of
from projections.db.tables import create_indexes, create_table

_GATE = f"{JOURNAL}.format"  # It outlasts the views, and nobody writes to it.
_ROWS_PER_FETCH = 2000
_LOCK_WAIT_MILLISECONDS = 500
_POLL_SECONDS = 0.05

# LOCK comes before the first query, and so before the transaction's snapshot is taken.
_BEGIN_READING = f"BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE {_GATE} IN ACCESS SHARE MODE"
# The commit does not wait for the disk. A crash may cost the last batch, which is derived again.
_BEGIN_WRITING = f"{begin_locked(VIEWS)}; SET LOCAL synchronous_commit = off"
_BEGIN_UNLOCKED = "BEGIN ISOLATION LEVEL READ COMMITTED"
_READERS = (
    "SELECT virtualtransaction FROM pg_locks JOIN pg_class ON pg_class.oid = relation "
    "WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
    "AND mode = 'AccessShareLock' AND granted AND pid != pg_backend_pid() "
    f"AND (relation = to_regclass('{_GATE}') OR relnamespace = to_regnamespace('{VIEWS}'))"
)


class _Streaming(Connection):
    """Reads through cursors on the server, or the driver would hold a whole result in memory."""

    def execute(self, statement: Any, *arguments: Any, **options: Any) -> Any:
        if isinstance(statement, Select):
            statement = statement.execution_options(yield_per=_ROWS_PER_FETCH)
        return super().execute(statement, *arguments, **options)


class ViewsSchema:
    def __init__(self, server: Server) -> None:
        self._server = server
        event.listen(server.engine, "begin", _on_begin)
        close_cursors_of(server.engine)

    def close(self) -> None:
        self._server.close()

    def connect(self) -> Connection:
        return _Streaming(self._server.engine)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        connection = self._server.engine.connect().execution_options(begin=_BEGIN_WRITING)
        with connection, connection.begin():
            yield connection

    def reset(
        self, writing: Connection, tables: Sequence[Table], keep: Collection[str] = ()
    ) -> None:
        if not keep:
            with self._next_views(writing, f"{VIEWS}_next", tables):
                return
        quote = writing.dialect.identifier_preparer.quote
        names = inspect(writing).get_table_names(VIEWS)
        if dropped := [f"{VIEWS}.{quote(name)}" for name in names if name not in keep]:
            self._drop(writing, f"TABLE {', '.join(dropped)}")
        writing.exec_driver_sql(f"SET LOCAL search_path = {VIEWS}")
        with _creating(writing, tables):
            return

    def find_damage(self, connection: Connection) -> str | None:
        """Check nothing. PostgreSQL lets only a superuser check an index, with `pg_amcheck`."""
        return None

    def replace_with(self, file: Path, tables: Sequence[Table]) -> None:
        """Load the file's rows beside the views, which others go on writing until the swap."""
        connection = self._server.engine.connect().execution_options(begin=_BEGIN_UNLOCKED)
        next_views = self._next_views(connection, f"{VIEWS}_rebuilt", tables)
        with connection, connection.begin(), next_views:
            copy_rows(file, connection, tables)
            connection.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")

    @contextmanager
    def _next_views(
        self, connection: Connection, schema: str, tables: Sequence[Table]
    ) -> Iterator[None]:
        """Make tables in a new schema for the block to fill, and then swap them for the views."""
        run = connection.exec_driver_sql
        run(f"CREATE SCHEMA {schema}; SET LOCAL search_path = {schema}")
        with _creating(connection, tables):
            yield
        self._drop(connection, f"SCHEMA {VIEWS} CASCADE")
        run(f"ALTER SCHEMA {schema} RENAME TO {VIEWS}; SET LOCAL search_path = {VIEWS}")

    def _drop(self, connection: Connection, what: str) -> None:
        """Drop some or all of the views when nobody reads them, and keep readers and writers out.

        Everyone queues behind a request for these locks. So it is made only after the readers
        that were there have gone, and is withdrawn if a new one does not go quickly.
        """
        deadline = time.monotonic() + sql.LOCK_TIMEOUT_SECONDS
        while _outwait_readers(connection, deadline):
            if _try_to_drop(connection, what):
                return
        raise UnavailableError(
            f"The views in {self._server.place} stay as they were: a long job, such as an "
            "export or pg_dump, kept them locked. Try again after it."
        )


@contextmanager
def _creating(connection: Connection, tables: Sequence[Table]) -> Iterator[None]:
    """Create tables for the block to fill, and their indexes after it."""
    run, dialect = connection.exec_driver_sql, connection.dialect
    run("; ".join(create_table(table, dialect) for table in tables))
    yield
    run("; ".join(index for table in tables for index in create_indexes(table, dialect)))


def _outwait_readers(connection: Connection, deadline: float) -> bool:
    """Wait, with no lock, until the transactions that now read the views have ended."""
    readers = set(connection.exec_driver_sql(_READERS).scalars())
    while readers and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        readers &= set(connection.exec_driver_sql(_READERS).scalars())
    return not readers and time.monotonic() < deadline


def _try_to_drop(connection: Connection, what: str) -> bool:
    """Lock the views and drop `what`. If a reader is in the way, unlock them and return False."""
    run = connection.exec_driver_sql
    try:
        with connection.begin_nested():
            run(lock_for_writing(VIEWS))
            if run(f"SELECT to_regnamespace('{VIEWS}')").scalar():
                run(f"SET LOCAL lock_timeout = {_LOCK_WAIT_MILLISECONDS}")
                run(f"LOCK TABLE {_GATE}; DROP {what}")
                run(f"SET LOCAL lock_timeout = '{sql.LOCK_TIMEOUT_SECONDS}s'")
    except OperationalError as error:
        if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
            raise
        return False
    return True


def _on_begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", _BEGIN_READING))

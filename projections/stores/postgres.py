"""The views as a schema on PostgreSQL.

A rebuild swaps the schema, and a reader whose moment is older than the swap would find the new
tables empty. So each reader first takes a share of a gate, which the swap waits to have alone.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import Connection, Select, event
from sqlalchemy.exc import OperationalError

from domain.errors import UnavailableError
from journal import statements
from journal.postgres.server import JOURNAL, VIEWS, Server, begin_locked
from projections import tables as t
from projections.keyed import copy_rows
from projections.stores.cursors import close_cursors_of
from projections.stores.schema import indexes_for, tables_for

_GATE = f"{JOURNAL}.format"  # It outlasts the views, and nobody writes to it.
_NEXT = f"{VIEWS}_next"
_ROWS_PER_FETCH = 2000
_MILLISECONDS_IN_LINE = 500


class _Streaming(Connection):
    """Without a cursor on the server, the driver would hold a whole result in memory."""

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
        connection = self._server.engine.connect().execution_options(writing=True)
        with connection, connection.begin():
            yield connection

    def start_afresh(self, writing: Connection) -> None:
        with self._next_views(writing):
            pass

    def damage(self, connection: Connection) -> str | None:
        """PostgreSQL lets only a superuser check an index, with `pg_amcheck`."""
        return None

    def replace_with(self, file: Path) -> None:
        tables = t.metadata.sorted_tables
        with self.writing() as connection, self._next_views(connection):
            copy_rows(file, connection, tables)
            connection.exec_driver_sql(f"ANALYZE {', '.join(table.name for table in tables)}")

    @contextmanager
    def _next_views(self, connection: Connection) -> Iterator[None]:
        """Tables for the block to fill, which then take the place of the views."""
        run, dialect = connection.exec_driver_sql, connection.dialect
        run(f"CREATE SCHEMA {_NEXT}; SET LOCAL search_path = {_NEXT}")
        run("; ".join(tables_for(dialect)))
        yield
        run("; ".join(indexes_for(dialect)))
        if run(f"SELECT to_regnamespace('{VIEWS}')").scalar():
            self._shut_gate(connection)
            run(f"DROP SCHEMA {VIEWS} CASCADE")
        run(f"ALTER SCHEMA {_NEXT} RENAME TO {VIEWS}; SET LOCAL search_path = {VIEWS}")

    def _shut_gate(self, connection: Connection) -> None:
        """New readers queue behind us, so we wait in line for only a moment at a time."""
        deadline = time.monotonic() + statements.LOCK_TIMEOUT_SECONDS
        while time.monotonic() < deadline:
            try:
                with connection.begin_nested():
                    connection.exec_driver_sql(
                        f"SET LOCAL lock_timeout = {_MILLISECONDS_IN_LINE}; LOCK TABLE {_GATE}; "
                        f"SET LOCAL lock_timeout = '{statements.LOCK_TIMEOUT_SECONDS}s'"
                    )
                return
            except OperationalError as error:
                if not isinstance(error.orig, psycopg.errors.LockNotAvailable):
                    raise
                time.sleep(_MILLISECONDS_IN_LINE / 1000)
        raise UnavailableError(
            f"The views in {self._server.place} stay as they were: a long read, such as an "
            "export or pg_dump, did not end in time. Try again after it."
        )


def _on_begin(connection: Connection) -> None:
    if connection.get_execution_options().get("writing"):
        connection.exec_driver_sql(begin_locked(VIEWS))
    else:
        # LOCK comes before the first query, and so before the transaction's moment is fixed.
        connection.exec_driver_sql(
            f"BEGIN ISOLATION LEVEL REPEATABLE READ; LOCK TABLE {_GATE} IN ACCESS SHARE MODE"
        )

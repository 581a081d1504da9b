"""The private store as a schema of its own, which an auditor's role need not be granted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import psycopg
from sqlalchemy import Connection, Table
from sqlalchemy.dialects.postgresql import Insert
from sqlalchemy.exc import DBAPIError

from domain.errors import CutcardError, DamagedJournalError
from journal.postgres.server import PRIVATE, PooledSession, Server
from journal.private.store import PrivateStore
from journal.private.tables import REVISION, metadata
from journal.sql import SqlWriter

_ROWS_PER_COPY = 500


class PrivateSchema(PrivateStore):
    def __init__(self, server: Server) -> None:
        self._server = server

    def exists(self) -> bool:
        query = "SELECT has_schema_privilege(to_regnamespace(?), 'USAGE')"
        return bool(self._server.select(query, (PRIVATE,))[0][0])

    def close(self) -> None:
        self._server.close()

    def copy_from(self, source: Connection, transaction: SqlWriter) -> None:
        """Make this store with the rows of another, as the last step of a server's transaction."""
        with self._explaining_errors():
            self._bring_up_to_date(cast(PooledSession, transaction).connection)
        for table in metadata.sorted_tables:
            for rows in source.execute(table.select()).partitions(_ROWS_PER_COPY):
                transaction.insert(table.name, rows)

    def _may_exist(self) -> bool:
        return self._is_up_to_date or self.exists()  # Saves most reads a trip to the server.

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with self._server.session() as session, self._explaining_errors():
            yield session.connection

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        with self._server.locked(PRIVATE) as session, self._explaining_errors():
            yield session.connection

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            explained = self._server.explain(cast(psycopg.Error, error.orig))
            if isinstance(explained, DamagedJournalError):  # Damage here is not the journal's.
                explained = CutcardError(str(explained))
            raise explained from None

    @contextmanager
    def _changing_tables(self, connection: Connection, is_new: bool) -> Iterator[None]:
        if is_new:
            connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {PRIVATE}")
        connection.exec_driver_sql(f"SET LOCAL search_path = {PRIVATE}")
        yield
        connection.exec_driver_sql(
            f"CREATE TABLE IF NOT EXISTS format AS SELECT {REVISION} AS version; "
            f"UPDATE format SET version = {REVISION}"
        )

    def _table_names(self, connection: Connection) -> set[str]:
        query = f"SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace('{PRIVATE}')"
        return set(connection.exec_driver_sql(query).scalars())

    def _format_version(self, connection: Connection, table_names: set[str]) -> int:
        if "format" not in table_names:
            return 0
        query = f"SELECT max(version) FROM {PRIVATE}.format"
        return connection.exec_driver_sql(query).scalar() or 0

    def _insert(self, table: Table) -> Insert:
        return Insert(table)

    def _written_by_a_newer_release(self) -> str:
        return f"A newer release wrote {PRIVATE} in {self._server.place}"

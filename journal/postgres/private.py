"""The private store as a schema of its own, which an auditor's role need not be granted."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from domain.errors import CutcardError, DamagedJournalError
from journal.postgres.server import PRIVATE, Server
from journal.private import FORMAT_VERSION, TABLES, Private
from journal.statements import Reading, Writing

_TYPES = {"BLOB": "bytea", "INTEGER": "bigint", "TEXT": 'text COLLATE "C"'}


class PrivateSchema(Private):
    blob = "bytea"

    def __init__(self, server: Server) -> None:
        self._server = server
        self._is_checked = False

    def exists(self) -> bool:
        query = "SELECT has_schema_privilege(to_regnamespace(?), 'USAGE')"
        return bool(self._server.select(query, (PRIVATE,))[0][0])

    def select(self, query: str, *parameters: object) -> list[Any]:
        with _not_the_journals():
            if self._is_checked or (self.exists() and not self._lacks_tables(self._server)):
                return self._server.select(query, parameters)
        if not self.exists():
            return []
        with self.transaction() as session:
            return session.select(query, parameters)

    @contextmanager
    def transaction(self) -> Iterator[Writing]:
        with self._server.locked(PRIVATE) as session:
            if not self._is_checked and self._lacks_tables(session):
                create_tables(session)
            yield session

    def _lacks_tables(self, database: Reading) -> bool:
        found = self._server.table_names(database, PRIVATE)
        if "format" in found and self._server.format_version(database, PRIVATE) > FORMAT_VERSION:
            place = self._server.place
            raise CutcardError(f"A newer release wrote {PRIVATE} in {place}. Upgrade Cutcard.")
        self._is_checked = found >= TABLES.keys()
        return not self._is_checked


def create_tables(database: Writing) -> None:
    database.execute(f"CREATE SCHEMA IF NOT EXISTS {PRIVATE}")
    for name, columns in TABLES.items():
        for sqlites, ours in _TYPES.items():
            columns = columns.replace(sqlites, ours)
        database.execute(f"CREATE TABLE IF NOT EXISTS {PRIVATE}.{name} ({columns})")
    database.execute(
        f"CREATE TABLE IF NOT EXISTS {PRIVATE}.format AS SELECT {FORMAT_VERSION} AS version"
    )


@contextmanager
def _not_the_journals() -> Iterator[None]:
    """Damage here says nothing of the journal."""
    try:
        yield
    except DamagedJournalError as error:
        raise CutcardError(str(error)) from None

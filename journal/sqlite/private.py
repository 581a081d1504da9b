"""`private.db`: the private store as a file that only its owner can read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from domain.errors import CutcardError
from journal.private import FORMAT_VERSION, TABLES, Private
from journal.sqlite.library import connect
from journal.sqlite.session import Session
from journal.statements import Writing


class PrivateFile(Private):
    blob = "BLOB"

    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return self.path.exists()

    def select(self, query: str, *parameters: object) -> list[Any]:
        if not self.exists():
            return []
        with self._connected() as database:
            if not self._lacks_tables(database):
                return database.execute(query, parameters).fetchall()
        with self.transaction() as session:
            return session.select(query, parameters)

    @contextmanager
    def transaction(self) -> Iterator[Writing]:
        if not self.exists():
            self.path.touch(mode=0o600)  # SQLite would make it readable to all.
        with self._connected() as database, database:
            # In rollback mode, only EXTRA makes a commit outlast a power cut.
            database.execute("PRAGMA synchronous=EXTRA")
            database.execute("PRAGMA secure_delete=ON")  # Or erased words stay in free pages.
            database.execute("BEGIN IMMEDIATE")
            if self._lacks_tables(database):
                for name, columns in TABLES.items():
                    database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
                database.execute(f"PRAGMA user_version={FORMAT_VERSION}")
            yield Session(database)

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self.path)) as database:
                yield database
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {self.path}: {error}.") from None

    def _lacks_tables(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise CutcardError(f"{self.path} was written by a newer release. Upgrade Cutcard.")
        found = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return not found >= TABLES.keys()

"""`private.db`: what is secret or has to be erasable, and so cannot be an event."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from domain.errors import CutcardError
from journal.sqlite import LOCK_TIMEOUT_SECONDS

FORMAT_VERSION = 1

_TABLES = {
    "seeds": "commitment TEXT PRIMARY KEY, seed BLOB NOT NULL",
    "settings": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "texts": "hash TEXT NOT NULL, player TEXT NOT NULL, salt BLOB NOT NULL, text TEXT NOT NULL, "
    "PRIMARY KEY (hash, player)",
    "users": "name TEXT PRIMARY KEY, role TEXT NOT NULL, zone TEXT NOT NULL, "
    "is_disabled INTEGER NOT NULL, password TEXT",
    # Sign-in links, and the sessions that they and passwords start.
    "passes": "hash TEXT PRIMARY KEY, kind TEXT NOT NULL, user TEXT NOT NULL, "
    "expires_us INTEGER NOT NULL",
    "tokens": "name TEXT PRIMARY KEY, scope TEXT NOT NULL, source TEXT, rules TEXT, "
    "is_revoked INTEGER NOT NULL, hash TEXT NOT NULL UNIQUE",
}


class Private:
    def __init__(self, path: Path) -> None:
        self.path = path

    def seed_of(self, commitment: str) -> bytes | None:
        rows = self.select("SELECT CAST(seed AS BLOB) FROM seeds WHERE commitment = ?", commitment)
        return rows[0][0] if rows else None

    def keep_seeds(self, seeds: Mapping[str, bytes]) -> None:
        """By commitment. They are on disk when this returns."""
        with self.transaction() as database:
            database.executemany("INSERT OR IGNORE INTO seeds VALUES (?, ?)", seeds.items())

    def forget_seeds(self, commitments: Collection[str]) -> None:
        with self.transaction() as database:
            database.executemany("DELETE FROM seeds WHERE commitment = ?", zip(commitments))

    def setting(self, name: str) -> str | None:
        rows = self.select("SELECT value FROM settings WHERE name = ?", name)
        return rows[0][0] if rows else None

    def keep_setting(self, name: str, value: str, replace: bool = True) -> None:
        with self.transaction() as database:
            how = "REPLACE" if replace else "IGNORE"
            database.execute(f"INSERT OR {how} INTO settings VALUES (?, ?)", (name, value))

    def create(self) -> None:
        if not self.path.exists():
            self.keep_seeds({})

    def select(self, query: str, *parameters: object) -> list[Any]:
        """Takes no write lock, since every request of the dashboard comes here."""
        if not self.path.exists():
            return []
        with self._connected() as database:
            if not self._lacks_tables(database):
                return database.execute(query, parameters).fetchall()
        with self.transaction() as database:
            return database.execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite would make it readable to all.
        with self._connected() as database, database:
            # In rollback mode, only EXTRA makes a commit outlast a power cut.
            database.execute("PRAGMA synchronous=EXTRA")
            database.execute("PRAGMA secure_delete=ON")  # Or erased words stay in free pages.
            database.execute("BEGIN IMMEDIATE")
            if self._lacks_tables(database):
                for name, columns in _TABLES.items():
                    database.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
                database.execute(f"PRAGMA user_version={FORMAT_VERSION}")
            yield database

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, LOCK_TIMEOUT_SECONDS)) as database:
                yield database
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {self.path}: {error}.") from None

    def _lacks_tables(self, database: sqlite3.Connection) -> bool:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise CutcardError(f"{self.path} was written by a newer release. Upgrade Cutcard.")
        found = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
        return not found >= _TABLES.keys()

"""The private store: what is secret or has to be erasable, and so cannot be an event."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from typing import Any

from journal.statements import Writing

FORMAT_VERSION = 1

TABLES = {
    "seeds": "commitment TEXT PRIMARY KEY, seed BLOB NOT NULL",
    "settings": "name TEXT PRIMARY KEY, value TEXT NOT NULL",
    "texts": "hash TEXT NOT NULL, player TEXT NOT NULL, salt BLOB NOT NULL, text TEXT NOT NULL, "
    "PRIMARY KEY (hash, player)",
    "users": "name TEXT PRIMARY KEY, role TEXT NOT NULL, zone TEXT NOT NULL, "
    "is_disabled INTEGER NOT NULL, password TEXT",
    # Sign-in links, and the sessions that they and passwords start.
    "passes": 'hash TEXT PRIMARY KEY, kind TEXT NOT NULL, "user" TEXT NOT NULL, '
    "expires_us INTEGER NOT NULL",
    "tokens": "name TEXT PRIMARY KEY, scope TEXT NOT NULL, source TEXT, rules TEXT, "
    "is_revoked INTEGER NOT NULL, hash TEXT NOT NULL UNIQUE",
}


class Private(ABC):
    blob: str  # The database's name for bytes.

    def seed_of(self, commitment: str) -> bytes | None:
        query = f"SELECT CAST(seed AS {self.blob}) FROM seeds WHERE commitment = ?"
        rows = self.select(query, commitment)
        return rows[0][0] if rows else None

    def keep_seeds(self, seeds: Mapping[str, bytes]) -> None:
        """By commitment. They are on disk when this returns."""
        with self.transaction() as database:
            statement = "INSERT INTO seeds VALUES (?, ?) ON CONFLICT DO NOTHING"
            database.execute_many(statement, seeds.items())

    def forget_seeds(self, commitments: Collection[str]) -> None:
        with self.transaction() as database:
            database.execute_many("DELETE FROM seeds WHERE commitment = ?", zip(commitments))

    def setting(self, name: str) -> str | None:
        rows = self.select("SELECT value FROM settings WHERE name = ?", name)
        return rows[0][0] if rows else None

    def keep_setting(self, name: str, value: str, replace: bool = True) -> None:
        with self.transaction() as database:
            then = "UPDATE SET value = excluded.value" if replace else "NOTHING"
            statement = f"INSERT INTO settings VALUES (?, ?) ON CONFLICT (name) DO {then}"
            database.execute(statement, (name, value))

    def create(self) -> None:
        if not self.exists():
            self.keep_seeds({})

    @abstractmethod
    def exists(self) -> bool:
        """An auditor's copy of a home has none."""

    @abstractmethod
    def select(self, query: str, *parameters: object) -> list[Any]:
        """Takes no write lock, since every request of the dashboard comes here."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Writing]:
        """One at a time. Whoever needs the journal's lock as well takes this one first."""

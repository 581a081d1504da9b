"""`private.db`: what is secret, and so cannot be an event. For now, the seeds of live shoes."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from domain.errors import CutcardError
from journal.sqlite import LOCK_TIMEOUT_SECONDS

FORMAT_VERSION = 1


class Private:
    def __init__(self, path: Path) -> None:
        self.path = path

    def seed_of(self, commitment: str) -> bytes | None:
        if not self.path.exists():
            return None
        with self._transaction() as database:
            query = "SELECT CAST(seed AS BLOB) FROM seeds WHERE commitment = ?"
            row = database.execute(query, (commitment,)).fetchone()
        return row[0] if row else None

    def keep_seeds(self, seeds: Mapping[str, bytes]) -> None:
        """By commitment. They are on disk when this returns."""
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO seeds VALUES (?, ?)", seeds.items())

    def forget_seeds(self, commitments: Collection[str]) -> None:
        with self._transaction() as database:
            database.executemany("DELETE FROM seeds WHERE commitment = ?", zip(commitments))

    def create(self) -> None:
        if not self.path.exists():
            self.keep_seeds({})

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self.path.touch(mode=0o600)  # SQLite would make it readable to all.
        try:
            with closing(sqlite3.connect(self.path, LOCK_TIMEOUT_SECONDS)) as database, database:
                # In rollback mode, only EXTRA makes a commit outlast a power cut.
                database.execute("PRAGMA synchronous=EXTRA")
                database.execute("BEGIN IMMEDIATE")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise CutcardError(
                        f"{self.path} was written by a newer release. Upgrade Cutcard."
                    )
                if not version:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS seeds "
                        "(commitment TEXT PRIMARY KEY, seed BLOB NOT NULL)"
                    )
                    database.execute(f"PRAGMA user_version={FORMAT_VERSION}")
                yield database
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {self.path}: {error}.") from None

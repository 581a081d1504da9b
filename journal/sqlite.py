"""The library's SQLite recorder, made durable, append-only and quick in bulk."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import (
    SQLiteApplicationRecorder,
    SQLiteConnection,
    SQLiteConnectionPool,
    SQLiteCursor,
    SQLiteDatastore,
    SQLiteFactory,
)

from domain.errors import CutcardError, DamagedJournalError

FORMAT_VERSION = 1
LOCK_TIMEOUT_SECONDS = 60
_APPLICATION_ID = int.from_bytes(b"CutC")

T = TypeVar("T")
Row = tuple[int, str, int, str, bytes]  # Position, stream, version, topic, body.

_SELECT = "SELECT position, originator_id, originator_version, topic, state FROM stored_events"


def environment(path: Path, create: bool, durable: bool) -> dict[str, str]:
    return {
        "PERSISTENCE_MODULE": f"{__name__}:{Factory.__name__}",
        "SQLITE_DBNAME": f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}",
        "ORIGINATOR_ID_TYPE": "text",
        "SYNCHRONOUS": "FULL" if durable else "OFF",
    }


def patiently(switch_to_wal: Callable[[], T]) -> T:
    """SQLite does not wait for a lock when it puts a new file in write-ahead mode, so we do."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            return switch_to_wal()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class _Pool(SQLiteConnectionPool):
    synchronous = "FULL"

    def _create_connection(self) -> SQLiteConnection:
        connection = patiently(super()._create_connection)
        connection.cursor().execute(f"PRAGMA synchronous={self.synchronous}")
        return connection


class Recorder(SQLiteApplicationRecorder):
    def __init__(self, datastore: SQLiteDatastore) -> None:
        super().__init__(datastore)
        self.insert_events_statement = (
            "INSERT INTO stored_events (originator_id, originator_version, topic, state) "
            "VALUES (?, ?, ?, ?)"
        )

    def construct_create_table_statements(self) -> list[str]:
        # `position` names the rowid, so that a vacuum or a dump and restore cannot renumber it.
        return [
            "CREATE TABLE IF NOT EXISTS stored_events ("
            "originator_id TEXT NOT NULL, originator_version INTEGER NOT NULL, "
            "topic TEXT NOT NULL, state BLOB NOT NULL, position INTEGER PRIMARY KEY, "
            "UNIQUE (originator_id, originator_version))",
            *(
                f"CREATE TRIGGER IF NOT EXISTS no_{verb.lower()} BEFORE {verb} ON stored_events "
                "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
                for verb in ("UPDATE", "DELETE")
            ),
            f"PRAGMA application_id={_APPLICATION_ID}",
            f"PRAGMA user_version={FORMAT_VERSION}",
        ]

    def prepare(self, path: Path, create: bool) -> None:
        """Make the table in a new file, and refuse a file that is not ours to read."""
        tables = {name for (name,) in self._select("SELECT name FROM sqlite_master")}
        if not tables and create:
            with self.datastore.get_connection(commit=True) as connection:
                cursor = connection.cursor()
                # Immediate, so that two commands making one home wait for each other.
                cursor.execute("BEGIN IMMEDIATE")
                self._create_table(cursor)
                connection.commit()
        elif "stored_events" not in tables:
            raise DamagedJournalError(f"{path} is not a Cutcard journal, or has been emptied.")
        elif self._select("PRAGMA user_version")[0][0] > FORMAT_VERSION:
            raise CutcardError(f"{path} was written by a newer release. Upgrade Cutcard.")

    def _insert_events(
        self, c: SQLiteCursor, stored_events: Sequence[StoredEvent], **_: Any
    ) -> Sequence[int]:
        c.executemany(
            self.insert_events_statement,
            [(s.originator_id, s.originator_version, s.topic, s.state) for s in stored_events],
        )
        # We hold the write lock, so the new positions are the last ones.
        last = self._max_notification_id(c)
        return range(last - len(stored_events) + 1, last + 1)

    def rows_after(self, position: int, limit: int, stop: int) -> list[Row]:
        return self._select(
            f"{_SELECT} WHERE position > ? AND position <= ? ORDER BY position LIMIT ?",
            (position, stop, limit),
        )

    def rows_of_topic(self, topic: str, after: int, limit: int) -> list[Row]:
        return self._select(
            f"{_SELECT} WHERE position > ? AND topic = ? ORDER BY position LIMIT ?",
            (after, topic, limit),
        )

    def rows_of_streams(self, streams: Sequence[str]) -> list[Row]:
        return self._select(
            f"{_SELECT} WHERE originator_id IN ({','.join('?' * len(streams))}) "
            "ORDER BY originator_id, originator_version",
            streams,
        )

    def _select(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with self.datastore.transaction(commit=False) as cursor:
            cursor.execute(statement, parameters)
            rows: list[Any] = cursor.fetchall()
            return rows


class Factory(SQLiteFactory):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        pool = _Pool(db_name=self.env["SQLITE_DBNAME"], lock_timeout=LOCK_TIMEOUT_SECONDS)
        pool.synchronous = self.env["SYNCHRONOUS"]
        self.datastore.pool = pool

    def application_recorder(self) -> Recorder:
        return Recorder(self.datastore)

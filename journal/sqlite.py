"""The library's SQLite recorder, made durable and unable to store an event without a seal."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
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

from domain.errors import BrokenSealError, CutcardError, DamagedJournalError
from journal.tables import FORMAT_VERSION, NAMES, LockedTables, Tables

LOCK_TIMEOUT_SECONDS = 60

T = TypeVar("T")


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
        self.tables = Tables(self._select)

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> Sequence[int]:
        """Takes `seal`, which stores the events. So no caller can leave one unsealed."""
        seal: Callable[[LockedTables, Sequence[StoredEvent]], range] = kwargs["seal"]
        with self.locked() as tables:
            return seal(tables, stored_events)

    @contextmanager
    def locked(self) -> Iterator[LockedTables]:
        with self.datastore.transaction(commit=True) as cursor:
            # The library's BEGIN takes no lock, and a writer reads the head before it writes.
            cursor.execute("ROLLBACK")
            cursor.execute("BEGIN IMMEDIATE")
            yield LockedTables(cursor, partial(_fetch, cursor))

    def _select(self, statement: str, parameters: Sequence[Any]) -> list[Any]:
        with self.datastore.transaction(commit=False) as cursor:
            return _fetch(cursor, statement, parameters)


def table_names(tables: Tables) -> set[str]:
    return {row[0] for row in tables.select("SELECT name FROM sqlite_master", ())}


def require_journal(tables: Tables, path: Path) -> None:
    """Refuse a file that is not ours to read."""
    found = table_names(tables)
    if NAMES[0] not in found:
        raise DamagedJournalError(f"{path} is not a Cutcard journal, or has been emptied.")
    if tables.select("PRAGMA user_version", ())[0][0] > FORMAT_VERSION:
        raise CutcardError(f"{path} was written by a newer release. Upgrade Cutcard.")
    if missing := [name for name in NAMES if name not in found]:
        raise BrokenSealError(f"The seal of {path} is gone: it has no table `{missing[0]}`.")


def _fetch(cursor: SQLiteCursor, statement: str, parameters: Sequence[Any]) -> list[Any]:
    connection = cursor.sqlite_cursor.connection
    try:
        return connection.execute(statement, parameters).fetchall()
    except sqlite3.OperationalError as error:
        if "Could not decode" not in str(error):
            raise
    # Someone stored text that is not UTF-8. Hand it over, for the seal to say where it stands.
    connection.text_factory = partial(bytes.decode, errors="surrogateescape")
    try:
        return connection.execute(statement, parameters).fetchall()
    finally:
        connection.text_factory = str


class Factory(SQLiteFactory):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        pool = _Pool(db_name=self.env["SQLITE_DBNAME"], lock_timeout=LOCK_TIMEOUT_SECONDS)
        pool.synchronous = self.env["SYNCHRONOUS"]
        self.datastore.pool = pool

    def application_recorder(self) -> Recorder:
        return Recorder(self.datastore)

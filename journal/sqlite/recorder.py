"""The journal in `journal.db`, on the library's SQLite connection pool."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eventsourcing.sqlite import SQLiteConnection, SQLiteConnectionPool, SQLiteDatastore

from domain.errors import UnavailableError
from journal import sql
from journal.recorder import SealingRecorder
from journal.sql import SqlReader, Values
from journal.sqlite.library import SYNC_FULLY, require_usable_version
from journal.sqlite.session import Session, retry_while_locked
from journal.tables import FORMAT_VERSION, TABLE_NAMES, Dialect, Head, LockedTables, Tables

_SCHEMA = [
    # `position` is the event's leaf, from 1. The writer sets it, and as it names the rowid, a
    # vacuum or a dump and restore cannot renumber it.
    "CREATE TABLE stored_events ("
    "originator_id TEXT NOT NULL, originator_version INTEGER NOT NULL, "
    "topic TEXT NOT NULL, state BLOB NOT NULL, position INTEGER PRIMARY KEY, "
    "UNIQUE (originator_id, originator_version))",
    *(
        f"CREATE TRIGGER no_{verb.lower()} BEFORE {verb} ON stored_events "
        "BEGIN SELECT RAISE(ABORT, 'the journal is append-only'); END"
        for verb in ("UPDATE", "DELETE")
    ),
    # Only the latest head is kept. With an older one, anyone could cut the journal back to it.
    "CREATE TABLE head (checkpoint TEXT NOT NULL)",
    "CREATE TABLE tiles (tier INTEGER NOT NULL, number INTEGER NOT NULL, hashes BLOB NOT NULL, "
    "PRIMARY KEY (tier, number))",
    f"PRAGMA application_id={int.from_bytes(b'CutC')}",
    f"PRAGMA user_version={FORMAT_VERSION}",
]


class MovedError(UnavailableError):
    """The journal in this file has been migrated to PostgreSQL."""

    def __init__(self, path: Path, place: str) -> None:
        super().__init__(
            f"The journal in {path} has moved to {place}. Set CUTCARD_DATABASE_URL to that one."
        )


class _Pool(SQLiteConnectionPool):
    """Opens connections that sync each commit to disk."""

    synchronous = "FULL"

    def _create_connection(self) -> SQLiteConnection:
        connection = retry_while_locked(super()._create_connection)
        connection.cursor().execute(f"PRAGMA synchronous={self.synchronous}")
        connection.cursor().execute(SYNC_FULLY)
        return connection


class FileRecorder(SealingRecorder):
    """The recorder on SQLite.

    It does not extend the library's own, whose methods would read and write around the seal.
    """

    def __init__(
        self, path: Path, create: bool = False, durable: bool = True, even_if_moved: bool = False
    ) -> None:
        require_usable_version()
        name = f"{path.resolve().as_uri()}?mode={'rwc' if create else 'rw'}"
        self.datastore = SQLiteDatastore(name, originator_id_type="text")
        seconds = sql.LOCK_TIMEOUT_SECONDS
        pool = _Pool(db_name=name, lock_timeout=seconds, pool_timeout=seconds)
        pool.synchronous = "FULL" if durable else "OFF"
        self.datastore.pool = pool
        self.path, self.place = path, str(path)
        self.tables = _UnmovedTables(self)
        self._even_if_moved = even_if_moved
        self._writers_queue = threading.Lock()

    def select(self, statement: str, parameters: Values = ()) -> list[Any]:
        # One statement needs no transaction, which would cost more than most of them do.
        with self.datastore.get_connection(commit=False) as pooled:
            return Session(pooled.cursor().sqlite_cursor.connection).select(statement, parameters)

    @contextmanager
    def locked(self) -> Iterator[LockedTables]:
        with (
            self._turn_to_write() as seconds_left,
            # Not the pool's writer connection: a wait for that would block every reader too.
            self.datastore.get_connection(commit=False) as connection,
            connection.transaction(commit=True) as cursor,
        ):
            # The library's BEGIN takes no lock, and a writer reads the head before it writes.
            cursor.execute("ROLLBACK")
            cursor.execute(f"PRAGMA busy_timeout={round(1000 * seconds_left)}")
            try:
                cursor.execute("BEGIN IMMEDIATE")
            finally:
                cursor.execute(f"PRAGMA busy_timeout={1000 * sql.LOCK_TIMEOUT_SECONDS}")
            tables = LockedTables(Session(cursor.sqlite_cursor.connection), _DIALECT)
            self.require_unmoved(tables)
            yield tables

    @contextmanager
    def _turn_to_write(self) -> Iterator[float]:
        """Wait for this process's other writers, and yield the seconds left to wait for the file.

        SQLite would make them wait as well, but by polling, which is slow and takes no turns.
        """
        deadline = time.monotonic() + sql.LOCK_TIMEOUT_SECONDS
        if not self._writers_queue.acquire(timeout=sql.LOCK_TIMEOUT_SECONDS):
            raise UnavailableError(f"Cannot use {self.path}: database is locked.")
        try:
            yield max(deadline - time.monotonic(), 0)
        finally:
            self._writers_queue.release()

    def require_journal(self) -> None:
        super().require_journal()
        self.require_unmoved(self.tables)

    def exists(self) -> bool:
        return self.path.exists()

    def identity(self) -> str:
        return f"inode {self.path.stat().st_ino}"

    def table_names(self, tables: Tables) -> set[str]:
        return {name for (name,) in tables.select("SELECT name FROM sqlite_master")}

    def format_version(self) -> int:
        return int(self.select("PRAGMA user_version")[0][0])

    def close(self) -> None:
        self.datastore.close()

    # After a move to PostgreSQL this file must not grow, or one key would sign two histories.
    # The move is recorded in the file itself, where a server that still has it open will see it.

    def moved_to(self, tables: Tables) -> str | None:
        """Return the place that the journal has been migrated to, if any."""
        if "moved" not in self.table_names(tables):
            return None
        return str(tables.select("SELECT max(place) FROM moved")[0][0])

    def mark_moved(self, tables: LockedTables, place: str) -> None:
        if not self.moved_to(tables):
            tables.database.execute("CREATE TABLE moved (place TEXT NOT NULL, has_arrived INTEGER)")
            tables.database.execute("INSERT INTO moved VALUES (?, FALSE)", (place,))

    def mark_arrived(self) -> None:
        """Note that the copy at the new place is complete."""
        with self.locked() as tables:
            tables.database.execute("UPDATE moved SET has_arrived = TRUE")

    def has_arrived(self) -> bool:
        return bool(self.select("SELECT max(has_arrived) FROM moved")[0][0])

    def require_unmoved(self, tables: Tables) -> None:
        if not self._even_if_moved and (place := self.moved_to(tables)):
            raise MovedError(self.path, place)


class _UnmovedTables(Tables):
    """Refuses to read the head of a journal that has moved.

    Every proved read needs the head, so a server left running cannot serve a stale copy.
    """

    def __init__(self, file: FileRecorder) -> None:
        super().__init__(file, _DIALECT)
        self._file = file

    def head(self, count: bool = False) -> Head:
        self._file.require_unmoved(self)
        return super().head(count)


def _foreign_definition(database: SqlReader) -> str | None:
    found = database.select(
        "SELECT type, name, sql FROM sqlite_master "
        "WHERE type != 'index' AND lower(tbl_name) IN (?, ?, ?)",
        TABLE_NAMES,
    )
    return next((f"{kind} {name!a:.80}" for kind, name, ddl in found if ddl not in _SCHEMA), None)


def _damage(database: SqlReader) -> str | None:
    finding = str(database.select("PRAGMA integrity_check(1)")[0][0])
    if finding == "ok":
        return None
    return f"{' '.join(finding.split())}. A dump and restore with `sqlite3` makes it again"


_DIALECT = Dialect(
    _SCHEMA, "BLOB", "instr(CAST(state AS BLOB), ?) > 0", _foreign_definition, _damage
)

"""`private.db`: the private store as a file that only its owner can read."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, Table, create_engine
from sqlalchemy.dialects.sqlite import Insert
from sqlalchemy.exc import DBAPIError

from domain.errors import CutcardError
from journal.private.store import PrivateStore
from journal.private.tables import REVISION
from journal.sqlite.library import connect


class PrivateFile(PrivateStore):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._engine = create_engine(
            "sqlite://",
            creator=self._open,
            poolclass=QueuePool,
            max_overflow=-1,
            pool_use_lifo=True,
            hide_parameters=True,
        )

    def close(self) -> None:
        self._engine.dispose()

    def exists(self) -> bool:
        return self.path.exists()

    def _open(self) -> sqlite3.Connection:
        """Connect, and notice if another release has changed the format since the last check."""
        connection = connect(self.path, is_pooled=True)
        try:
            if connection.execute("PRAGMA user_version").fetchone() != (REVISION,):
                self._is_up_to_date = False
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        """Lend a connection. One that was kept is used only if the file has not changed since.

        So a server notices at once if the file is removed or replaced, and yet need not open it
        for every request's token or session.
        """
        status = self._file_status()
        try:
            with self._engine.connect() as connection:
                if connection.info.setdefault("file", status) != status:
                    connection.invalidate()
                    connection.info["file"] = status
                yield connection
        except DBAPIError as error:
            raise CutcardError(f"Cannot use {self.path}: {error.orig}.") from None

    def _file_status(self) -> object:
        with suppress(OSError):
            found = self.path.stat()
            return found.st_dev, found.st_ino, found.st_mode, found.st_size, found.st_ctime_ns
        return object()  # Unlike any other.

    @contextmanager
    def _locked(self) -> Iterator[Connection]:
        if not self.exists():
            self.path.touch(mode=0o600)  # SQLite would make it readable to all.
        with self._connected() as connection:
            connection.detach()  # A writer's is closed, whatever it has left unread.
            # In rollback mode, only EXTRA makes a commit outlast a power cut.
            connection.exec_driver_sql("PRAGMA synchronous=EXTRA")
            # Without it, erased text stays in the file's free pages.
            connection.exec_driver_sql("PRAGMA secure_delete=ON").close()
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    @contextmanager
    def _changing_tables(self, connection: Connection, is_new: bool) -> Iterator[None]:
        yield
        connection.exec_driver_sql(f"PRAGMA user_version={REVISION}")

    def _table_names(self, connection: Connection) -> set[str]:
        return set(connection.exec_driver_sql("SELECT name FROM sqlite_master").scalars())

    def _format_version(self, connection: Connection, table_names: set[str]) -> int:
        return int(connection.exec_driver_sql("PRAGMA user_version").scalar_one())

    def _insert(self, table: Table) -> Insert:
        return Insert(table)

    def _written_by_a_newer_release(self) -> str:
        return f"{self.path} was written by a newer release"

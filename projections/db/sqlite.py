"""The views in a file: `views.db`, or a scratch copy."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, ExceptionContext, Table, create_engine, event, inspect
from sqlalchemy.dialects import sqlite

from domain.errors import CutcardError
from journal import sql
from journal.sqlite.library import SYNC_FULLY, connect, require_usable_version
from journal.sqlite.session import retry_while_locked
from projections.db.cursors import close_cursors_of
from projections.db.tables import create_indexes, create_table

_SCRATCH_CACHE_KIB = 48_000
_DIALECT = sqlite.dialect()


class ViewsFile:
    def __init__(self, path: Path, is_scratch: bool = False) -> None:
        require_usable_version()
        self.path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": sql.LOCK_TIMEOUT_SECONDS},
            max_overflow=-1,  # A request may hold one connection while it asks for another.
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", partial(_on_connect, is_scratch))
        event.listen(self._engine, "begin", _on_begin)
        close_cursors_of(self._engine)
        event.listen(self._engine, "handle_error", _on_error)

    def close(self) -> None:
        self._engine.dispose()

    def map_into_memory(self) -> None:
        """Read the file through the system's cache, which speeds up a pass over every round."""
        pragma = f"PRAGMA mmap_size={2**31}"
        event.listen(self._engine, "connect", lambda driver, _: driver.execute(pragma))
        self._engine.dispose()

    def connect(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.connect().execution_options(writing=True) as connection, connection.begin():
            yield connection

    def reset(
        self, writing: Connection, tables: Sequence[Table], keep: Collection[str] = ()
    ) -> None:
        quote = writing.dialect.identifier_preparer.quote
        for name in inspect(writing).get_table_names():
            if name not in keep:
                writing.exec_driver_sql(f"DROP TABLE {quote(name)}")
        for table in tables:
            for statement in statements_to_create(table):
                writing.exec_driver_sql(statement)

    def find_damage(self, connection: Connection) -> str | None:
        finding = str(connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar())
        return None if finding == "ok" else " ".join(finding.split())

    def replace_with(self, file: Path, tables: Sequence[Table]) -> None:
        try:
            try:
                self._copy_from(file)
            except sqlite3.OperationalError:
                raise  # Locked, read-only or full: another file would fare no better.
            except sqlite3.DatabaseError:
                self.discard()
                self._copy_from(file)
        except sqlite3.Error as error:
            raise CutcardError(f"Cannot use {self.path}: {error}.") from None

    def discard(self) -> None:
        """Delete the file. The next connection makes an empty one."""
        self._engine.dispose()
        for suffix in ("", "-wal", "-shm"):
            self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)

    def _copy_from(self, file: Path) -> None:
        self._engine.dispose()
        with closing(connect(file)) as source, closing(connect(self.path)) as target:
            source.backup(target, progress=_give_up_if_locked)


def _give_up_if_locked(status: int, _: int, __: int) -> None:
    """Stop a backup that finds its target locked, which Python would retry for ever."""
    if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        raise sqlite3.OperationalError("database is locked")


@cache
def statements_to_create(table: Table) -> list[str]:
    """Return the statement that creates a table, and then those for its indexes."""
    # Writing the statements takes longer than running them, and a dry run makes views twice.
    return [create_table(table, _DIALECT), *create_indexes(table, _DIALECT)]


def _on_connect(is_scratch: bool, connection: Any, _: Any) -> None:
    connection.isolation_level = None  # We say when a transaction begins, not the driver.
    if is_scratch:  # One connection at a time, and nothing to keep after a crash.
        connection.executescript("PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF")
        connection.execute(f"PRAGMA cache_size=-{_SCRATCH_CACHE_KIB}")
    else:
        retry_while_locked(lambda: connection.execute("PRAGMA journal_mode=WAL"))
        # A power cut may cost the last batch, which is then derived again.
        connection.execute("PRAGMA synchronous=NORMAL")
        connection.execute(SYNC_FULLY)


def _on_begin(connection: Connection) -> None:
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def _on_error(context: ExceptionContext) -> None:
    if type(context.original_exception) is sqlite3.DatabaseError:
        context.is_disconnect = True  # A rebuild puts a new file in place of a damaged one.

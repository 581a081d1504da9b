"""The views database, and how it keeps up with the journal."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakSet

from sqlalchemy import (
    URL,
    Connection,
    ExceptionContext,
    MetaData,
    create_engine,
    event,
    inspect,
    select,
)
from sqlalchemy.dialects import sqlite
from sqlalchemy.schema import CreateIndex, CreateTable

from domain.errors import CutcardError, DamagedViewsError
from domain.progress import Progress
from journal.reader import Reader
from journal.sqlite import LOCK_TIMEOUT_SECONDS, patiently
from projections import tables as t
from projections.batch import apply_batch

EVENTS_PER_BATCH = 10_000


class ForeignViewsError(CutcardError):
    def __init__(self, position: int) -> None:
        super().__init__(
            f"The views were built up to event {position:,}, and the journal no longer holds that "
            "event: it was cut short, changed or restored from an older copy. "
            "If that is expected, run `cutcard rebuild`."
        )


class Views:
    def __init__(self, path: Path, journal: Reader) -> None:
        self._path = path
        self._journal = journal
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_TIMEOUT_SECONDS},
            max_overflow=-1,  # A request may hold one connection while it asks for another.
        )
        event.listen(self._engine, "connect", _on_connect)
        event.listen(self._engine, "begin", _on_begin)
        event.listen(self._engine, "before_cursor_execute", _note_cursor)
        event.listen(self._engine, "reset", _close_cursors)
        event.listen(self._engine, "handle_error", _on_error)

    def close(self) -> None:
        self._engine.dispose()

    def map_into_memory(self) -> None:
        """Quickens a pass over every round. The pages are the system's cache, not a copy."""
        event.listen(self._engine, "connect", lambda x, _: x.execute(f"PRAGMA mmap_size={2**31}"))
        self._engine.dispose()

    def connect(self) -> Connection:
        """Each transaction on it sees one moment of the views."""
        return self._engine.connect()

    @contextmanager
    def current(self) -> Iterator[Connection]:
        """A connection that sees at least all that is in the journal now."""
        self.catch_up()
        with self.connect() as connection:
            yield connection

    def catch_up(
        self, progress: Progress | None = None, stop: int | None = None, batch: int = 0
    ) -> None:
        stop = self._journal.last_position() if stop is None else stop
        with self.connect() as connection:
            start = position = self._checked_position(connection)
        while position is None or position < stop:
            with self._writing() as connection:
                position = self._apply_next_batch(connection, stop, batch or EVENTS_PER_BATCH)
            if progress:
                progress(min(position, stop) - (start or 0), stop - (start or 0))

    def replace_with(self, other: "Views") -> None:
        """Take the other's rows in one step, so that readers never see the views half built."""
        try:
            self._copy_from(other)
        except sqlite3.OperationalError:
            raise  # Locked, read-only or full: another file would fare no better.
        except sqlite3.DatabaseError:
            for suffix in ("", "-wal", "-shm"):
                self._path.with_name(self._path.name + suffix).unlink(missing_ok=True)
            self._copy_from(other)

    def _copy_from(self, other: "Views") -> None:
        self._engine.dispose()
        with (
            closing(sqlite3.connect(other._path)) as source,
            closing(sqlite3.connect(self._path, LOCK_TIMEOUT_SECONDS)) as target,
        ):
            source.backup(target)

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        with self.connect().execution_options(writing=True) as connection, connection.begin():
            yield connection

    def _apply_next_batch(self, connection: Connection, stop: int, batch: int) -> int:
        # Read again under the lock: another process may have done the work meanwhile.
        position = self._checked_position(connection)
        if position is None:
            _start_afresh(connection)
            position = 0
        if position < stop:
            runs = self._journal.runs_after(position, stop, batch)
            apply_batch(connection, self._journal, runs)
            position = runs[-1].end
            fingerprint = self._journal.fingerprint(position)
            connection.execute(
                t.progress.update().values(position=position, fingerprint=fingerprint)
            )
        return position

    def _checked_position(self, connection: Connection) -> int | None:
        """None when the views are missing or of another version."""
        if not inspect(connection).has_table(t.progress.name):
            return None
        if connection.scalar(select(t.progress.c.version)) != t.VIEWS_VERSION:
            return None
        (_, position, fingerprint), *more = connection.execute(select(t.progress))
        if more or type(position) is not int or position < 0 or (position and not fingerprint):
            raise DamagedViewsError("they do not say how far they have read")
        if fingerprint != self._journal.fingerprint(position):
            raise ForeignViewsError(position)
        return int(position)


def position_of(connection: Connection) -> int:
    return int(connection.execute(select(t.progress.c.position)).scalar_one())


def _start_afresh(connection: Connection) -> None:
    found = MetaData()
    found.reflect(connection)
    found.drop_all(connection)
    for statement in _schema():
        connection.exec_driver_sql(statement)
    connection.execute(
        t.progress.insert().values(version=t.VIEWS_VERSION, position=0, fingerprint="")
    )


@cache
def _schema() -> list[str]:
    """Writing the statements takes longer than running them, and a dry run makes views twice."""
    tables = t.metadata.sorted_tables
    parts: list[CreateTable | CreateIndex] = [
        *map(CreateTable, tables),
        *(CreateIndex(x) for table in tables for x in table.indexes),
    ]
    return [str(part.compile(dialect=sqlite.dialect())) for part in parts]


def _on_connect(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # We say when a transaction begins, not the driver.
    patiently(lambda: connection.execute("PRAGMA journal_mode=WAL"))
    # A power cut may cost the last batch, which is then derived again.
    connection.execute("PRAGMA synchronous=NORMAL")


def _on_begin(connection: Connection) -> None:
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")


def _note_cursor(connection: Connection, cursor: Any, *_: Any) -> None:
    connection.info.setdefault("cursors", WeakSet()).add(cursor)


def _close_cursors(_: Any, record: Any, __: Any) -> None:
    """A list that was read only in part would hold its moment, for the connection's next user."""
    for cursor in list(record.info.pop("cursors", ())) if record else ():
        cursor.close()


def _on_error(context: ExceptionContext) -> None:
    if type(context.original_exception) is sqlite3.DatabaseError:
        context.is_disconnect = True  # A rebuild puts a new file in place of a damaged one.

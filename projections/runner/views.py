"""The views: every projection's tables, and how they keep up with the journal.

All projections advance in one transaction, so a reader finds them all at the same event.
"""

import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, delete, inspect, select

from domain.errors import CutcardError, DamagedViewsError, UnavailableError
from domain.progress import Progress
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader
from projections.db.bulk import copy_rows, insert_rows
from projections.db.sqlite import ViewsFile
from projections.db.store import Store
from projections.judging.planner import Planner
from projections.runner.batch import apply_batch
from projections.runner.registry import PROJECTIONS, Projections, tables_of, with_dependencies
from projections.runner.tables import PROGRESS

EVENTS_PER_BATCH = 25_000
_MAX_SETBACKS = 20  # How often to try again after a rebuild has swapped in other views.
_SET_BACK = "The views keep being replaced by older ones. Is another release using this home?"
_SET_PROGRESS = PROGRESS.update()

_may_lag = ContextVar("may_lag", default=False)
_only_due = ContextVar("only_due", default=False)


class ForeignViewsError(CutcardError):
    def __init__(self, position: int) -> None:
        super().__init__(
            f"The views were built up to event {position:,}, and the journal no longer holds that "
            "event: it was cut short, changed or restored from an older copy. "
            "If that is expected, run `cutcard rebuild`."
        )


class _StoredProgress(NamedTuple):
    """How far the views have read, and which version of each projection made them."""

    position: int
    versions: dict[str, str]  # By projection.


class Views:
    """The projections in one store."""

    def __init__(
        self, store: Store, journal: Reader, projections: Projections = PROJECTIONS
    ) -> None:
        self.store = store
        self._journal = journal
        self._projections = projections
        self._growing_rounds = GrowingRounds(journal)
        self._versions = {kind.name: str(kind.version) for kind in projections}
        self._rebuilding = threading.Lock()  # So that a server's threads share one rebuild.

    @property
    def tables(self) -> list[Table]:
        return [*tables_of(self._projections), PROGRESS]

    def connect(self) -> Connection:
        """Open the views as they are, which may be behind the journal, unlike `current`."""
        return self.store.connect()

    def map_into_memory(self) -> None:
        if isinstance(self.store, ViewsFile):
            self.store.map_into_memory()

    @contextmanager
    def current(self) -> Iterator[Connection]:
        """Yield a connection that sees at least all that is in the journal now."""
        with self.connect() as connection:
            self.refresh(connection)
            yield connection

    @contextmanager
    def after_write(self) -> Iterator[Connection]:
        """Do as `current` does, for a caller that has just recorded something and will be brief.

        If one batch is enough, the block runs in its transaction. That saves three others, which
        would only find out how far the views have read.
        """
        stop = self._journal.last_position()
        with self.store.writing() as connection:
            position = self.position_reached(connection)
            if position is not None and stop - position <= EVENTS_PER_BATCH:
                self._advance(connection, position, stop, EVENTS_PER_BATCH)
                yield connection
                return
        with self.current() as connection:
            yield connection

    @contextmanager
    def lagging(self) -> Iterator[None]:
        """Let `current` give this thread the views as they are. The caller must tell the user."""
        token = _may_lag.set(True)
        try:
            yield
        finally:
            _may_lag.reset(token)

    @contextmanager
    def putting_off(self) -> Iterator[None]:
        """Let this thread leave a backlog that is not due. It must not read the fairness tests."""
        token = _only_due.set(True)
        try:
            yield
        finally:
            _only_due.reset(token)

    def refresh(self, connection: Connection) -> None:
        """Start a transaction on the connection that sees at least all that is in the journal now.

        Catching up first is not enough, since a rebuild can then swap older views in.
        """
        stop = self._journal.last_position()
        for _ in range(_MAX_SETBACKS):
            connection.commit()
            position = self.position_reached(connection)
            if position is not None and (
                _may_lag.get() or self._is_done(connection, position, stop)
            ):
                return
            connection.commit()
            self.catch_up(stop=stop)
        raise UnavailableError(_SET_BACK)

    def position_reached(self, connection: Connection) -> int | None:
        """Return how far the views have read, or None if any of them is missing or outdated."""
        stored = self._read_progress(connection)
        return stored.position if stored and stored.versions == self._versions else None

    def are_missing(self) -> bool:
        """Return whether there are no views, or none that this release can use."""
        with self.connect() as connection:
            return self._read_progress(connection) is None

    def catch_up(
        self, progress: Progress | None = None, stop: int | None = None, batch: int = 0
    ) -> None:
        """Project the events up to `stop` or the journal's end, and rebuild what is outdated."""
        stop = self._journal.last_position() if stop is None else stop
        with self.connect() as connection:
            stored = self._read_progress(connection)
            is_outdated = stored is not None and stored.versions != self._versions
            if stored and not is_outdated and self._is_done(connection, stored.position, stop):
                return
        if is_outdated:
            self.rebuild((), progress)
        start, position = stored.position if stored else 0, -1
        while position < stop:
            with self.store.writing() as connection:
                position = self._apply_next_batch(connection, stop, batch or EVENTS_PER_BATCH)
            if progress:
                progress(min(position, stop) - start, stop - start)

    def rebuild(self, names: Collection[str], progress: Progress | None = None) -> None:
        """Derive the named projections again, and any that are outdated. The others stay as is.

        Views that are missing altogether are left for `catch_up` to build.
        """
        with self._rebuilding:
            for _ in range(_MAX_SETBACKS):
                if self._try_to_rebuild(names, progress):
                    return
        raise UnavailableError(_SET_BACK)

    def start_at(self, position: int) -> None:
        """Make empty views that claim a position. The caller has to fill them up to it."""
        with self.store.writing() as connection:
            self.store.reset(connection, self.tables)
            self._write_progress(connection, position)

    def replace_with(self, file: Path) -> None:
        """Replace all the views with those in a file."""
        self.store.replace_with(file, self.tables)

    def _is_done(self, connection: Connection, position: int, stop: int) -> bool:
        kinds, only_due = self._projections, _only_due.get()
        return position >= stop and not any(
            kind.has_backlog(connection, only_due) for kind in kinds
        )

    def _apply_next_batch(self, connection: Connection, stop: int, batch: int) -> int:
        # Read again under the lock: another process may have done the work meanwhile.
        position = self.position_reached(connection)
        if position is None:
            position = 0
            self.store.reset(connection, self.tables)
            self._write_progress(connection, position)
        return self._advance(connection, position, stop, batch)

    def _advance(self, connection: Connection, position: int, stop: int, batch: int) -> int:
        """Apply a batch, and clear the backlog if it is the last. Return the position reached."""
        if position < stop:
            runs = self._journal.runs_after(position, stop, batch)
            apply_batch(connection, self._journal, runs, self._projections, self._growing_rounds)
            position = runs[-1].end
            fingerprint = self._journal.fingerprint(position)
            connection.execute(_SET_PROGRESS, {"position": position, "fingerprint": fingerprint})
        for kind in self._projections if position >= stop else ():
            kind.clear_backlog(connection, self._journal, position, _only_due.get())
        return position

    def _try_to_rebuild(self, names: Collection[str], progress: Progress | None) -> bool:
        """Derive projections in a scratch file, and swap them in at the others' position.

        Returns False if another rebuild has changed the views meanwhile.
        """
        with self.connect() as connection:
            before = self._read_progress(connection)
        if before is None or (before.versions == self._versions and not names):
            return True
        outdated = [
            kind
            for kind in self._projections
            if before.versions.get(kind.name) != str(kind.version)
        ]
        wanted = [kind for kind in self._projections if kind in outdated or kind.name in names]
        with (
            TemporaryDirectory(prefix="cutcard-") as folder,
            closing(ViewsFile(Path(folder, "views.db"), is_scratch=True)) as file,
        ):
            needed = with_dependencies(wanted, self._projections)
            scratch = Views(file, self._journal, needed)
            if wanted:  # Otherwise a projection has only been removed.
                scratch.catch_up(progress, before.position)
            with self.store.writing() as connection:
                now = self._read_progress(connection)
                if now is None or now.versions != before.versions or now.position < before.position:
                    return False
                if wanted:
                    scratch.catch_up(stop=now.position)
                # Tables that keep their shape are only emptied, which no reader has to wait for.
                if before.versions != self._versions:
                    kept = set(self.tables) - set(tables_of(outdated))
                    self.store.reset(
                        connection, tables_of(outdated), {table.name for table in kept}
                    )
                for table in *tables_of(wanted), PROGRESS:
                    connection.execute(delete(table))
                copy_rows(file.path, connection, tables_of(wanted))
                self._write_progress(connection, now.position)
        return True

    def _write_progress(self, connection: Connection, position: int) -> None:
        fingerprint = self._journal.fingerprint(position)
        rows = [(name, version, position, fingerprint) for name, version in self._versions.items()]
        insert_rows(connection, PROGRESS, rows)

    def _read_progress(self, connection: Connection) -> _StoredProgress | None:
        """Read the table `progress`. Return None if there are no views, or judging has changed."""
        if not inspect(connection).has_table(PROGRESS.name):
            return None
        # Whatever columns it has, since an older release's has others.
        rows = connection.exec_driver_sql(f"SELECT * FROM {PROGRESS.name}").mappings().all()
        versions = {row.get("projection", ""): row.get("version", "") for row in rows}
        if not versions or versions.get(Planner.name) != self._versions.get(Planner.name):
            return None
        reached: set[tuple[Any, Any]] = {
            (row.get("position"), row.get("fingerprint")) for row in rows
        }
        (position, fingerprint), *others = reached
        is_readable = type(position) is int and position >= 0 and isinstance(fingerprint, str)
        if others or not is_readable or (position and not fingerprint):
            raise DamagedViewsError("they do not say how far they have read")
        if fingerprint != self._journal.fingerprint(position):
            raise ForeignViewsError(position)
        return _StoredProgress(position, versions)


def position_of(connection: Connection) -> int:
    """Return the position of the last event that this connection's views have read."""
    return int(connection.execute(select(PROGRESS.c.position).limit(1)).scalar_one())

"""The views, and how they keep up with the journal."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sqlalchemy import (
    Connection,
    inspect,
    select,
)

from domain.errors import CutcardError, DamagedViewsError, UnavailableError
from domain.progress import Progress
from journal.reader import Reader
from projections import tables as t
from projections.db.sqlite import ViewsFile
from projections.db.store import Store
from projections.fairness.projection import Watcher
from projections.judging.rejudge import Revision, has_stale_watches
from projections.runner.batch import apply_batch
from projections.runner.tables import PROGRESS

EVENTS_PER_BATCH = 25_000
_MAX_SETBACKS = 20

_may_lag = ContextVar("may_lag", default=False)


class ForeignViewsError(CutcardError):
    def __init__(self, position: int) -> None:
        super().__init__(
            f"The views were built up to event {position:,}, and the journal no longer holds that "
            "event: it was cut short, changed or restored from an older copy. "
            "If that is expected, run `cutcard rebuild`."
        )


class Views:
    def __init__(self, store: Store, journal: Reader, watcher: Watcher | None = None) -> None:
        self._watcher = watcher or Watcher()
        self.store = store
        self._journal = journal

    def connect(self) -> Connection:
        """Open the views as they are, which may be behind the journal. Answers need `current`."""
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
    def lagging(self) -> Iterator[None]:
        """Let `current` give this thread the views as they are. The caller has to say so."""
        token = _may_lag.set(True)
        try:
            yield
        finally:
            _may_lag.reset(token)

    def refresh(self, connection: Connection) -> None:
        """Start a transaction on the connection that sees at least all that is in the journal now.

        Catching up first is not enough, since a rebuild can then swap older views in.
        """
        stop = self._journal.last_position()
        for _ in range(_MAX_SETBACKS):
            connection.commit()
            if _may_lag.get() and self.position_reached(connection) is not None:
                return
            if self._has_reached(connection, stop):
                return
            connection.commit()
            self.catch_up(stop=stop)
        raise UnavailableError(
            "The views keep being replaced by older ones. Is another release using this home?"
        )

    def catch_up(
        self, progress: Progress | None = None, stop: int | None = None, batch: int = 0
    ) -> None:
        stop = self._journal.last_position() if stop is None else stop
        with self.connect() as connection:
            if self._has_reached(connection, stop):
                return
            start = self.position_reached(connection) or 0
        position = -1
        while position < stop:
            with self.store.writing() as connection:
                position = self._apply_next_batch(connection, stop, batch or EVENTS_PER_BATCH)
                if position >= stop and has_stale_watches(connection):
                    Revision(connection, self._journal, position, self._watcher).mend_watches()
            if progress:
                progress(min(position, stop) - start, stop - start)

    def _has_reached(self, connection: Connection, stop: int) -> bool:
        position = self.position_reached(connection)
        return position is not None and position >= stop and not has_stale_watches(connection)

    def _apply_next_batch(self, connection: Connection, stop: int, batch: int) -> int:
        # Read again under the lock: another process may have done the work meanwhile.
        position = self.position_reached(connection)
        if position is None:
            self.store.start_afresh(connection)
            first = {"version": t.VIEWS_VERSION, "position": 0, "fingerprint": ""}
            connection.execute(PROGRESS.insert().values(first))
            position = 0
        if position < stop:
            runs = self._journal.runs_after(position, stop, batch)
            apply_batch(connection, self._journal, runs, self._watcher)
            position = runs[-1].end
            fingerprint = self._journal.fingerprint(position)
            connection.execute(PROGRESS.update().values(position=position, fingerprint=fingerprint))
        return position

    def position_reached(self, connection: Connection) -> int | None:
        """None when the views are missing or outdated, and so have to be built afresh."""
        if not inspect(connection).has_table(PROGRESS.name):
            return None
        if connection.scalar(select(PROGRESS.c.version)) != t.VIEWS_VERSION:
            return None
        (_, position, fingerprint), *more = connection.execute(select(PROGRESS))
        if more or type(position) is not int or position < 0 or (position and not fingerprint):
            raise DamagedViewsError("they do not say how far they have read")
        if fingerprint != self._journal.fingerprint(position):
            raise ForeignViewsError(position)
        return int(position)


def position_of(connection: Connection) -> int:
    return int(connection.execute(select(PROGRESS.c.position)).scalar_one())

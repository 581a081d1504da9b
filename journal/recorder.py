"""A recorder for `eventsourcing` that is unable to store an event without a seal."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from eventsourcing.persistence import ApplicationRecorder, Notification, StoredEvent

from domain.errors import BrokenSealError, CutcardError, DamagedJournalError
from journal.tables import FORMAT_VERSION, NAMES, LockedTables, Tables


class SealingRecorder(ApplicationRecorder):
    place: str  # For messages.
    tables: Tables

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> Sequence[int]:
        """Takes `seal`, which stores the events. So no caller can leave one unsealed."""
        seal: Callable[[LockedTables, Sequence[StoredEvent]], range] = kwargs["seal"]
        with self.locked() as tables:
            return seal(tables, stored_events)

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> Sequence[Notification]:
        """The library's log, by our positions. Unlike a `Reader`, it proves nothing."""
        after = (start - inclusive_of_start) if start else 0
        rows = [row for x in topics for row in self.tables.rows_of_topic(x, after, limit)]
        rows = sorted(rows)[:limit] if topics else self.tables.rows_between(after, after + limit)
        return [Notification(*row[1:], row[0]) for row in rows if stop is None or row[0] <= stop]

    def require_journal(self) -> None:
        """Refuse what is not ours to read."""
        found, place = self.table_names(self.tables), self.place
        if NAMES[0] not in found:
            raise DamagedJournalError(f"There is no Cutcard journal in {place}, or it was emptied.")
        if self.format_version() > FORMAT_VERSION:
            raise CutcardError(f"A newer release wrote the journal in {place}. Upgrade Cutcard.")
        if missing := [name for name in NAMES if name not in found]:
            raise BrokenSealError(f"The seal of {place} is gone: it has no table `{missing[0]}`.")

    @abstractmethod
    def locked(self) -> AbstractContextManager[LockedTables]:
        """A transaction that every other writer waits for, and that is durable when it ends."""

    @abstractmethod
    def exists(self) -> bool:
        """Whether anything is there, found without making it."""

    @abstractmethod
    def table_names(self, tables: Tables) -> set[str]: ...

    @abstractmethod
    def format_version(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

"""The `eventsourcing` recorder: it stores nothing unsealed, and returns nothing unproved."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NoReturn
from uuid import UUID

from eventsourcing.persistence import ApplicationRecorder, Notification, StoredEvent

from domain.errors import BrokenSealError, CutcardError, DamagedJournalError
from journal.reader import Reader
from journal.tables import (
    EVENTS_TABLE,
    FORMAT_VERSION,
    TABLE_NAMES,
    LockedTables,
    NewRow,
    Row,
    Tables,
)

# Stores the events with their new signed head, and returns their rows.
SealAndStore = Callable[[LockedTables, Sequence[NewRow]], list[Row]]


class SealingRecorder(ApplicationRecorder):
    """What the library's repository, event store and notification log read and write through.

    It has no keys of its own. The journal lends it a reader, and a `seal` with each write.
    A subclass supplies the database.
    """

    place: str  # Where the journal is, for messages.
    tables: Tables
    reader: Reader  # Set by the journal that opens it.

    def insert_events(self, stored_events: Sequence[StoredEvent], **kwargs: Any) -> Sequence[int]:
        """Store the events by calling the required `seal` argument, under the write lock."""
        seal_and_store: SealAndStore = kwargs["seal"]
        events = [
            (str(event.originator_id), event.originator_version, event.topic, event.state)
            for event in stored_events
        ]
        with self.locked() as tables:
            return [row[0] for row in seal_and_store(tables, events)]

    def select_events(
        self,
        originator_id: UUID | str,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> Sequence[StoredEvent]:
        rows = self.reader.stream_rows(str(originator_id), gt=gt, lte=lte, desc=desc, limit=limit)
        return [
            StoredEvent(stream, version, topic, body) for _, stream, version, topic, body in rows
        ]

    def select_notifications(
        self,
        start: int | None,
        limit: int,
        stop: int | None = None,
        topics: Sequence[str] = (),
        *,
        inclusive_of_start: bool = True,
    ) -> Sequence[Notification]:
        """Return events in the order recorded. A notification's id is its event's position."""
        after = max((start or 0) - inclusive_of_start, 0)
        if stop is not None:
            limit = min(limit, stop - after)
        rows = self.reader.log_rows(after, max(limit, 0), topics)
        return [
            Notification(stream, version, topic, body, id=position)
            for position, stream, version, topic, body in rows
            if stop is None or position <= stop
        ]

    def max_notification_id(self) -> int | None:
        return self.reader.last_position() or None

    def subscribe(self, gt: int | None = None, topics: Sequence[str] = ()) -> NoReturn:
        raise NotImplementedError("The journal has no subscriptions. Poll its notification log.")

    def require_journal(self) -> None:
        """Raise unless the database holds a whole journal in a format that this release reads."""
        found, place = self.table_names(self.tables), self.place
        if EVENTS_TABLE not in found:
            raise DamagedJournalError(f"There is no Cutcard journal in {place}, or it was emptied.")
        if self.format_version() > FORMAT_VERSION:
            raise CutcardError(f"A newer release wrote the journal in {place}. Upgrade Cutcard.")
        if missing := [name for name in TABLE_NAMES if name not in found]:
            raise BrokenSealError(f"The seal of {place} is gone: it has no table `{missing[0]}`.")

    @abstractmethod
    def locked(self) -> AbstractContextManager[LockedTables]:
        """Open a transaction that other writers wait for, and that is durable when it ends."""

    @abstractmethod
    def exists(self) -> bool:
        """Say whether the database is there, without creating it."""

    @abstractmethod
    def identity(self) -> str:
        """Return what tells this database from a copy of it, for as long as it stays open."""

    @abstractmethod
    def table_names(self, tables: Tables) -> set[str]: ...

    @abstractmethod
    def format_version(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

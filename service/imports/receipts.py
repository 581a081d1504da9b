"""Record what the feed checks need of a file: its arrival, its own totals, and what was rejected.

The journal is for ever, and a file that was sent by mistake may hold anything. So a receipt has
places, ids and the names of fields, and quotes no other value.
"""

import hashlib
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from domain.feeds.events import FileReceived, RejectedRow
from domain.streams import DEFAULT_SOURCE, Entry, file_stream
from domain.words import make_storable
from importers.files.spool import UnreadableFileError
from importers.reading import (
    Item,
    Options,
    Reading,
    ReadRound,
    ReadTotals,
    ReadTransaction,
    Rejection,
)
from importers.rejects import reason_for
from projections.feeds.rejections import id_key, is_any_open
from projections.imports.queries import was_imported_whole, was_interrupted
from service.core.home import Home, now
from service.core.redaction import redact
from service.core.retry import retry_if_stale
from service.imports.mending import Mending, of_same_unreadable, reason_key
from service.imports.planned_streams import PlannedStreams
from service.imports.plans import ImportStore, Plan
from service.sources.saved import saved_source

MAX_ROWS_FOLLOWED = 1000  # Of one file, in one event. Any more are only counted.
_MAX_FIELD_LENGTH = 60


class FeedLookups:
    """What every import asks of its home, asked once for a file or for a group of posts."""

    def __init__(self, home: Home) -> None:
        """The views must be up to date."""
        self.home = home
        self.saved_source = cache(partial(saved_source, home.journal))
        with home.views.connect() as connection:
            self.has_open_rejections = is_any_open(connection)


class FileReceipt:
    """Gathers one file's `FileReceived` as it is imported."""

    def __init__(self, lookups: FeedLookups, reading: Reading, by: str | None) -> None:
        self._saved_source = lookups.saved_source
        self._views = lookups.home.views
        self._reading = reading
        self._by = by
        self._mending = Mending(self._views, lookups.has_open_rejections)
        self._source = reading.options.source  # Or else that of the first item.
        self._items = 0  # Rejected ones included.
        self._period: tuple[datetime, datetime] | None = None
        self._rejected = 0
        self._rejected_rows: list[RejectedRow] = []

    def observe(self, item: Item) -> None:
        """Take note of an item that could be read."""
        if isinstance(item, ReadRound):
            source, at = item.record.source, item.record.time
        elif isinstance(item, ReadTransaction):
            source, at = item.transaction.source, item.transaction.at
        elif isinstance(item, ReadTotals):
            source, at = item.totals.source, item.totals.end
        else:
            return
        self._items += 1
        self._source = self._source or source
        if at:
            first, last = self._period or (at, at)
            self._period = min(first, at), max(last, at)
        self._mending.observe(item, source)

    def reject(self, rejection: Rejection) -> None:
        """Take note of an item that was rejected."""
        self._items += 1
        self._rejected += 1
        self._mending.observe_rejection(rejection, self._reading.options.source)
        if self._rejected <= MAX_ROWS_FOLLOWED:
            self._rejected_rows.append(self._row_of(rejection))

    def entries(self, store: ImportStore, import_id: str | None) -> list[Entry]:
        """Return the receipt's entry, or none if the feed checks would learn nothing from it."""
        reading = self._reading
        named = (row.source for row in self._rejected_rows if row.source)
        source = self._source or next(named, DEFAULT_SOURCE)
        received = FileReceived(
            source=source,
            file=make_storable(Path(reading.name).name),
            sha256=reading.sha256,
            at=now(),
            by=self._by,
            import_id=import_id,
            holds=reading.holds,
            items=self._items,
            period=self._period,
            due_from=self._due_from(source, import_id),
            rejected=self._rejected,
            rejected_rows=tuple(self._rejected_rows),
            own_totals=reading.own_totals,
        )
        mends = self._mending.mended_by(received)
        earlier_readings = self._mending.of_same_content(reading.sha256)
        is_needed = received.due_from or received.rejected or received.own_totals
        if not (is_needed or mends or earlier_readings):
            return []
        received = replace(received, mends=tuple(sorted(mends | earlier_readings)))
        has_news = bool(import_id or mends - earlier_readings)
        return _entries_of(received, store, even_if_repeated=has_news)

    def _due_from(self, source: str, import_id: str | None) -> str | None:
        """Return the saved source that this file may have been due from."""
        saved = self._saved_source(self._reading.options.saved_source or source)
        if not (saved and saved.settings.due) or self._items == self._rejected:
            return None
        if import_id is None:  # It added nothing, unless an earlier attempt at it did.
            with self._views.connect() as connection:
                if not was_interrupted(connection, self._reading.sha256):
                    return None
        is_a_correction = self._reading.options.extract and not saved.settings.extract
        return None if is_a_correction or self._mending.has_saved_rejects else saved.name

    def _row_of(self, rejection: Rejection) -> RejectedRow:
        place = make_storable(str(rejection.place))
        field = _printable(next((name for name, _ in rejection.problems), ""))[:_MAX_FIELD_LENGTH]
        if not (identity := rejection.identity):
            return RejectedRow(place, field, reason=reason_key(reason_for(rejection)))
        source = None if self._reading.options.source else identity.source
        return RejectedRow(
            place, field, id_key(identity.kind, identity.id), source, identity.player
        )


def record_unreadable(
    home: Home, file_name: str, error: UnreadableFileError, options: Options, by: str | None
) -> None:
    """Record that a file could not be read, unless its content has been imported before."""
    name = make_storable(Path(file_name).name)
    sha256 = error.sha256 or hashlib.sha256(name.encode()).hexdigest()
    with home.views.current() as connection:
        if was_imported_whole(connection, sha256):
            return
    received = FileReceived(
        source=options.source or DEFAULT_SOURCE,
        file=name,
        sha256=sha256,
        at=now(),
        by=by,
        unreadable=_cause_of(error, file_name),
    )
    still_open = of_same_unreadable(home.views, received)
    received = replace(received, mends=tuple(sorted(still_open)))
    entries = partial(_entries_of, received, home.journal, even_if_repeated=not still_open)
    retry_if_stale(lambda: home.journal.append(entries()))
    home.views.catch_up()


def _cause_of(error: UnreadableFileError, file_name: str) -> str:
    """Return the error's first sentence, without the file's name or any secret."""
    first_sentence = str(error).replace(file_name, "it").partition(". ")[0]
    cause = first_sentence.removeprefix("it, ").removeprefix("it: ")
    return redact(_printable(cause)).removesuffix(".")


def _entries_of(received: FileReceived, store: ImportStore, even_if_repeated: bool) -> list[Entry]:
    """Return a receipt's entry, or none if it only repeats the last receipt of the same file."""
    plan, stream = Plan(), file_stream(received.sha256)
    streams = PlannedStreams(store, [stream], FileReceived, plan)
    earlier = streams.in_force(stream)
    if received.unreadable is not None:  # Files with other names may be as empty as this one.
        earlier = [file for file in earlier if file.file == received.file]
    if even_if_repeated or not (earlier and _repeats(received, earlier[-1])):
        streams.add(stream, received)
    return plan.entries


def _repeats(received: FileReceived, last: FileReceived) -> bool:
    """Whether a receipt says nothing of the file's content, or of its being due, that is new."""
    incidental = {name: getattr(last, name) for name in ("file", "at", "by", "import_id", "mends")}
    return replace(received, due_from=received.due_from or last.due_from, **incidental) == last


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)

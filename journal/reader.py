"""Read the journal by stream, or in the order recorded. Each event is proved as it is read."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from domain import stored
from domain.errors import BrokenSealError, DamagedJournalError
from domain.events import Event, RulesetAdopted
from domain.rules import Ruleset, digest_of
from domain.streams import Entry, Placed, ruleset_stream
from journal.keys import Keys
from journal.seal import Seal, hash_of
from journal.tables import Head, Row, Tables

_STREAMS_PER_QUERY = 500

RowsBetween = Callable[[int, int], list[Row]]


class Run(Struct, gc=False):
    """Events of one stream that stand next to each other in the journal."""

    stream: str
    position: int  # Of the first of them, as is the version.
    version: int
    events: list[Event]

    @property
    def end(self) -> int:
        return self.position + len(self.events) - 1


class Reader:
    def __init__(
        self,
        tables: Tables,
        keys: Keys,
        audited: int = 0,
        rows_between: RowsBetween | None = None,
    ) -> None:
        """It does not prove the first `audited` events, nor the runs that `rows_between` gives."""
        self._rows_between = rows_between or self._proved_between
        self.keys = keys
        self._tables = tables
        self._audited = audited
        self._latest: tuple[Head, Seal] | None = None
        self._rulesets: dict[str, Ruleset] = {}

    def seal(self) -> Seal:
        """As it is now. It covers every row that was read before this call."""
        head, latest = self._tables.head(), self._latest
        if latest is None or latest[0] != head:
            latest = self._latest = head, Seal(self._tables, head, self.keys.verifier())
        return latest[1]

    def last_position(self) -> int:
        return self.seal().size

    def fingerprint(self, position: int) -> str:
        """Tells the event at a position from any other, so a projection knows its journal."""
        rows = self._rows_between(position - 1, position) if position else []
        return hash_of(rows[0]).hex() if rows else ""

    def first_entry(self, stream: str) -> Entry | None:
        return next(map(_entry, self._proved(self._tables.first_row(stream))), None)

    def last_entry(self, stream: str) -> Entry | None:
        return next(map(_entry, self._proved(self._tables.last_row(stream))), None)

    def version_of(self, stream: str) -> int:
        last = self.last_entry(stream)
        return last.originator_version if last else 0

    def streams_under(self, prefix: str) -> Iterator[str]:
        stream: object = prefix
        while isinstance(stream := self._tables.stream_after(str(stream)), str):
            if not stream.startswith(prefix):
                return
            yield stream

    def read(self, stream: str) -> list[Event]:
        return self.read_many([stream]).get(stream, [])

    def read_many(self, streams: Sequence[str]) -> dict[str, list[Event]]:
        """The events of each stream that has any."""
        found = self.read_placed(streams)
        return {stream: [event for _, event in placed] for stream, placed in found.items()}

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]:
        found: dict[str, list[Placed]] = {}
        for position, stream, version, topic, body in self.rows_of(streams, stop):
            event = stored.decode(stream, version, topic, body)
            found.setdefault(stream, []).append(Placed(position, event))
        return found

    def rows_of(self, streams: Sequence[str], stop: int | None = None) -> Iterator[Row]:
        """Stream by stream, as stored, and as they stood when the journal ended at `stop`."""
        wanted = list(dict.fromkeys(streams))
        for start in range(0, len(wanted), _STREAMS_PER_QUERY):
            rows = self._tables.rows_of_streams(wanted[start : start + _STREAMS_PER_QUERY])
            if stop is not None:
                rows = [row for row in rows if type(row[0]) is not int or row[0] <= stop]
            stream, version = "", 0
            for row in self._proved(rows):
                version = version + 1 if row[1] == stream else 1
                stream = row[1]
                if row[2] != version:
                    raise BrokenSealError(f"Event {version} of {stream} is missing.")
                yield row

    def rows_after(self, position: int, stop: int) -> list[Row]:
        """As stored, up to and with `stop`."""
        rows = self._proved_between(position, stop)
        if len(rows) != max(stop - position, 0):
            raise BrokenSealError(f"An event from position {position + 1} to {stop} is missing.")
        return rows

    def runs_after(self, position: int, stop: int, about: int) -> list[Run]:
        """The next `about` events or so, up to `stop`. A run is never cut in two.

        So a reader never sees part of what one command wrote to a round.
        """
        end = min(position + about, stop)
        runs = _runs(self._rows_between(position, end), position, end)
        return runs if end == stop else runs[:-1] or self.runs_after(position, stop, 2 * about)

    def each_of(self, kind: type[Event], batch: int = 500) -> Iterator[tuple[int, list[Entry]]]:
        """Every event of one kind in the order recorded, in batches, with the position reached."""
        position = 0
        while rows := self._proved(
            self._tables.rows_of_topic(stored.TOPICS[kind], position, batch)
        ):
            position = rows[-1][0]
            yield position, list(map(_entry, rows))

    def ruleset(self, digest: str) -> Ruleset:
        if digest not in self._rulesets:
            entry = self.first_entry(ruleset_stream(digest))
            if entry is None or not isinstance(entry.event, RulesetAdopted):
                raise DamagedJournalError(f"Ruleset {digest} is missing from the journal.")
            if digest_of(entry.event.rules) != digest:
                raise DamagedJournalError(f"Ruleset {digest} is not as it was recorded.")
            self._rulesets[digest] = entry.event.rules
        return self._rulesets[digest]

    def _proved_between(self, after: int, stop: int) -> list[Row]:
        return self._proved(self._tables.rows_between(after, stop))

    def _proved(self, rows: list[Row]) -> list[Row]:
        audited = self._audited
        unproved = [row for row in rows if type(row[0]) is not int or not 0 < row[0] <= audited]
        if unproved:
            self.seal().prove(unproved)
        return rows


def _entry(row: Row) -> Entry:
    return Entry(row[1], row[2], stored.decode(*row[1:]))


def _runs(rows: list[Row], after: int, end: int) -> list[Run]:
    events = stored.decode_all(rows)
    starts, last_stream, last_version = [], None, 0
    for at, (position, stream, version, _, _) in enumerate(rows):
        if position != after + at + 1:
            raise BrokenSealError(f"The event at position {after + at + 1} is missing.")
        if stream != last_stream:
            starts.append(at)
        elif version != last_version + 1:
            raise DamagedJournalError(f"Event {version} of {stream} is out of order.")
        last_stream, last_version = stream, version
    if after + len(rows) != end:
        raise BrokenSealError(f"The event at position {after + len(rows) + 1} is missing.")
    return [
        Run(rows[at][1], after + at + 1, rows[at][2], events[at:stop])
        for at, stop in pairwise([*starts, len(rows)])
    ]

"""Read the journal by stream, or in the order recorded. Each event is proved as it is read.

A proof shows that an event is the one that was sealed. A read by stream or by topic cannot show
that the database left none out after the last one. Only an audit (`journal.audit`) shows that.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from msgspec import Struct

from domain import stored
from domain.errors import BrokenSealError, DamagedJournalError
from domain.events import Event, RulesetAdopted
from domain.rules import Ruleset, digest_of
from domain.streams import Entry, Placed, ruleset_stream
from journal.seal import Seal, hash_of
from journal.tables import Head, Row, Tables
from proofs.notes import Verifier

_STREAMS_PER_QUERY = 500
_EVENTS_PER_SEARCH = 20_000
EVENTS_PER_PORTION = 100_000

RowsBetween = Callable[[int, int], list[Row]]


class Run(Struct, gc=False):
    """Consecutive events of the journal that belong to one stream."""

    stream: str
    position: int  # Of the first event.
    version: int  # Of the first event.
    events: list[Event]

    @property
    def end(self) -> int:
        """The position of the last event."""
        return self.position + len(self.events) - 1


class Reader:
    """Returns events only after proving them against the signed head."""

    def __init__(
        self,
        tables: Tables,
        verifier: Callable[[], Verifier],
        audited: int = 0,
        rows_between: RowsBetween | None = None,
    ) -> None:
        """Both optional arguments are for use with an audit, which then does the proving.

        The first `audited` events are not proved again. `rows_between` supplies the bulk reads.
        """
        self._rows_between = rows_between or self._proved_between
        self._verifier = verifier
        self._tables = tables
        self._audited = audited
        self._latest: tuple[Head, Seal] | None = None
        self._rulesets: dict[str, Ruleset] = {}

    def seal(self) -> Seal:
        """Return the current seal. It covers every row that was read before this call."""
        head, latest = self._tables.head(), self._latest
        if latest is None or latest[0] != head:
            latest = self._latest = head, Seal(self._tables, head, self._verifier())
        return latest[1]

    def up_to(self, stop: int) -> "Reader":
        """Return a reader that finds no event after a position."""
        return _EarlierReader(self._tables, self._verifier, stop)

    def last_position(self) -> int:
        return self.seal().size

    def fingerprint(self, position: int) -> str:
        """Return the hash of the event at a position. Projections tell journals apart by it."""
        rows = self._rows_between(position - 1, position) if position else []
        return hash_of(rows[0]).hex() if rows else ""

    def first_entry(self, stream: str) -> Entry | None:
        return next(map(_entry, self.stream_rows(stream, gt=0, lte=1)), None)

    def last_entry(self, stream: str) -> Entry | None:
        return next(map(_entry, self.stream_rows(stream, desc=True, limit=1)), None)

    def version_of(self, stream: str) -> int:
        """Return the version of a stream's last event, or 0 if it has none."""
        last = self.last_entry(stream)
        return last.originator_version if last else 0

    def streams_under(self, prefix: str) -> Iterator[str]:
        """Yield the names of the streams that start with `prefix`. The names are not proved."""
        stream: object = prefix
        while isinstance(stream := self._tables.stream_after(str(stream)), str):
            if not stream.startswith(prefix):
                return
            yield stream

    def read(self, stream: str) -> list[Event]:
        return [stored.decode(*row[1:]) for row in self.stream_rows(stream)]

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]:
        """Return the events and positions of each stream that has any, up to position `stop`."""
        found: dict[str, list[Placed]] = {}
        for position, stream, version, topic, body in self.rows_of(streams, stop):
            event = stored.decode(stream, version, topic, body)
            found.setdefault(stream, []).append(Placed(position, event))
        return found

    def lengths_of(self, streams: Sequence[str]) -> dict[str, int]:
        """Return how many events each stream has. It is not proved, and is 0 where damaged."""
        lengths = dict.fromkeys(streams, 0)
        for start in range(0, len(streams), _STREAMS_PER_QUERY):
            found = self._tables.lengths_of(streams[start : start + _STREAMS_PER_QUERY])
            lengths.update((stream, length) for stream, length in found if type(length) is int)
        return lengths

    def in_portions(self, streams: Sequence[str]) -> Iterator[list[str]]:
        """Split streams into portions that are small enough to read at once, keeping their order.

        One round can have thousands of players, so a number of streams is no bound.
        """
        lengths = self.lengths_of(streams)
        portion: list[str] = []
        events = 0
        for stream in streams:
            length = lengths[stream]
            if portion and events + length > EVENTS_PER_PORTION:
                yield portion
                portion, events = [], 0
            portion.append(stream)
            events += length
        if portion:
            yield portion

    def rows_of(self, streams: Sequence[str], stop: int | None = None) -> Iterator[Row]:
        """Yield the stored rows of each stream in turn, up to position `stop`."""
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

    def stream_rows(
        self,
        stream: str,
        *,
        gt: int | None = None,
        lte: int | None = None,
        desc: bool = False,
        limit: int | None = None,
    ) -> list[Row]:
        """Return a stream's rows with versions above `gt` and up to `lte`, with no gap in them."""
        rows = self._tables.rows_of_stream(stream, gt=gt, lte=lte, desc=desc, limit=limit)
        versions = sorted(row[2] for row in self._proved(rows))
        is_cut_short = desc and rows and len(rows) == limit
        first = versions[0] if is_cut_short else max(gt or 0, 0) + 1
        for expected, version in enumerate(versions, first):
            if version != expected:
                raise BrokenSealError(f"Event {expected} of {stream} is missing.")
        return rows

    def log_rows(self, after: int, limit: int, topics: Sequence[str] = ()) -> list[Row]:
        """Return up to `limit` rows that follow a position, of the given topics or else of all."""
        if topics:
            return self._proved(self._tables.rows_of_topics(topics, after, limit))
        stop = min(after + limit, self.last_position())
        rows = self._proved_between(after, stop)
        if len(rows) != max(stop - after, 0):
            raise BrokenSealError(f"An event from position {after + 1} to {stop} is missing.")
        return rows

    def events_naming(
        self, player: str, topics: Sequence[str], stop: int
    ) -> Iterator[dict[int, Entry]]:
        """Yield in batches, by position, the events that name a player or have one of the topics.

        An event names a player in a key `player`, at any depth. The database looks at every event
        up to position `stop`.
        """
        text = stored.player_field(player)
        for after in range(0, stop, _EVENTS_PER_SEARCH):
            end = min(after + _EVENTS_PER_SEARCH, stop)
            if rows := self._proved(self._tables.rows_holding(text, topics, after, end)):
                yield {row[0]: _entry(row) for row in rows}

    def has_event(self, kind: type[Event], after: int, stop: int) -> bool:
        """Return whether an event of this type lies after one position, and up to another."""
        return bool(self._tables.rows_of_topics(stored.topics_of(kind), after, 1, stop))

    def runs_after(self, position: int, stop: int, about: int) -> list[Run]:
        """Return roughly the next `about` events, up to position `stop`, in whole runs.

        No run is cut in two, so a projection never sees part of what one command wrote to a round.
        This bulk read skips the notification log, which would make an object for each event.
        """
        end = min(position + about, stop)
        runs = _runs(self._rows_between(position, end), position, end)
        return runs if end == stop else runs[:-1] or self.runs_after(position, stop, 2 * about)

    def ruleset(self, digest: str) -> Ruleset:
        """Return the recorded ruleset that has this digest."""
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
        unproved = rows
        if audited := self._audited:
            unproved = [row for row in rows if type(row[0]) is not int or not 0 < row[0] <= audited]
        if unproved:
            self.seal().prove(unproved)
        return rows


class _EarlierReader(Reader):
    """Stops at a position, which need not have a checkpoint. It proves events by the head."""

    def __init__(self, tables: Tables, verifier: Callable[[], Verifier], stop: int) -> None:
        super().__init__(tables.up_to(stop), verifier)
        self._stop = stop

    def last_position(self) -> int:
        return self._stop


def _entry(row: Row) -> Entry:
    return Entry(row[1], row[2], stored.decode(*row[1:]))


def _runs(rows: list[Row], after: int, end: int) -> list[Run]:
    """Decode the rows and group them into runs. They must fill the positions up to `end`."""
    events = stored.decode_all(rows)
    starts, last_stream, last_version = [], None, 0
    for expected, (position, stream, version, _, _) in enumerate(rows, after + 1):
        if position != expected:
            raise BrokenSealError(f"The event at position {expected} is missing.")
        if stream != last_stream:
            starts.append(expected - after - 1)
        elif version != last_version + 1:
            raise DamagedJournalError(f"Event {version} of {stream} is out of order.")
        last_stream, last_version = stream, version
    if after + len(rows) != end:
        raise BrokenSealError(f"The event at position {after + len(rows) + 1} is missing.")
    return [
        Run(rows[start][1], after + start + 1, rows[start][2], events[start:stop])
        for start, stop in pairwise([*starts, len(rows)])
    ]

"""The journal: append entries, and read them back by stream or in the order recorded."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

from eventsourcing.application import Application
from eventsourcing.persistence import IntegrityError, Mapper
from eventsourcing.utils import Environment, EnvType
from msgspec import Struct

from domain import stored
from domain.errors import CutcardError, DamagedJournalError
from domain.events import Event, RulesetAdopted
from domain.rules import Ruleset, digest_of
from domain.streams import Entry, ruleset_stream
from journal import sqlite
from journal.mapper import EntryMapper

_STREAMS_PER_QUERY = 500


class StaleWriteError(CutcardError):
    """Another writer added to one of the same streams first. Nothing was recorded."""


class Run(Struct, gc=False):
    """Events of one stream that stand next to each other in the journal."""

    stream: str
    position: int  # Of the first of them, as is the version.
    version: int
    events: list[Event]

    @property
    def end(self) -> int:
        return self.position + len(self.events) - 1


class Journal(Application[str]):
    name = "cutcard"

    def __init__(self, path: Path, create: bool = False, durable: bool = True) -> None:
        super().__init__(sqlite.environment(path, create, durable))
        self._recorder = cast(sqlite.Recorder, self.recorder)
        self._rulesets: dict[str, Ruleset] = {}
        self._recorder.prepare(path, create)

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The library would add the process's environment, where a stray variable could move us.
        return Environment(name, dict(env or {}))

    def construct_mapper(self) -> Mapper[str]:
        return EntryMapper()

    def append(self, entries: Sequence[Entry]) -> None:
        """Record all of the entries in one transaction, or none."""
        if not entries:
            return
        try:
            self.recorder.insert_events(list(map(self.mapper.to_stored_event, entries)))
        except IntegrityError:
            raise StaleWriteError("Another writer got there first. Nothing was recorded.") from None

    def last_position(self) -> int:
        return self.recorder.max_notification_id() or 0

    def fingerprint(self, position: int) -> str:
        """Tells the event at a position from any other, so a projection knows its journal."""
        rows = self._recorder.rows_after(position - 1, 1, stop=position)
        return hashlib.sha256(repr(tuple(rows[0])).encode()).hexdigest() if rows else ""

    def last_entry(self, stream: str) -> Entry | None:
        return cast(Entry | None, next(self.events.get(stream, desc=True, limit=1), None))

    def read(self, stream: str) -> list[Event]:
        return self.read_many([stream]).get(stream, [])

    def read_many(self, streams: Sequence[str]) -> dict[str, list[Event]]:
        """The events of each stream that has any."""
        found: dict[str, list[Event]] = {}
        wanted = list(dict.fromkeys(streams))
        for start in range(0, len(wanted), _STREAMS_PER_QUERY):
            rows = self._recorder.rows_of_streams(wanted[start : start + _STREAMS_PER_QUERY])
            for _, stream, version, topic, body in rows:
                events = found.setdefault(stream, [])
                if version != len(events) + 1:
                    raise DamagedJournalError(f"Event {len(events) + 1} of {stream} is missing.")
                events.append(stored.decode(stream, version, topic, body))
        return found

    def runs_after(self, position: int, stop: int, about: int) -> list[Run]:
        """The next `about` events or so, up to `stop`. A run is never cut in two.

        So a reader never sees part of what one command wrote to a round.
        """
        rows = self._recorder.rows_after(position, about, stop)
        if position < stop and not rows:
            raise DamagedJournalError(f"The event at position {position + 1} is missing.")
        runs = _runs(rows, position)
        if len(rows) < about:
            return runs
        return runs[:-1] or self.runs_after(position, stop, 2 * about)

    def each_of(self, kind: type[Event], batch: int = 500) -> Iterator[tuple[int, list[Entry]]]:
        """Every event of one kind in the order recorded, in batches, with the position reached."""
        position = 0
        while rows := self._recorder.rows_of_topic(stored.TOPICS[kind], position, batch):
            position = rows[-1][0]
            yield position, [Entry(row[1], row[2], stored.decode(*row[1:])) for row in rows]

    def ruleset(self, digest: str) -> Ruleset:
        if digest not in self._rulesets:
            entry = self.last_entry(ruleset_stream(digest))
            if entry is None or not isinstance(entry.event, RulesetAdopted):
                raise DamagedJournalError(f"Ruleset {digest} is missing from the journal.")
            if digest_of(entry.event.rules) != digest:
                raise DamagedJournalError(f"Ruleset {digest} is not as it was recorded.")
            self._rulesets[digest] = entry.event.rules
        return self._rulesets[digest]

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        """The entry that puts these rules in the journal, unless they are there."""
        stream = ruleset_stream(digest_of(rules))
        return [] if self.last_entry(stream) else [Entry(stream, 1, RulesetAdopted(rules))]


def _runs(rows: list[sqlite.Row], after: int) -> list[Run]:
    runs: list[Run] = []
    run = Run("", 0, 0, [])
    decode = stored.decode
    for position, stream, version, topic, body in rows:
        after += 1
        if position != after:
            raise DamagedJournalError(f"The event at position {after} is missing.")
        if stream != run.stream:
            run = Run(stream, position, version, [])
            runs.append(run)
        elif version != run.version + len(run.events):
            raise DamagedJournalError(f"Event {version} of {stream} is out of order.")
        run.events.append(decode(stream, version, topic, body))
    return runs

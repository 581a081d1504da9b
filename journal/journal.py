"""The journal: the `eventsourcing` application, which seals all that it saves.

Load an aggregate with `repository.get(stream, projector_func=...)`, store the entries that its
commands return with `save`, and follow new events with `notification_log`. Every event that
these return has been proved against the seal. There is no aggregate cache and no snapshot table,
since the seal would not cover them.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

from eventsourcing.application import Application, Repository
from eventsourcing.persistence import IntegrityError, Mapper, Recording
from eventsourcing.utils import Environment, EnvType

from domain.errors import BrokenSealError, CutcardError
from domain.events import Event, KeyReplaced, RulesetAdopted
from domain.rules import Ruleset, digest_of
from domain.stored import encode_all, topics_of
from domain.streams import HOME_STREAM, Entry, ruleset_stream
from journal.audit import Auditor, restore_hashes
from journal.growing_rounds import GrowingRounds
from journal.keys import KeyFileError, Keys
from journal.mapper import EntryMapper
from journal.reader import Reader, RowsBetween
from journal.recorder import SealAndStore, SealingRecorder
from journal.seal import Seal, signed_head
from journal.tables import EarlierTables, LockedTables, NewRow, Row
from proofs.checkpoints import sign_checkpoint
from proofs.merkle import EMPTY_ROOT

EventTypes = Collection[type[Event]]

_BATCH = 500  # Events in one read of `entries_of_type`.


class StaleWriteError(CutcardError):
    """Another writer recorded something that conflicts with this write. Nothing was recorded."""

    def __init__(self) -> None:
        super().__init__("Another writer got there first. Nothing was recorded.")


class Journal(Application[str], Reader):
    """A home's events. An aggregate's id is the name of its stream."""

    name = "cutcard"
    log_section_size = 10_000  # The most notifications that one call may ask for.
    recorder: SealingRecorder
    mapper: EntryMapper

    def __init__(self, recorder: SealingRecorder, keys: Keys, create: bool = False) -> None:
        if create:
            _require_no_orphan_key(recorder, keys)
        self.recorder, recorder.reader = recorder, self
        Application.__init__(self)
        Reader.__init__(self, recorder.tables, keys.verifier)
        self.keys = keys
        self.growing_rounds = GrowingRounds(self)  # For planning imports.
        self._watchers: list[Callable[[list[Row]], None]] = []
        # For long streams in which each event carries the whole state, such as an account's.
        # It takes the stream's last event as its snapshot, so that is proved like any other.
        self.snapshot_repository = Repository(self.events, snapshot_store=self.events)
        if create and not recorder.table_names(self._tables):
            self._create()
        recorder.require_journal()
        self._adopt_waiting_key()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The library would add the process's environment, where a stray variable could move the
        # journal, or turn on a cache or snapshots.
        return Environment(name, dict(env or {}))

    def construct_mapper(self) -> Mapper[str]:
        return EntryMapper()

    def construct_recorder(self) -> SealingRecorder:
        return self.recorder

    def save(  # type: ignore[override]  # Our aggregates return their events, and keep none.
        self, *entries: Entry, after: int | None = None, conflicts_with: EventTypes = ()
    ) -> list[Recording[str]]:
        """Record all of the entries and their signed head in one transaction, or nothing.

        Raises StaleWriteError if an entry's version is taken. With `after`, it also does so if
        any event has been recorded since that position; or, with `conflicts_with` too, if an
        event of one of those types has.
        """
        if not entries:
            return []
        with _conflict_as_stale_write():
            return super().save(_Pending(entries), seal=self._sealer(after, conflicts_with))

    def append(
        self, entries: Sequence[Entry], after: int | None = None, conflicts_with: EventTypes = ()
    ) -> None:
        """Record the entries as `save` does, but faster: without the library's objects for each."""
        if not entries:
            return
        events = encode_all(entries)
        with _conflict_as_stale_write(), self.recorder.locked() as tables:
            rows = self._sealer(after, conflicts_with)(tables, events)
        for watcher in self._watchers:
            watcher(rows)

    @contextmanager
    def watching_appends(self, watcher: Callable[[list[Row]], None]) -> Iterator[None]:
        """Give `watcher` the rows of each `append` in the block, once they are committed."""
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def rows_after(self, position: int, stop: int) -> list[Row]:
        """Return the events after `position`, up to and including `stop`, in their stored form."""
        notifications = self.notification_log.select(position + 1, limit=stop - position)
        return [
            (each.id, str(each.originator_id), each.originator_version, each.topic, each.state)
            for each in notifications
        ]

    def entries_of_type(self, kind: type[Event]) -> Iterator[tuple[int, list[Entry]]]:
        """Yield every event of one type, in batches, each with the position that it ends at."""
        position, topics = 0, topics_of(kind)
        while notifications := self.notification_log.select(position + 1, _BATCH, topics=topics):
            position = notifications[-1].id
            yield position, list(map(self.mapper.to_domain_event, notifications))

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        """Return the entry that puts these rules in the journal, or none if they are there."""
        stream = ruleset_stream(digest_of(rules))
        return [] if self.first_entry(stream) else [Entry(stream, 1, RulesetAdopted(rules))]

    def auditor(self, sizes: Collection[int] = ()) -> Auditor:
        """Start an audit of the whole journal, which also notes its root at each of `sizes`."""
        return Auditor(self._tables, self.keys.verifier(), sizes)

    def reader_following(self, rows_between: RowsBetween) -> Reader:
        """Return a reader whose bulk reads come from `rows_between`. It proves all others.

        The caller vouches for those rows: it audits them, or has just sealed them.
        """
        return Reader(self._tables, self.keys.verifier, rows_between=rows_between)

    def reader_trusting(self, sound: int) -> Reader:
        """Return a reader that trusts the first `sound` events, which an audit has passed.

        It is for a journal whose stored hashes can no longer prove them.
        """
        return Reader(self._tables, self.keys.verifier, audited=sound)

    def restore_hashes(self) -> None:
        """Compute the stored hashes again from the events."""
        if isinstance(self._tables, EarlierTables):
            raise CutcardError(
                "The journal's stored hashes are damaged. `cutcard verify` says more, and "
                "`cutcard rebuild` makes them again."
            )
        with self.recorder.locked() as tables:
            restore_hashes(tables, self.keys.verifier())

    def replace_key(self, reason: str, by: str, at: datetime) -> KeyReplaced:
        """Make a new signing key, and record the change under that key's signature."""
        old = self.keys.verifier()
        self.keys.require_replaceable(old)
        with self.recorder.locked() as tables:
            seal = Seal(tables, tables.head(), old)
            version = len(Reader(tables, self.keys.verifier).read(HOME_STREAM)) + 1
            signer = self.keys.make(old.name)
            event = KeyReplaced(
                old_key=str(old),
                new_key=str(signer.verifier),
                checkpoint=seal.signed,
                reason=reason,
                at=at,
                by=by,
            )
            entry = Entry(HOME_STREAM, version, event)
            seal.extend(tables, encode_all([entry]), signer)
        self._adopt_waiting_key()
        return event

    def _sealer(self, after: int | None, conflicts_with: EventTypes) -> SealAndStore:
        if isinstance(self._tables, EarlierTables):
            raise CutcardError("Nothing can be recorded at an earlier checkpoint.")

        def seal_and_store(tables: LockedTables, events: Sequence[NewRow]) -> list[Row]:
            # The head is checked afresh, under the lock and against the signing key itself.
            signer = self.keys.signer()
            seal = Seal(tables, tables.head(), signer.verifier)
            if after is not None and after != seal.size:
                topics = topics_of(*conflicts_with)
                if not topics or tables.rows_of_topics(topics, after, limit=1):
                    raise StaleWriteError
            return seal.extend(tables, events, signer)

        return seal_and_store

    def _create(self) -> None:
        with self.recorder.locked() as tables:
            # Another command may have been making the same home.
            if not self.recorder.table_names(tables):
                self.keys.require_none()
                tables.create()
                tables.put_head(sign_checkpoint(self.keys.make(), 0, EMPTY_ROOT))

    def _adopt_waiting_key(self) -> None:
        """Put a newly made key in place, if the head is signed with it."""
        if self.keys.waiting() is None:
            return
        with self.recorder.locked() as tables, suppress(BrokenSealError):
            if signer := self.keys.waiting():
                signed_head(tables.head(), signer.verifier)
                self.keys.put_in_place(signer)


@dataclass(frozen=True)
class _Pending:
    """Hands the library many entries as if they were one aggregate's pending events.

    The library checks each argument of `save` against a protocol, which is slower than sealing it.
    """

    entries: Sequence[Entry]
    id: str = ""
    version: int = 0

    def collect_events(self) -> Sequence[Entry]:
        return self.entries


@contextmanager
def _conflict_as_stale_write() -> Iterator[None]:
    try:
        yield
    except IntegrityError:
        raise StaleWriteError from None


def _require_no_orphan_key(recorder: SealingRecorder, keys: Keys) -> None:
    """Refuse to create a journal beside the key of another, before any file is made.

    The keys are checked first: if another command is making this home, its journal will exist
    by the time that its keys do.
    """
    try:
        keys.require_none()
    except KeyFileError:
        if not recorder.exists():
            raise

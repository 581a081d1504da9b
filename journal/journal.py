"""The journal: open it, and append entries under its seal."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from eventsourcing.application import Application
from eventsourcing.persistence import IntegrityError, Mapper, StoredEvent
from eventsourcing.utils import Environment, EnvType

from domain.errors import BrokenSealError, CutcardError
from domain.events import Event, KeyReplaced, RulesetAdopted
from domain.rules import Ruleset, digest_of
from domain.stored import TOPICS
from domain.streams import HOME_STREAM, Entry, ruleset_stream
from journal.audit import Auditor, restore_hashes
from journal.keys import KeyFileError, Keys
from journal.mapper import EntryMapper
from journal.reader import Reader, RowsBetween
from journal.recorder import SealingRecorder
from journal.seal import Seal, signed_head
from journal.tables import LockedTables, Row
from proofs.checkpoints import sign_checkpoint
from proofs.merkle import EMPTY_ROOT

Kinds = Collection[type[Event]]


class StaleWriteError(CutcardError):
    """Another writer added to one of the same streams first. Nothing was recorded."""

    def __init__(self) -> None:
        super().__init__("Another writer got there first. Nothing was recorded.")


class Journal(Application[str], Reader):
    name = "cutcard"

    def __init__(self, recorder: SealingRecorder, keys: Keys, create: bool = False) -> None:
        if create:
            _require_no_orphan_key(recorder, keys)
        self._recorder = recorder
        Application.__init__(self)
        Reader.__init__(self, recorder.tables, keys)
        if create and not recorder.table_names(self._tables):
            self._start()
        recorder.require_journal()
        self._adopt_waiting_key()

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        # The library would add the process's environment, where a stray variable could move us.
        return Environment(name, dict(env or {}))

    def construct_mapper(self) -> Mapper[str]:
        return EntryMapper()

    def construct_recorder(self) -> SealingRecorder:
        return self._recorder

    def append(
        self, entries: Sequence[Entry], after: int | None = None, minding: Kinds = ()
    ) -> None:
        """Record all of the entries and their signed head in one transaction, or nothing.

        With `after`, only if the journal still ends at that position; or, with `minding` too,
        if no event of those kinds has come since.
        """
        if not entries:
            return
        events = list(map(self.mapper.to_stored_event, entries))
        try:
            self.recorder.insert_events(events, seal=partial(self._seal_and_store, after, minding))
        except IntegrityError:
            raise StaleWriteError from None

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        """The entry that puts these rules in the journal, unless they are there."""
        stream = ruleset_stream(digest_of(rules))
        return [] if self.first_entry(stream) else [Entry(stream, 1, RulesetAdopted(rules))]

    def auditor(self, sizes: Collection[int] = ()) -> Auditor:
        return Auditor(self._tables, self.keys.verifier(), sizes)

    def along_with(self, audit: RowsBetween) -> Reader:
        """A reader that leaves what it reads in order to an audit, and proves the rest itself."""
        return Reader(self._tables, self.keys, rows_between=audit)

    def unproved_rows(self, after: int, stop: int) -> list[Row]:
        return self._tables.rows_between(after, stop)

    def audited(self, sound: int) -> Reader:
        """For what an audit has found sound in a journal that can no longer prove it."""
        return Reader(self._tables, self.keys, sound)

    def restore_hashes(self) -> None:
        with self._recorder.locked() as tables:
            restore_hashes(tables, self.keys.verifier())

    def replace_key(self, reason: str, by: str, at: datetime) -> KeyReplaced:
        old = self.keys.verifier()
        self.keys.require_replaceable(old)
        with self._recorder.locked() as tables:
            seal = Seal(tables, tables.head(), old)
            version = len(Reader(tables, self.keys).read(HOME_STREAM)) + 1
            signer = self.keys.make(old.name)
            event = KeyReplaced(str(old), str(signer.verifier), seal.signed, reason, at, by)
            seal.extend(
                tables, [self.mapper.to_stored_event(Entry(HOME_STREAM, version, event))], signer
            )
        self._adopt_waiting_key()
        return event

    def _seal_and_store(
        self, after: int | None, minding: Kinds, tables: LockedTables, events: Sequence[StoredEvent]
    ) -> range:
        # Against the signing key itself, and under the lock: nothing remembered is relied on.
        signer = self.keys.signer()
        seal = Seal(tables, tables.head(), signer.verifier)
        if after is not None and after != seal.size:
            since = (tables.rows_of_topic(TOPICS[kind], after, 1) for kind in minding)
            if not minding or any(since):
                raise StaleWriteError
        return seal.extend(tables, events, signer)

    def _start(self) -> None:
        with self._recorder.locked() as tables:
            # Another command may have been making the same home.
            if not self._recorder.table_names(tables):
                self.keys.require_none()
                tables.create()
                tables.put_head(sign_checkpoint(self.keys.make(), 0, EMPTY_ROOT))

    def _adopt_waiting_key(self) -> None:
        if self.keys.waiting() is None:
            return
        with self._recorder.locked() as tables, suppress(BrokenSealError):
            if signer := self.keys.waiting():
                signed_head(tables.head(), signer.verifier)
                self.keys.put_in_place(signer)


def _require_no_orphan_key(recorder: SealingRecorder, keys: Keys) -> None:
    """Refuse before a file is made. A journal is made before its keys, so look at it last."""
    try:
        keys.require_none()
    except KeyFileError:
        if not recorder.exists():
            raise

"""A stand-in for the journal that holds an import's entries, to commit them with others'."""

from collections.abc import Iterator, Sequence

from domain.events import Event, ImportStarted
from domain.rules import Ruleset, digest_of
from domain.streams import Entry, Placed, retraction_stream
from journal.journal import EventTypes, Journal


class HeldWrites:
    """What some imports plan against. It reads the journal, and never shows what it holds.

    The entries of each import wait in `pending`, until it is either kept or dropped.
    """

    def __init__(self, journal: Journal, adopted: set[str]) -> None:
        """`adopted` has the digests of rulesets that are known to be in the journal, and grows."""
        self.growing_rounds = journal.growing_rounds
        self.pending: list[Entry] = []
        self._kept: list[Entry] = []
        self._journal = journal
        self.start = journal.seal()
        self._stop = self.start.size
        self._adopted = adopted
        # An event of one of these types since `start` makes the plans stale.
        self._conflicts_with: set[type[Event]] = set()
        self._known_empty: set[str] = set()  # Streams that need not be read.

    def look_again(self) -> None:
        """Let further plans see all that is in the journal now."""
        self._stop = self._journal.last_position()

    def keep(self) -> None:
        """Add the pending entries to those that `commit` will record."""
        self._kept += self.pending
        self.drop()

    def drop(self) -> None:
        self.pending = []

    def commit(self) -> None:
        """Record all that was kept in one transaction, or nothing. Raises StaleWriteError."""
        self._journal.append(self._kept, self.start.size, self._conflicts_with)

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]:
        wanted = [stream for stream in streams if stream not in self._known_empty]
        return self._journal.read_placed(wanted, stop)

    def last_position(self) -> int:
        return self._stop

    def version_of(self, stream: str) -> int:
        return self._journal.version_of(stream)

    def in_portions(self, streams: Sequence[str]) -> Iterator[list[str]]:
        return iter([list(streams)]) if len(streams) == 1 else self._journal.in_portions(streams)

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        digest = digest_of(rules)
        entries = [] if digest in self._adopted else self._journal.adoption_of(rules)
        if not entries:
            self._adopted.add(digest)
        return entries

    def append(
        self, entries: Sequence[Entry], after: int | None = None, conflicts_with: EventTypes = ()
    ) -> None:
        """Hold the entries. `commit` looks for conflicts since `start`, which is before `after`."""
        self.pending += entries
        self._conflicts_with.update(conflicts_with)
        if isinstance(started := entries[0].event, ImportStarted):  # Nobody else knows its id.
            self._known_empty.add(retraction_stream(started.import_id))

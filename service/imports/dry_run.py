"""A stand-in for the journal in a dry run."""

from collections.abc import Iterator, Sequence

from domain.events import PartRecorded, RoundOpened, RoundSeeded, SeedRevealed
from domain.rounds.versions import imports_in
from domain.rules import Ruleset
from domain.streams import Entry, Placed, entries, retraction_stream, ruleset_stream, seed_stream
from journal.journal import EventTypes, Journal
from journal.reader import Reader


class DryRunStore:
    """Writes to a scratch journal, and reads from the real one any stream that is not in that."""

    growing_rounds = None  # Each round is read whole.

    def __init__(self, real: Reader, scratch: Journal) -> None:
        self._real = real
        self._scratch = scratch
        self._stop = real.last_position()  # Others may go on recording.

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]:
        found = self._scratch.read_placed(streams)
        others = [stream for stream in streams if stream not in found]
        return found | self._real.read_placed(others, self._stop)

    def last_position(self) -> int:
        return self._stop

    def version_of(self, stream: str) -> int:
        return len(self.read_placed([stream]).get(stream, ()))

    def in_portions(self, streams: Sequence[str]) -> Iterator[list[str]]:
        for portion in self._real.in_portions(streams):
            yield from self._scratch.in_portions(portion)

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        return self._scratch.adoption_of(rules)

    def append(
        self, new: Sequence[Entry], after: int | None = None, conflicts_with: EventTypes = ()
    ) -> None:
        """Append to the scratch journal, after copying the real streams that the entries extend.

        The rulesets, seeds and retractions that it takes to judge the rounds are copied too.
        """
        streams = {entry.originator_id for entry in new}
        begun = {entry.originator_id for entry in new if entry.originator_version == 1}
        extended = self._entries_to_copy(streams - begun)
        seed_streams = {
            seed_stream(entry.event.commitment)
            for entry in (*extended, *new)
            if isinstance(entry.event, RoundSeeded)
        }
        copied = extended + self._entries_to_copy(seed_streams - streams)
        events = [entry.event for entry in copied]
        needed = set(map(retraction_stream, imports_in(events)))
        for event in events:
            if isinstance(event, RoundOpened | PartRecorded):
                needed.add(ruleset_stream(event.ruleset))
            elif isinstance(event, SeedRevealed):
                needed.add(retraction_stream(event.origin.import_id))
        self._scratch.append([*self._entries_to_copy(needed - begun), *copied, *new])

    def _entries_to_copy(self, streams: set[str]) -> list[Entry]:
        """Return the real entries of those streams that the scratch journal does not have yet."""
        missing = sorted(streams - self._scratch.read_placed(list(streams)).keys())
        return [
            entry
            for stream, stored in self._real.read_placed(missing, self._stop).items()
            for entry in entries(stream, (placed.event for placed in stored))
        ]

"""A stand-in for the journal in a dry run: it reads the real one, and writes to a scratch one."""

from collections.abc import Sequence

from domain.events import RoundOpened, RoundSeeded, SeedRevealed
from domain.rounds.versions import imports_in
from domain.rules import Ruleset
from domain.streams import Entry, Placed, entries, retraction_stream, ruleset_stream, seed_stream
from journal.journal import Journal
from journal.reader import Reader


class Rehearsal:
    def __init__(self, real: Reader, scratch: Journal) -> None:
        self._real = real
        self._scratch = scratch
        self._stop = real.last_position()  # Others may go on recording.

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]:
        found = self._scratch.read_placed(streams)
        return found | self._real.read_placed([s for s in streams if s not in found], self._stop)

    def adoption_of(self, rules: Ruleset) -> list[Entry]:
        return self._scratch.adoption_of(rules)

    def append(self, new: Sequence[Entry]) -> None:
        """A stream that is added to is copied first, with all that it takes to judge it."""
        begun = {entry.originator_id for entry in new if entry.originator_version == 1}
        copied = self._not_yet_copied({entry.originator_id for entry in new} - begun)
        events = [entry.event for entry in copied]
        needed = {ruleset_stream(x.ruleset) for x in events if isinstance(x, RoundOpened)}
        needed |= set(map(retraction_stream, imports_in(events)))
        every_event = [*events, *(entry.event for entry in new)]
        seeds = {seed_stream(x.commitment) for x in every_event if isinstance(x, RoundSeeded)}
        copied += self._not_yet_copied(seeds - {entry.originator_id for entry in new})
        reveals = [entry.event for entry in copied if isinstance(entry.event, SeedRevealed)]
        needed |= {retraction_stream(reveal.origin.import_id) for reveal in reveals}
        self._scratch.append([*self._not_yet_copied(needed - begun), *copied, *new])

    def _not_yet_copied(self, streams: set[str]) -> list[Entry]:
        wanted = sorted(streams - self._scratch.read_placed(list(streams)).keys())
        found = self._real.read_placed(wanted, self._stop)
        return [x for s, placed in found.items() for x in entries(s, (y.event for y in placed))]

"""Read and prove a slice's events, and all later events of the rounds that open in it."""

from contextlib import AbstractContextManager
from itertools import chain
from typing import NamedTuple, Protocol

from domain.errors import CutcardError, DamagedJournalError
from domain.rounds.versions import RoundVersion, imports_in, round_version_of
from domain.streams import ROUND_PREFIX, Placed, placed_from
from journal.reader import EVENTS_PER_PORTION, Reader, Run
from journal.round_versions import read_retractions
from projections.slices.spans import Slice, split_at


class JournalSource(Protocol):
    """Opens the journal in any process, with every read proved against the same signed head."""

    def open(self) -> AbstractContextManager[Reader]: ...


class NeedsOrderError(CutcardError):
    """Slices cannot settle this journal's views. The runner has to take its events in order."""


class SliceEvents(NamedTuple):
    slice: Slice
    rest: Slice  # What was cut off the end of the slice that was asked for, to bound memory.
    runs: list[Run]
    versions: list[RoundVersion]  # Those that open in the slice, in that order.


def read_slice(journal: Reader, slice_: Slice, stop: int, may_cut: bool = True) -> SliceEvents:
    """Read a slice, with its rounds as they were when the journal ended at `stop`."""
    runs = [run for after, end in slice_ for run in journal.runs_after(after, end, end - after)]
    stored = _rounds_opened_in(runs)
    rest: Slice = []
    going_on: list[str] = []  # The streams that have events outside the slice.
    later_events = 0
    for stream, length in journal.lengths_of(list(stored)).items():
        if more := length - len(stored[stream]):
            if may_cut and going_on and later_events + more > EVENTS_PER_PORTION:
                slice_, rest = split_at(slice_, stored[stream][0].position - 1)
                runs = [run for run in runs if run.position <= slice_[-1].stop]
                stored = _rounds_opened_in(runs)
                going_on = list(stored)
                break
            going_on.append(stream)
            later_events += more
    for stream, placed in journal.read_placed(going_on, stop).items():
        positions = [entry.position for entry in placed]
        if positions != sorted(positions):
            raise DamagedJournalError(f"The events of {stream} are out of order.")
        stored[stream] = placed
    later = (entry.event for stream in going_on for entry in stored[stream])
    imports = imports_in(chain(chain.from_iterable([run.events for run in runs]), later))
    retractions = read_retractions(journal, imports, stop)
    versions = [round_version_of(stream, placed, retractions) for stream, placed in stored.items()]
    return SliceEvents(slice_, rest, runs, versions)


def _rounds_opened_in(runs: list[Run]) -> dict[str, list[Placed]]:
    """Return, by stream, each round's events from its opening for as long as there is no gap."""
    stored: dict[str, list[Placed]] = {}
    for run in runs:
        if run.version == 1 and run.stream.startswith(ROUND_PREFIX):
            stored[run.stream] = placed_from(run.position, run.events)
        elif (placed := stored.get(run.stream)) and len(placed) == run.version - 1:
            placed += placed_from(run.position, run.events)
    return stored

"""Read rounds together with the retractions that bear on them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from domain.events import ImportRetracted
from domain.rounds.versions import Retractions, Telling, imports_in, telling_of
from domain.streams import Placed, retraction_stream


class Streams(Protocol):
    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]: ...


def read_retractions(
    journal: Streams, imports: Iterable[str], stop: int | None = None
) -> Retractions:
    names = {retraction_stream(name): name for name in imports}
    return {
        names[stream]: event
        for stream, placed in journal.read_placed(list(names), stop).items()
        if isinstance(event := placed[0].event, ImportRetracted)
    }


def tellings_of(
    journal: Streams, stored: Mapping[str, Sequence[Placed]], stop: int | None = None
) -> dict[str, Telling]:
    imports = imports_in(event for placed in stored.values() for _, event in placed)
    retractions = read_retractions(journal, imports, stop)
    return {stream: telling_of(stream, placed, retractions) for stream, placed in stored.items()}


def read_tellings(
    journal: Streams, streams: Sequence[str], stop: int | None = None
) -> dict[str, Telling]:
    """Of each stream that has any events."""
    return tellings_of(journal, journal.read_placed(streams, stop), stop)

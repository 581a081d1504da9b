"""Read the versions of rounds, with the retractions that bear on them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from typing import Protocol

from domain.events import ImportRetracted, RoundContested
from domain.rounds.versions import Retractions, RoundVersion, imports_in, round_version_of
from domain.streams import Placed, RoundKey, retraction_stream, round_key_of, round_stream
from journal.reader import Reader


class Streams(Protocol):
    """Anything that streams can be read from: a reader, or a dry run."""

    def read_placed(
        self, streams: Sequence[str], stop: int | None = None
    ) -> dict[str, list[Placed]]: ...


def read_retractions(
    journal: Streams, imports: Iterable[str], stop: int | None = None
) -> Retractions:
    """Return the retraction of each of these imports that has one, up to position `stop`."""
    names = {retraction_stream(name): name for name in imports}
    return {
        names[stream]: event
        for stream, placed in journal.read_placed(list(names), stop).items()
        if isinstance(event := placed[0].event, ImportRetracted)
    }


def read_round_versions(
    journal: Streams, streams: Sequence[str], stop: int | None = None
) -> dict[str, RoundVersion]:
    """Read the round version in each stream that has any events, up to position `stop`."""
    stored = journal.read_placed(streams, stop)
    imports = imports_in(entry.event for placed in stored.values() for entry in placed)
    retractions = read_retractions(journal, imports, stop)
    return {
        stream: round_version_of(stream, placed, retractions) for stream, placed in stored.items()
    }


def each_round_version(
    journal: Reader, streams: Sequence[str], stop: int | None = None
) -> Iterator[RoundVersion]:
    """Yield what `read_round_versions` reads, in order, with only a portion in memory at a time."""
    for portion in journal.in_portions(streams):
        versions = read_round_versions(journal, portion, stop)
        yield from (versions[stream] for stream in portion if stream in versions)


def every_version_of(
    keys: Iterable[RoundKey], read: Callable[[list[str]], Iterable[RoundVersion]]
) -> Iterator[RoundVersion]:
    """Yield all the versions of these rounds, first versions first. Each has a numbered stream.

    `read` gives the versions in those of some streams that have any events.
    """
    for number in count(1):
        streams, keys = [round_stream(*key, number) for key in keys], []
        if not streams:
            return
        for version in read(streams):
            if number > 1 or not _is_alone(version):
                keys.append(round_key_of(version.stream))
            yield version


def _is_alone(first: RoundVersion) -> bool:
    """Return whether a first version shows that there is no second, which saves looking."""
    is_contested = any(type(entry.event) is RoundContested for entry in first.stored)
    return first.state == "stands" and not is_contested

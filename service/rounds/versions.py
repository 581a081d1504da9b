"""Read every version that has been recorded under a round's id."""

from collections.abc import Iterable
from itertools import count

from domain import events as e
from domain.rounds.versions import RoundVersion
from domain.streams import RoundKey, round_stream, round_version_number
from journal.round_versions import Streams, read_round_versions


class Versions(list[RoundVersion]):
    """One round's versions, in the order recorded."""

    @property
    def current(self) -> RoundVersion | None:
        """The version in force, if there is one."""
        return next((version for version in self if version.state == "stands"), None)

    @property
    def contesting(self) -> list[RoundVersion]:
        """The versions that conflict with the one in force, and that nobody has settled."""
        events = self.current.events if self.current else []
        rivals = {event.rival for event in events if isinstance(event, e.RoundContested)}
        return [version for version in self if version.stream in rivals]

    @property
    def replaced(self) -> list[RoundVersion]:
        return [version for version in self if version.state == "replaced"]


def read_versions(
    journal: Streams, keys: Iterable[RoundKey], stop: int | None = None
) -> dict[RoundKey, Versions]:
    """Return each round's versions, up to the position `stop`. Each has a numbered stream."""
    found = {key: Versions() for key in keys}
    wanted = list(found)
    for number in count(1):
        if not wanted:
            break
        streams = {round_stream(*key, number): key for key in wanted}
        versions = read_round_versions(journal, list(streams), stop)
        for stream, version in versions.items():
            found[streams[stream]].append(version)
        wanted = [
            streams[stream]
            for stream, version in versions.items()
            if number > 1 or not _is_alone(version)
        ]
    return found


def number_of(version: RoundVersion) -> int:
    return round_version_number(version.stream)


def _is_alone(first: RoundVersion) -> bool:
    """Return whether a first version shows that there is no second, which saves looking."""
    is_contested = any(type(event) is e.RoundContested for _, event in first.stored)
    return first.state == "stands" and not is_contested

"""Read every version that has been recorded under a round's id."""

from collections.abc import Iterable

from domain import events as e
from domain.rounds.versions import RoundVersion
from domain.streams import RoundKey, round_key_of, round_version_number
from journal.round_versions import Streams, every_version_of, read_round_versions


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
    """Return each round's versions, up to the position `stop`."""
    found = {key: Versions() for key in keys}

    def read(streams: list[str]) -> Iterable[RoundVersion]:
        return read_round_versions(journal, streams, stop).values()

    for version in every_version_of(found, read):
        found[round_key_of(version.stream)].append(version)
    return found


def number_of(version: RoundVersion) -> int:
    return round_version_number(version.stream)

"""All the tellings of one round's id."""

from collections.abc import Iterable
from itertools import count

from domain import events as e
from domain.rounds.versions import Telling
from domain.streams import RoundKey, round_stream
from journal.round_versions import Streams, read_tellings


class Versions(list[Telling]):
    """In the order recorded."""

    @property
    def standing(self) -> Telling | None:
        return next((telling for telling in self if telling.state == "stands"), None)

    @property
    def contesting(self) -> list[Telling]:
        """The conflicts that nobody has settled."""
        events = self.standing.events if self.standing else []
        rivals = {event.rival for event in events if isinstance(event, e.RoundContested)}
        return [telling for telling in self if telling.stream in rivals]

    @property
    def replaced(self) -> list[Telling]:
        return [telling for telling in self if telling.state == "replaced"]


def read_versions(
    journal: Streams, keys: Iterable[RoundKey], stop: int | None = None
) -> dict[RoundKey, Versions]:
    found = {key: Versions() for key in keys}
    wanted = list(found)
    for number in count(1):
        if not wanted:
            break
        streams = {round_stream(*key, number): key for key in wanted}
        tellings = read_tellings(journal, list(streams), stop)
        for stream, telling in tellings.items():
            found[streams[stream]].append(telling)
        wanted = [streams[s] for s, x in tellings.items() if number > 1 or not _is_alone(x)]
    return found


def _is_alone(first: Telling) -> bool:
    is_contested = any(type(event) is e.RoundContested for _, event in first.stored)
    return first.state == "stands" and not is_contested

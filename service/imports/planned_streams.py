"""Streams whose events each stand until an import that they rest on is retracted."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from domain.feeds.events import Retractable
from domain.streams import Entry
from journal.round_versions import read_retractions
from service.imports.plans import ImportStore, Plan

E = TypeVar("E", bound=Retractable)


class PlannedStreams(Generic[E]):
    """Some streams of one type of event, as they will be once a plan is committed."""

    def __init__(
        self, store: ImportStore, names: Iterable[str], event_type: type[E], plan: Plan
    ) -> None:
        stored = store.read_placed(list(names))
        by_stream = {
            stream: [event for _, event in placed if isinstance(event, event_type)]
            for stream, placed in stored.items()
        }
        imports = {
            name for events in by_stream.values() for event in events for name in event.imports
        }
        retracted = read_retractions(store, imports).keys()
        self._in_force: dict[str, list[E]] = {
            stream: [event for event in events if retracted.isdisjoint(event.imports)]
            for stream, events in by_stream.items()
        }
        self._lengths = {stream: len(placed) for stream, placed in stored.items()}
        self._plan = plan

    def in_force(self, stream: str) -> list[E]:
        """Return the stream's events that no retraction has withdrawn."""
        return self._in_force.setdefault(stream, [])

    def add(self, stream: str, event: E) -> None:
        """Add an event to the plan, at the end of the stream."""
        self._lengths[stream] = self._lengths.get(stream, 0) + 1
        self._plan.entries.append(Entry(stream, self._lengths[stream], event))
        self.in_force(stream).append(event)

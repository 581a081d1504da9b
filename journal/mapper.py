"""The `eventsourcing` mapper: it stores our topics and JSON, in place of Python class paths."""

from typing import Any

from eventsourcing.persistence import JSONTranscoder, Mapper, StoredEvent

from domain import stored
from domain.streams import Entry


class EntryMapper(Mapper[str]):
    def __init__(self) -> None:
        super().__init__(transcoder=JSONTranscoder())  # The library requires one. It is unused.

    def to_stored_event(self, domain_event: Any) -> StoredEvent:
        topic, body = stored.encode(domain_event.event)
        return StoredEvent(domain_event.originator_id, domain_event.originator_version, topic, body)

    def to_domain_event(self, stored_event: StoredEvent) -> Entry:
        stream, version = str(stored_event.originator_id), stored_event.originator_version
        return Entry(
            stream, version, stored.decode(stream, version, stored_event.topic, stored_event.state)
        )

"""Write the list of disputes."""

from domain.casework.dispute import Dispute, dispute_from
from domain.events import Event
from domain.stored import TOPICS
from domain.streams import DISPUTE_PREFIX
from domain.times import to_microseconds
from projections.db.bulk import delete_at, insert_rows
from projections.disputes.tables import DISPUTED, DISPUTES, METADATA
from projections.projection import Handlers, Projection, Recorded, Step

_DISPUTE_EVENTS = [kind for kind, topic in TOPICS.items() if topic.startswith("dispute-")]


class DisputesProjection(Projection):
    name = "disputes"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._changed: set[str] = set()  # Streams.

    def handlers(self) -> Handlers:
        return dict.fromkeys(_DISPUTE_EVENTS, self._on_change)

    def _on_change(self, recorded: Recorded[Event]) -> None:
        self._changed.add(recorded.stream)

    def flush(self) -> None:
        for stream in sorted(self._changed):
            placed = self.step.read_stream(stream)
            dispute = dispute_from(
                stream.removeprefix(DISPUTE_PREFIX), [event for _, event in placed]
            )
            self._write(placed[0].position, dispute)

    def _write(self, position: int, dispute: Dispute) -> None:
        times = (
            dispute.opened.received_at,
            dispute.acknowledge_by,
            dispute.decide_by,
            dispute.acknowledged_at,
            dispute.decision.at if dispute.decision else None,
            dispute.next_deadline,
        )
        row = (
            position,
            dispute.id,
            dispute.player,
            dispute.owner,
            dispute.status,
            len(dispute.rounds),
        )
        times_us = tuple(time and to_microseconds(time) for time in times)
        for table in DISPUTES, DISPUTED:
            delete_at(self.connection, table, [position])
        insert_rows(self.connection, DISPUTES, [row + times_us])
        insert_rows(self.connection, DISPUTED, [(position, *key) for key in set(dispute.rounds)])

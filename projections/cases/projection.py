"""Write the events of incidents' cases, and the list of write-offs."""

from typing import Any

from domain import stored
from domain.casework import events
from domain.events import Event
from domain.streams import WRITE_OFF_PREFIX, case_stream
from domain.times import to_microseconds
from projections.cases.tables import CASE_EVENTS, METADATA, WRITE_OFF_LINES, WRITE_OFFS
from projections.db.bulk import insert_rows
from projections.projection import Handlers, Projection, Recorded, Step

_INCIDENT_PREFIX = case_stream("incident", "")
_CASE_EVENTS = (
    events.CaseAssigned,
    events.CaseNoted,
    events.IncidentTakenUp,
    events.IncidentRescheduled,
    events.RegulatorTold,
    events.RegulatorNotTold,
)


class CasesProjection(Projection):
    name = "cases"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._case_events: list[tuple[Any, ...]] = []
        self._lines: list[tuple[Any, ...]] = []

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(_CASE_EVENTS, self._on_case_event),
            events.WriteOffProposed: self._on_proposal,
            events.WriteOffListed: self._on_line,
            events.WriteOffApproved: self._on_answer,
            events.WriteOffDeclined: self._on_answer,
        }

    def flush(self) -> None:
        insert_rows(self.connection, CASE_EVENTS, self._case_events)
        insert_rows(self.connection, WRITE_OFF_LINES, self._lines)

    def _on_case_event(self, recorded: Recorded[Event]) -> None:
        if recorded.stream.startswith(_INCIDENT_PREFIX):
            topic, body = stored.encode(recorded.event)
            incident = recorded.stream.removeprefix(_INCIDENT_PREFIX)
            self._case_events.append((recorded.position, incident, topic, body.decode()))

    def _on_proposal(self, recorded: Recorded[events.WriteOffProposed]) -> None:
        event = recorded.event
        about = recorded.position, _id_of(recorded), "proposed", event.incident, event.findings
        row = *about, event.by, to_microseconds(event.at), None, None
        insert_rows(self.connection, WRITE_OFFS, [row])

    def _on_line(self, recorded: Recorded[events.WriteOffListed]) -> None:
        self._lines.append((recorded.position, _id_of(recorded), recorded.event.finding))

    def _on_answer(self, recorded: Recorded[events.StaffEvent]) -> None:
        event = recorded.event
        answered = WRITE_OFFS.update().values(
            state="approved" if isinstance(event, events.WriteOffApproved) else "declined",
            answered_by=event.by,
            answered_us=to_microseconds(event.at),
        )
        self.connection.execute(answered.filter_by(id=_id_of(recorded)))


def _id_of(recorded: Recorded[Event]) -> str:
    return recorded.stream.removeprefix(WRITE_OFF_PREFIX)

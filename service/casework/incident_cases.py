"""Read incidents as cases: when each was detected, its owner, and where the regulator stands."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from sqlalchemy import Connection

from domain.casework.incident import CaseFile, Notification, working_days_after
from domain.errors import UnknownError
from domain.times import format_time
from journal.reader import Reader
from projections.cases.queries import case_files, incidents_with_a_file
from projections.findings.detections import Detections, detections_of, next_detection
from projections.findings.incidents import Incident, incident_ids, incident_json
from service.core.settings import regulator_days_in

NEAR_IN_WORKING_DAYS = 2
# After this, nobody is reminded of a closed incident that was never worked on as a case.
REMINDED_FOR = timedelta(days=30)

Status = Literal["due", "overdue", "told", "told late", "not needed", "not recorded", "cleared"]


@dataclass(frozen=True)
class IncidentCase:
    """An incident's case, as it stands at the time `at`."""

    id: str
    at: datetime
    file: CaseFile
    found_at: datetime  # When Cutcard detected its first finding.
    notifications: list[Notification]  # Play money has none.
    has_findings: bool
    is_open: bool

    @property
    def detected_at(self) -> datetime:
        return self.notifications[0].detected_at if self.notifications else self.found_at

    @property
    def waiting(self) -> Notification | None:
        """The notification whose deadline is running or has passed."""
        last = self.notifications[-1] if self.notifications else None
        return last if last and self.status_of(last) in ("due", "overdue") else None

    @property
    def status(self) -> Status | None:
        """Where the case stands as a whole. A later answer does not make up for a late one."""
        statuses = list(map(self.status_of, self.notifications))
        if "told late" in statuses and not self.waiting:
            return "told late"
        return statuses[-1] if statuses else None

    def status_of(self, notification: Notification) -> Status:
        if notification.told:
            return "told late" if notification.was_late else "told"
        if notification.answer:
            return "not needed"
        if not self.has_findings:
            return "cleared"
        if self.at <= (deadline := notification.deadline):
            return "due"
        is_history = self.file.is_empty and not self.is_open and self.at > deadline + REMINDED_FOR
        return "not recorded" if is_history else "overdue"


def cases_of(
    journal: Reader, connection: Connection, ids: Collection[str], at: datetime
) -> dict[str, IncidentCase]:
    """Return the case of each incident that has findings, or that staff have worked on."""
    detections, days_at = detections_of(connection, ids), regulator_days_in(journal)
    still_open = set(incident_ids(connection, only_open=True))
    cases = {}
    for id_, file in case_files(connection, ids).items():
        found = detections.get(id_)
        if found or file.taken_up:
            found_at, notifications = _notifications(connection, id_, file, found, days_at)
            is_open = id_ in still_open
            cases[id_] = IncidentCase(id_, at, file, found_at, notifications, bool(found), is_open)
    return cases


def case_of(journal: Reader, connection: Connection, id_: str, at: datetime) -> IncidentCase:
    if case := cases_of(journal, connection, [id_], at).get(id_):
        return case
    raise UnknownError(
        f"No finding is in an incident {id_!r:.40}. If there was one, its findings have "
        "cleared or been retracted."
    )


def waiting_cases(
    journal: Reader, connection: Connection, at: datetime, only_near: bool = False
) -> list[tuple[IncidentCase, Notification]]:
    """Return the cases that the regulator is still to be told of, the earliest deadline first."""
    cases = cases_of(journal, connection, incident_ids(connection, only_open=False), at).values()
    near = working_days_after(at, NEAR_IN_WORKING_DAYS)
    waiting = [
        (case, notification)
        for case in cases
        if (notification := case.waiting) and (not only_near or notification.deadline <= near)
    ]
    return sorted(waiting, key=lambda pair: (pair[1].deadline, pair[0].id))


def cases_without_findings(
    journal: Reader, connection: Connection, at: datetime
) -> list[IncidentCase]:
    """Return the cases whose findings have all cleared or been retracted, the latest first."""
    current = set(incident_ids(connection, only_open=False))
    gone = [id_ for id_ in incidents_with_a_file(connection) if id_ not in current]
    return list(cases_of(journal, connection, gone, at).values())


def case_json(incident: Incident, case: IncidentCase) -> dict[str, Any]:
    """Return an incident with its case. It has no free text, which can be erased."""
    return incident_json(incident) | {
        "began": format_time(incident.first) if incident.is_timed else None,
        "detected": format_time(case.detected_at),
        "owner": case.file.owner,
        "regulator": [
            {
                "status": case.status_of(each),
                "detected": format_time(each.detected_at),
                "deadline": format_time(each.deadline),
                "deadline_set_by": each.deadline_set_by,
                "told": each.told and format_time(each.told.told_at),
                "reference": each.told and each.told.reference,
            }
            for each in case.notifications
        ],
    }


def _notifications(
    connection: Connection,
    id_: str,
    file: CaseFile,
    found: Detections | None,
    days_at: Callable[[datetime], int],
) -> tuple[datetime, list[Notification]]:
    """Return when the incident was first detected, and its notifications."""
    taken_up = file.taken_up
    times = [found.first] if found else []
    # Retracting a file and importing it again does not restart the clock. A later fault does.
    if taken_up and (not found or found.began <= taken_up.detected_at):
        times.append(taken_up.detected_at)
    first = min(times)
    if "play" in (found and found.book, taken_up and taken_up.book):
        return first, []

    def next_after(time: datetime) -> datetime | None:
        return next_detection(connection, id_, time) if found and found.last > time else None

    return first, list(file.notifications(first, next_after, days_at))

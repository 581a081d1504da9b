"""Write the audit log: who did what, and when."""

from typing import Any

from domain import events as e
from domain.casework import events as casework
from domain.feeds.events import FeedProblemsAccepted
from domain.filings import FilingChangeAccepted, FilingWithdrawn, ReportFiled
from domain.stored import TOPICS
from domain.streams import ROUND_PREFIX, is_token_actor
from domain.times import to_microseconds
from projections.activity.tables import ACTIVITY, METADATA
from projections.db.bulk import insert_rows
from projections.projection import Handlers, Projection, Recorded, Step

# The events that say who did it, in `by`.
_ACTIONS = (
    casework.StaffEvent,
    e.ImportStarted,
    e.ImportRetracted,
    e.VersionAccepted,
    e.KeyReplaced,
    e.ShoeRetired,
    e.RoundVoided,
)


class ActivityProjection(Projection):
    name = "activity"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._rows: list[tuple[Any, ...]] = []

    def handlers(self) -> Handlers:
        return dict.fromkeys(_ACTIONS, self._on_action)

    def _on_action(self, recorded: Recorded[Any]) -> None:
        event = recorded.event
        # A game server's batches are in the list of imports, and would drown this one.
        if event.by and not is_token_actor(event.by):
            action, subject, detail = describe(recorded.stream, event)
            at_us = to_microseconds(event.at)
            self._rows.append((recorded.position, event.by, at_us, action, subject, detail))

    def flush(self) -> None:
        insert_rows(self.connection, ACTIVITY, self._rows)


def describe(stream: str, event: e.Event) -> tuple[str, str | None, str | None]:
    """Return an event's action, subject and detail."""
    action, subject = TOPICS[type(event)].partition("/")[0], stream.partition("/")[2] or None
    match event:
        case casework.StaffActed():
            return event.action, _without_nul(event.subject), _without_nul(event.detail)
        case e.VersionAccepted() | e.RoundVoided():
            source, _, round_id = stream.removeprefix(ROUND_PREFIX).split("/", 2)
            reason = e.sealed_reason(event) if isinstance(event, e.RoundVoided) else event.reason
            return action, f"{source}/{round_id}", reason
        case casework.GameOffered():
            return action, subject, f"digest {event.ruleset[:12]}"
        case casework.AcceptanceMade():
            return action, event.incident, f"{event.findings:,} in all"
        case casework.WriteOffProposed():
            return action, subject, f"{event.findings:,} in all"
        case ReportFiled():
            return action, subject, f"{event.report}, {event.first} to {event.last}"
        case FeedProblemsAccepted() | FilingChangeAccepted() | FilingWithdrawn():
            return action, subject, event.reason
        case casework.FindingReopened():
            return action, event.finding, None
        case casework.DisputeRoundAdded() | casework.DisputeRoundRemoved():
            return action, subject, f"{event.source}/{event.round}"
        case e.ImportRetracted():
            return action, subject, e.sealed_reason(event)
        case e.KeyReplaced() | e.ShoeRetired():
            return action, subject, event.reason
    details = (
        getattr(event, name, None) for name in ("file", "owner", "outcome", "reference", "value")
    )
    return action, subject, next(filter(None, details), None)


def _without_nul(text: str | None) -> str | None:
    """Escape NUL, since PostgreSQL cannot hold it and a sealed event cannot be put right."""
    return text and text.replace("\0", "%00")

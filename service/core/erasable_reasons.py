"""Read the reason for a void or a retraction back from the private store, to show it."""

from collections.abc import Iterable

from msgspec.structs import replace

from domain import stored
from domain.errors import CutcardError
from domain.events import (
    REASON_KEPT_APART,
    ErasableRetraction,
    ErasableVoid,
    Event,
    ImportRetracted,
    RoundVoided,
)
from domain.streams import retraction_stream
from journal.free_text import text_of
from journal.private.store import PrivateStore
from projections.activity.queries import Activity
from projections.imports.queries import Import
from service.core.home import Home

REASON_GONE = "(erased, or not in the private store)"


def reason_of(private: PrivateStore, event: RoundVoided | ImportRetracted) -> str:
    """Return the reason as it was typed, or a placeholder if it cannot be read. Never its hash."""
    if not isinstance(event, ErasableVoid | ErasableRetraction):
        return event.reason
    try:
        return text_of(private, event.reason) or REASON_GONE
    except CutcardError:  # Others may read the journal, but only its owner `private.db`.
        return REASON_KEPT_APART


def events_with_reason(private: PrivateStore, events: Iterable[Event]) -> list[Event]:
    """Return a round's events to be shown, with the words of a void in place of their hash."""
    return [
        RoundVoided(reason_of(private, event), event.at, event.dealer_looked, event.by)
        if type(event) is ErasableVoid
        else event
        for event in events
    ]


def import_with_reason(home: Home, import_: Import) -> Import:
    """Return an import with the reason for its retraction, where the views have a placeholder."""
    if import_.reason == REASON_KEPT_APART:
        for event in home.journal.read(retraction_stream(import_.id)):
            if isinstance(event, ImportRetracted):
                return replace(import_, reason=reason_of(home.private, event))
    return import_


def activity_with_reason(home: Home, entry: Activity) -> Activity:
    """Return an entry of the audit log with its reason, where the views have a placeholder."""
    if entry.detail == REASON_KEPT_APART:
        (event,) = stored.decode_all(home.journal.log_rows(entry.position - 1, 1))
        if isinstance(event, RoundVoided | ImportRetracted):
            return entry._replace(detail=reason_of(home.private, event))
    return entry

"""Check the one-line reasons and references that staff give, and read the erasable ones back."""

from collections.abc import Iterable

from msgspec.structs import replace

from domain import stored
from domain.errors import CutcardError, InputError
from domain.events import (
    REASON_KEPT_APART,
    ErasableRetraction,
    ErasableVoid,
    Event,
    ImportRetracted,
    RoundVoided,
)
from domain.streams import retraction_stream
from importers.history.schema import MAX_REASON_LENGTH
from journal.free_text import text_of
from journal.private.store import PrivateStore
from projections.activity.queries import Activity
from projections.imports.queries import Import
from service.core.home import Home

MAX_REFERENCE_LENGTH = 200
REASON_GONE = "(erased, or not in the private store)"


def read_reason(text: str, action: str) -> str:
    """Return the reason, trimmed. `action` begins the message of an error."""
    reason = text.strip()
    if not reason or not reason.isprintable() or len(reason) > MAX_REASON_LENGTH:
        raise InputError(
            f"{action} needs a reason, in one line of plain text of up to "
            f"{MAX_REASON_LENGTH:,} characters."
        )
    return reason


def read_reference(text: str, *, required: bool = False) -> str:
    """Return a reference, such as the number of the regulator's receipt, trimmed."""
    reference = text.strip()
    is_missing = required and not reference
    if is_missing or not reference.isprintable() or len(reference) > MAX_REFERENCE_LENGTH:
        raise InputError(f"The reference is one line of up to {MAX_REFERENCE_LENGTH} characters.")
    return reference


def reason_of(private: PrivateStore, event: RoundVoided | ImportRetracted) -> str:
    """Return the reason as it was given, or a stand-in if it is gone. That is never a hash."""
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
    """Return an import with the reason for its retraction, where the views have a stand-in."""
    if import_.reason == REASON_KEPT_APART:
        for event in home.journal.read(retraction_stream(import_.id)):
            if isinstance(event, ImportRetracted):
                return replace(import_, reason=reason_of(home.private, event))
    return import_


def activity_with_reason(home: Home, entry: Activity) -> Activity:
    """Return an entry of the audit log with its reason, where the views have a stand-in."""
    if entry.detail == REASON_KEPT_APART:
        (event,) = stored.decode_all(home.journal.log_rows(entry.position - 1, 1))
        if isinstance(event, RoundVoided | ImportRetracted):
            return entry._replace(detail=reason_of(home.private, event))
    return entry

"""Check the reason that staff give for an action. It goes into the journal, for good."""

from domain.errors import InputError
from importers.history.schema import MAX_REASON_LENGTH


def read_reason(text: str, action: str) -> str:
    """Return the reason, trimmed. `action` begins the message of an error."""
    reason = text.strip()
    if not reason or not reason.isprintable() or len(reason) > MAX_REASON_LENGTH:
        raise InputError(
            f"{action} needs a reason, in one line of plain text of up to "
            f"{MAX_REASON_LENGTH:,} characters."
        )
    return reason

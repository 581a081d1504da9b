"""Check the one-line reasons and references that staff give."""

from domain.errors import InputError
from importers.history.schema import MAX_REASON_LENGTH

MAX_REFERENCE_LENGTH = 200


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

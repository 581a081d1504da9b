"""The reason that staff give for an act which is recorded for good."""

from domain.errors import InputError
from importers.history.schema import MAX_REASON_LENGTH


def read_reason(text: str, act: str) -> str:
    reason = text.strip()
    if not reason or not reason.isprintable() or len(reason) > MAX_REASON_LENGTH:
        raise InputError(
            f"{act} needs a reason, in one line of plain text of up to "
            f"{MAX_REASON_LENGTH:,} characters."
        )
    return reason

"""Tell when an event was recorded, as against when its source says that it happened.

A report at a checkpoint prints this time. So it must not change for a topic that was released.
"""

from datetime import datetime

from domain.events import Event, VersionAccepted, VersionReplaced
from domain.streams import ROUND_PREFIX, TABLE_SOURCE, round_key_of


def recording_time(stream: str, event: Event) -> datetime | None:
    """Return the time on Cutcard's own clock that an event holds, if it holds one."""
    if isinstance(recorded_at := getattr(event, "recorded_at", None), datetime):
        return recorded_at
    is_imported_play = (
        stream.startswith(ROUND_PREFIX)
        and round_key_of(stream)[0] != TABLE_SOURCE
        and not isinstance(event, VersionAccepted | VersionReplaced)
    )
    return None if is_imported_play or hasattr(event, "origin") else getattr(event, "at", None)

"""Keep the outcome of the last `verify`, for the dashboard and for monitoring.

A `verify --since` does not look at older events. So its outcome is kept apart, and only a whole
check can clear a failure.
"""

import json
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct

from domain.errors import CutcardError
from domain.times import format_time
from service.core.home import Home, now

# Names in the private store. Earlier releases wrote only the first.
_WHOLE = "last-check"
_SINCE = "last-check-since"
_FAILED_SINCE = "last-failed-check-since"


class Check(Struct):
    """The outcome of one `verify`."""

    at: datetime
    events: int  # How far into the journal it got.
    problems: list[str]
    since: int | None = None  # The size of the checkpoint of a `verify --since`.


class Checks(NamedTuple):
    """The last whole check, and what `verify --since` has found after it."""

    whole: Check | None
    since: Check | None
    failed_since: Check | None

    @property
    def last(self) -> Check | None:
        """The last check of either kind."""
        return self.since or self.whole

    @property
    def failed(self) -> Check | None:
        """The last check that failed, unless a whole one has passed after it."""
        return self.failed_since or (self.whole if self.whole and self.whole.problems else None)


def last_checks(home: Home) -> Checks:
    return Checks(*(_stored_check(home, name) for name in (_WHOLE, _SINCE, _FAILED_SINCE)))


def record_check(home: Home, events: int, problems: list[str], since: int | None = None) -> None:
    """Keep the outcome in the private store, if there is one. A broken journal takes no event."""
    check = json.dumps(
        {"at": format_time(now()), "events": events, "problems": problems, "since": since}
    )
    # In this order, a crash between two writes hides no failure.
    if since is None:
        settings = {_WHOLE: check, _SINCE: "", _FAILED_SINCE: ""}
    else:
        settings = {_FAILED_SINCE: check, _SINCE: check} if problems else {_SINCE: check}
    if home.private.exists():
        with suppress(CutcardError):
            for name, value in settings.items():
                home.private.keep_setting(name, value)


def _stored_check(home: Home, name: str) -> Check | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(home.private.setting(name) or "", type=Check)
    return None

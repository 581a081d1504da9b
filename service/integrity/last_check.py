"""Keep the outcome of the last `verify`, for the dashboard and for monitoring.

A `verify --since` does not look at older events. So its outcome is kept apart, and only a whole
check can clear a failure. It never fails by itself, since it then goes on to a whole check.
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
from service.core.stores import Stores

# Names in the private store. Earlier releases wrote only the first.
_WHOLE = "last-check"
_SINCE = "last-check-since"


class Check(Struct):
    """The outcome of one `verify`."""

    at: datetime
    events: int  # How far into the journal it got.
    problems: list[str]
    since: int | None = None  # The size of the checkpoint of a `verify --since`.
    passed_before: int = 0  # How far the checks before such a one had passed, with no gap.


class Checks(NamedTuple):
    """The last whole check, and the last `verify --since` after it."""

    whole: Check | None
    since: Check | None

    @property
    def last(self) -> Check | None:
        """The last check of either kind."""
        return self.since or self.whole

    @property
    def failed(self) -> Check | None:
        return self.whole if self.whole and self.whole.problems else None

    @property
    def events_passed(self) -> int:
        """How many events from the first these checks have passed, with no gap."""
        if (last := self.last) is None or self.failed:
            return 0
        return last.events if (last.since or 0) <= last.passed_before else last.passed_before


def last_checks(home: Home | Stores) -> Checks:
    return Checks(_stored_check(home, _WHOLE), _stored_check(home, _SINCE))


def record_check(
    home: Home | Stores, events: int, problems: list[str], since: int | None = None
) -> None:
    """Keep the outcome in the private store, if there is one. A broken journal takes no event."""
    if not home.private.exists():
        return
    check = {"at": format_time(now()), "events": events, "problems": problems}
    with suppress(CutcardError):
        if since is None:  # In this order, a crash between the two hides no failure.
            home.private.keep_setting(_WHOLE, json.dumps(check))
            home.private.keep_setting(_SINCE, "")
        else:
            check |= {"since": since, "passed_before": last_checks(home).events_passed}
            home.private.keep_setting(_SINCE, json.dumps(check))


def _stored_check(home: Home | Stores, name: str) -> Check | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(home.private.setting(name) or "", type=Check)
    return None

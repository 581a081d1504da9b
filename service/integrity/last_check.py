"""Keep the outcome of the last `verify`, for the dashboard and for monitoring."""

import json
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from domain.errors import CutcardError
from domain.times import format_time
from service.core.home import Home, now

_LAST_CHECK = "last-check"


class Check(Struct):
    """The outcome of one `verify`."""

    at: datetime
    events: int
    problems: list[str]
    since: int | None = None  # The size of the checkpoint of a `verify --since`.


def last_check(home: Home) -> Check | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(home.private.setting(_LAST_CHECK) or "", type=Check)
    return None


def record_check(home: Home, events: int, problems: list[str], since: int | None = None) -> None:
    """Keep the outcome in the private store, if there is one. A broken journal takes no event."""
    if home.private.exists():
        with suppress(CutcardError):
            check = {"at": format_time(now()), "events": events, "problems": problems}
            home.private.keep_setting(_LAST_CHECK, json.dumps({**check, "since": since}))

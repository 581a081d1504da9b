"""Time zones in the dashboard: suggest them, and carry the chosen one from page to page."""

from contextlib import suppress
from datetime import datetime, tzinfo
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

from flask import Flask, g, has_request_context, request

from importers.parsing.fields import quoted
from importers.parsing.times import read_zone
from service.core.home import now
from service.core.periods import zone_name
from web.requests.access import API_PREFIX
from web.requests.ignored_parameters import note_used

_MAX_SUGGESTIONS = 5

# Files that show no time, and the account's pages, where a user's own zone is set.
_ENDPOINTS_WITHOUT_ZONE = ("static", "swagger_ui", "openapi", "replay.card", "account.")


def set_up(app: Flask) -> None:
    app.before_request(_take_from_address)
    app.url_defaults(_carry)


@cache
def places() -> dict[str, str]:
    """Return each zone's name with its city, as in `America/Los_Angeles`: `Los Angeles`."""
    lines = (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines()
    names = sorted(line.split("\t")[2] for line in lines if not line.startswith("#"))
    return {name: name.rpartition("/")[2].replace("_", " ") for name in names}


def read_typed_zone(typed: str) -> tzinfo:
    """Return the zone, or raise a ValueError that suggests what may have been meant."""
    try:
        return read_zone(typed)
    except ValueError:
        meant = " or ".join(_suggestions(typed))
        advice = f"Try {meant}" if meant else "Write one like Europe/Malta or +01:00"
        raise ValueError(f"has an unknown time zone, {quoted(typed)}. {advice}") from None


def _suggestions(typed: str) -> list[str]:
    """Return the few zones that use this abbreviation, or else those of a city with a like name."""
    winter_and_summer = [now().replace(month=month, day=1) for month in (1, 7)]
    abbreviated = [
        name
        for name in places()
        if any(_abbreviation(name, time) == typed.strip().upper() for time in winter_and_summer)
    ]
    if 0 < len(abbreviated) <= _MAX_SUGGESTIONS:
        return abbreviated
    by_city = {city.lower(): name for name, city in places().items()}
    city = typed.rpartition("/")[2].strip().replace("_", " ").lower()
    return [by_city[match] for match in get_close_matches(city, by_city, n=1, cutoff=0.8)]


def _abbreviation(name: str, time: datetime) -> str | None:
    return time.astimezone(ZoneInfo(name)).tzname()


def _take_from_address() -> None:
    """Use the address's zone, if it is one. A page that reads its address reports a wrong one."""
    typed = request.args.to_dict().get("zone")  # In a copy, so that a wrong one counts as ignored.
    if typed and not request.path.startswith(API_PREFIX):
        with suppress(ValueError):
            g.zone = read_zone(typed)
            note_used("zone")


def _carry(endpoint: str, values: dict[str, Any]) -> None:
    """Add the address's zone to a link, a form's target or a redirect."""
    if has_request_context() and g.get("zone") and not endpoint.startswith(_ENDPOINTS_WITHOUT_ZONE):
        values.setdefault("zone", zone_name(g.zone))

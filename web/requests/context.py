"""What a request is about: its home, its user and its time zone."""

from contextlib import AbstractContextManager
from datetime import tzinfo
from functools import lru_cache

from flask import current_app, g
from sqlalchemy import Connection

from importers.parsing.times import read_zone
from service.auth.users import User
from service.core.home import Home


def home() -> Home:
    found: Home = current_app.extensions["cutcard"]
    return found


def views() -> AbstractContextManager[Connection]:
    return home().views.current()


def user() -> User:
    """Only behind the gate."""
    found: User = g.session.user
    return found


def zone() -> tzinfo:
    """The one that the address names, or else the user's own."""
    found: tzinfo = g.get("zone") or _own_zone(user().zone if "session" in g else "UTC")
    return found


@lru_cache(maxsize=100)
def _own_zone(name: str) -> tzinfo:
    """Return the zone from a cache, since a page asks for it with each time that it shows."""
    return read_zone(name)

"""The home, the views, the user and the time zone of the current request."""

from contextlib import AbstractContextManager
from datetime import tzinfo
from functools import lru_cache

from flask import current_app, g
from sqlalchemy import Connection

from importers.parsing.times import read_zone
from service.auth.users import User
from service.core.home import Home
from service.imports.post_queue import PostQueue


def home() -> Home:
    found: Home = current_app.extensions["cutcard"]
    return found


def post_queue() -> PostQueue:
    found: PostQueue = current_app.extensions["cutcard-posts"]
    return found


def views() -> AbstractContextManager[Connection]:
    """Open a connection to the views, once they have caught up with the journal."""
    return home().views.current()


def user() -> User:
    """Return the signed-in user. A route that is open to all, or to tokens, may have none."""
    found: User = g.session.user
    return found


def zone() -> tzinfo:
    """Return the time zone that the address names, or else the user's own."""
    found: tzinfo = g.get("zone") or _cached_zone(user().zone if "session" in g else "UTC")
    return found


@lru_cache(maxsize=100)
def _cached_zone(name: str) -> tzinfo:
    """Read a zone once, since a page asks for it again for every time that it shows."""
    return read_zone(name)

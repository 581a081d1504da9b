"""The ways of signing in that this server offers, and the start of a browser's session."""

import re

from flask import current_app, flash, g, redirect, session, url_for
from flask.typing import ResponseReturnValue

from service.auth import sessions
from service.auth.ways_in import WaysIn
from web.requests.context import home

_LOCAL_PATH = re.compile(r"/(?!/)[^\x00-\x20\\]*")


def ways_in() -> WaysIn:
    found: WaysIn = current_app.extensions["cutcard-ways-in"]
    return found


def start_session(secret: str, next_path: str, has_unsaved_form: bool) -> ResponseReturnValue:
    """Put a new session in the cookie, and go on to `next_path` if that is on this site."""
    g.session = sessions.session_of(home(), secret)  # So that the log says who came in.
    session.clear()
    session["secret"] = secret
    if has_unsaved_form:
        flash("Your session had ended, so the form was not sent. Send it again.", "warning")
    is_local = _LOCAL_PATH.fullmatch(next_path)
    return redirect(next_path if is_local else url_for("overview.page"), 303)

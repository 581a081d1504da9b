"""The pages for signing in and out, and for a user's own password and time zone."""

import re
from contextlib import suppress
from typing import Any

from flask import Blueprint, Flask, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address
from marshmallow import Schema

from domain.errors import InputError, UnknownError
from service.auth import sessions, users
from service.core.logs import log
from service.core.periods import zone_name
from web.requests.access import form_on, needs
from web.requests.context import home, user
from web.requests.fields import Verbatim, parsed
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.request_log import client_address
from web.requests.zones import read_typed_zone

pages = Blueprint("account", __name__)

FAILURES_BY_NAME = 10
FAILURES_BY_ADDRESS = 30
FAILURE_WINDOW = "15 minutes"

_LOCAL_PATH = re.compile(r"/(?!/)[^\x00-\x20\\]*")


def limit_attempts(app: Flask) -> None:
    """Limit wrong passwords, for each name and for each client address."""

    def name() -> str:
        if "session" in g:
            return user().name
        typed: str = from_form(name=Verbatim())["name"]
        return typed.strip().lower()[:64]

    limiter = Limiter(
        get_remote_address, app=app, storage_uri="memory://", strategy="moving-window"
    )
    app.extensions["cutcard-limiter"] = limiter  # Its decorators hold it only weakly.
    for endpoint in "account.sign_in_with_password", "account.set_password":
        for key, allowed in (name, FAILURES_BY_NAME), (get_remote_address, FAILURES_BY_ADDRESS):
            limit: Any = limiter.limit(
                f"{allowed} per {FAILURE_WINDOW}",
                key_func=lambda key=key: f"{key.__name__}/{key()}",  # type: ignore[misc]
                deduct_when=lambda _: bool(g.get("password_was_wrong")),
                on_breach=lambda _: _log_failure("too-many-attempts", name()),
                error_message=f"Too many wrong passwords. Try again in {FAILURE_WINDOW}.",
            )
            app.view_functions[endpoint] = limit(app.view_functions[endpoint])


@pages.get("/sign-in")
@needs("nothing")
def sign_in() -> ResponseReturnValue:
    """Show the form, or sign in by a one-time link. Only a GET uses the link up."""
    code = from_address(Schema, code=Verbatim(None))["code"] if request.method == "GET" else None
    if code is None:
        return render_template("sign_in.html")
    if secret := sessions.sign_in_with_link(home(), code):
        return _start_session(secret)
    _log_failure("link")
    g.form_error = "This link has been used, or has expired. Ask whoever sent it for another."
    return render_template("sign_in.html"), 403


@pages.post("/sign-in")
@needs("nothing")
@form_on("account.sign_in")
def sign_in_with_password() -> ResponseReturnValue:
    form = from_form(name=Verbatim(), password=Verbatim())
    if secret := sessions.sign_in_with_password(home(), form["name"], form["password"]):
        return _start_session(secret)
    _log_failure("password", form["name"])
    g.password_was_wrong = True
    g.form_error = "The name or the password is wrong."
    return render_template("sign_in.html"), 403


def _log_failure(why: str, typed_name: str = "") -> None:
    """Log a failed sign-in. An unknown name is left out: it may be a password, misplaced."""
    known = None
    with suppress(InputError, UnknownError):
        known = users.user_named(home(), typed_name).name
    log("warning", "sign-in-failed", why=why, user=known, address=client_address())


def _start_session(secret: str) -> ResponseReturnValue:
    g.session = sessions.session_of(home(), secret)  # So that the log says who came in.
    session.clear()
    session["secret"] = secret
    query = from_address(Schema, unsaved=Verbatim(), next=Verbatim())
    if query["unsaved"]:
        flash("Your session had ended, so the form was not sent. Send it again.", "warning")
    is_local = _LOCAL_PATH.fullmatch(query["next"])
    return redirect(query["next"] if is_local else url_for("overview.page"), 303)


@action(pages, "/sign-out", "player", page="account.page")
def sign_out() -> str:
    sessions.sign_out(home(), user().name, session["secret"])
    session.clear()
    return url_for("account.sign_in")


@pages.get("/account")
@needs("player")
def page() -> str:
    return render_template("account.html", min_length=users.MIN_PASSWORD_LENGTH)


@action(pages, "/account/zone", "player", page="account.page")
def set_zone() -> str:
    name = zone_name(from_form(zone=parsed(read_typed_zone, required=True))["zone"])
    users.set_zone(home(), user().name, name)
    flash(f"Times are now shown in {name}.")
    return url_for("account.page")


@action(pages, "/account/password", "player", page="account.page")
def set_password() -> str:
    form = from_form(old=Verbatim(), new=Verbatim(), again=Verbatim(None))
    name, new = user().name, form["new"]
    if not (g.session.is_from_a_link or sessions.is_password(home(), name, form["old"])):
        _log_failure("present-password", name)
        g.password_was_wrong = True
        raise InputError("The present password is wrong.")
    if new != form["again"]:
        raise InputError("The two new passwords differ.")
    users.set_password(home(), name, new, by=name)
    session["secret"] = sessions.sign_in_with_password(home(), name, new) or ""
    flash("Your password is set, and your other sessions have ended.")
    return url_for("overview.page")

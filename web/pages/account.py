"""Signing in and out, and a user's own password and time zone."""

import re
from contextlib import suppress
from typing import Any

from flask import Blueprint, Flask, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_limiter import Limiter
from flask_limiter.util import get_remote_address

from domain.errors import InputError, UnknownError
from importers.parsing import fields as f
from service.auth import sessions, users
from service.core.logs import log
from service.core.periods import zone_name
from web.rendering.zones import read_typed_zone
from web.requests.context import home, user
from web.requests.gate import action, form_on, needs
from web.requests.inputs import from_form
from web.requests.request_log import address

pages = Blueprint("account", __name__)

FAILURES_BY_NAME = 10
FAILURES_BY_ADDRESS = 30
WITHIN = "15 minutes"

_A_PATH_OF_OURS = re.compile(r"/(?!/)[^\x00-\x20\\]*")


def limit_attempts(app: Flask) -> None:
    def name() -> str:
        return user().name if "session" in g else request.form.get("name", "").strip().lower()[:64]

    limiter = Limiter(
        get_remote_address, app=app, storage_uri="memory://", strategy="moving-window"
    )
    app.extensions["cutcard-limiter"] = limiter  # Its decorators hold it only weakly.
    for endpoint in "account.with_password", "account.set_password":
        for key, most in (name, FAILURES_BY_NAME), (get_remote_address, FAILURES_BY_ADDRESS):
            limit: Any = limiter.limit(
                f"{most} per {WITHIN}",
                key_func=lambda key=key: f"{key.__name__}/{key()}",  # type: ignore[misc]
                deduct_when=lambda _: bool(g.get("was_wrong")),
                on_breach=lambda _: _log_failure("too-many-attempts", name()),
                error_message=f"Too many wrong passwords. Try again in {WITHIN}.",
            )
            app.view_functions[endpoint] = limit(app.view_functions[endpoint])


@pages.get("/sign-in")
@needs("nothing")
def sign_in() -> ResponseReturnValue:
    if "code" not in request.args or request.method != "GET":
        return render_template("sign_in.html")
    if secret := sessions.with_link(home(), request.args["code"]):
        return _begin(secret)
    _log_failure("link")
    g.refusal = "This link has been used, or has expired. Ask whoever sent it for another."
    return render_template("sign_in.html"), 403


@pages.post("/sign-in")
@needs("nothing")
@form_on("account.sign_in")
def with_password() -> ResponseReturnValue:
    name, password = request.form.get("name", ""), request.form.get("password", "")
    if secret := sessions.with_password(home(), name, password):
        return _begin(secret)
    _log_failure("password", name)
    g.was_wrong, g.refusal = True, "The name or the password is wrong."
    return render_template("sign_in.html"), 403


def _log_failure(why: str, typed_name: str = "") -> None:
    """A name that is nobody's stays out, since it may be a password in the wrong field."""
    known = None
    with suppress(InputError, UnknownError):
        known = users.user_named(home(), typed_name).name
    log("warning", "sign-in-failed", why=why, user=known, address=address())


def _begin(secret: str) -> ResponseReturnValue:
    g.session = sessions.session_of(home(), secret)  # So that the log says who came in.
    session.clear()
    session["secret"] = secret
    if request.args.get("unsaved"):
        flash("Your session had ended, so the form was not sent. Send it again.", "warning")
    wanted = request.args.get("next", "")
    return redirect(wanted if _A_PATH_OF_OURS.fullmatch(wanted) else url_for("overview.page"), 303)


@action(pages, "/sign-out", "player", "account.page")
def sign_out() -> str:
    sessions.sign_out(home(), user().name, session["secret"])
    session.clear()
    return url_for("account.sign_in")


@pages.get("/account")
@needs("player")
def page() -> str:
    return render_template("account.html", least=users.MIN_PASSWORD_LENGTH)


@action(pages, "/account/zone", "player", "account.page")
def set_zone() -> str:
    name = zone_name(from_form(zone=f.Part(read_typed_zone, required=True))["zone"])
    users.set_zone(home(), user().name, name)
    flash(f"Times are now shown in {name}.")
    return url_for("account.page")


@action(pages, "/account/password", "player", "account.page")
def set_password() -> str:
    name, new = user().name, request.form.get("new", "")
    old_is_known = g.session.is_from_a_link or sessions.is_password(
        home(), name, request.form.get("old", "")
    )
    if not old_is_known:
        _log_failure("present-password", name)
        g.was_wrong = True
        raise InputError("The present password is wrong.")
    if new != request.form.get("again"):
        raise InputError("The two new passwords differ.")
    users.set_password(home(), name, new, name)
    session["secret"] = sessions.with_password(home(), name, new) or ""
    flash("Your password is set, and your other sessions have ended.")
    return url_for("overview.page")

"""The pages for signing in and out, and for a user's own password and time zone."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from flask import Blueprint, abort, flash, g, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from domain.errors import InputError, UnknownError
from service.auth import sessions, users, wrong_passwords
from service.auth.wrong_passwords import Outcome, TooManyAttemptsError
from service.core.home import Home
from service.core.logs import log
from service.core.periods import zone_name
from web.requests.access import form_on, needs
from web.requests.context import home, user
from web.requests.fields import Verbatim, parsed
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.request_log import client_address
from web.requests.signing_in import start_session, ways_in
from web.requests.zones import read_typed_zone

pages = Blueprint("account", __name__)

_NO_PASSWORDS = "Passwords and sign-in links are turned off on this server."


@pages.get("/sign-in")
@needs("nothing")
def sign_in() -> ResponseReturnValue:
    """Show the form, or sign in by a one-time link. Only a GET uses the link up."""
    code = from_address(Schema, code=Verbatim(None))["code"] if request.method == "GET" else None
    if code is None:
        return render_template("sign_in.html")
    if not ways_in().has_passwords:
        return _refuse(_NO_PASSWORDS)
    if secret := sessions.sign_in_with_link(home(), code):
        return _start_session(secret)
    _log_failure("link")
    return _refuse("This link has been used, or has expired. Ask whoever sent it for another.")


@pages.post("/sign-in")
@needs("nothing")
@form_on("account.sign_in")
def sign_in_with_password() -> ResponseReturnValue:
    if not ways_in().has_passwords:
        return _refuse(_NO_PASSWORDS)
    form = from_form(name=Verbatim(), password=Verbatim())
    if secret := _try_password(sessions.sign_in_with_password, form["name"], form["password"]):
        return _start_session(secret)
    _log_failure("password", form["name"])
    return _refuse("The name or the password is wrong.")


def _try_password(check: Callable[[Home, str, str], Outcome], name: str, password: str) -> Outcome:
    """Check a password, or answer 429 if its name or this client has had too many wrong ones."""
    try:
        return wrong_passwords.attempt(
            home(), name, client_address() or "", partial(check, home(), name, password)
        )
    except TooManyAttemptsError as error:
        _log_failure("too-many-attempts", name)
        abort(429, str(error))


def _log_failure(why: str, typed_name: str = "") -> None:
    """Log a failed sign-in. An unknown name is left out: it may be a password, misplaced."""
    known = None
    with suppress(InputError, UnknownError):
        known = users.user_named(home(), typed_name).name
    log("warning", "sign-in-failed", why=why, user=known, address=client_address())


def _start_session(secret: str) -> ResponseReturnValue:
    query = from_address(Schema, unsaved=Verbatim(), next=Verbatim())
    return start_session(secret, query["next"], bool(query["unsaved"]))


def _refuse(message: str) -> ResponseReturnValue:
    g.form_error = message
    return render_template("sign_in.html"), 403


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
    name, new = users.local_user_named(home(), user().name).name, form["new"]
    if not (g.session.is_from_a_link or _try_password(sessions.is_password, name, form["old"])):
        _log_failure("present-password", name)
        raise InputError("The present password is wrong.")
    if new != form["again"]:
        raise InputError("The two new passwords differ.")
    users.set_password(home(), name, new, by=name)
    session["secret"] = sessions.sign_in_with_password(home(), name, new) or ""
    flash("Your password is set, and your other sessions have ended.")
    return url_for("overview.page")

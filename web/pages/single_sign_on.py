"""Send a browser to the company's provider, and sign it in when it comes back.

The attempt waits in the signed cookie, so the browser may come back to any of the home's servers.
Both steps are GETs: the content security policy would stop a form from leading to the provider,
and the cookie would not come with another site's POST.
"""

from datetime import timedelta
from hmac import compare_digest
from typing import TYPE_CHECKING

from flask import Blueprint, abort, g, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from service.auth import sso_users
from service.auth.sso_settings import CALLBACK_PATH
from service.auth.sso_users import Attempt, ProviderDownError, SignInError
from service.core.home import now
from service.core.logs import log
from web.requests.access import needs
from web.requests.context import home
from web.requests.request_log import client_address
from web.requests.signing_in import start_session, ways_in

if TYPE_CHECKING:
    from service.auth.sso_client import SsoClient

pages = Blueprint("single_sign_on", __name__)

ATTEMPT_LIFETIME = timedelta(minutes=30)
MAX_NEXT_BYTES = 800  # Browsers drop a cookie of over 4 kB.


@pages.get("/sign-in/sso")
@needs("nothing")
def begin() -> ResponseReturnValue:
    next_path, is_unsaved = request.args.get("next", ""), bool(request.args.get("unsaved"))
    try:
        address, attempt = _client().begin()
    except SignInError as error:
        return _refuse(error, next_path, is_unsaved)
    session["sso"] = {
        "attempt": list(attempt),
        "until": (now() + ATTEMPT_LIFETIME).timestamp(),
        "next": next_path if len(next_path.encode()) <= MAX_NEXT_BYTES else "",
        "unsaved": is_unsaved,
    }
    return redirect(address)


@pages.get(CALLBACK_PATH)
@needs("nothing")
def finish() -> ResponseReturnValue:
    client, waiting = _client(), session.get("sso", {})
    onward = waiting.get("next", ""), waiting.get("unsaved", False)
    try:
        claims = client.finish(_take_attempt(), request.args)
        return start_session(sso_users.sign_in(home(), client.settings, claims), *onward)
    except SignInError as error:
        return _refuse(error, *onward)


def _take_attempt() -> Attempt:
    """Take this browser's attempt out of its cookie, if the address has that attempt's state."""
    if (waiting := session.get("sso")) and now().timestamp() < waiting["until"]:
        attempt = Attempt(*waiting["attempt"])
        if compare_digest(attempt.state.encode(), request.args.get("state", "").encode()):
            del session["sso"]
            return attempt
    raise SignInError("This sign-in was not begun in this browser, or is out of date. Try again.")


def _client() -> "SsoClient":
    return ways_in().sso or abort(404, "This server has no single sign-on.")


def _refuse(error: SignInError, next_path: str, is_unsaved: bool) -> ResponseReturnValue:
    """Show the sign-in page with the cause. Trying again still leads to the page that was meant."""
    name, address = error.user, client_address()
    log("warning", "sign-in-failed", why="sso", message=str(error), user=name, address=address)
    g.form_error, g.has_failed = str(error), True
    page = render_template("sign_in.html", next_path=next_path, is_unsaved=is_unsaved)
    return page, 502 if isinstance(error, ProviderDownError) else 403

"""Decide who may reach a route. A route that does not say so with `needs` is closed to all."""

from collections.abc import Callable
from itertools import chain
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from flask import abort, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from service.auth import sessions, tokens
from service.auth.users import ROLES, Role
from service.core.logs import log
from web.requests.context import home
from web.requests.request_log import client_address
from web.requests.signing_in import ways_in

View = TypeVar("View", bound=Callable[..., Any])
Need = Role | tokens.Scope | Literal["nothing"]

API_PREFIX = "/api/v1"
METRICS_PATH = "/metrics"
UPLOAD_PATH = "/uploads"
MAX_FORM_BYTES = 500_000
MAX_BATCH_BYTES = 10_000_000  # Room for a round of 5,000 players, indented.


def needs(need: Need, max_bytes: int = MAX_FORM_BYTES) -> Callable[[View], View]:
    """Open a view to a role and those above it, or to tokens of a scope.

    A viewer may do what a `read` token may. `max_bytes` limits the request's body.
    """

    def mark(view: View) -> View:
        vars(view).update(needs=need, max_bytes=max_bytes)
        return view

    return mark


def form_on(page: str) -> Callable[[View], View]:
    """Name the page that has this view's form, which comes back if the form is refused."""

    def mark(view: View) -> View:
        vars(view)["form_page"] = page
        return view

    return mark


def form_page() -> str | None:
    """Return the endpoint of the page whose form this request sends, if it sends one."""
    return getattr(current_app.view_functions.get(request.endpoint or ""), "form_page", None)


def form_page_address() -> str | None:
    """Return the address of `form_page`. A form's target has its page's arguments and query."""
    if (page := form_page()) is None:
        return None
    path = url_for(page, **request.view_args or {}).partition("?")[0]
    return f"{path}?{urlencode(request.args)}".rstrip("?")


def wants_json() -> bool:
    """Return whether this route serves programs, which get their errors as JSON."""
    return _takes_tokens() or request.path.endswith(".json")


def _takes_tokens() -> bool:
    return request.path.startswith(f"{API_PREFIX}/") or request.path == METRICS_PATH


def check_access() -> ResponseReturnValue | None:
    """Admit the request's token or user, or turn the request away. No body has been read yet."""
    view = current_app.view_functions.get(request.endpoint or "")
    need = "nothing" if request.endpoint == "static" else getattr(view, "needs", None)
    request.max_content_length = getattr(view, "max_bytes", MAX_FORM_BYTES)
    if need == "nothing":
        return None
    if _takes_tokens() and "Authorization" in request.headers:
        _admit_token(need, is_routed=view is not None)
        return None
    signed_in = sessions.session_of(home(), session.get("secret", ""))
    if not signed_in or (signed_in.user.is_local and not ways_in().has_passwords):
        return _send_to_sign_in()
    g.session = signed_in
    if view is None:
        return None  # Flask answers 404 or 405.
    role = "viewer" if tokens.allows("read", need) else need
    if role not in ROLES:
        abort(403, "This takes a token that may post.")
    if not signed_in.user.may(role):
        if request.endpoint == "overview.page":
            return redirect(url_for("table.page"))  # A player's home page is the table.
        abort(403, f"This takes the role {role}, and yours is {signed_in.user.role}.")
    return None


def _send_to_sign_in() -> ResponseReturnValue:
    """Redirect to the sign-in page, which then leads back to this page or to this form."""
    if wants_json():
        abort(401, "Sign in, or send a token as `Authorization: Bearer TOKEN`.")
    if request.method == "POST" and request.endpoint != "account.sign_out":
        return redirect(url_for("account.sign_in", unsaved=1, next=form_page_address()))
    back = request.full_path.rstrip("?") if request.method == "GET" else "/"
    return redirect(url_for("account.sign_in", next=None if back == "/" else back))


def refuse_nul() -> None:
    """Refuse an address or form with a NUL character, which PostgreSQL cannot even look for."""
    sent = [request.path, *chain(*request.args.items(multi=True))]
    if not _takes_tokens():  # A batch is no form, whatever its header says.
        sent += chain(*request.form.items(multi=True))
        sent += (file.filename or "" for _, file in request.files.items(multi=True))
    if any("\0" in text for text in sent):
        abort(400, "The address or the form holds a NUL character.")


def _admit_token(need: str | None, is_routed: bool) -> None:
    sent = request.authorization
    token = tokens.token_of(home(), sent.token or "") if sent and sent.type == "bearer" else None
    if token is None:
        log("warning", "token-refused", why="unknown", token=None, address=client_address())
        abort(401, "The token is unknown, or has been revoked.")
    g.token = token
    if is_routed and not tokens.allows(token.scope, need):
        log("warning", "token-refused", why="scope", token=token.name, address=client_address())
        abort(403, f"This token may only {tokens.PURPOSES[token.scope]}.")

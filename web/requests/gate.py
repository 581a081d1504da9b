"""Who may reach what. A route that does not say is closed to everyone."""

from collections.abc import Callable
from functools import wraps
from itertools import chain
from typing import Any, Literal, TypeVar
from urllib.parse import urlencode

from flask import Blueprint, abort, current_app, g, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from domain.errors import InputError
from service.auth import sessions, tokens
from service.auth.users import ROLES, Role
from service.core.logs import log
from service.jobs.uploads import MAX_UPLOAD_BYTES
from web.requests.context import home
from web.requests.request_log import address

F = TypeVar("F", bound=Callable[..., Any])
Need = Role | tokens.Scope | Literal["nothing"]

API_PREFIX = "/api/v1"
METRICS_PATH = "/metrics"
UPLOAD_PATH = "/uploads"
MAX_FORM_BYTES = 500_000
MAX_BATCH_BYTES = 4_000_000


def needs(need: Need, most_bytes: int = MAX_FORM_BYTES) -> Callable[[F], F]:
    """A role or any above it, or a token's scope. A viewer may do what a `read` token may."""

    def mark(view: F) -> F:
        vars(view).update(needs=need, most_bytes=most_bytes)
        return view

    return mark


def form_on(page: str) -> Callable[[F], F]:
    """Name the page that has this view's form, which comes back if the form is refused."""

    def mark(view: F) -> F:
        vars(view)["form_page"] = page
        return view

    return mark


def form_page() -> str | None:
    """Return the endpoint of the page whose form this request sends, if it sends one."""
    return getattr(current_app.view_functions.get(request.endpoint or ""), "form_page", None)


def form_page_address() -> str | None:
    """Return that page's address. A form's target has the same arguments and query as its page."""
    if (page := form_page()) is None:
        return None
    path = url_for(page, **request.view_args or {}).partition("?")[0]
    return f"{path}?{urlencode(request.args)}".rstrip("?")


def action(
    pages: Blueprint, rule: str, role: Role, page: str, uploads: bool = False
) -> Callable[[F], F]:
    """A form's target. If it is refused, `page` comes back with the reason and what was typed."""

    def register(act: F) -> F:
        @pages.post(rule)
        @needs(role, MAX_UPLOAD_BYTES if uploads else MAX_FORM_BYTES)
        @form_on(page)
        @wraps(act)
        def view(**arguments: Any) -> Any:
            try:
                return redirect(act(**arguments), 303)
            except InputError as error:
                g.refusal = str(error)
                return current_app.view_functions[page](**arguments), 422

        return act

    return register


def is_for_a_program() -> bool:
    return _takes_tokens() or request.path.endswith(".json")


def _takes_tokens() -> bool:
    return request.path.startswith(f"{API_PREFIX}/") or request.path == METRICS_PATH


def guard() -> ResponseReturnValue | None:
    """Before a body is read."""
    view = current_app.view_functions.get(request.endpoint or "")
    need = "nothing" if request.endpoint == "static" else getattr(view, "needs", None)
    request.max_content_length = getattr(view, "most_bytes", MAX_FORM_BYTES)
    if need == "nothing":
        return None
    if _takes_tokens() and "Authorization" in request.headers:
        _admit_token(need, is_routed=view is not None)
        return None
    if not (found := sessions.session_of(home(), session.get("secret", ""))):
        if is_for_a_program():
            abort(401, "Sign in, or send a token as `Authorization: Bearer TOKEN`.")
        if request.method == "POST" and request.endpoint != "account.sign_out":
            return redirect(url_for("account.sign_in", unsaved=1, next=form_page_address()))
        back = request.full_path.rstrip("?") if request.method == "GET" else "/"
        return redirect(url_for("account.sign_in", next=None if back == "/" else back))
    g.session, role = found, "viewer" if tokens.allows("read", need) else need
    if view is None:
        return None  # Flask answers 404 or 405.
    if role not in ROLES:
        abort(403, "This takes a token that may post.")
    if not found.user.may(role):
        if request.endpoint == "overview.page":
            return redirect(url_for("table.page"))  # The server's bare address leads him there.
        abort(403, f"This takes the role {role}, and yours is {found.user.role}.")
    return None


def refuse_nul() -> None:
    """No name or text has a use for one, and PostgreSQL cannot even look for it."""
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
        log("warning", "token-refused", why="unknown", token=None, address=address())
        abort(401, "The token is unknown, or has been revoked.")
    g.token = token
    if is_routed and not tokens.allows(token.scope, need):
        log("warning", "token-refused", why="scope", token=token.name, address=address())
        abort(403, f"This token may only {tokens.PURPOSES[token.scope]}.")

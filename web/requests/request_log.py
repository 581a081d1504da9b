"""Log a line for each request. It names the route and not the address, which may hold a secret."""

import secrets
import time
from http import HTTPMethod
from ipaddress import ip_address

from flask import Flask, Response, g, request

from domain.streams import token_actor
from service.core import logs

HEADER = "X-Request-ID"

# These would bury the rest, so they are shown when they fail, or at the level `debug`.
_ROUTINE_ENDPOINTS = {"static", "replay.card", "monitoring.healthz", "monitoring.metrics"}


def set_up(app: Flask) -> None:
    """Call this before adding any other hook: one that refuses a request skips those after it."""
    app.before_request(_begin)
    app.after_request(_add_header)
    app.teardown_request(_log_request)


def client_address() -> str | None:
    """Return the client's IP address, or None if it is not one: a proxy passes on any text."""
    try:
        return str(ip_address((request.remote_addr or "").partition("%")[0]))
    except ValueError:
        return None


def _begin() -> None:
    # Never the client's own id, which could be any text.
    g.request_id, g.began = secrets.token_hex(8), time.perf_counter()
    logs.request_id.set(g.request_id)


def _add_header(response: Response) -> Response:
    if "request_id" in g:
        response.headers[HEADER], g.status = g.request_id, response.status_code
    return response


def _log_request(_: BaseException | None) -> None:
    if "began" not in g:
        return
    status = g.get("status", 500)
    is_routine = status < 400 and request.endpoint in _ROUTINE_ENDPOINTS
    logs.log(
        "error" if status >= 500 else "debug" if is_routine else "info",
        "request",
        method=request.method if request.method in HTTPMethod.__members__ else "other",
        route=request.url_rule and request.url_rule.rule,
        status=status,
        duration_ms=round(1000 * (time.perf_counter() - g.began), 1),
        who=_caller(),
        address=client_address(),
    )
    logs.request_id.set(None)


def _caller() -> str | None:
    if "token" in g:
        return token_actor(g.token.name)
    return g.session.user.name if g.get("session") else None

"""Put the dashboard and the API together."""

import mimetypes

from flask import Flask, Response, g, request
from flask_wtf import CSRFProtect

from service.auth.sessions import cookie_secret, hash_of
from service.core.home import Home
from web import monitoring
from web.api import manual
from web.pages import (
    account,
    activity,
    adjustments,
    disputes,
    fairness,
    games,
    imports,
    incidents,
    overview,
    players,
    replay,
    reports,
    rounds,
    table,
)
from web.rendering import templating, zones
from web.requests import downloads, errors, gate, lagging, query, request_log

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


# Windows' registry often has other types for these, which `nosniff` would then block.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(home: Home, is_https: bool = False) -> Flask:
    for ending, media_type in _TYPES.items():
        mimetypes.add_type(media_type, ending)
    app, secret = Flask(__name__), cookie_secret(home)
    app.extensions["cutcard"] = home
    app.config.update(
        SECRET_KEY=secret,
        # Browsers share cookies between ports, and two homes may be served side by side.
        SESSION_COOKIE_NAME=f"cutcard-{hash_of(secret)[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=is_https,
        WTF_CSRF_TIME_LIMIT=None,  # It lasts as long as the session.
        WTF_CSRF_SSL_STRICT=False,  # The token is enough, and a proxy may change the host.
    )
    templating.set_up(app)
    app.jinja_env.globals["is_sandbox"] = home.is_sandbox
    request_log.set_up(app)
    app.before_request(gate.guard)
    app.before_request(gate.refuse_nul)
    query.set_up(app)
    zones.set_up(app)
    downloads.set_up(app)
    csrf = CSRFProtect(app)
    for page in (
        *(account, overview, rounds, replay, players, incidents, fairness),
        *(disputes, adjustments, reports, imports, activity, table, games),
    ):
        app.register_blueprint(page.pages)
    lagging.set_up(app, home)
    account.limit_attempts(app)
    for routes in manual.register(app):
        csrf.exempt(routes)  # Only a token can write there, and a browser adds none by itself.
    monitoring.register(app, home)
    app.error_handler_spec.clear()  # flask-smorest's own would answer pages in JSON.
    app.register_error_handler(Exception, errors.answer)
    app.after_request(_with_headers)
    return app


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static" and not g.get("may_be_cached"):
        response.headers["Cache-Control"] = "no-store"
    return response

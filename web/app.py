"""Put the dashboard and the API together."""

import mimetypes
import pkgutil
from importlib import import_module

from flask import Flask, Response, g, request
from flask_wtf import CSRFProtect

from service.auth.sessions import cookie_secret, hash_of
from service.auth.ways_in import PASSWORDS_ONLY, WaysIn
from service.core.home import Home
from service.imports.post_queue import PostQueue
from web import monitoring, pages
from web.api import openapi
from web.rendering import templating
from web.requests import access, downloads, errors, ignored_parameters, lagging, request_log, zones

_PAGE_BLUEPRINTS = [
    import_module(module.name).pages
    for module in pkgutil.iter_modules(pages.__path__, "web.pages.")
]

_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

# Windows' registry often has other types for these, which `nosniff` would then block.
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(home: Home, is_https: bool = False, ways_in: WaysIn = PASSWORDS_ONLY) -> Flask:
    """Make the application that serves a home. With `is_https`, its cookie needs HTTPS."""
    for ending, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, ending)
    app = Flask(__name__)
    secret = cookie_secret(home)
    app.extensions["cutcard"] = home
    app.extensions["cutcard-posts"] = PostQueue(home)
    app.extensions["cutcard-ways-in"] = ways_in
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
    app.before_request(access.check_access)
    app.before_request(access.refuse_nul)
    ignored_parameters.set_up(app)
    zones.set_up(app)
    downloads.set_up(app)
    csrf = CSRFProtect(app)
    for blueprint in _PAGE_BLUEPRINTS:
        app.register_blueprint(blueprint)
    lagging.set_up(app, home)
    for routes in openapi.register(app):
        csrf.exempt(routes)  # Only a token can write there, and a browser adds none by itself.
    monitoring.register(app, home)
    app.register_error_handler(Exception, errors.error_response)
    app.after_request(_add_headers)
    return app


def _add_headers(response: Response) -> Response:
    for name, value in _SECURITY_HEADERS.items():
        response.headers.setdefault(name, value)  # The checker has a policy of its own.
    if request.endpoint != "static" and not g.get("may_be_cached"):
        response.headers["Cache-Control"] = "no-store"
    return response

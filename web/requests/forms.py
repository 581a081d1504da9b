"""Handle a posted form. An error is shown on the form's own page, with what was typed."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from flask import Blueprint, current_app, g, redirect, request
from flask_wtf.csrf import CSRFError
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import RequestEntityTooLarge, TooManyRequests

from domain.errors import CutcardError, InputError, UnknownError
from service.auth.users import Role
from web.requests.access import MAX_FORM_BYTES, View, form_on, form_page, needs
from web.requests.inputs import WrongFieldsError

# These can each be right and still be refused together, as in a period that ends before it begins.
_PERIOD_FILTERS = {"from", "to", "zone"}


def action(
    blueprint: Blueprint, rule: str, role: Role, *, page: str, max_bytes: int = MAX_FORM_BYTES
) -> Callable[[View], View]:
    """Make a function the target of a form that is on the endpoint `page`.

    The function returns the address to go to next. If it raises InputError, `page` comes back.
    """

    def register(handle: View) -> View:
        @blueprint.post(rule)
        @needs(role, max_bytes)
        @form_on(page)
        @wraps(handle)
        def view(**arguments: Any) -> Any:
            try:
                return redirect(handle(**arguments), 303)
            except InputError as error:
                g.form_error = str(error)
                return current_app.view_functions[page](**arguments), 422

        return handle

    return register


def render_form_again(error: Exception, message: str) -> Any:
    """Return the form's page with the message on it, or None if there is no such page to show.

    The page's view is called directly, so only errors raised after `check_access` may lead here.
    """
    is_a_page = request.method == "GET" and "." not in str(request.url_rule)
    if is_a_page and isinstance(error, InputError):
        wrong = error.names if isinstance(error, WrongFieldsError) else set()
        g.refused_filters = _PERIOD_FILTERS | wrong
        return _render(request.endpoint, message)
    if isinstance(error, CSRFError | RequestEntityTooLarge):
        # It is too large to read, or another site may have written it. forms.js has what was typed.
        request.form = ImmutableMultiDict()
        return _render(form_page(), message)
    if isinstance(error, UnknownError | TooManyRequests):
        return _render(form_page(), message)
    return None


def _render(endpoint: str | None, message: str) -> Any:
    if endpoint is None:
        return None
    g.form_error = message
    try:
        return current_app.view_functions[endpoint](**request.view_args or {})
    except CutcardError:
        del g.form_error
        return None

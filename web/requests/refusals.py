"""Show a refusal on the page of the form that was refused, and not on a page of its own."""

from typing import Any

from flask import current_app, g, request
from flask_wtf.csrf import CSRFError
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.exceptions import RequestEntityTooLarge, TooManyRequests

from domain.errors import CutcardError, InputError, UnknownError
from web.requests.gate import form_page
from web.requests.inputs import WrongFieldsError

# These can each be right and still be refused together, as in a period that ends before it begins.
_PERIOD = {"from", "to", "zone"}


def page_with_the_form(error: Exception, message: str) -> Any:
    """Return the form's page with the message on it, or None if there is no such page to show.

    The page's view is called directly, so only errors that arise behind the gate may lead here.
    """
    is_a_page = request.method == "GET" and "." not in str(request.url_rule)
    if is_a_page and isinstance(error, InputError):
        wrong = error.names if isinstance(error, WrongFieldsError) else set()
        g.refused_filters = _PERIOD | wrong
        return _render(request.endpoint, message)
    if isinstance(error, CSRFError | RequestEntityTooLarge):
        # It is too large to read, or another site may have written it. forms.js has what was typed.
        request.form = ImmutableMultiDict()
        return _render(form_page(), message)
    if isinstance(error, UnknownError | TooManyRequests):
        return _render(form_page(), message)
    return None


def _render(endpoint: str | None, refusal: str) -> Any:
    if endpoint is None:
        return None
    g.refusal = refusal
    try:
        return current_app.view_functions[endpoint](**request.view_args or {})
    except CutcardError:
        del g.refusal
        return None

"""Show a refusal on the page of the form that was refused, and not on a page of its own."""

from typing import Any

from flask import current_app, g, request

from domain.errors import CutcardError, InputError
from web.inputs import WrongFieldsError

# These can each be right and still be refused together, as in a period that ends before it begins.
_PERIOD = {"from", "to", "zone"}


def page_with_the_form(error: Exception, message: str) -> Any:
    """Return the form's page with the message on it, or None if there is no such page to show."""
    is_a_download = "." in str(request.url_rule)
    if request.method != "GET" or is_a_download or not isinstance(error, InputError):
        return None
    g.refused_filters = _PERIOD | (error.names if isinstance(error, WrongFieldsError) else set())
    return _render(str(request.endpoint), message)


def _render(endpoint: str, refusal: str) -> Any:
    g.refusal = refusal
    try:
        return current_app.view_functions[endpoint](**request.view_args or {})
    except CutcardError:
        del g.refusal
        return None

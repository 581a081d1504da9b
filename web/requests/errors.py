"""Turn whatever goes wrong into a page, or into JSON, that names the cause."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from flask import Response, g, jsonify, make_response, render_template, request
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from domain.errors import (
    CutcardError,
    DamagedJournalError,
    InputError,
    UnavailableError,
    UnknownError,
)
from importers.parsing.fields import problems
from service.core.logs import log
from service.core.stores import storage_errors
from web.requests.access import form_page_address, wants_json
from web.requests.context import home
from web.requests.forms import render_form_again

_HEADINGS = {403: "Not allowed", 404: "Not found", 413: "Too large", 429: "Too many attempts"}
_SEE_THE_LOG = "Cutcard has failed, and the server's log says where."
_TRY_AGAIN = "Cutcard cannot use its database just now, and its log says why. Try again shortly."


class FieldsError(InputError):
    """A JSON request has wrong fields. The reply lists them, each as its name and the cause."""

    def __init__(
        self, found: Iterable[tuple[str, str]], status: int = 422, message: str | None = None
    ) -> None:
        self.problems, self.status = list(found), status
        causes = "; ".join(f"{name}: {cause}" for name, cause in self.problems)
        super().__init__(message or f"{causes.rstrip('.')}.")


def problems_json(found: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
    return [{"field": name, "message": cause} for name, cause in found]


def error_response(error: Exception) -> Response:
    """Answer any exception with JSON, with the refused form's own page, or with an error page."""
    g.has_failed = True
    error = _translate(error)
    status, message = _status_and_message(error)
    if status >= 500:
        log("error", "error", error)
        if not (g.get("session") or g.get("token")):  # The cause names files, hosts and accounts.
            message = _TRY_AGAIN if status == 503 else _SEE_THE_LOG
    if wants_json():
        found = error.problems if isinstance(error, FieldsError) else []
        response = jsonify(error=message, problems=problems_json(found))
    elif page := render_form_again(error, message):
        response = make_response(page)
    else:
        heading = _HEADINGS.get(status, "This cannot be shown")
        if isinstance(error, DamagedJournalError):
            heading = "The journal is not intact"
            message += " `cutcard verify` checks the whole journal."
        page = render_template(
            "error.html", heading=heading, message=message, form=form_page_address()
        )
        response = make_response(page)
    response.status_code = status
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if allowed := getattr(error, "valid_methods", None):
        response.allow.update(allowed)
    return response


def _translate(error: Exception) -> Exception:
    """Turn an error of webargs or of the database into one of ours, and leave others alone."""
    sent: dict[str, Any] = getattr(error, "data", {})
    if isinstance(error, HTTPException) and "messages" in sent:  # From webargs, by location.
        return FieldsError(chain.from_iterable(map(problems, sent["messages"].values())))
    try:
        with storage_errors(home().path):
            raise error
    except Exception as translated:
        return translated


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case CSRFError():
            return 400, "The form is out of date. Check it, and send it again."
        case RequestEntityTooLarge():
            limit = f"{request.max_content_length:,} bytes"
            return 413, f"What was sent is over the limit of {limit}, and nothing was recorded."
        case HTTPException():
            return error.code or 500, str(error.description)
        case FieldsError():
            return error.status, str(error)
        case InputError() | UnknownError():
            return 404 if isinstance(error, UnknownError) else 400, str(error)
        case CutcardError():
            return 503 if isinstance(error, UnavailableError) else 500, str(error)
        case OSError():
            return 500, f"The server cannot use its disk: {error.strerror or error}."
    return 500, _SEE_THE_LOG

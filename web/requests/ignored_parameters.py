"""Say in each reply which query parameters had no effect, so that a mistyped filter is noticed.

They are not refused, since scripts that send them have to keep working.
"""

from typing import Any
from urllib.parse import quote

from flask import Flask, Request, Response, g, request
from flask.json.provider import DefaultJSONProvider
from werkzeug.datastructures import ImmutableMultiDict, MultiDict
from werkzeug.utils import cached_property

from domain.tags import SEPARATOR

HEADER = "Cutcard-Ignored-Parameters"
JSON_KEY = "ignored_parameters"

MAX_NAMED = 10
MAX_NAME_LENGTH = 40


def set_up(app: Flask) -> None:
    app.request_class = _Request
    app.json = _JsonReplies(app)
    app.after_request(_add_header)


def note_used(*names: str) -> None:
    """Record that the request knows these parameters. Looking one up in `request.args` does so."""
    g.setdefault("used_parameters", set()).update(names)


def ignored() -> list[str]:
    """Return the parameters that nothing has read so far, or of which only one value was read."""
    if g.get("has_failed"):  # The view may not have got as far as reading them.
        return []
    used = g.get("used_parameters", ())
    names = [
        name for name, values in request.args.lists() if name not in used or len(set(values)) > 1
    ]
    return [name[:MAX_NAME_LENGTH] for name in names[:MAX_NAMED]]


def ignored_in_words() -> str:
    """Return a sentence on the ignored parameters, or nothing if there are none."""
    named = [
        f"all but the first “{name}”" if name in g.get("used_parameters", ()) else f"“{name}”"
        for name in ignored()
    ]
    return f"Ignored in the address: {', '.join(named)}." if named else ""


class _Query(ImmutableMultiDict[str, str]):
    """The query's parameters, with a note made of each that is looked up."""

    def __getitem__(self, name: str) -> str:
        note_used(name)
        return super().__getitem__(name)


class _Request(Request):
    @cached_property
    def args(self) -> _Query:
        query = MultiDict(super().args)
        if "tag" in query:  # It may be repeated. As one value, it fits a form's field and a link.
            query["tag"] = SEPARATOR.join(filter(str.strip, query.getlist("tag")))
        return _Query(query)


class _JsonReplies(DefaultJSONProvider):
    """Adds the ignored parameters to what `jsonify` sends. Proofs and other files bypass it."""

    def response(self, *args: Any, **kwargs: Any) -> Any:
        reply = self._prepare_response_obj(args, kwargs)
        if isinstance(reply, dict) and (names := ignored()):
            reply = reply | {JSON_KEY: names}
        return super().response(reply)


def _add_header(response: Response) -> Response:
    if not response.location and (names := ignored()):
        response.headers[HEADER] = ", ".join(quote(name, safe="") for name in names)
    return response

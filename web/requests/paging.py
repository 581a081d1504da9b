"""A page of a list, which goes on from the key of its last row."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlencode

from flask import request, url_for

from web.requests.inputs import cursor_text

T = TypeVar("T")

ROWS_PER_PAGE = 50
ROWS_PER_READ = 500


class Page(Generic[T]):
    def __init__(
        self, found: Iterable[T], key: Callable[[T], Any], size: int = ROWS_PER_PAGE
    ) -> None:
        """`found` has to give one more than `size`, if there are more."""
        rows = list(islice(found, size + 1))
        self.rows = rows[:size]
        last = key(self.rows[-1]) if rows[size:] else None
        self.next = cursor_text(last) if type(last) is tuple else last and str(last)


def every(read: Callable[[int, Any], list[T]], key: Callable[[T], Any]) -> Iterator[T]:
    """All the pages of a list that is read by limit and key."""
    before = None
    while page := read(ROWS_PER_READ, before):
        yield from page
        before = key(page[-1])


def here(endpoint: str | None = None, **changes: Any) -> str:
    """This address with other values, from its first page on."""
    address = url_for(endpoint or str(request.endpoint), **request.view_args or {})
    path, _, in_every_link = address.partition("?")
    values = request.args.to_dict() | dict(parse_qsl(in_every_link)) | {"cursor": None} | changes
    query = urlencode({name: value for name, value in values.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path

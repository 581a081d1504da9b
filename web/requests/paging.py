"""Split a long list into pages, each of which goes on from the last row of the one before."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlencode

from flask import request, url_for

from web.requests.fields import cursor_text

Row = TypeVar("Row")

ROWS_PER_PAGE = 50
ROWS_PER_READ = 500

# The two sort keys that most lists have.
by_cursor = attrgetter("cursor")
by_position = attrgetter("position")


class Page(Generic[Row]):
    """The `rows` of one page, and in `next` the cursor of the page after it, if there is one."""

    def __init__(
        self, found: Iterable[Row], key: Callable[[Row], Any], size: int = ROWS_PER_PAGE
    ) -> None:
        """Take `size` rows. If the list goes on, `found` has to give at least one more."""
        rows = list(islice(found, size + 1))
        self.rows = rows[:size]
        last = key(self.rows[-1]) if len(rows) > size else None
        self.next = cursor_text(last) if type(last) is tuple else last and str(last)

    @classmethod
    def of(cls, rows: list[Row], goes_on_from: tuple[int, ...] | None) -> "Page[Row]":
        """Make a page of a list that has chosen for itself where the page ends."""
        page = cls(rows, by_cursor, len(rows))
        page.next = cursor_text(goes_on_from) if goes_on_from else None
        return page


def all_pages(read: Callable[[int, Any], list[Row]], key: Callable[[Row], Any]) -> Iterator[Row]:
    """Yield a whole list, by calling `read(limit, key of the last row)` until it is empty."""
    last = None
    while page := read(ROWS_PER_READ, last):
        yield from page
        last = key(page[-1])


def current_url(endpoint: str | None = None, **changes: Any) -> str:
    """Return this request's address with some parameters changed, and without its cursor.

    With `endpoint`, the parameters go on the address of that route.
    """
    address = url_for(endpoint or str(request.endpoint), **request.view_args or {})
    path, _, defaults = address.partition("?")
    values = request.args.to_dict() | dict(parse_qsl(defaults)) | {"cursor": None} | changes
    query = urlencode({name: value for name, value in values.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path

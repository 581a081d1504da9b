"""Read the values of a JSON or JSON Lines file."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from marshmallow import ValidationError

from importers.files.json_stream import values_at, values_by_line
from importers.files.json_text import Piece, parse
from importers.files.path_search import PathNotFoundError, PathSearch
from importers.files.text import MAX_LINE_LENGTH, MAX_ROUND_LENGTH, Text

REASON_KEY = "rejected_because"  # Added to a rejected row, and ignored when that is read again.

_ROWS_TO_SNIFF = 20
_NO_SUCH_KEY = "\0"


class JsonFile:
    """A JSON file that can be read several times, such as first to see whose format it is in."""

    def __init__(self, text: Text, is_in_lines: bool) -> None:
        self._text = text
        self._is_in_lines = is_in_lines

    def pieces(self, path: Sequence[str] = ()) -> Iterator[Piece]:
        """Yield the text of each value at the path. Raises PathNotFoundError."""
        return self.search(PathSearch(path))

    def search(self, search: PathSearch, limit: int = MAX_ROUND_LENGTH) -> Iterator[Piece]:
        """Yield the text of each value at the search's path. The search gathers warnings."""
        if self._is_in_lines and not search.path:
            return values_by_line(self._text, limit)
        return values_at(self._text, search, limit)

    def objects(self, path: Sequence[str]) -> Iterator[tuple[Piece, dict[str, Any]]]:
        """Yield each well-formed object at the path, if there are any."""
        with suppress(PathNotFoundError):
            yield from _objects_among(self.pieces(path))

    @cached_property
    def first_rows(self) -> list[dict[str, Any]]:
        """The well-formed objects among the first few lines or items.

        One that is very long is left out, since it may well be an envelope around the whole file.
        """
        pieces = self.search(PathSearch(()), limit=MAX_LINE_LENGTH)
        return [row for _, row in _objects_among(islice(pieces, _ROWS_TO_SNIFF))]

    @property
    def is_rejects_file(self) -> bool:
        """Whether `--rejects` wrote it, with a round on each line and no envelope."""
        return any(REASON_KEY in row for row in self.first_rows)

    def top_keys(self) -> list[str]:
        """Return the first few keys of the outermost objects, without loading those objects.

        A search for a key that no file has fails with the keys that it met.
        """
        try:
            next(self.pieces([_NO_SUCH_KEY]), None)
        except PathNotFoundError as error:
            return error.keys
        return []


def _objects_among(pieces: Iterator[Piece]) -> Iterator[tuple[Piece, dict[str, Any]]]:
    for piece in pieces:
        with suppress(ValidationError):
            if not piece.problem and isinstance(value := parse(piece.text), dict):
                yield piece, value

"""Find the values at a path in a JSON file of any size, with only a few of them in memory.

Brackets alone say where a value ends. Its text is parsed later and by itself, so a broken value
spoils no other, is reported by its line, and can be saved among the rejects as it was written.
"""

import json
import re
from collections.abc import Iterator
from typing import IO

from importers.files.json_text import MAX_NESTING, STRING, TOO_DEEP, Piece
from importers.files.path_search import PathSearch
from importers.files.place import Place
from importers.files.text import MAX_LINE_LENGTH, TOO_LONG, Text

_UP_TO_A_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{STRING})*+')
_BETWEEN_VALUES = re.compile(r"[\s,]*+")
_SCALAR = re.compile(rf'{STRING}|[^\s,"\[\]{{}}]+')
_KEY = re.compile(rf"({STRING})\s*+:")


def values_at(text: Text, search: PathSearch) -> Iterator[Piece]:
    """Yield each value at the search's path. A list stands for its items, on the way there too.

    Raises PathNotFoundError at the end, if the path led nowhere.
    """
    with text.stream() as stream:
        walk = _Walk(_Cutter(stream), search, text)
        try:
            while walk.cutter.peek():
                yield from walk.value(level=0, depth=0)
        except _BrokenError as broken:
            yield broken.piece
            return
    search.require_found()


class _BrokenError(Exception):
    """Nothing after this piece can be read."""

    def __init__(self, piece: Piece) -> None:
        self.piece = piece


class _Walk:
    def __init__(self, cutter: "_Cutter", search: PathSearch, text: Text) -> None:
        self.cutter, self.search, self._text = cutter, search, text
        self._items = 0

    def value(self, level: int, depth: int, is_an_item: bool = False) -> Iterator[Piece]:
        """Go through the next value, which `level` keys of the path have led to."""
        first, path = self.cutter.peek(), self.search.path
        self.search.reach(level)
        if first == "[" and not (is_an_item and level == len(path)):
            for _ in self._members(depth):
                yield from self.value(level, depth + 1, is_an_item=True)
        elif level == len(path):
            if is_an_item or not path or not self.cutter.take_null():
                yield self._piece()
        elif first == "{":
            has_the_key = False
            for key in self._members(depth):
                self.search.see(level, key)
                if key == path[level]:
                    has_the_key = True
                    yield from self.value(level + 1, depth + 1)
                else:
                    self._skip(depth + 1)
            if not has_the_key:
                self.search.note_stray(f"an object on the way to the rounds has no `{path[level]}`")
        else:
            self._skip(depth)

    def _piece(self) -> Piece:
        self._items += 1
        place = Place(self.cutter.line, item=self._items)
        length, problem = self.cutter.measure()
        text = self.cutter.take(length)
        if problem:
            raise _BrokenError(
                Piece(place, text, f"{problem}, so the rest of the file was not read")
            )
        return Piece(place, text, self._text.problem_with(text))

    def _skip(self, depth: int) -> None:
        first = self.cutter.peek()
        length, problem = self.cutter.measure()
        if problem == TOO_LONG and first in "[{":
            for _ in self._members(depth):
                self._skip(depth + 1)
        elif problem:
            raise self._broken(f"{problem}, so the rest of the file was not read")
        else:
            self.cutter.take(length)

    def _members(self, depth: int) -> Iterator[str]:
        """Enter a list or an object, and stop before each value in it. Yields its key, if any."""
        if depth >= MAX_NESTING:
            raise self._broken(f"{TOO_DEEP}, so the rest of the file was not read")
        what, closing = ("array", "]") if self.cutter.take(1) == "[" else ("object", "}")
        while (first := self.cutter.peek()) != closing:
            key = self._key() if first and what == "object" else ""
            if not self.cutter.peek():
                raise self._broken(f"broken JSON: the {what} is cut off")
            yield key
        self.cutter.take(1)

    def _key(self) -> str:
        try:
            key: str = json.loads(self.cutter.take_key())
        except ValueError:
            problem = (
                "broken JSON: a key is missing or cut off, so the rest of the file was not read"
            )
            raise self._broken(problem) from None
        return key

    def _broken(self, problem: str) -> _BrokenError:
        return _BrokenError(Piece(Place(self.cutter.line), "", problem))


class _Cutter:
    """Finds where values end by their brackets, with a few million characters in memory."""

    def __init__(self, stream: IO[str]) -> None:
        self.line = 1
        self._stream = stream
        self._text = ""
        self._at = 0
        self._has_more = True

    def peek(self) -> str:
        """The first character of the next value, with as much behind it as a value may take."""
        while True:
            if self._has_more and len(self._text) - self._at <= MAX_LINE_LENGTH:
                more = self._stream.read(2 * MAX_LINE_LENGTH)
                self._text, self._at, self._has_more = self._text[self._at :] + more, 0, bool(more)
            if not self.take(self._end_of(_BETWEEN_VALUES, self._at) - self._at):
                return self._text[self._at : self._at + 1]

    def take(self, length: int) -> str:
        piece = self._text[self._at : self._at + length]
        self._at += length
        self.line += piece.count("\n")
        return piece

    def take_null(self) -> bool:
        """Take the next value if it is null, as some write for a list with nothing in it."""
        is_null = self._text[self._at : self._end_of(_SCALAR, self._at)] == "null"
        return is_null and bool(self.take(len("null")))

    def take_key(self) -> str:
        """Take a key and its colon. Return the key in its quotes, or nothing if none is next."""
        if (key := _KEY.match(self._text, self._at)) is None:
            return ""
        self.take(key.end() - self._at)
        return key[1]

    def measure(self) -> tuple[int, str | None]:
        """Return the length of the next value, or how far it is sound and what is wrong there."""
        text, start = self._text, self._at
        if text[start] not in "[{":
            length = self._end_of(_SCALAR, start) - start
            return (length, None) if length else (1, f"broken JSON: a stray {text[start]}")
        at, depth = start, 0
        while (at := self._end_of(_UP_TO_A_BRACKET, at)) - start < MAX_LINE_LENGTH:
            if text[at : at + 1] in ('"', ""):
                is_long = len(text) - start > MAX_LINE_LENGTH and "\n" not in text[at:]
                return at - start, TOO_LONG if is_long else "broken JSON: cut off, or a stray quote"
            depth += 1 if text[at] in "[{" else -1
            at += 1
            if not 0 < depth <= MAX_NESTING:
                return at - start, TOO_DEEP if depth else None
        return MAX_LINE_LENGTH, TOO_LONG

    def _end_of(self, pattern: re.Pattern[str], at: int) -> int:
        match = pattern.match(self._text, at)
        return match.end() if match else at

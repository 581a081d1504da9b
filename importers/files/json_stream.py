"""Find the values at a path in a JSON file of any size, with only a few of them in memory.

Brackets alone say where a value ends. Its text is parsed later and by itself, so a broken value
spoils no other, is reported by its line, and can be saved among the rejects as it was written.
ijson can do none of the three: it stops at the first error, and gives neither lines nor text.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO

from importers.files.json_text import MAX_NESTING, REST_NOT_READ, STRING, TOO_DEEP, Piece
from importers.files.path_search import PathSearch
from importers.files.place import Place
from importers.files.text import MAX_LINE_LENGTH, Text, too_long

_UP_TO_A_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{STRING})*+')
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*+")  # Joined files have a byte-order mark at a seam.
_BLANK = re.compile(r"[,;\s]{0,9999}|```\w*\s*")
_SCALAR = re.compile(rf'{STRING}|[^\s,"\[\]{{}}]+')
_KEY = re.compile(rf"({STRING})\s*+:")


def values_at(text: Text, search: PathSearch, limit: int) -> Iterator[Piece]:
    """Yield each value at the search's path. A list stands for its items, on the way there too.

    A value may have `limit` characters. Raises PathNotFoundError at the end, if the path led
    nowhere.
    """
    with text.stream() as stream:
        yield from _Walker(_Scanner(stream.read), search, text, limit, REST_NOT_READ).values()


def values_by_line(text: Text, limit: int) -> Iterator[Piece]:
    """Yield each value of JSON Lines, where a broken line spoils no other.

    A line may hold several objects, one after another. Blank lines and the fences of a Markdown
    block are left out.
    """
    with text.stream() as stream:
        number = 0
        while start := stream.readline(MAX_LINE_LENGTH + 2):
            number += 1
            start = start.removeprefix("\ufeff")
            is_long = len(start) > MAX_LINE_LENGTH
            if (is_long or "}{" in start or "} {" in start) and start.lstrip().startswith("{"):
                line = _Line(start, stream)
                scanner, rest = _Scanner(line.read, number), "so the rest of the line was not read"
                for piece in _Walker(scanner, PathSearch(()), text, limit, rest).values():
                    yield piece._replace(place=Place(number)) if piece.place.item == 1 else piece
                line.skip_the_rest()
            elif not _BLANK.fullmatch(start):
                yield Piece(Place(number), start.rstrip("\n"), text.problem_with(start))
                if is_long:
                    _Line(start, stream).skip_the_rest()


class _Line:
    """One line of any length, whose start has been read from the stream."""

    def __init__(self, start: str, stream: IO[str]) -> None:
        self._start = start
        self._stream = stream
        self._has_ended = start.endswith("\n")

    def read(self, size: int) -> str:
        """Return the line's next `size` characters, or more. Fewer mean that it has ended."""
        more = "" if self._has_ended else self._stream.readline(size)
        self._has_ended = not more or more.endswith("\n")
        start, self._start = self._start, ""
        return start + more

    def skip_the_rest(self) -> None:
        while not self._has_ended:
            self.read(MAX_LINE_LENGTH)


class _BrokenError(Exception):
    """The file is broken at this piece, and nothing after it can be read."""

    def __init__(self, piece: Piece) -> None:
        self.piece = piece


class _Walker:
    """Follows the search's path through the file, and skips whatever lies beside it."""

    def __init__(
        self, scanner: "_Scanner", search: PathSearch, text: Text, limit: int, rest_not_read: str
    ) -> None:
        """`rest_not_read` ends the message for a problem after which nothing can be read."""
        self.scanner = scanner
        self.search = search
        self._text = text
        self._limit = limit
        self._rest_not_read = rest_not_read
        self._items = 0

    def values(self) -> Iterator[Piece]:
        """Yield what the path finds in all the text. Raises PathNotFoundError."""
        try:
            while self.scanner.peek():
                yield from self.value(level=0, depth=0)
        except _BrokenError as broken:
            yield broken.piece
        else:
            self.search.require_found()

    def value(self, level: int, depth: int, is_an_item: bool = False) -> Iterator[Piece]:
        """Yield what the path finds in the next value.

        `level` counts the path's keys that led here, and `depth` the brackets that are open.
        """
        first, path = self.scanner.peek(), self.search.path
        self.search.note_level(level)
        if first == "[" and not (is_an_item and level == len(path)):
            for _ in self._members(depth):
                yield from self.value(level, depth + 1, is_an_item=True)
        elif level == len(path):
            if is_an_item or not path or not self.scanner.take_null():
                yield self._piece()
        elif first == "{":
            has_the_key = False
            for key in self._members(depth):
                self.search.note_key(level, key)
                if key == path[level]:
                    has_the_key = True
                    yield from self.value(level + 1, depth + 1)
                else:
                    self._skip(depth + 1)
            if not has_the_key:
                self.search.note_departure(
                    f"an object on the way to the rounds has no `{path[level]}`"
                )
        else:
            self._skip(depth)

    def _piece(self) -> Piece:
        self._items += 1
        place = Place(self.scanner.line, item=self._items)
        length, problem = self.scanner.measure(self._limit)
        text = self.scanner.take(length)
        if problem:
            raise _BrokenError(Piece(place, text, f"{problem}, {self._rest_not_read}"))
        return Piece(place, text, self._text.problem_with_bytes(text))

    def _skip(self, depth: int) -> None:
        first = self.scanner.peek()
        length, problem = self.scanner.measure(MAX_LINE_LENGTH)
        if problem == too_long(MAX_LINE_LENGTH) and first in "[{":
            for _ in self._members(depth):
                self._skip(depth + 1)
        elif problem:
            raise self._broken(f"{problem}, {self._rest_not_read}")
        else:
            self.scanner.take(length)

    def _members(self, depth: int) -> Iterator[str]:
        """Enter a list or an object, and stop before each value in it. Yields its key, if any."""
        if depth >= MAX_NESTING:
            raise self._broken(f"{TOO_DEEP}, {self._rest_not_read}")
        kind, closing = ("array", "]") if self.scanner.take(1) == "[" else ("object", "}")
        while (first := self.scanner.peek()) != closing:
            key = self._key() if first and kind == "object" else ""
            if not self.scanner.peek():
                raise self._broken(f"broken JSON: the {kind} is cut off")
            yield key
        self.scanner.take(1)

    def _key(self) -> str:
        try:
            key: str = json.loads(self.scanner.take_key())
        except ValueError:
            problem = f"broken JSON: a key is missing or cut off, {self._rest_not_read}"
            raise self._broken(problem) from None
        return key

    def _broken(self, problem: str) -> _BrokenError:
        return _BrokenError(Piece(Place(self.scanner.line), "", problem))


class _Scanner:
    """Finds where values end by their brackets, with little more than one value in memory."""

    def __init__(self, read: Callable[[int], str], line: int = 1) -> None:
        self.line = line
        self._read = read
        self._text = ""
        self._position = 0
        self._has_more = True

    def peek(self) -> str:
        """Return the next value's first character, and buffer as much as most values take."""
        while True:
            self._buffer(MAX_LINE_LENGTH)
            if not self.take(self._end_of(_BETWEEN_VALUES, self._position) - self._position):
                return self._text[self._position : self._position + 1]

    def _buffer(self, length: int) -> None:
        """Have more than `length` characters ahead in memory, if the file has as many."""
        ahead = len(self._text) - self._position
        if self._has_more and ahead <= length:
            more = self._read(length - ahead + 2 * MAX_LINE_LENGTH)
            self._text = self._text[self._position :] + more
            self._position, self._has_more = 0, bool(more)

    def take(self, length: int) -> str:
        piece = self._text[self._position : self._position + length]
        self._position += length
        self.line += piece.count("\n")
        return piece

    def take_null(self) -> bool:
        """Take the next value if it is null, as some write for a list with nothing in it."""
        is_null = self._text[self._position : self._end_of(_SCALAR, self._position)] == "null"
        return is_null and bool(self.take(len("null")))

    def take_key(self) -> str:
        """Take a key and its colon. Return the key in its quotes, or nothing if none is next."""
        if (key := _KEY.match(self._text, self._position)) is None:
            return ""
        self.take(key.end() - self._position)
        return key[1]

    def measure(self, limit: int) -> tuple[int, str | None]:
        """Return the length of the next value, or the length up to a problem and that problem."""
        reach = MAX_LINE_LENGTH
        while (measured := self._measure_within(reach)) is None:
            if reach >= limit:
                return limit, too_long(limit)
            reach = min(4 * reach, limit)
            self._buffer(reach)
        return measured

    def _measure_within(self, reach: int) -> tuple[int, str | None] | None:
        """Return None if the value goes on beyond `reach` characters."""
        text, start = self._text, self._position
        if text[start] not in "[{":
            length = self._end_of(_SCALAR, start) - start
            return (length, None) if length else (1, f"broken JSON: a stray {text[start]}")
        at, depth = start, 0
        while (at := self._end_of(_UP_TO_A_BRACKET, at)) - start < reach:
            if text[at : at + 1] in ('"', ""):
                is_long = len(text) - start > reach and "\n" not in text[at:]
                return None if is_long else (at - start, "broken JSON: cut off, or a stray quote")
            depth += 1 if text[at] in "[{" else -1
            at += 1
            if not 0 < depth <= MAX_NESTING:
                return at - start, TOO_DEEP if depth else None
        return None

    def _end_of(self, pattern: re.Pattern[str], at: int) -> int:
        match = pattern.match(self._text, at)
        return match.end() if match else at

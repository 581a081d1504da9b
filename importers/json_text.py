"""Cut JSON Lines, or a JSON array, into the text of each round, and parse that."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate
from typing import IO, Any, NamedTuple

from marshmallow import ValidationError

from importers.place import Place
from importers.text import MAX_LINE_LENGTH, TOO_LONG, Text

MAX_NESTING = 32

_TOO_DEEP = f"nested too deeply: the limit is {MAX_NESTING} levels"
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_UP_TO_A_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+')
_NOT_BRACKETS = re.compile(rf'{_STRING}|".*|[^"\[\]{{}}]+')
_BETWEEN_ITEMS = re.compile(r"[\s,]*+")
_SCALAR = re.compile(rf'{_STRING}|[^\s,"\[\]{{}}]+')
_BLANK = re.compile(r"[,;\s]{0,9999}|```\w*\s*")


class Piece(NamedTuple):
    place: Place
    text: str
    problem: str | None


def parse(text: str) -> Any:
    """Raises ValidationError."""
    if text.count("[") + text.count("{") > MAX_NESTING:
        steps = (1 if bracket in "[{" else -1 for bracket in _NOT_BRACKETS.sub("", text))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise ValidationError(_TOO_DEEP)
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").lower()
        line = f"its line {error.lineno}, " if error.lineno > 1 else ""
        raise ValidationError(f"broken JSON: {cause} at {line}column {error.colno}") from None
    except RecursionError:
        raise ValidationError(_TOO_DEEP) from None
    except (ValueError, ArithmeticError):
        raise ValidationError("broken JSON: a number is too large") from None


def lines_of(text: Text) -> Iterator[Piece]:
    for number, line in text.lines():
        if not _BLANK.fullmatch(line):
            yield Piece(Place(number), line.rstrip("\n"), text.problem_with(line))


def items_of(text: Text) -> Iterator[Piece]:
    """Of an array, or of objects that are each spread over several lines."""
    with text.stream() as stream:
        cutter, item, in_array = _Cutter(stream), 0, False
        while first := cutter.peek():
            if first == ("]" if in_array else "["):
                in_array = not in_array
                cutter.take(1)
                continue
            item += 1
            place = Place(cutter.line, item=item)
            length, problem = cutter.measure()
            piece = cutter.take(length)
            if problem:
                yield Piece(place, piece, f"{problem}, so the rest of the file was not read")
                return
            yield Piece(place, piece, text.problem_with(piece))
        if in_array:
            yield Piece(Place(cutter.line), "", "broken JSON: the array is cut off")


class _Cutter:
    """Finds where items end by their brackets, with no more than two in memory."""

    def __init__(self, stream: IO[str]) -> None:
        self.line = 1
        self._stream = stream
        self._text = ""
        self._at = 0

    def peek(self) -> str:
        """The first character of the next item, with as much behind it as an item may take."""
        while True:
            if len(self._text) - self._at <= MAX_LINE_LENGTH:
                more = self._stream.read(2 * MAX_LINE_LENGTH)
                if more:
                    self._text, self._at = self._text[self._at :] + more, 0
            if not self.take(self._end_of(_BETWEEN_ITEMS, self._at) - self._at):
                return self._text[self._at : self._at + 1]

    def take(self, length: int) -> str:
        piece = self._text[self._at : self._at + length]
        self._at += length
        self.line += piece.count("\n")
        return piece

    def measure(self) -> tuple[int, str | None]:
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
                return at - start, _TOO_DEEP if depth else None
        return MAX_LINE_LENGTH, TOO_LONG

    def _end_of(self, pattern: re.Pattern[str], at: int) -> int:
        match = pattern.match(self._text, at)
        return match.end() if match else at


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers differ on which of two values counts, so an auditor must take neither."""
    data = dict(pairs)
    if len(data) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValidationError({key: ["is given twice in one object"]})
            seen.add(key)
    return data


_decode = json.JSONDecoder(
    parse_float=Decimal, parse_constant=Decimal, object_pairs_hook=_without_repeated_keys
).decode

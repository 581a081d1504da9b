"""Read a history file of either kind, telling which from its content."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from marshmallow import ValidationError
from msgspec import Struct

from domain.record import RoundRecord
from domain.rules import Ruleset
from importers import hands
from importers.fields import problems
from importers.history import HistoryReader
from importers.rulesets import is_game
from importers.text import MAX_LINE_LENGTH, TextFile, UnreadableFileError

MAX_WARNINGS = 100
_LINES_TO_SNIFF = 20
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
_EMPTY_ROW = re.compile(r"[,;\s]{0,9999}")

Line = tuple[int, str]


class ReadRound(Struct):
    line: int
    record: RoundRecord
    rules: Ruleset
    own_rules: bool  # The file set them, and nobody here chose them.


class Rejection(Struct, frozen=True):
    file: str
    line: int
    problems: list[tuple[str, str]]  # The field, if one is to blame, and the cause.

    def __str__(self) -> str:
        causes = "; ".join(
            f"{field}: {cause}" if field else cause for field, cause in self.problems
        )
        return f"{self.file}, line {self.line}: {causes}"


def read_rounds(
    file: TextFile, rules: Ruleset | None, source: str | None, warn: Callable[[str], None]
) -> Iterator[ReadRound | Rejection]:
    """Each line as a round or a rejection. `rules` and `source` override the file's own."""
    name = str(file.path)
    warned: set[str] = set()

    def warn_once(message: str) -> None:
        if message not in warned and len(warned) < MAX_WARNINGS:
            warned.add(message)
            warn(f"{name}, line {number}: {message}.")

    lines = (line for line in file.lines() if not _EMPTY_ROW.fullmatch(line[1]))
    reader, start = _reader_for(name, list(islice(lines, _LINES_TO_SNIFF)), rules, warn_once)
    for number, line in chain(start, lines):
        try:
            if len(line) > MAX_LINE_LENGTH:
                raise ValidationError(f"longer than the limit of {MAX_LINE_LENGTH:,} characters")
            if not line.isascii() and _NOT_UTF_8.search(line):
                raise ValidationError("not UTF-8 text: save the file as UTF-8")
            record, its_rules = reader.read(line)
        except ValidationError as error:
            yield Rejection(name, number, list(problems(error.messages)))
        else:
            record.source = source or record.source
            yield ReadRound(number, record, its_rules, rules is None and not is_game(its_rules))


def _reader_for(
    name: str, start: list[Line], rules: Ruleset | None, warn: Callable[[str], None]
) -> tuple[HistoryReader | hands.HandsReader, list[Line]]:
    """The reader, and the lines of `start` that it is to read."""
    if not start:
        raise UnreadableFileError(f"{name} is empty.")
    for number, line in start:
        header = hands.header_of(line)
        if not header.missing:
            rows = [row for row in start if row[0] != number]
            return _hands_reader(f"{name}, line {number}", header, rules, bool(rows)), rows
    number, first = start[0]
    # One broken line is a rejection. A file of another kind is one message, not thousands.
    if not any(line.lstrip().startswith('{"') for _, line in start):
        if first.strip() in ("[", "{") or first.lstrip().startswith("[{"):
            raise UnreadableFileError(
                f"{name}, line {number}: this is one JSON document, and round history is "
                "JSON Lines, with each round on a line of its own."
            )
        if "{" not in first and re.search("[,;\t]", first):
            raise UnreadableFileError(
                f"{name}, line {number}: neither JSON Lines nor the hands CSV, "
                f"whose header would also have {', '.join(hands.header_of(first).missing)}."
            )
        if len(start) > 3 and not any(line.lstrip().startswith("{") for _, line in start):
            raise UnreadableFileError(
                f"{name}, line {number}: neither JSON Lines nor the hands CSV."
            )
    return HistoryReader(rules, warn), start


def _hands_reader(
    where: str, header: hands.Header, rules: Ruleset | None, has_rows: bool
) -> hands.HandsReader:
    if twice := [column for column in hands.COLUMNS if header.columns.count(column) > 1]:
        raise UnreadableFileError(f"{where}: the column {twice[0]} comes twice.")
    if not has_rows:
        raise UnreadableFileError(f"{where}: there is a header, and no rounds.")
    if rules is None:
        raise UnreadableFileError(f"{where}: the hands CSV names no rules, so pass --ruleset.")
    return hands.HandsReader(header, rules)

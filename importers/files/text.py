"""Read a text file as a stream or as numbered lines, in constant memory."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from importers.files.encoding import UTF_8, WINDOWS_1252, detect_encoding
from importers.files.spool import Copy, UnreadableFileError

MAX_LINE_LENGTH = 1_000_000
MAX_ROUND_LENGTH = 32_000_000  # In JSON or XML. 5,000 players, indented, take about half of it.

_UNDECODED = re.compile("[\udc80-\udcff]")


def too_long(limit: int) -> str:
    return f"longer than the limit of {limit:,} characters"


def read_encoding(name: str) -> str:
    """Return the name that was given to `--encoding`. Raises ValueError if no encoding has it."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {name!r}: write one like windows-1250") from None
    return name


class Text:
    """A text file with its encoding settled. It can be read any number of times."""

    def __init__(self, copy: Copy, declared_encoding: str | None) -> None:
        self.encoding = detect_encoding(copy.file, declared_encoding)
        self._copy = copy
        if self.encoding not in (UTF_8, WINDOWS_1252):
            # Other encodings cannot go on after a bad byte, so find it before anything is recorded.
            with self.stream() as text:
                while text.read(1 << 20):
                    pass

    @contextmanager
    def stream(self) -> Iterator[IO[str]]:
        """Open the text at its start.

        Bytes that cannot be decoded come as surrogates, so that one bad line spoils no other.
        """
        self._copy.file.seek(0)
        encoding = "utf-8-sig" if self.encoding == UTF_8 else self.encoding
        text = io.TextIOWrapper(self._copy.file, encoding, "surrogateescape")
        try:
            yield text
        except UnicodeError:
            raise UnreadableFileError(
                f"{self._copy.name}: the {self.encoding} text is damaged or cut off."
            ) from None
        finally:
            if not text.closed:
                text.detach()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line's number and its text, with the line end.

        A line over the limit is cut just past it, so that `problem_with` can still tell.
        """
        with self.stream() as text:
            number = 0
            while line := text.readline(MAX_LINE_LENGTH + 2):
                number += 1
                rest = line
                while rest and not rest.endswith("\n"):
                    rest = text.readline(MAX_LINE_LENGTH)
                # Files that were joined have a byte-order mark at each seam.
                yield number, line.removeprefix("\ufeff")

    def problem_with(self, line: str) -> str | None:
        """Return why a line must be rejected, if it is too long or has bytes left undecoded."""
        if len(line.removesuffix("\n")) > MAX_LINE_LENGTH:
            return too_long(MAX_LINE_LENGTH)
        return self.problem_with_bytes(line)

    def problem_with_bytes(self, text: str) -> str | None:
        """Return why some text of the file must be rejected, if it has bytes left undecoded."""
        if not text.isascii() and _UNDECODED.search(text):
            return f"not {self.encoding} text: save the file as UTF-8, or pass --encoding"
        return None

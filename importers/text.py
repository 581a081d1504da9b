"""Read a file as numbered lines of text, in constant memory, hashing it on the way."""

import codecs
import hashlib
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from domain.errors import CutcardError

MAX_LINE_LENGTH = 1_000_000

_NOT_TEXT = {b"PK\x03\x04": "a workbook or zip archive", b"\x1f\x8b": "compressed with gzip"}


class UnreadableFileError(CutcardError):
    """The whole file is at fault, not one line of it."""


def unreadable(path: Path, error: OSError) -> UnreadableFileError:
    return UnreadableFileError(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.")


def require_readable(path: Path) -> None:
    if not path.is_fifo():  # Opening a pipe for a look would close it for good.
        TextFile(path).close()


def decode_text(content: bytes) -> str:
    return content.decode(_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")


def _encoding(start: bytes) -> str:
    return "utf-16" if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


class TextFile(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.bytes_read = 0
        self.sha256 = hashlib.sha256()
        self._file: BinaryIO | None = None
        try:
            self._file = path.open("rb")
            self.size = path.stat().st_size
        except OSError as error:
            raise unreadable(path, error) from None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._file.read(len(buffer)) if self._file else b""
        buffer[: len(chunk)] = chunk
        self.bytes_read += len(chunk)
        self.sha256.update(chunk)
        return len(chunk)

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()

    def lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines. One over the limit is cut just past it.

        Bytes that are not UTF-8 come through as surrogates, so one bad line spoils no other.
        """
        try:
            yield from self._lines()
        except OSError as error:
            raise unreadable(self.path, error) from None
        except UnicodeError:
            raise UnreadableFileError(
                f"{self.path}: the UTF-16 text is damaged or cut off."
            ) from None

    def _lines(self) -> Iterator[tuple[int, str]]:
        buffered = io.BufferedReader(self, 65_536)
        start = buffered.peek(4)
        with io.TextIOWrapper(buffered, _encoding(start), "surrogateescape") as text:
            for magic, what in _NOT_TEXT.items():
                if start.startswith(magic):
                    raise UnreadableFileError(
                        f"{self.path} is {what}. Cutcard reads plain text files."
                    )
            number = 0
            while line := text.readline(MAX_LINE_LENGTH + 1):
                number += 1
                rest = line
                while rest and not rest.endswith("\n"):
                    rest = text.readline(MAX_LINE_LENGTH)
                yield number, line.rstrip("\n")

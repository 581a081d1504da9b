"""Tell a file's encoding, and read it as numbered lines in constant memory."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from importers.files.spool import Copy, UnreadableFileError

MAX_LINE_LENGTH = 1_000_000
TOO_LONG = f"longer than the limit of {MAX_LINE_LENGTH:,} characters"
WINDOWS = "Windows-1252"

_MARKED = (
    *((bom, "UTF-32") for bom in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)),
    *((bom, "UTF-16") for bom in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)),
    (codecs.BOM_UTF8, "UTF-8"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")


def read_encoding(name: str) -> str:
    """Raises ValueError."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except (LookupError, ValueError):
        raise ValueError(f"unknown encoding {name!r}: write one like windows-1250") from None
    return name


def encoding_of(file: IO[bytes], said: str | None = None) -> str:
    """Windows-1252 only if nothing in the file is UTF-8: a mix of the two would be misread."""
    file.seek(0)
    start = file.read(64)
    if known := next((name for bom, name in _MARKED if start.startswith(bom)), said):
        return known
    for name, high_bytes in ("UTF-16LE", start[1::2]), ("UTF-16BE", start[::2]):
        if high_bytes.count(0) * 2 > len(high_bytes):
            return name
    file.seek(0)
    decoder, has_other = codecs.getincrementaldecoder("utf-8")("surrogateescape"), False
    while chunk := file.read(1 << 20):
        if not (text := decoder.decode(chunk)).isascii():
            if _DECODED.search(text):
                return "UTF-8"
            has_other = True
    return WINDOWS if has_other or decoder.decode(b"", final=True) else "UTF-8"


def decode_text(content: bytes) -> str:
    text = content.decode(encoding_of(io.BytesIO(content))).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Text:
    def __init__(self, copy: Copy, encoding: str | None) -> None:
        self.encoding = encoding_of(copy.file, encoding)
        self._copy = copy
        if self.encoding not in ("UTF-8", WINDOWS):
            # These cannot go on after a bad byte, so look before anything is recorded.
            with self.stream() as text:
                while text.read(1 << 20):
                    pass

    @contextmanager
    def stream(self) -> Iterator[IO[str]]:
        """Bytes that cannot be decoded come as surrogates, so one bad line spoils no other."""
        self._copy.file.seek(0)
        encoding = "utf-8-sig" if self.encoding == "UTF-8" else self.encoding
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
        """With their line ends. One over the limit is cut just past it."""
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
        if len(line.removesuffix("\n")) > MAX_LINE_LENGTH:
            return TOO_LONG
        if not line.isascii() and _UNDECODED.search(line):
            return f"not {self.encoding} text: save the file as UTF-8, or pass --encoding"
        return None

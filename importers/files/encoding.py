"""Find out which encoding a text file is in."""

import codecs
import io
import re
from typing import IO

UTF_8 = "UTF-8"
WINDOWS_1252 = "Windows-1252"

# The only encodings that are detected: chardet's name for each, and the name that users see.
_ENCODINGS: dict[str, str] = {
    "utf-8": UTF_8,
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16LE",
    "utf-16-be": "UTF-16BE",
    "utf-32": "UTF-32",
    "utf-32-le": "UTF-32LE",
    "utf-32-be": "UTF-32BE",
    "cp1252": WINDOWS_1252,
}
_WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_START_BYTES = 64
_CHUNK_BYTES = 1 << 20
_DECODED_NON_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")


def detect_encoding(file: IO[bytes], declared: str | None = None) -> str:
    """Return the file's encoding. Only a byte-order mark outranks the `declared` one."""
    file.seek(0)
    start = file.read(_START_BYTES)
    if declared and not start.startswith((codecs.BOM_UTF8, *_WIDE_BOMS)):
        return declared
    # Of wide text, chardet sees only the start: damage further on would make it drop the encoding.
    may_be_wide = start.startswith(_WIDE_BOMS) or start.count(0) * 4 > len(start)
    sample = start if may_be_wide else _sample_unless_utf_8(file)
    if not sample:
        return UTF_8
    import chardet  # With its models it takes 0.1 s and 30 MB, which UTF-8 files are spared.

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_ENCODINGS, compat_names=False
    )
    # None means that it is not text. Reading it as UTF-8 then gives the error.
    return _ENCODINGS[found["encoding"] or "utf-8"]


def decode_text(content: bytes, declared: str | None = None) -> str:
    """Decode a small file whole, and make every line end a newline. Raises UnicodeError."""
    text = content.decode(detect_encoding(io.BytesIO(content), declared)).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _sample_unless_utf_8(file: IO[bytes]) -> bytes:
    """Return the file's first chunk that is not ASCII, or nothing if the file is UTF-8.

    One sound UTF-8 character anywhere makes the file UTF-8, and its bad lines are then rejected.
    chardet would take it for Windows-1252 after one bad byte, and misread every accent. It would
    also miss a first accent that comes late, since it looks at the start of its input only.
    """
    file.seek(0)
    decoder, sample = codecs.getincrementaldecoder("utf-8")("surrogateescape"), b""
    while chunk := file.read(_CHUNK_BYTES):
        text = decoder.decode(chunk)
        if not text.isascii() and _DECODED_NON_ASCII.search(text):
            return b""
        if not sample and not chunk.isascii():
            sample = chunk + b"\n"  # Or an accent at its very end could pass for cut-off UTF-8.
    return sample

"""Copy a file or standard input to a temporary file, unpacking gzip and hashing on the way.

The copy can be read several times, and the hash is of the very bytes that it was made from.
"""

import gzip
import hashlib
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from domain.errors import CutcardError

STANDARD_INPUT = Path("-")
# Histories pack to about a twentieth. The limit applies above _SMALL_BYTES, unpacked.
MAX_GZIP_RATIO = 500
_SMALL_BYTES = 100_000_000
_CHUNK_BYTES = 1 << 20


class UnreadableFileError(CutcardError):
    """The whole file is at fault, not one line of it. Nothing of it has been recorded."""

    sha256: str | None = None  # Of as much of the file as was read. None if it did not open.


class Copy(NamedTuple):
    """The temporary, unpacked copy of an input file."""

    name: str  # Of the original, for messages.
    file: IO[bytes]
    size: int
    sha256: str  # Of the file as it was sent.
    was_packed: bool

    @property
    def share_read(self) -> float:
        """How much of the copy has been read, from 0 to 1."""
        return self.file.tell() / max(self.size, 1)


def name_of(path: Path) -> str:
    """Return what a file is called in messages."""
    return "standard input" if path == STANDARD_INPUT else str(path)


def cannot_read(path: Path, error: OSError) -> UnreadableFileError:
    """Return the error for a file that the system could not open or read."""
    cause = (error.strerror or str(error)).lower()
    return UnreadableFileError(f"Cannot read {name_of(path)}: {cause}.")


def require_readable(path: Path) -> None:
    """Raise UnreadableFileError if the file cannot be opened.

    A pipe is not tried, since closing it again would lose its content.
    """
    if path != STANDARD_INPUT and not path.is_fifo():
        _open(path).close()


@contextmanager
def copy_of(path: Path) -> Iterator[Copy]:
    """Make the copy, and delete it afterwards. Raises UnreadableFileError."""
    name = name_of(path)
    with TemporaryFile(prefix="cutcard-") as copy:
        with ExitStack() as stack:
            file = _standard_input() if path == STANDARD_INPUT else stack.enter_context(_open(path))
            original = _HashingReader(file, path)
            buffered = stack.enter_context(io.BufferedReader(original))
            is_packed = buffered.peek(2).startswith(b"\x1f\x8b")
            unpacked = gzip.GzipFile(fileobj=buffered) if is_packed else buffered
            stack.enter_context(_adding_hash_to_errors(original))
            _write_copy(unpacked, copy, original=original, name=name)
        size = copy.tell()
        copy.seek(0)
        with _adding_hash_to_errors(original):
            yield Copy(name, copy, size, sha256=original.sha256.hexdigest(), was_packed=is_packed)


@contextmanager
def _adding_hash_to_errors(original: "_HashingReader") -> Iterator[None]:
    """Give an UnreadableFileError the file's hash."""
    try:
        yield
    except UnreadableFileError as error:
        error.sha256 = original.sha256.hexdigest()
        raise


def _open(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise cannot_read(path, error) from None


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise UnreadableFileError("Nothing is piped to standard input, which - stands for.")
    return sys.stdin.buffer


def _write_copy(
    source: io.BufferedIOBase, copy: IO[bytes], original: "_HashingReader", name: str
) -> None:
    try:
        while chunk := source.read(_CHUNK_BYTES):
            if not copy.tell() and chunk.startswith(bytes(8)):
                raise UnreadableFileError(f"{name} is not text or a workbook.")
            copy.write(chunk)
            if copy.tell() > max(_SMALL_BYTES, original.size * MAX_GZIP_RATIO):
                raise UnreadableFileError(
                    f"{name} unpacks to more than the limit of {MAX_GZIP_RATIO} times its size."
                )
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise UnreadableFileError(f"{name}: the gzip data is damaged or cut off.") from None


class _HashingReader(io.RawIOBase):
    """Counts and hashes the bytes that are read through it."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.size = 0
        self.sha256 = hashlib.sha256()
        self._file = file
        self._path = path

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._file.read(len(buffer))
        except OSError as error:
            raise cannot_read(self._path, error) from None
        buffer[: len(chunk)] = chunk
        self.size += len(chunk)
        self.sha256.update(chunk)
        return len(chunk)

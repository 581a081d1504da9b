"""Write and read a pack's zip, which has one layout and no compression.

The same files then give the same bytes, whichever zlib or Python is installed. And a zip that is
checked to be in that layout has no room for a file that only some programs would show. `zipfile`
promises neither, so it only reads.
"""

import io
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import IO, NamedTuple

from proofs.errors import MalformedError, ProofError

MAX_PACK_BYTES = 2_000_000_000  # So that the zip needs no 64-bit fields.
MAX_FILES = 20_000

_CHUNK_BYTES = 1 << 20
_MAX_DIRECTORY_BYTES = 200 * MAX_FILES
_VERSION, _FIRST_OF_1980 = 20, 0x21


class Member(NamedTuple):
    """A file in a zip."""

    name: str
    size: int
    crc: int
    chunks: Callable[[], Iterable[bytes]]


class Measures(NamedTuple):
    size: int
    crc: int
    sha256: str


def measure(chunks: Iterable[bytes]) -> Measures:
    size, crc, digest = 0, 0, sha256()
    for chunk in chunks:
        size, crc = size + len(chunk), zlib.crc32(chunk, crc)
        digest.update(chunk)
    return Measures(size, crc, digest.hexdigest())


def chunks_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def zip_chunks(members: Iterable[Member]) -> Iterator[bytes]:
    """Yield the zip that holds these files, in this order."""
    offset, records = 0, []
    for member in members:
        name, size = member.name.encode("ascii"), member.size
        # No flags, compression, time of day or extra field.
        fields = _VERSION, 0, 0, 0, _FIRST_OF_1980, member.crc, size, size, len(name), 0
        shared = struct.pack("<5H3L2H", *fields)
        header = b"PK\3\4" + shared + name
        yield header
        yield from member.chunks()
        place = struct.pack("<3H2L", 0, 0, 0, 0, offset)  # No comment or attributes either.
        records.append(b"PK\1\2" + struct.pack("<H", _VERSION) + shared + place + name)
        offset += len(header) + size
    directory, files = b"".join(records), len(records)
    yield directory
    yield b"PK\5\6" + struct.pack("<4H2LH", 0, 0, files, files, len(directory), offset, 0)


def is_zip(path: Path) -> bool:
    """Say whether a file starts as a zip does. A pipe is left unread."""
    try:
        return path.is_file() and next(chunks_of(path), b"").startswith(b"PK")
    except OSError:
        return False  # Whatever reads it next says why it cannot.


class Archive:
    """A zip from someone else, read within the limits of a pack. Nothing is written to disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        with _reading():
            self._zip = zipfile.ZipFile(file)
        listed = self._zip.infolist()
        if len(listed) > MAX_FILES:
            raise MalformedError(f"it holds more than {MAX_FILES:,} files")
        if sum(max(each.file_size, each.compress_size) for each in listed) > MAX_PACK_BYTES:
            raise MalformedError(f"its files take more than {MAX_PACK_BYTES // 10**9} GB")
        for each in listed:  # `zipfile` sets no bound on what the other methods unpack at once.
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise MalformedError(f"{each.filename!a:.100} is compressed as no pack's file is")
        files = [each for each in listed if not each.filename.endswith("/")]
        for name, times in Counter(each.filename for each in files).items():
            if times > 1:
                raise ProofError(f"it holds {name!a:.100} more than once")
        self.sizes = {each.filename: each.file_size for each in files}

    def chunks(self, name: str) -> Iterator[bytes]:
        with _reading(), self._zip.open(name) as file:
            yield from iter(partial(file.read, _CHUNK_BYTES), b"")

    def text(self, name: str, max_bytes: int) -> str:
        if self.sizes[name] > max_bytes:
            raise MalformedError(f"it is larger than {max_bytes // 10**6} MB")
        try:
            return b"".join(self.chunks(name)).decode()
        except UnicodeDecodeError:
            raise MalformedError("it is not UTF-8 text") from None

    def is_laid_out_as(self, names: Sequence[str]) -> bool:
        """Whether it is, byte for byte, the zip that `zip_chunks` makes of these of its files."""
        members = (
            Member(name, self.sizes[name], self._zip.getinfo(name).CRC, partial(self.chunks, name))
            for name in names
        )
        position = 0
        for chunk in zip_chunks(members):
            self._file.seek(position)
            position += len(chunk)
            if self._file.read(len(chunk)) != chunk:
                return False
        return self._file.seek(0, io.SEEK_END) == position


@contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    with _BoundedReader(io.FileIO(path)) as file:
        yield Archive(file)


class _BoundedReader(io.BufferedReader):
    """Refuses a huge read. `zipfile` reads a directory at once, however large it claims to be."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > _MAX_DIRECTORY_BYTES:
            raise MalformedError("its directory of files is larger than any pack's")
        return super().read(size)


@contextmanager
def _reading() -> Iterator[None]:
    """Turn whatever `zipfile` raises for a damaged, encrypted or unusual zip into one error."""
    try:
        yield
    except (
        *(zipfile.BadZipFile, zlib.error, struct.error),
        *(EOFError, OSError, OverflowError, RuntimeError, ValueError),
    ) as error:
        raise MalformedError(f"it is cut off, damaged or encrypted ({error!s:.100})") from None

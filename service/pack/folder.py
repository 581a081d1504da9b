"""Keep a pack's files in a scratch folder until the last is known, within a pack's limits."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from domain.errors import InputError
from replay.evidence.proof_files import PackedFile
from service.pack.archive import MAX_FILES, MAX_PACK_BYTES, Member, chunks_of, measure
from service.pack.files import DerivedFile, Writer


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._bytes = 0
        self.members: dict[str, Member] = {}
        self.listed: dict[str, PackedFile] = {}

    def add(self, name: str, write: Writer) -> None:
        path = self._path / str(len(self.members))
        with path.open("wb") as file:
            write(file)
        size, crc, digest = measure(chunks_of(path))
        self.members[name] = Member(name, size, crc, partial(chunks_of, path))
        self.listed[name] = PackedFile(name, size, digest)
        self._bytes += size
        if self._bytes > MAX_PACK_BYTES or len(self.members) > MAX_FILES:
            raise InputError(
                f"The pack would be over its limit of {MAX_PACK_BYTES // 10**9} GB or "
                f"{MAX_FILES:,} files. Ask for a shorter period or a smaller sample."
            )

    def add_all(self, files: Iterator[DerivedFile]) -> dict[str, str]:
        """Add the files, and return what the index page says of each."""
        about = {}
        for file in files:
            self.add(file.name, file.write)
            about[file.name] = file.about
        return about

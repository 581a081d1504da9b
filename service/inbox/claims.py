"""Move a file through its source's folders: to `importing`, and from there to `done` or `failed`.

Each step is one rename, so a kill leaves the file in exactly one place. Each file gets a folder of
its own, so it keeps its name, never replaces another file, and moves together with its report.
Only the holder of a source's lock may change anything here.
"""

import hashlib
import os
import re
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

from filelock import BaseFileLock, FileLock

from service.core.home import now

IMPORTING = "importing"
OWN_FOLDERS = (IMPORTING, "done", "failed")
RECENT_SECONDS = 24 * 3600  # For so long, a file is taken again if its sender goes on writing.

_CLAIM_NAME = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z-[0-9a-f]{8}")
_REPORT_NAME = re.compile(r".*\.[0-9a-f]{8}\.report\.txt", re.DOTALL)
_TAIL_BYTES = 4096
_RECENT = Path(IMPORTING, ".recent")
_LABEL_LENGTH = 40  # In characters of up to four bytes. A file's name has at most 255 bytes.


class Signature(NamedTuple):
    """What changes when a file is written to or replaced."""

    modified_ns: int
    size: int
    inode: int
    changed_ns: int  # A writer cannot set this one back, but a rename moves it on.

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_mtime_ns, status.st_size, status.st_ino, status.st_ctime_ns)


def signature_of(path: Path) -> Signature | None:
    """Return the file's signature, or None if it is gone."""
    try:
        return Signature.of(path.lstat())
    except FileNotFoundError:
        return None


def is_report(name: str) -> bool:
    """Say whether a file is named as Cutcard names its reports."""
    return bool(_REPORT_NAME.fullmatch(name))


def lock_of(source_folder: Path) -> BaseFileLock:
    """Return the lock under which a source's files are taken. It ends with its process."""
    return FileLock(source_folder / IMPORTING / ".lock", blocking=False)


class Claim:
    """The folder of one file that has been taken, with what Cutcard writes beside the file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._source_folder = folder.parent.parent
        self._token = folder.name.rpartition("-")[2]  # In the name of all that Cutcard writes here.
        self._attempts = folder / f".{self._token}.attempts"
        self._imports = folder / f".{self._token}.imports"

    @classmethod
    def make(cls, file: Path) -> Self:
        """Move a file that has landed into a new folder in `importing`."""
        folder = file.parent / IMPORTING / f"{now():%Y-%m-%dT%H%M%SZ}-{secrets.token_hex(4)}"
        folder.mkdir()
        try:
            file.rename(folder / file.name)
        except OSError:
            folder.rmdir()
            raise
        return cls(folder)

    def file(self) -> Path | None:
        """Return the file that was taken, unless someone has moved it away."""
        return min(self.files(), default=None)

    def files(self) -> list[Path]:
        """Return that file with any that a person has put beside it, but no editor's dot files."""
        with suppress(FileNotFoundError):
            visible = (path for path in self.folder.iterdir() if not path.name.startswith("."))
            return [path for path in visible if not self._is_own(path)]
        return []

    def path_beside(self, file: Path, ending: str) -> Path:
        """Return the path for the file's report or rejects."""
        label = file.name.partition(".")[0][:_LABEL_LENGTH]
        return self.folder / f"{label}.{self._token}.{ending}"

    def count_attempts(self) -> int:
        """Return how many attempts in a row have crashed before they recorded anything."""
        signature = signature_of(self._attempts)
        return signature.size if signature else 0

    def set_attempts(self, count: int) -> None:
        """Keep the count as a file's length, which a kill cannot leave half written."""
        with self._attempts.open("ab") as file:
            file.truncate(count)

    def imports(self) -> list[str]:
        """Return the ids of the imports that earlier attempts have noted."""
        with suppress(FileNotFoundError):
            return self._imports.read_text("ascii", "replace").split()
        return []

    def note_import(self, import_id: str) -> None:
        with self._imports.open("a", encoding="ascii") as file:
            print(import_id, file=file)

    def clear(self) -> None:
        """Remove the report and the rejects of an earlier attempt."""
        for path in self.folder.iterdir():
            if self._is_own(path) and path not in (self._attempts, self._imports):
                path.unlink()

    def remove(self) -> None:
        """Remove a folder whose file is gone."""
        self.clear()
        self._attempts.unlink(missing_ok=True)
        self._imports.unlink(missing_ok=True)
        self.folder.rmdir()

    def put_aside(self, state: Literal["done", "failed"], file: Path, signature: Signature) -> Path:
        """Move the folder to `done` or `failed`, and return where it now is."""
        note = _as_note(signature) if state == "done" else _end_of(file, signature.size)
        (self._source_folder / _RECENT).mkdir(exist_ok=True)
        (self._source_folder / _RECENT / self.folder.name).write_bytes(note)
        self._attempts.unlink(missing_ok=True)
        return self.folder.rename(self._source_folder / state / self.folder.name)

    def _is_own(self, path: Path) -> bool:
        return f".{self._token}." in path.name


def tidy(source_folder: Path) -> None:
    """Take back the recent files that were taken too soon, and remove claims that have no file.

    A writer that only paused still has its file open, and goes on writing wherever it is moved.
    """
    for note in claims_in(source_folder / _RECENT):
        done, failed = (Claim(source_folder / state / note.name) for state in ("done", "failed"))
        if _has_changed(done, note):
            done.folder.rename(source_folder / IMPORTING / note.name)
            note.unlink()
        elif _was_added_to(failed.file(), note):
            failed.folder.rename(source_folder / IMPORTING / note.name)
            note.unlink()
        elif now().timestamp() - note.stat().st_mtime > RECENT_SECONDS:
            note.unlink()
    for claim in map(Claim, claims_in(source_folder / IMPORTING)):
        if claim.file() is None:
            claim.remove()


def claims_in(folder: Path) -> list[Path]:
    """Return what in the folder is named as a claim is, apart from links."""
    with suppress(FileNotFoundError):
        named = (path for path in folder.iterdir() if _CLAIM_NAME.fullmatch(path.name))
        return [path for path in named if not path.is_symlink()]
    return []


def _has_changed(claim: Claim, note: Path) -> bool:
    found = [_as_note(each) for each in map(signature_of, claim.files()) if each]
    return bool(found) and note.read_bytes() not in found


def _was_added_to(file: Path | None, note: Path) -> bool:
    """Say whether a file goes on from where it ended. One that is being corrected does not."""
    if file is None or (signature := signature_of(file)) is None:
        return False
    end = note.read_bytes()
    size = end.partition(b" ")[0]
    return size.isdigit() and signature.size > int(size) and _end_of(file, int(size)) == end


def _end_of(file: Path, size: int) -> bytes:
    """Return a size with the hash of the file's last bytes before it, if it can be read."""
    with suppress(OSError), file.open("rb") as opened:
        tail = opened.read(size - opened.seek(max(size - _TAIL_BYTES, 0)))
        return f"{size} {hashlib.sha256(tail).hexdigest()}".encode()
    return b""


def _as_note(signature: Signature) -> bytes:
    return f"{signature.size} {signature.modified_ns}".encode()

"""List the files that wait in an inbox, and whatever else in it cannot be imported."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from marshmallow import ValidationError

from importers.parsing.fields import read_source
from service.inbox.claims import IMPORTING, OWN_FOLDERS, Claim, Signature, claims_in, is_report
from service.inbox.outcomes import Outcome

MAX_ENTRIES = 100_000  # Of one folder, at one look.


class Waiting(NamedTuple):
    """A file to import, as it was at one look."""

    source: str
    source_folder: Path
    path: Path
    signature: Signature

    @property
    def is_claimed(self) -> bool:
        """Whether it is in `importing`: an attempt was cut short, or is going on elsewhere."""
        return self.path.parent != self.source_folder


def scan(inbox: Path) -> Iterator[Waiting | Outcome]:
    """Yield each waiting file, and the reason for each thing that has to be left."""
    try:
        for path in _entries(inbox):
            if os.path.isdir(path):  # noqa: PTH112 (Path's raises if it may not look)
                yield from _scan_source(path)
            else:
                yield Outcome(path, None, reason="Files belong in a folder named for their source.")
    except OSError as error:
        yield Outcome(inbox, None, reason=_cannot_list(error))


def usable_source_folders(inbox: Path) -> Iterator[Path]:
    """Yield the folders from which a file has ever been taken, and can be now."""
    with suppress(OSError):  # `scan` reports it.
        for path in _entries(inbox):
            with suppress(OSError):
                if (path / IMPORTING).is_dir() and not _problem_with(path):
                    yield path


def _scan_source(folder: Path) -> Iterator[Waiting | Outcome]:
    try:
        source = read_source(folder.name)
    except ValidationError as error:
        yield Outcome(folder, None, reason=f"The folder's name {error}, so it names no source.")
        return
    try:
        if problem := _problem_with(folder):
            yield Outcome(folder, source, reason=problem)
            return
        paths = list(_entries(folder))
        if len(paths) == MAX_ENTRIES:
            reason = f"The limit is {MAX_ENTRIES:,} files at a time. Any others are taken later."
            yield Outcome(folder, source, reason=reason)
        claimed = (Claim(path).file() for path in claims_in(folder / IMPORTING))
        for path in (*paths, *filter(None, claimed)):
            if path.name not in OWN_FOLDERS:
                with suppress(FileNotFoundError):  # Another watcher has just taken it.
                    yield _look_at(path, source, folder)
    except OSError as error:
        yield Outcome(folder, source, reason=_cannot_list(error))


def _look_at(path: Path, source: str, folder: Path) -> Waiting | Outcome:
    status = path.lstat()
    if S_ISREG(status.st_mode):
        return Waiting(source, folder, path, Signature.of(status))
    if S_ISDIR(status.st_mode):
        return Outcome(path, source, reason="A folder within a source's folder is not searched.")
    # A link could lead to any file that the watcher may read, and a pipe might never end.
    return Outcome(path, source, reason="Only ordinary files are taken, and no link or pipe.")


def _problem_with(source_folder: Path) -> str | None:
    for name in OWN_FOLDERS:
        with suppress(FileNotFoundError):
            if not S_ISDIR((source_folder / name).lstat().st_mode):
                return f"Cutcard needs the name `{name}` in it for a folder of its own."
    return None


def _entries(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        names = (entry.name for entry in entries if not _is_ignored(entry.name))
        yield from map(folder.joinpath, islice(names, MAX_ENTRIES))


def _is_ignored(name: str) -> bool:
    is_unfinished = name.startswith(".") or name.lower().endswith(".part")
    return is_unfinished or name == "lost+found" or is_report(name)


def _cannot_list(error: OSError) -> str:
    return f"The folder cannot be read: {str(error.strerror).lower()}."

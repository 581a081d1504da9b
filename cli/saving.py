"""Write the file that an option names."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from cli.printing.output import complain, full_disk_hint
from domain.errors import CutcardError
from service.core.home import is_own_file


def require_free(path: Path, home: Path, inputs: Sequence[Path] = ()) -> None:
    if is_own_file(home, path):
        raise CutcardError(f"Cannot write {path}: it is one of the home's own files.")
    if path.is_file() and any(x.is_file() and x.samefile(path) for x in inputs):
        raise CutcardError(f"Cannot write {path}: this command reads it.")


@contextmanager
def saving(home: Path, path: Path, what: str, inputs: Sequence[Path] = ()) -> Iterator[IO[bytes]]:
    """`-` is standard output."""
    if str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    require_free(path, home, inputs)
    try:
        with _replacing(path) if _is_replaceable(path) else path.open("wb") as file:
            yield file
    except OSError as error:
        cause = str(error.strerror).lower()
        raise CutcardError(f"Cannot write {path}: {cause}.{full_disk_hint(error)}") from None
    complain(f"Wrote {what} to {path}.")


def _is_replaceable(path: Path) -> bool:
    """Not a link, a device, a mount or someone else's file, where a new file is not the same."""
    if os.name != "posix" or not os.access(path.parent, os.W_OK):
        return False
    if not os.path.lexists(path):
        return True
    its, plain = path.lstat(), (1, os.geteuid(), os.getegid(), path.parent.stat().st_dev)
    is_plain = (its.st_nlink, its.st_uid, its.st_gid, its.st_dev) == plain
    return is_plain and stat.S_ISREG(its.st_mode) and os.access(path, os.W_OK)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """What was there stays until the new file is whole."""
    partial = path.with_name(f".cutcard-partial-{uuid4().hex[:8]}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(home: Path, path: Path, text: str, what: str, inputs: Sequence[Path] = ()) -> None:
    """Write UTF-8 with plain line ends whatever the locale, as a signed text needs."""
    with saving(home, path, what, inputs) as file:
        file.write(text.encode())


def save_unless_json(
    home: Path, output: Path, text: str, what: str, as_json: bool, inputs: Sequence[Path] = ()
) -> None:
    """Write the text to `--output`, unless that is standard output and the JSON goes there."""
    if not (as_json and str(output) == "-"):
        save(home, output, text, what, inputs)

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

from cli.printing.output import full_disk_hint, say_on_stderr
from domain.errors import CutcardError
from service.core.home import is_own_file


def refuse_to_overwrite(path: Path, home_path: Path, inputs: Sequence[Path] = ()) -> None:
    """Raise an error if `path` is one of the home's own files, or one of the command's inputs."""
    if is_own_file(home_path, path):
        raise CutcardError(f"Cannot write {path}: it is one of the home's own files.")
    if path.is_file() and any(file.is_file() and file.samefile(path) for file in inputs):
        raise CutcardError(f"Cannot write {path}: this command reads it.")


def is_screen(path: Path) -> bool:
    """Whether what is saved to this path would go to a terminal."""
    return str(path) == "-" and sys.stdout.isatty()


def check_format(path: Path, file_format: str | None, bom: bool) -> None:
    """Raise an error if a --format does not go with --bom, or cannot be shown on a terminal."""
    if bom and file_format != "csv":
        raise CutcardError("--bom is for CSV: add --format csv.")
    if file_format in ("csv", "xlsx") and is_screen(path):
        # A workbook is not text, and CSV has no way to escape a control character.
        name = file_format.upper()
        raise CutcardError(f"Name a file for the {name} with --output, or redirect it.")


@contextmanager
def saving(
    home_path: Path, path: Path, what: str, inputs: Sequence[Path] = ()
) -> Iterator[IO[bytes]]:
    """Open an output file, and afterwards say that `what` was written. `-` is standard output."""
    if str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        return
    refuse_to_overwrite(path, home_path, inputs)
    try:
        with _replacing(path) if _is_replaceable(path) else path.open("wb") as file:
            yield file
    except OSError as error:
        cause = str(error.strerror).lower()
        raise CutcardError(f"Cannot write {path}: {cause}.{full_disk_hint(error)}") from None
    say_on_stderr(f"Wrote {what} to {path}.")


def _is_replaceable(path: Path) -> bool:
    """Return whether renaming a new file onto `path` would be the same as writing to it.

    It would not for a link, a device, a mount or someone else's file.
    """
    if os.name != "posix" or not os.access(path.parent, os.W_OK):
        return False
    if not os.path.lexists(path):
        return True
    status = path.lstat()
    return (
        stat.S_ISREG(status.st_mode)
        and status.st_nlink == 1
        and (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
        and status.st_dev == path.parent.stat().st_dev
        and os.access(path, os.W_OK)
    )


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write beside `path` and then rename, so that the old file stays until the new is whole."""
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


def save(home_path: Path, path: Path, text: str, what: str, inputs: Sequence[Path] = ()) -> None:
    """Write UTF-8 with plain line ends whatever the locale, as a signed text needs."""
    with saving(home_path, path, what, inputs) as file:
        file.write(text.encode())


def save_unless_json(
    home_path: Path, output: Path, text: str, what: str, as_json: bool, inputs: Sequence[Path] = ()
) -> None:
    """Write the text to `--output`, unless that is standard output and the JSON goes there."""
    if not (as_json and str(output) == "-"):
        save(home_path, output, text, what, inputs)

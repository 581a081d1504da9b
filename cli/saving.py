"""Write the file that an option names."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4

from cli.output import complain, full_disk_hint
from domain.errors import CutcardError
from service.home import is_own_file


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
        is_special = path.exists() and not path.is_file()  # A pipe or a device.
        with path.open("wb") if is_special else _replacing(path.resolve()) as file:
            yield file
    except OSError as error:
        cause = str(error.strerror).lower()
        raise CutcardError(f"Cannot write {path}: {cause}.{full_disk_hint(error)}") from None
    complain(f"Wrote {what} to {path}.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """What was there stays until the new file is whole."""
    partial = path.with_name(f".cutcard-partial-{uuid4().hex[:8]}")
    try:
        with partial.open("xb") as file:
            if path.exists():
                path.open("ab").close()  # One that is write-protected stays so.
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def save(home: Path, path: Path, text: str, what: str, inputs: Sequence[Path] = ()) -> None:
    with saving(home, path, what, inputs) as file:
        file.write(text.encode())

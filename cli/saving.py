"""Write the file that an option names."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cli.output import complain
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
        with path.open("wb") as file:
            yield file
    except OSError as error:
        raise CutcardError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
    complain(f"Wrote {what} to {path}.")


def save(home: Path, path: Path, text: str, what: str, inputs: Sequence[Path] = ()) -> None:
    with saving(home, path, what, inputs) as file:
        file.write(text.encode())

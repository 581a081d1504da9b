"""Write the file that `--output` names."""

from pathlib import Path

from cli.output import complain, say_exactly
from domain.errors import CutcardError
from service.home import Home


def save(home: Home, path: Path, text: str, what: str) -> None:
    if str(path) == "-":
        say_exactly(text)
        return
    if home.is_own_file(path):
        raise CutcardError(f"Cannot write {path}: it is one of the home's own files.")
    try:
        path.write_bytes(text.encode())
    except OSError as error:
        raise CutcardError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
    complain(f"Wrote {what} to {path}.")

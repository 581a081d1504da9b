"""Save rejected rows with their reasons, in the form that they came in."""

import json
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from domain.errors import CutcardError
from importers.files.json_file import REASON_KEY
from importers.reading import Rejection, Rows
from importers.sheets.writing import CsvWriter

# The brace that opens an object, with the reason from an earlier run if there is one.
_OPENING = re.compile(rf'\s*\{{\s*("{REASON_KEY}"\s*:\s*(?P<reason>"(?:[^"\\]|\\.)*")\s*,\s*)?')


class Rejects(ExitStack):
    """The files that `--rejects` writes. Each holds one layout: a second goes to NAME-2, etc."""

    def __init__(
        self,
        path: Path,
        require_free: Callable[[Path], None],
        declared_encoding: str | None,
        bom: bool = False,
    ) -> None:
        """`require_free` raises for a path that must not be overwritten.

        `bom` starts CSV with a byte-order mark, which Excel needs.
        """
        super().__init__()
        # The file will come back with the same --encoding, which only a byte-order mark outranks.
        self._encoding = "utf-8-sig" if declared_encoding else "utf-8"
        self._csv_start = "\ufeff" if bom and not declared_encoding else ""
        self.paths: list[Path] = []
        self._path = path
        self._require_free = require_free
        self._files: dict[object, IO[str]] = {}
        # Emptied at once, so that no earlier run's rows can pass for this one's.
        self._first = self._open(path)

    def add(self, rejection: Rejection) -> None:
        sent, reason = rejection.as_sent, reason_for(rejection)
        if isinstance(sent, str):
            self._file_for("JSON").write(_with_reason(sent, reason) + "\n")
        else:
            self._add_rows(sent, reason)

    def _add_rows(self, sent: Rows, reason: str) -> None:
        layout = tuple(sent.header), sent.delimiter, sent.mark
        is_new = layout not in self._files
        file = self._file_for(layout)
        writer = CsvWriter(file, sent.delimiter, sent.mark)
        # The reason goes in front, since a broken row may have more cells than there are columns.
        # It replaces the reason from an earlier run.
        first = 1 if sent.header[0] == REASON_KEY else 0
        if is_new:
            file.write(self._csv_start)
            writer.write([REASON_KEY, *sent.header[first:]])
        for cells in sent.rows:
            writer.write([reason, *cells[first:]])

    def _file_for(self, layout: object) -> IO[str]:
        if layout not in self._files:
            path, number = self._path, len(self._files) + 1
            path = path.with_stem(f"{path.stem}-{number}") if self._files else path
            self._files[layout] = self._open(path) if self._files else self._first
            self.paths.append(path)
        return self._files[layout]

    def _open(self, path: Path) -> IO[str]:
        self._require_free(path)
        try:
            file = path.open("w", encoding=self._encoding, errors="surrogateescape", newline="")
        except OSError as error:
            raise CutcardError(f"Cannot write {path}: {str(error.strerror).lower()}.") from None
        return self.enter_context(file)


def reason_for(rejection: Rejection) -> str:
    """Return the reason that a rejected row is saved with."""
    return f"{rejection.place}: {rejection.causes}"


def saved_reason(as_sent: str | Rows) -> str | None:
    """Return the reason that a row from a file of rejects still has, if it is from one."""
    if not isinstance(as_sent, str):
        return str(as_sent.rows[0][0]) if as_sent.header[0] == REASON_KEY else None
    if (opening := _OPENING.match(as_sent)) and opening["reason"]:
        with suppress(ValueError):
            return str(json.loads(opening["reason"]))
    return None


def _with_reason(text: str, reason: str) -> str:
    """Return the text on one line, with the reason as its first key.

    It is edited as text, since what was rejected may not be valid JSON.
    """
    line = re.sub(r"\n\s*", " ", text)
    start = f"{{{json.dumps(REASON_KEY)}: {json.dumps(reason)}, "
    if opening := _OPENING.match(line):
        return start + line[opening.end() :]
    return f'{start}"text": {json.dumps(line)}}}'

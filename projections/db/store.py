"""What the views ask of their database."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, Table


class Store(Protocol):
    def connect(self) -> Connection:
        """Open a connection on which each transaction sees one snapshot of the views."""

    def writing(self) -> AbstractContextManager[Connection]:
        """Begin a transaction that holds the write lock."""

    def reset(
        self, writing: Connection, tables: Sequence[Table], keep: Collection[str] = ()
    ) -> None:
        """Drop every table that `keep` does not name, and create `tables` empty."""

    def replace_with(self, file: Path, tables: Sequence[Table]) -> None:
        """Replace all the views with those in a file, in one step that readers never see inside."""

    def find_damage(self, connection: Connection) -> str | None:
        """Check the storage itself. An index that leaves rows out would hide them from lists."""

    def close(self) -> None: ...

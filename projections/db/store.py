"""What the views ask of their database."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection


class Store(Protocol):
    def connect(self) -> Connection:
        """Each transaction on it sees one moment of the views."""

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that every other writer waits for."""

    def start_afresh(self, writing: Connection) -> None:
        """Empty tables in place of whatever is there."""

    def replace_with(self, file: Path) -> None:
        """Take its rows in one step, so that readers never see the views half built."""

    def damage(self, connection: Connection) -> str | None:
        """An index that leaves rows out would hide them from every list."""

    def close(self) -> None: ...

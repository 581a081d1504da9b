"""The second process's share of deriving views: the audit of the seal, and the fairness watches."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from domain.errors import BrokenSealError
from domain.events import RoundOpened
from journal.audit import Audit
from journal.journal import Journal
from journal.reader import Reader
from journal.tables import Row
from projections.db.bulk import copy_rows
from projections.db.sqlite import ViewsFile
from projections.fairness import projection
from projections.fairness.projection import Ended, Watcher
from service.core.home import Home
from service.core.workers import Second

_read_rounds = msgspec.json.Decoder(list[Ended]).decode


def audited_elsewhere(second: Second, journal: Journal, after: int, stop: int) -> list[Row]:
    """In the first process. The second will not finish unless it has audited these very rows."""
    rows = journal.unproved_rows(after, stop)
    second.tell("audit", after, stop, _digest_of(rows))
    return rows


def _digest_of(rows: list[Row]) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(rows)).digest()


class WatcherElsewhere(Watcher):
    """In the first process. The watches are in `file` until they are brought home."""

    def __init__(self, second: Second, file: Path) -> None:
        self._second = second
        self._file = file

    def watch(self, connection: Connection, journal: Reader, rounds: Sequence[Ended]) -> None:
        if rounds:
            self._second.tell("watch", msgspec.json.encode(rounds))

    def add_watches(self, connection: Connection, openings: Sequence[RoundOpened]) -> None:
        self._second.tell("add_watches", openings)

    def renumber(self, connection: Connection, journal: Reader) -> list[str]:
        keys: list[str] = self._second.ask("renumber")
        return keys

    def wind_back(self, connection: Connection, key: str, position: int) -> Iterator[list[int]]:
        self._second.tell("wind_back", key, position)
        while (forgotten := self._second.ask("next_forgotten")) is not None:
            yield forgotten

    def bring_home(self, views: ViewsFile) -> None:
        with views.writing() as connection:
            copy_rows(self._file, connection, projection.TABLES)


class _Share:
    def __init__(self, home: Home, connection: Connection, sizes: set[int]) -> None:
        self._journal = home.journal
        self._connection = connection
        self._auditor = home.journal.auditor(sizes)
        self._watcher = Watcher()
        self._forgotten: Iterator[list[int]] = iter(())

    def audit(self, after: int, stop: int, digest: bytes) -> None:
        if _digest_of(self._auditor.rows_between(after, stop)) != digest:
            raise BrokenSealError("The journal changed between two reads.")

    def watch(self, sent: bytes) -> None:
        self._watcher.watch(self._connection, self._journal, _read_rounds(sent))

    def add_watches(self, openings: Sequence[RoundOpened]) -> None:
        self._watcher.add_watches(self._connection, openings)

    def renumber(self) -> list[str]:
        return self._watcher.renumber(self._connection, self._journal)

    def wind_back(self, key: str, position: int) -> None:
        self._forgotten = self._watcher.wind_back(self._connection, key, position)

    def next_forgotten(self) -> list[int] | None:
        return next(self._forgotten, None)

    def finish(self) -> Audit:
        self._connection.commit()
        return self._auditor.finish()


@contextmanager
def auditing_and_watching(home: Home, path: Path, sizes: set[int]) -> Iterator[_Share]:
    with closing(ViewsFile(path, is_scratch=True)) as file, file.connect() as connection:
        file.start_afresh(connection)
        yield _Share(home, connection, sizes)

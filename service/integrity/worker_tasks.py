"""Derive views with a worker, which audits the seal and feeds the fairness monitors."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from domain.errors import BrokenSealError
from domain.progress import Progress
from journal.audit import Audit, Auditor
from journal.reader import Reader
from journal.tables import Row
from projections.db.bulk import copy_rows
from projections.db.sqlite import ViewsFile
from projections.fairness.projection import FairnessProjection, update_monitors
from projections.results import CorrectedRound, EndedRound, Results
from projections.runner.registry import PROJECTIONS, tables_of
from projections.runner.views import Views
from service.core.home import Home
from service.core.workers import Worker

_FAIRNESS_TABLES = tables_of([FairnessProjection])
_decode_rounds = msgspec.json.Decoder(tuple[list[EndedRound], list[CorrectedRound]]).decode


def derive_with_a_worker(
    home: Home, file: ViewsFile, stop: int, sizes: set[int], progress: Progress | None
) -> Audit:
    """Project the events up to `stop` into the file, and return the audit of those very events.

    The fairness backlog is left in the file, for its next catch-up. `sizes` are for the auditor.
    """
    folder, numbers = file.path.parent, count()
    fairness_file = folder / "fairness.db"

    def read_rows(after: int, stop: int) -> list[Row]:
        rows = home.journal.unproved_rows(after, stop)
        worker.submit(_audit_rows, after, stop, _digest_of(rows))
        return rows

    class FairnessInTheWorker(FairnessProjection):
        def take_results(self, results: Results) -> None:
            if results.just_ended or results.corrected:
                path = folder / f"rounds-{next(numbers)}.json"
                path.write_bytes(msgspec.json.encode((results.just_ended, results.corrected)))
                worker.submit(_update_monitors, path)

    projections = [
        FairnessInTheWorker if kind is FairnessProjection else kind for kind in PROJECTIONS
    ]
    with Worker(home.address, _set_up, fairness_file, sizes) as worker:
        Views(file, home.journal.reader_following(read_rows), projections).catch_up(progress, stop)
        audit = worker.call(_finish)
    with file.writing() as connection:
        copy_rows(fairness_file, connection, _FAIRNESS_TABLES)
    return audit


def _digest_of(rows: list[Row]) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(rows)).digest()


# The rest runs in the worker.


@dataclass
class _State:
    journal: Reader
    auditor: Auditor
    connection: Connection  # To the worker's own file of fairness tables.


@contextmanager
def _set_up(home: Home, path: Path, sizes: set[int]) -> Iterator[_State]:
    with closing(ViewsFile(path, is_scratch=True)) as file, file.connect() as connection:
        file.reset(connection, _FAIRNESS_TABLES)
        yield _State(home.journal, home.journal.auditor(sizes), connection)


def _audit_rows(state: _State, after: int, stop: int, digest: bytes) -> None:
    """Audit a range of rows, which must be the same bytes that the main process judged."""
    if _digest_of(state.auditor.rows_between(after, stop)) != digest:
        raise BrokenSealError("The journal changed between two reads.")


def _update_monitors(state: _State, path: Path) -> None:
    ended, corrected = _decode_rounds(path.read_bytes())
    path.unlink()
    update_monitors(state.connection, state.journal, ended, corrected)


def _finish(state: _State) -> Audit:
    state.connection.commit()
    return state.auditor.finish()

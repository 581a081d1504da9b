"""A worker that catches the views up with the rows that an import sends it."""

import pytest

from importers.read_file import open_reading
from importers.reading import Options
from journal.tables import Tables
from service.core.home import open_home
from service.imports import following, importer
from service.imports.file_import import FileImport
from tests.support.rounds import win


class WorkerInThisProcess:
    """Is always busy or never, so that it is known which batches are sent together."""

    pending = 0

    def __init__(self, address, set_up):
        self._opening, self._set_up = open_home(address.path), set_up

    def __enter__(self):
        self._state = self._set_up(self._opening.__enter__()).__enter__()
        return self

    def __exit__(self, *error):
        self._opening.__exit__(*error)

    def count_pending(self):
        return self.pending

    def submit(self, task, *arguments):
        task(self._state, *arguments)

    call = submit


@pytest.fixture(params=[0, 2], ids=["idle", "busy"])
def worker(request, monkeypatch):
    monkeypatch.setattr(WorkerInThisProcess, "pending", request.param)
    monkeypatch.setattr(following, "Worker", WorkerInThisProcess)
    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 2)
    monkeypatch.setattr("projections.runner.views.EVENTS_PER_BATCH", 30)


def test_a_worker_does_not_read_the_rows_that_it_was_sent(cutcard, history, worker, monkeypatch):
    read, rows_between = [], Tables.rows_between

    def noting(tables, after, stop):
        rows = rows_between(tables, after, stop)
        read.extend(row[1] for row in rows if row[3] == "round-opened/1")
        return rows

    with monkeypatch.context() as patch:
        patch.setattr(Tables, "rows_between", noting)
        cutcard("import", history(*(win(f"r{n}") for n in range(12))), "--workers", 2)
    assert "round/default/1/r0" in read  # It was recorded before the worker started.
    assert not {f"round/default/1/r{n}" for n in range(6, 12)}.intersection(read)
    verified = cutcard("verify", "--json").json
    assert (verified["intact"], verified["verified"]) == (True, 12)


def test_a_worker_takes_in_what_others_record_between_two_batches(cutcard, history, home, worker):
    ours = history(*(win(f"r{n}") for n in range(8))).rename("ours.jsonl")
    others = iter(range(100))

    def record_another(*_):
        file = history(win(f"o{next(others)}"))
        with open_home(home) as other, open_reading(file, Options(), print) as reading:
            list(FileImport(other.journal, reading, print, None).record_batches(10))

    with (
        open_home(home, create=True) as opened,
        importer.open_importer(opened, workers=2) as importing,
        open_reading(ours, Options(), print) as reading,
    ):
        importing.add(reading, print, progress=record_another)
    verified = cutcard("verify", "--json").json
    assert (verified["intact"], verified["verified"]) == (True, 8 + next(others))

"""A failure that nobody expected is reported, and never passes for a finding."""

import io
import json
import multiprocessing.spawn
import re
import subprocess
import sys
import tempfile
from multiprocessing import resource_tracker
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import NullPool, create_engine

from domain.errors import UnavailableError
from service.core import stores, workers
from service.core.home import now, open_home
from service.core.processes import WorkerFailedError
from service.jobs import worker
from service.jobs.jobs import Job, State
from tests.support.paths import ROOT
from tests.support.rounds import win

WITH_A_BUG = """
import importers.rulesets.loading, cli.main
def shipped_names(): raise KeyError("a player's words")
importers.rulesets.loading.shipped_names = shipped_names
cli.main.main()
"""


@pytest.fixture(autouse=True)
def _own_tmpdir(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setattr(tempfile, "tempdir", None)


def log_named_in(said):
    (line,) = said.splitlines()
    return json.loads(Path(re.search(r"The log is in (.*)\.", line)[1]).read_text())


def test_a_bug_gives_status_2_and_one_line_with_the_traceback_in_a_log():
    command = [sys.executable, "-c", WITH_A_BUG, "rules"]
    ended = subprocess.run(command, capture_output=True, text=True)
    logged = log_named_in(ended.stderr)
    assert (ended.returncode, logged["causes"]) == (2, [{"type": "KeyError"}])
    assert "in shipped_names" in logged["traceback"]
    assert "a player's words" not in ended.stderr + json.dumps(logged)


def test_a_second_process_that_fails_says_where(cutcard, history, home, capsys):
    cutcard("import", history(win()))
    with open_home(home) as opened, workers.Worker(opened.address, divmod) as other:  # noqa: SIM117
        with pytest.raises(WorkerFailedError):
            other.call(str)
    logged = log_named_in(capsys.readouterr().err)
    assert (logged["event"], logged["causes"]) == ("worker-failed", [{"type": "TypeError"}])
    assert "in _set_up" in logged["traceback"]


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/python"])
def test_a_command_warns_that_it_did_the_second_process_work(
    cutcard, history, monkeypatch, program
):
    resource_tracker.ensure_running()  # With a Python that works.
    monkeypatch.setattr(multiprocessing.spawn, "_python_exe", program.encode())
    for command in ["import", history(win(paid=19))], ["verify"]:
        result = cutcard(*command, "--workers", 2)
        assert (result.status, log_named_in(result.err)["event"]) == (1, "worker-failed")
        assert result.err.startswith("Warning: a worker process failed")


def test_a_bug_in_a_job_is_shown_on_its_page(dashboard, monkeypatch):
    def start(job, step, by):
        job.make_folder()
        job.write(State(step, by, now()))
        worker.main(str(job.home), job.name, "error")

    monkeypatch.setattr(Job, "start", start)
    monkeypatch.setattr(worker, "_import", lambda *_: 1 / 0)
    file = io.BytesIO(json.dumps(win()).encode()), "rounds.jsonl"
    page = dashboard.user().get("/imports").submit("Upload for a dry run", file=file)
    assert "failed unexpectedly (ZeroDivisionError)" in page.text


def fill_a_database():
    with create_engine("sqlite://", poolclass=NullPool).connect() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count=1")
        connection.exec_driver_sql("CREATE TABLE t (x)")


@pytest.mark.parametrize(
    ("free_in_home", "scratch", "blamed"),
    [(10**10, None, "set TMPDIR"), (10**6, Path("x"), "set TMPDIR"), (0, None, "The disk of")],
)
def test_a_full_tmpdir_is_told_from_a_full_home(
    tmp_path, monkeypatch, free_in_home, scratch, blamed
):
    monkeypatch.setattr(stores, "disk_usage", lambda _: SimpleNamespace(free=free_in_home))
    with pytest.raises(UnavailableError, match=blamed), stores.storage_errors(tmp_path, scratch):
        fill_a_database()

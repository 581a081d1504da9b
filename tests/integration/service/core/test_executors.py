"""Local workers only ever save time."""

import gc
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing.context import SpawnProcess
from pathlib import Path

import pytest

from domain.errors import CutcardError
from service.core.executors import MOST_WORKERS, local_workers, workers_for
from tests.support import tasks
from tests.support.paths import ROOT

KILLED_WITH_BUSY_WORKERS = """
import os, signal, time
from service.core.executors import local_workers
from tests.support.tasks import settings
with local_workers(2, False) as (executor, _):
    print(executor.submit(settings).result()[1], flush=True)
    executor.submit(time.sleep, 600)
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(autouse=True)
def _own_tmpdir(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_only_a_long_job_takes_every_core_unasked(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4}, raising=False)
    assert (workers_for(None, False), workers_for(None, True)) == (1, 3)
    assert (workers_for(5, False), workers_for(10_000, False)) == (5, MOST_WORKERS)


def test_one_worker_is_this_process():
    with local_workers(1, True) as (executor, count):
        assert (executor.submit(os.getpid).result(0), count) == (os.getpid(), 1)
        assert isinstance(executor.submit(tasks.refuse).exception(0), CutcardError)


def test_workers_run_side_by_side_and_end_with_the_block(tmp_path, capfd):
    with local_workers(3, False) as (executor, count):
        met = [executor.submit(tasks.meet, tmp_path, count) for _ in range(count)]
        assert len({future.result() for future in met} - {os.getpid()}) == 3
        assert executor.submit(tasks.settings).result() == (gc.get_threshold(), True)
        assert executor.submit(bytes.upper, b"a" * 5_000_000).result() == b"A" * 5_000_000
        with pytest.raises(CutcardError, match="No such round"):
            executor.submit(tasks.refuse).result()
        unfinished = [executor.submit(time.sleep, 600) for _ in range(2 * count)]
    assert all(future.done() for future in unfinished)
    assert (multiprocessing.active_children(), capfd.readouterr().err) == ([], "")


@pytest.mark.parametrize(
    ("task", "result", "cause"),
    [
        (tasks.die_halfway_through_the_result, bytes(100_000), "exit status -9"),
        (tasks.fail_away_from, "done", "MemoryError"),
    ],
    ids=["killed", "raised"],
)
def test_workers_that_fail_cost_one_warning(capfd, task, result, cause):
    with local_workers(2, False) as (executor, _):
        futures = [executor.submit(task, os.getpid()) for _ in range(4)]
        assert [future.result() for future in futures] == [result] * 4
    (warning,) = capfd.readouterr().err.splitlines()
    assert warning.startswith(f"Warning: a worker process failed ({cause})")


def test_a_system_with_no_processes_to_give_costs_one_warning(monkeypatch, capfd):
    def refuse(_):
        raise BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(SpawnProcess, "start", refuse)
    with local_workers(2, False) as (executor, _):
        assert list(executor.map(abs, [-1, -2, -3])) == [1, 2, 3]
    (warning,) = capfd.readouterr().err.splitlines()
    assert "BlockingIOError" in warning


def test_workers_end_with_a_killed_command_and_import_nothing_from_its_folder():
    Path("multiprocessing.py").write_text("print('imported')", encoding="utf-8")
    command = [sys.executable, "-P", "-c", KILLED_WITH_BUSY_WORKERS]
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    # This returns only when every process that shares the output has ended.
    ended = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert (ended.stdout, ended.stderr) == ("True\n", "")

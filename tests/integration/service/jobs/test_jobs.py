"""A job's process, and how its state is known from outside it."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from service.core.home import now
from service.core.logs import logging_at
from service.jobs.jobs import Job, State, journal_check
from tests.support.paths import ROOT

SURELY_ENOUGH_SECONDS = 40


def wait_until(condition):
    deadline = time.monotonic() + SURELY_ENOUGH_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path, "check")
    job.make_folder()
    return job


def test_a_job_runs_for_as_long_as_its_worker_lives_even_with_no_server(job):
    job.write(State("check", "ana", now()))
    script = (
        "import pathlib, sys, service.jobs.jobs\n"
        "with service.jobs.jobs.Job(pathlib.Path(sys.argv[1]), 'check').claim():\n"
        "    print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, job.home], cwd=ROOT, **pipes) as worker:
        worker.stdout.readline()
        assert job.state().status == "running"
        worker.kill()
    assert job.state().status == "interrupted"


def test_many_clicks_start_one_process(job, monkeypatch):
    started, ended = [], threading.Event()

    def popen(command, **_):
        started.append(command)
        return SimpleNamespace(pid=1, wait=lambda: not ended.wait(60))

    monkeypatch.setattr(subprocess, "Popen", popen)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: job.start("check", "ana"), range(4)))
    assert (len(started), job.is_running()) == (1, True)
    ended.set()


def test_looking_at_a_job_does_not_make_it_seem_to_run(job):
    job.write(State("check", "ana", now(), "done"))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: job.state().status, range(100))) == {"done"}


START_AND_EXIT = """
import pathlib, sys, service.jobs.jobs
service.jobs.jobs.Job(pathlib.Path(sys.argv[1]), "check").start("check", "ana")
"""


def test_a_server_exits_without_waiting_for_its_job_which_goes_on(dashboard, home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with (
        dashboard.home.private.without_writers()
    ):  # A check cannot end until it has noted its result.
        command = [sys.executable, "-c", START_AND_EXIT, home]
        subprocess.run(command, check=True, timeout=SURELY_ENOUGH_SECONDS)
        wait_until(journal_check(dashboard.home).is_running)
    wait_until(lambda: journal_check(dashboard.home).state().status == "done")


def test_a_worker_that_dies_is_logged_with_its_exit_status(job, monkeypatch, capfd):
    monkeypatch.setattr(sys, "executable", "/bin/false")
    with logging_at("error"):
        before = set(threading.enumerate())
        job.start("check", "ana")
        for waiter in set(threading.enumerate()) - before:
            waiter.join(SURELY_ENOUGH_SECONDS)
    line = json.loads(capfd.readouterr().err)
    assert (line["event"], line["exit_status"], job.state().status) == (
        "job-died",
        1,
        "interrupted",
    )

"""The script deploy/cutcard-nightly."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.homes import edit, tamper
from tests.support.paths import ROOT
from tests.support.rounds import win


def run_nightly(folder=Path(sys.executable).parent):
    """Run the script with the `cutcard` that is in this folder."""
    env = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    return subprocess.run(ROOT / "deploy/cutcard-nightly", env=env, capture_output=True, text=True)


def test_it_checks_what_is_new_and_each_week_everything(cutcard, history, home):
    def checked_since(status):
        done = run_nightly()
        assert done.returncode == status, done.stderr
        return json.loads(max(Path().glob("verify-*.json")).read_text("utf-8"))["since"]

    cutcard("import", history(win("a")))
    cutcard("key", "--output", "held.key")
    cutcard("checkpoint", "--output", held := Path("held.checkpoint"))
    cutcard("replace-key", "--reason", "yearly change")
    cutcard("key", "--output", "held-2026-03-01.key")
    assert checked_since(status=0) is None
    size = int(held.read_text("utf-8").splitlines()[1])
    cutcard("import", history(win("b", paid=18)))
    assert checked_since(status=1) == size
    good = held.read_text("utf-8")
    assert int(good.splitlines()[1]) > size
    cutcard("import", history(win("c")))
    tamper(home, edit('"paid":1800', '"paid":2000'))
    Path("whole.week").write_text("2020-01\n")
    assert checked_since(status=2) is None
    assert held.read_text("utf-8") == good


@pytest.fixture
def night(tmp_path):
    """Runs the script on commands that end as told. Returns its status, and the commands."""
    Path("held.key").write_text("key")
    Path("held.checkpoint").write_text("old")

    def run(intact="true", **statuses):
        cases = "".join(f"{name}) exit {status};; " for name, status in statuses.items())
        Path("cutcard").write_text(
            '#!/bin/sh\necho "$*" >> calls\n'
            f"""echo '{{"intact": {intact}}}'\ncase $1 in {cases}esac\n"""
        )
        Path("cutcard").chmod(0o755)
        Path("calls").write_text("")
        return run_nightly(tmp_path).returncode, Path("calls").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("ends", "status", "is_verified"),
    [
        ({}, 0, True),
        ({"verify": 1}, 1, True),
        ({"feeds": 1}, 1, True),
        ({"feeds": 2, "verify": 1}, 2, True),
        ({"filings": 1}, 1, True),
        ({"notify": 1}, 2, True),
        ({"verify": 1, "intact": "false", "feeds": 1}, 2, False),
        ({"verify": 137}, 2, False),
        ({"checkpoint": 1}, 2, False),
    ],
)
def test_it_takes_every_step_and_exits_with_the_worst_status(night, ends, status, is_verified):
    assert night()[0] == 0
    Path("held.checkpoint").write_text("old")
    exited, calls = night(**ends)
    assert exited == status
    assert [call.split()[0] for call in calls] == [
        "checkpoint",
        "verify",
        "feeds",
        "filings",
        "notify",
    ]
    assert (Path("held.checkpoint").read_text() != "old") == is_verified
    assert ("--since" in night()[1][1]) == is_verified


@pytest.mark.parametrize("name", ["held.key", "held.checkpoint"])
def test_it_never_makes_what_it_trusts(night, name):
    Path(name).unlink()
    assert night() == (2, ["feeds --json", "filings --json", "notify send --digest"])
    assert not Path(name).exists()


def test_a_second_run_leaves_the_checkpoints_to_the_first(night):
    with FileLock("nightly.lock"):
        assert night() == (2, ["feeds --json", "filings --json", "notify send --digest"])
    assert Path("held.checkpoint").read_text() == "old"

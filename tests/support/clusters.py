"""A real Dask scheduler and workers, on the loopback address alone."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.support.paths import ROOT

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ONE_PROCESS = ["--nthreads", "1", "--no-nanny", "--memory-limit", "0"]


class Cluster:
    def __init__(self, folder, environment):
        self.folder, self.processes, self.workers = folder, [], []
        self._environment = environment
        self._file = folder / "scheduler.json"

    def start(self, *options):
        self.scheduler = self._dask(["scheduler", "--port", "0", *options], {})
        while not self._file.exists() or not self._file.read_text().endswith("}"):
            assert self.scheduler.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)
        self.address = json.loads(self._file.read_text())["address"]

    def add_worker(self, *options, **environment):
        """Start a worker, and return once it has joined."""
        joined = self._log().count("Registered to:")
        worker = self._dask(["worker", *ONE_PROCESS, *options], environment)
        self.wait_for_log("Registered to:", joined + 1, worker)
        self.workers.append(worker)
        return worker

    def wait_for_log(self, words, times, process):
        """Wait until the cluster has logged these words so often. The process must stay alive."""
        while self._log().count(words) < times:
            assert process.poll() is None, self._log()
            time.sleep(0.02)

    def _log(self):
        return (self.folder / "log").read_text()

    def _dask(self, arguments, environment):
        inherited = {name: x for name, x in os.environ.items() if not name.startswith("CUTCARD_")}
        ours = {"PYTHONPATH": str(ROOT), "TMPDIR": str(self.folder), **self._environment}
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [*command, "--scheduler-file", self._file],
                cwd=self.folder,
                env={**inherited, **ours, **environment},
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process


def kill(process):
    process.kill()
    process.wait()


@contextmanager
def running_cluster(folder, *options, **environment):
    """Run a scheduler with no workers yet."""
    folder.mkdir(exist_ok=True)
    cluster = Cluster(folder, environment)
    try:
        cluster.start(*options)
        yield cluster
    finally:
        for process in cluster.processes:
            kill(process)

"""Cutcard beside the stock `eventsourcing` application, in events a second, on both databases.

Usage: python bench/speed.py [ROUNDS]
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from measuring import CUTCARD, Cost, cost_of, print_rows

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))

from tests.support import postgres  # noqa: E402

REPEATS = 3
CLUSTER_START_SECONDS = 6
STOCK_EVENTS_PER_ROUND = 14

# Each job, the stock job that it is compared with, and how many times as fast it is meant to be.
TARGETS = {
    "import": ("save", 2.5),
    "verify --workers 1": ("get", 3),
    "verify --workers 2": ("get", 5),
    "rebuild": ("get", 4.5),
}
ON_A_CLUSTER = "verify --cluster"


class Runs:
    """All that was measured on one history and one database."""

    def __init__(self, folder: Path, rounds: int) -> None:
        self.rounds, self.events, self.stored_bytes = rounds, 0, 0
        self.costs: dict[str, list[Cost]] = defaultdict(list)
        self._home, self._out = folder / "home", folder / "out"
        self._history = folder / f"{rounds}.jsonl"
        if not self._history.exists():
            # In another process, since a child's peak memory starts from its parent's.
            cost_of([sys.executable, HERE / "history.py", rounds, self._history], self._out)

    def stock(self, job: str) -> None:
        self._home.mkdir(exist_ok=True)
        self._run(job, sys.executable, HERE / "stock.py", job, self._home / "stock", self.rounds)

    def ours(self, job: str, *more: object) -> None:
        self._run(job, CUTCARD, "--home", self._home, *job.split(), *more, "--json")
        if job.startswith("verify"):
            result = json.loads(self._out.read_text())
            if result["verified"] != self.rounds or not result["intact"]:
                sys.exit(f"Not every round verified: {result}")
            self.events = result["events"]

    def once(self, with_stock: bool, on_a_cluster: bool) -> None:
        """Run each stock job next to those compared with it, since a machine's speed drifts."""
        for job in "save", "import", "verify --workers 1", "get", "verify --workers 2", "rebuild":
            if job in TARGETS:
                self.ours(job, *[self._history] * (job == "import"))
            elif with_stock:
                self.stock(job)
        if on_a_cluster:
            with two_dask_workers(self._out.with_name("scheduler.json")) as address:
                self.ours(ON_A_CLUSTER, address)
        self.stored_bytes = sum(file.stat().st_size for file in self._home.glob("*.db"))
        shutil.rmtree(self._home)

    def seconds(self, job: str) -> float:
        return median(cost.seconds for cost in self.costs[job])

    def rate(self, job: str, seconds: float) -> float:
        return (self.events if job in TARGETS else self.rounds * STOCK_EVENTS_PER_ROUND) / seconds

    def in_words(self, job: str) -> str:
        peak_bytes = max(cost.peak_bytes for cost in self.costs[job])
        return f"{self.seconds(job):.1f} s, {peak_bytes / 1e6:.0f} MB"

    def _run(self, job: str, *command: object) -> None:
        self.costs[job].append(cost := cost_of(command, self._out))
        print(f"{self.rounds:,} rounds, {job}: {cost.seconds:.2f} s", file=sys.stderr)


def against_stock(runs: Runs) -> Iterator[tuple[str, dict[str, str]]]:
    for job, (stock, target) in TARGETS.items():
        ours, theirs = (
            [runs.rate(x, cost.seconds) for cost in runs.costs[x]] for x in (job, stock)
        )
        times = sorted(a / b for a, b in zip(ours, theirs, strict=True))
        row = {"Cutcard": f"{median(ours):,.0f}", "Stock": f"{median(theirs):,.0f} (`{stock}`)"}
        spread = f"{median(times):.1f} ({times[0]:.1f} to {times[-1]:.1f})"
        yield f"`{job}`", row | {"Times as fast": spread, "Target": str(target)}


def by_database(file: Runs, server: Runs) -> Iterator[tuple[str, dict[str, str]]]:
    named = {"SQLite": file, "PostgreSQL": server}
    for job in *TARGETS, ON_A_CLUSTER:
        yield f"`{job}`", {name: runs.in_words(job) for name, runs in named.items()}
    for job in "verify --workers 2", "rebuild":
        shares = {
            name: f"{median(cost.first_share for cost in runs.costs[job]):.1%}"
            for name, runs in named.items()
        }
        yield f"The first process's share of `{job}`", shares
    yield "Events a round", {name: f"{x.events / x.rounds:.1f}" for name, x in named.items()}
    yield "Bytes a round", {name: f"{x.stored_bytes / x.rounds:,.0f}" for name, x in named.items()}


@contextmanager
def two_dask_workers(scheduler_file: Path) -> Iterator[str]:
    """Run a cluster on the loopback address, and yield its scheduler's address."""
    shared = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"
    shared += (f"--scheduler-file={scheduler_file}",)
    with ExitStack() as stack:
        for role in ("scheduler", "--port=0"), *[("worker", "--nthreads=1", "--no-nanny")] * 2:
            command = [CUTCARD.with_name("dask"), *role, *shared]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
        time.sleep(CLUSTER_START_SECONDS)
        yield json.loads(scheduler_file.read_text())["address"]
    scheduler_file.unlink()


@contextmanager
def on_postgres() -> Iterator[str]:
    with postgres.cluster(durable=True) as cluster:
        url = os.environ["CUTCARD_DATABASE_URL"] = postgres.new_database(cluster.socket)
        yield url
        del os.environ["CUTCARD_DATABASE_URL"]


def main(rounds: int = 100_000) -> None:
    os.environ.pop("CUTCARD_DATABASE_URL", None)
    with TemporaryDirectory() as scratch:
        file, server = Runs(Path(scratch), rounds), Runs(Path(scratch), rounds)
        for repeat in range(REPEATS):
            file.once(with_stock=True, on_a_cluster=repeat == 0)
        with on_postgres() as url:
            server.once(with_stock=False, on_a_cluster=True)
            server.stored_bytes = postgres.size_of(url)
    print_rows(dict(against_stock(file)))
    print()
    print_rows(dict(by_database(file, server)))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

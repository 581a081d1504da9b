"""Grow one home on SQLite to each size in turn, and measure the commands at that size.

Usage: python bench/growth.py [ROUNDS...] [--histories FOLDER]
"""

import json
import os
import shutil
import sys
import threading
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CUTCARD, Cost, cost_of, print_table

NEW_ROUNDS = 10_000  # For `verify --since`.


class GrowingHome:
    def __init__(self, scratch: Path, histories: Path) -> None:
        self.rounds = 0
        self._scratch, self._histories = scratch, histories
        self._home, self._out = scratch / "home", scratch / "out"

    def measure_at(self, rounds: int) -> dict[str, str]:
        added = rounds - self.rounds
        imported = self._add(added)
        self._run("checkpoint", "--output", checkpoint := self._scratch / "checkpoint")
        verified, verify_bytes = self._run_watching_the_disk("verify", "--json")
        self._require_verified(rounds)
        rebuilt, rebuild_bytes = self._run_watching_the_disk("rebuild", "--json")
        replayed = sorted(self._run("replay", f"r-{rounds // 2}") for _ in range(5))[2]
        stored_bytes = sum(file.stat().st_size for file in self._home.glob("*.db"))
        self._add(NEW_ROUNDS)
        since = self._run("verify", "--since", checkpoint, "--json")
        checked = self._require_verified(NEW_ROUNDS)
        share = since.seconds / verified.seconds
        return {
            "`import`, rounds a second": f"{added / imported.seconds:,.0f}",
            "`import`, memory": f"{imported.peak_bytes / 1e6:.0f} MB",
            "`verify`": str(verified),
            "The first process's share of it": f"{verified.first_share:.1%}",
            f"`verify --since`, after {NEW_ROUNDS:,} more": f"{since}, {share:.1%} of `verify`",
            "Rounds that it checked": f"{checked:,}",
            "`rebuild`": str(rebuilt),
            "The first process's share of that": f"{rebuilt.first_share:.1%}",
            "`replay`": str(replayed),
            "Bytes a round, stored": f"{stored_bytes / rounds:,.0f}",
            "More while `verify` runs": f"{verify_bytes / rounds:,.0f}",
            "More while `rebuild` runs": f"{rebuild_bytes / rounds:,.0f}",
        }

    def _add(self, rounds: int) -> Cost:
        history = self._histories / f"{self.rounds}+{rounds}.jsonl"
        if not history.exists():
            script = Path(__file__).with_name("history.py")
            cost_of([sys.executable, script, rounds, history, "--first", self.rounds], self._out)
        self.rounds += rounds
        return self._run("import", history, "--json")

    def _require_verified(self, at_least: int) -> int:
        result = json.loads(self._out.read_text())
        if not (result["intact"] and result["verified"] == result["rounds"] >= at_least):
            sys.exit(f"Not every round verified: {result}")
        return result["rounds"]

    def _run_watching_the_disk(self, *arguments: object) -> tuple[Cost, int]:
        """Also return the most bytes by which the disk's free space fell."""
        free, has_ended = [shutil.disk_usage(self._scratch).free], threading.Event()

        def watch() -> None:
            while not has_ended.wait(0.5):
                free.append(shutil.disk_usage(self._scratch).free)

        threading.Thread(target=watch, daemon=True).start()
        cost = self._run(*arguments)
        has_ended.set()
        return cost, free[0] - min(free)

    def _run(self, *arguments: object) -> Cost:
        cost = cost_of([CUTCARD, "--home", self._home, *arguments], self._out)
        print(f"{self.rounds:,} rounds, {arguments[0]}: {cost}", file=sys.stderr)
        return cost


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1_000_000])
    parser.add_argument("--histories", type=Path, help="keep the generated files here, for reuse")
    given = parser.parse_args()
    os.environ.pop("CUTCARD_DATABASE_URL", None)
    with TemporaryDirectory() as scratch:
        home = GrowingHome(Path(scratch), given.histories or Path(scratch))
        print_table({f"{size:,} rounds": home.measure_at(size) for size in given.sizes})

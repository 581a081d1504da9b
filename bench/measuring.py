"""Run a command as a user would, start-up included, and print figures as a table."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

CUTCARD = Path(sys.executable).with_name("cutcard")


def sizes() -> list[int]:
    return [int(size) for size in sys.argv[1:]] or [10_000, 100_000]


def measure(home: Path, *arguments: object, output: Path, status: int = 0) -> str:
    """Wall time and peak memory."""
    started = time.perf_counter()
    with output.open("wb") as file:
        process = subprocess.Popen([CUTCARD, "--home", home, *map(str, arguments)], stdout=file)
        _, ended, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        sys.exit(f"{arguments} exited with {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - started:.1f} s, {peak_bytes / 1e6:.0f} MB"


def print_table(columns: Mapping[str, Mapping[str, str]]) -> None:
    rows = [[name, *(x[name] for x in columns.values())] for name in next(iter(columns.values()))]
    for row in ["", *columns], ["---"] * (len(columns) + 1), *rows:
        print(f"| {' | '.join(row)} |")

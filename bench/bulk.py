"""Time and peak memory of the bulk commands, each run as a user would, start-up included.

Usage: python bench/bulk.py [ROUNDS ...]
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

CUTCARD = Path(sys.executable).with_name("cutcard")
COMMANDS = ("simulate", "export", "check", "import", "verify", "rebuild", "replay", "evidence")


def measure(home: Path, *arguments: object, output: Path) -> str:
    started = time.perf_counter()
    with output.open("wb") as file:
        process = subprocess.Popen([CUTCARD, "--home", home, *map(str, arguments)], stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{arguments} exited with {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - started:.1f} s, {peak_bytes / 1e6:.0f} MB"


def bench(game: str, rounds: int, folder: Path) -> list[str]:
    table, home = folder / "table", folder / "home"
    history, out = folder / "history.jsonl", folder / "out"

    def verified(home: Path) -> tuple[str, int]:
        figure = measure(home, "verify", "--json", output=out)
        result = json.loads(out.read_text())
        if result["verified"] != rounds or not result["intact"]:
            sys.exit(f"{game}: {result}")
        return figure, result["events"]

    play = ("simulate", "--rounds", rounds, "--seed", 1, "--ruleset", game)
    figures = {"simulate": measure(table, *play, output=out)}
    verified(table)
    figures["export"] = measure(table, "export", output=history)
    figures["check"] = measure(home, "check", history, output=out)
    figures["import"] = measure(home, "import", history, output=out)
    figures["verify"], events = verified(home)
    figures["rebuild"] = measure(home, "rebuild", output=out)
    figures["replay"] = measure(home, "replay", f"t1-{rounds // 2}", output=out)
    evidence = ("evidence", f"t1-{rounds // 2}", "--output", "-")
    figures["evidence"] = measure(table, *evidence, output=out)
    size = sum(file.stat().st_size for file in home.iterdir())
    return [*map(figures.__getitem__, COMMANDS), f"{events / rounds:.1f}", f"{size / rounds:,.0f}"]


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [10_000, 100_000]
    columns = [["", *(f"`{name}`" for name in COMMANDS), "Events a round", "Bytes a round"]]
    for game in ("five-box", "chips"):
        for rounds in sizes:
            with TemporaryDirectory() as folder:
                columns.append([f"`{game}`, {rounds:,}", *bench(game, rounds, Path(folder))])
    header, *rows = zip(*columns, strict=True)
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()

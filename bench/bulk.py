"""Time and peak memory of the bulk commands that bench/speed.py leaves out.

Usage: python bench/bulk.py [ROUNDS ...]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure, print_table, sizes


def bench(game: str, rounds: int, folder: Path) -> dict[str, str]:
    home, history, out = folder / "home", folder / "history.jsonl", folder / "out"
    figures = {}

    def run(command: str, *arguments: object, output: Path = out) -> None:
        figures[f"`{command}`"] = measure(home, command, *arguments, output=output)

    run("simulate", "--rounds", rounds, "--seed", 1, "--ruleset", game)
    run("verify", "--json")
    result = json.loads(out.read_text())
    if result["verified"] != rounds or not result["intact"]:
        sys.exit(f"{game}: {result}")
    run("export", output=history)
    run("check", history)
    run("evidence", f"t1-{rounds // 2}", "--output", "-")
    run("backup", folder / "backup")
    return figures | {"Events a round": f"{result['events'] / rounds:.1f}"}


def main() -> None:
    columns = {}
    for game in ("five-box", "chips"):
        for rounds in sizes(10_000):
            with TemporaryDirectory() as folder:
                columns[f"`{game}`, {rounds:,}"] = bench(game, rounds, Path(folder))
    print_table(columns)


if __name__ == "__main__":
    main()

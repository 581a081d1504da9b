"""Time and peak memory of the bulk commands.

Usage: python bench/bulk.py [ROUNDS ...]
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure, print_table, sizes


def bench(game: str, rounds: int, folder: Path) -> dict[str, str]:
    table, home = folder / "table", folder / "home"
    history, out = folder / "history.jsonl", folder / "out"
    figures = {}

    def run(where: Path, command: str, *arguments: object, output: Path = out) -> None:
        figures[f"`{command}`"] = measure(where, command, *arguments, output=output)

    def events_verified() -> int:
        result = json.loads(out.read_text())
        if result["verified"] != rounds or not result["intact"]:
            sys.exit(f"{game}: {result}")
        return result["events"]

    run(table, "simulate", "--rounds", rounds, "--seed", 1, "--ruleset", game)
    measure(table, "verify", "--json", output=out)
    events_verified()
    run(table, "export", output=history)
    run(home, "check", history)
    run(home, "import", history)
    run(home, "verify", "--json")
    events = events_verified()
    run(home, "rebuild")
    run(home, "replay", f"t1-{rounds // 2}")
    run(table, "evidence", f"t1-{rounds // 2}", "--output", "-")
    size = sum(file.stat().st_size for file in home.iterdir())
    return figures | {
        "Events a round": f"{events / rounds:.1f}",
        "Bytes a round": f"{size / rounds:,.0f}",
    }


def main() -> None:
    columns = {}
    for game in ("five-box", "chips"):
        for rounds in sizes(10_000, 30_000):
            with TemporaryDirectory() as folder:
                columns[f"`{game}`, {rounds:,}"] = bench(game, rounds, Path(folder))
    print_table(columns)


if __name__ == "__main__":
    main()

"""Time and peak memory for each form of file, for a wallet statement, and for a retraction.

Usage: python bench/files.py [ROUNDS ...]
"""

import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CUTCARD, cost_of, measure, print_table, sizes


def statement_of(history: Path) -> Iterator[str]:
    """One bet and at most one win for each box."""
    yield "transaction,time,player,type,amount,currency,round,source\n"
    with history.open() as lines:
        for round_ in map(json.loads, lines):
            name, time, source = round_["round"], round_["time"], round_["source"]
            for box in round_["boxes"]:
                bets = box["hands"] + [box[x] for x in ("pairs", "insurance") if x in box]
                for type_, key in ("bet", "stake"), ("win", "paid"):
                    if amount := sum(Decimal(bet[key]) for bet in bets):
                        row = f"{name}.{box['box']},{time},{box['player']},{type_},{amount}"
                        yield f"{row},EUR,{name},{source}\n"


def bench(rounds: int, folder: Path) -> dict[str, str]:
    out, wallet, figures = folder / "out", folder / "wallet.csv", {}
    measure(folder / "table", "simulate", "--rounds", rounds, "--seed", 1, output=out)
    for form, name in {"jsonl": "JSON Lines", "csv": "CSV", "xlsx": "XLSX"}.items():
        file = folder / f"rounds.{form}"
        figures[f"`export`, {name}"] = measure(
            folder / "table", "export", "--format", form, output=file
        )
        figures[f"`import`, {name}"] = measure(folder / form, "import", file, output=out)
        if f"{rounds:,} verified" not in out.read_text():
            sys.exit(out.read_text())
    with wallet.open("w") as file:
        file.writelines(statement_of(folder / "rounds.jsonl"))
    figures["`import`, statement"] = measure(folder / "csv", "import", wallet, "--json", output=out)
    rows = json.loads(out.read_text())["recorded"]
    figures["`reconcile`"] = measure(folder / "csv", "reconcile", output=out)
    if f"0 disagreements, from {rounds:,} of" not in out.read_text():
        sys.exit(out.read_text())
    cost = cost_of([CUTCARD, "--home", folder / "csv", "verify", "--workers", 2], out)
    figures["`verify --workers 2`, with the statement"] = str(cost)
    figures["The first process's share of it"] = f"{cost.first_share:.0%}"
    retract = "retract", "rounds.jsonl", "--reason", "a benchmark"
    figures["`retract`"] = measure(folder / "jsonl", *retract, output=out)
    return figures | {"Rows in the statement": f"{rows:,}"}


def main() -> None:
    columns = {}
    for rounds in sizes(10_000):
        with TemporaryDirectory() as folder:
            columns[f"{rounds:,} rounds"] = bench(rounds, Path(folder))
    print_table(columns)


if __name__ == "__main__":
    main()

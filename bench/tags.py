"""Time a month without tags, with three licences, and with a tag that differs on every round.

One player has played every round, and is then marked as a test account.

Usage: python bench/tags.py [ROUNDS ...]
"""

import json
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import measure, print_table, sizes

START = datetime(2026, 3, 1, tzinfo=UTC)
MARCH = "--from=2026-03-01", "--to=2026-03-31"
TAGS: dict[str, Callable[[int], dict[str, str]]] = {
    "No tags": lambda _: {},
    "Three licences": lambda number: {"licence": str(number % 3)},
    "A value for each round": lambda number: {"licence": str(number)},
}


def round_at(number: int, rounds: int, tags: dict[str, str]) -> dict[str, object]:
    hand = {"cards": ["KH", "QD"], "actions": ["stand"], "stake": "10", "paid": "20"}
    return {
        "round": f"r-{number}",
        "time": (START + timedelta(days=31) * number / rounds).isoformat(),
        "ruleset": "five-box",
        "currency": "EUR",
        "tags": tags,
        "dealer": ["TS", "8H"],
        "boxes": [{"box": 1, "player": "p", "bet": "10", "hands": [hand]}],
    }


def figures(rounds: int, tags_of: Callable[[int], dict[str, str]]) -> dict[str, str]:
    with TemporaryDirectory() as name:
        folder = Path(name)

        def run(*words: object, status: int = 0) -> str:
            return measure(folder / "home", *words, output=folder / "output", status=status)

        with (folder / "rounds").open("w") as file:
            file.writelines(
                f"{json.dumps(round_at(n, rounds, tags_of(n)))}\n" for n in range(rounds)
            )
        cut = "--tag=licence=1"
        found = {
            "`import`": run("import", folder / "rounds"),
            "`verify`": run("verify"),
            "`report revenue`": run("report", "revenue", *MARCH),
            "With `--tag`": run("report", "revenue", *MARCH, cut) if tags_of(1) else "",
        }
        run("test-account", "add", "p", "--reason=bench")
        return found | {
            "`report revenue`, with the test account": run("report", "revenue", *MARCH),
            "`report balances`, with the test account": run("report", "balances", *MARCH),
        }


if __name__ == "__main__":
    print_table(
        {
            f"{name}, {rounds:,} rounds": figures(rounds, tags_of)
            for name, tags_of in TAGS.items()
            for rounds in sizes(10_000, 100_000)
        }
    )

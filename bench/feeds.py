"""Time the feed checks on a year of a source that has all five, with and without losses.

Nine tables play through the year. The supplier sends control totals for each day and table, in
Malta's time, and a statement with the running balances of 997 players. With losses, one round in
a hundred and its wallet rows are left out, and one more cannot be read.

Usage: python bench/feeds.py [ROUNDS ...]
"""

import json
import time
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from measuring import measure, print_table, sizes

from service.core.home import now, open_home
from service.feeds.checks import CHECKS, feed_checks

START = datetime(2025, 1, 1, tzinfo=ZoneInfo("Europe/Malta"))
TABLES, PLAYERS = 9, 997
STATEMENT = "transaction,time,player,type,amount,currency,round,balance"


def write_files(folder: Path, rounds: int, has_losses: bool) -> None:
    totals, balances = Counter(), Counter()
    with (folder / "rounds").open("w") as history, (folder / "statement").open("w") as rows:
        print(STATEMENT, file=rows)
        for number in range(rounds):
            at = START + timedelta(days=365) * number / rounds
            table, player = f"t{number % TABLES}", f"p{number % PLAYERS}"
            totals[at.date(), table] += 1
            balances[player] += 10
            if has_losses and number % 100 == 50:
                continue
            cards = ["KH", "??" if has_losses and number % 100 == 70 else "QD"]
            hand = {"cards": cards, "actions": ["stand"], "stake": "10", "paid": "20"}
            box = {"box": 1, "player": player, "bet": "10", "hands": [hand]}
            known = {"round": f"r-{number}", "time": at.isoformat(), "table": table}
            history.write(json.dumps(known | {"dealer": ["TS", "8H"], "boxes": [box]}) + "\n")
            for type_, amount, balance in ("bet", 10, -20), ("win", 20, 0):
                cells = number, at.isoformat(), player, type_, amount, "EUR", f"r-{number}"
                print(*cells, 100 + balances[player] + balance, sep=",", file=rows)
    lines = [
        f"{day},{day},EUR,{n},{10 * n},{20 * n},{table}\n" for (day, table), n in totals.items()
    ]
    (folder / "totals").write_text("start,end,currency,rounds,staked,paid,table\n" + "".join(lines))


def figures(rounds: int, has_losses: bool) -> dict[str, str]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, rounds, has_losses)

        def run(*words: object, status: int = 0) -> str:
            return measure(folder / "home", *words, output=folder / "output", status=status)

        options = "--ruleset=five-box --currency=EUR --timezone=Europe/Malta --due=06:00"
        run("source", "add", "a", *options.split(), "--round-numbers=count-up")
        found = {
            f"Importing the {file}": run("import", folder / file, "--source=a", status=status)
            for file, status in (
                ("rounds", 2 * has_losses),
                ("totals", 0),
                ("statement", has_losses),
            )
        }
        with open_home(folder / "home") as home, home.views.current() as connection:
            for check in CHECKS:
                started = time.perf_counter()
                made = feed_checks(home, connection, now() + timedelta(days=365), only=check)
                problems = sum(len(each.problems) for each in made)
                found[f"`{check}`"] = (
                    f"{1000 * (time.perf_counter() - started):,.0f} ms ({problems:,})"
                )
        return found


if __name__ == "__main__":
    print_table(
        {
            f"{rounds:,} rounds{', with losses' * has_losses}": figures(rounds, has_losses)
            for rounds in sizes(20_000, 200_000)
            for has_losses in (False, True)
        }
    )

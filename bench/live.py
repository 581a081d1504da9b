"""The cost of one shared round, by its number of players and by how they arrive.

Usage: python bench/live.py [PLAYERS ...]
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import Request

from measuring import CUTCARD, download, measure, print_table, signed_in, sizes

from service.auth.users import add_user
from service.casework.disputes import open_dispute
from service.core.free_text import new_id
from service.core.home import open_home

RULES = Path(__file__).parent.parent / "tests" / "cases" / "free-bet.toml"
ROUNDS_IN_A_FILE = 10
# How players play the shared KH 2D, against a dealer's 17, and what a bet of 10 is due.
PLAYS = [
    (["KH", "2D"], ["stand"], 0),
    (["KH", "2D", "6C"], ["hit", "stand"], 20),
    (["KH", "2D", "6C", "9S"], ["hit", "hit"], 0),
]


def box(player: int, short_by: int = 0) -> dict[str, Any]:
    cards, actions, due = PLAYS[player % len(PLAYS)]
    hand = {"cards": cards, "actions": actions, "stake": 10, "paid": max(due - short_by, short_by)}
    return {"box": player + 1, "player": f"p-{player}", "bet": 10, "hands": [hand]}


def record(boxes: list[dict[str, Any]], number: int = 0, partial: bool = False) -> dict[str, Any]:
    known = {"round": f"r-{number}", "table": "t", "currency": "EUR", "dealer": ["TS", "7H"]}
    return known | {"partial": partial, "boxes": boxes}


def part(player: int, number: int = 0, short_by: int = 0) -> dict[str, Any]:
    return record([box(player, short_by) | {"box": 1}], number, partial=True)


def post_one_by_one(home: Path, players: int) -> dict[str, str]:
    """The last player is paid wrongly, so the round has to be judged whole."""
    command = [CUTCARD, "--home", home]
    subprocess.run(
        [*command, "user", "add", "ops", "--role", "admin"], check=True, capture_output=True
    )
    token = [*command, "token", "add", "game", "--scope", "post", "--ruleset", RULES, "--json"]
    token += ["--source", "default"]
    headers = {"Authorization": f"Bearer {json.loads(subprocess.check_output(token))['token']}"}
    with signed_in(home, "ops") as (url, client):
        started = time.perf_counter()
        for player in range(players):
            is_last, last_started = player == players - 1, time.perf_counter()
            sent = json.dumps([part(player, short_by=int(is_last))]).encode()
            reply = json.load(client.open(Request(f"{url}/api/v1/rounds", sent, headers)))
            if reply["verdicts"][0]["verdict"] != ("fault" if is_last else "verified"):
                sys.exit(str(reply))
        ended = time.perf_counter()
    return {
        "A post for each player": f"{last_started - started:.0f} s",
        "One more post, with a fault": f"{ended - last_started:.1f} s",
    }


def for_one_player(home: Path, out: Path) -> dict[str, str]:
    """The home has the file of several rounds, and the player disputes them all."""
    found = {}
    for name, player in ("`evidence` of one", ()), ("A player's copy of it", ("--player=p-0",)):
        cost = measure(home, "evidence", "r-0", *player, "--output=-", output=out)
        found[name] = f"{cost}, a file of {out.stat().st_size / 1e6:.1f} MB"
    with open_home(home) as opened:
        add_user(opened, "ops", "admin", "bench")
        rounds = [f"r-{number}" for number in range(ROUNDS_IN_A_FILE)]
        open_dispute(opened, id_ := new_id("D"), "p-0", "I won.", rounds, None, "ops")
    with signed_in(home, "ops") as (url, client):
        return found | {
            "A case file of them all": download(client, f"{url}/disputes/{id_}/case-file.zip"),
            "That player's data": download(client, f"{url}/player.zip?id=p-0"),
        }


def costs(folder: Path, players: int) -> dict[str, str]:
    file, out, everyone = folder / "rounds.jsonl", folder / "out", range(players)

    def imported(name: str, records: list[dict[str, Any]], status: int = 0) -> str:
        file.write_text("".join(f"{json.dumps(one)}\n" for one in records))
        return measure(folder / name, "import", file, "--ruleset", RULES, output=out, status=status)

    files = [folder / f"{player}.jsonl" for player in everyone]
    for player, own_file in enumerate(files):
        own_file.write_text(json.dumps(part(player)))
    by_player = [part(player, number) for player in everyone for number in range(ROUNDS_IN_A_FILE)]
    return {
        "`import`, one whole record": imported("whole", [record(list(map(box, everyone)))]),
        "`import`, a part for each player": imported("parts", list(map(part, everyone))),
        "The same, with everyone paid wrongly": imported(
            "faults", [part(player, short_by=1) for player in everyone], status=1
        ),
        f"`import`, {ROUNDS_IN_A_FILE} such rounds sorted by player": imported("ten", by_player),
        "`verify` of those": measure(folder / "ten", "verify", output=out),
        **for_one_player(folder / "ten", out),
        "`import`, a file for each player": measure(
            folder / "files", "import", *files, "--ruleset", RULES, output=out
        ),
        **post_one_by_one(folder / "posted", players),
        "`verify` of the posts": measure(folder / "posted", "verify", output=out, status=1),
    }


def main() -> None:
    columns = {}
    for players in sizes(500, 5000):
        with TemporaryDirectory() as folder:
            columns[f"{players:,} players"] = costs(Path(folder), players)
    print_table(columns)


if __name__ == "__main__":
    main()

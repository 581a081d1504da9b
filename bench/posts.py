"""Single rounds posted to `cutcard serve`, by one client and by eight at once, on both databases.

Each client sends its next round when it has the verdict on the last. The clients, the server and
PostgreSQL share the machine.

Usage: python bench/posts.py [ROUNDS]   (for eight clients. One client posts a quarter as many)
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import history
from measuring import CUTCARD, median_and_95th, print_rows, signed_in
from speed import on_postgres

CLIENTS = 8
ROUNDS_TO_WARM_UP = 40
TOKEN_OPTIONS = "--scope", "post", "--source", "north"


def cutcard(home: Path, *arguments: str) -> str:
    return subprocess.check_output([CUTCARD, "--home", home, *arguments, "--json"], text=True)


def post_each(url: str, token: str, rounds: Sequence[bytes]) -> list[float]:
    """Post the rounds one after another, and return the seconds that each took."""
    seconds, headers = [], {"Authorization": f"Bearer {token}"}
    with closing(HTTPConnection(url.removeprefix("http://"))) as connection:
        for line in rounds:
            started = time.perf_counter()
            connection.request("POST", "/api/v1/rounds", b"[%s]" % line, headers)
            reply = json.load(connection.getresponse())
            seconds.append(time.perf_counter() - started)
            verdicts = [(one["round"], one["verdict"]) for one in reply.get("verdicts", ())]
            if verdicts != [(json.loads(line)["round"], "verified")] or reply["recorded"] != 1:
                sys.exit(f"A round was not recorded and verified: {reply}")
    return seconds


def post_together(url: str, token: str, rounds: Sequence[bytes], clients: int) -> dict[str, str]:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        shares = [pool.submit(post_each, url, token, rounds[n::clients]) for n in range(clients)]
        seconds = [taken for share in shares for taken in share.result()]
    rate = len(rounds) / (time.perf_counter() - started)
    return {"Posts a second": f"{rate:.1f}", **median_and_95th(seconds)}


def measure(home: Path, rounds: Sequence[bytes]) -> Iterator[tuple[str, dict[str, str]]]:
    cutcard(home, "user", "add", "ops", "--role", "admin")
    token = json.loads(cutcard(home, "token", "add", "game", *TOKEN_OPTIONS))["token"]
    first, timed = rounds[:ROUNDS_TO_WARM_UP], rounds[ROUNDS_TO_WARM_UP:]
    alone = len(timed) // 5
    with signed_in(home, "ops") as (url, _):
        post_together(url, token, first, CLIENTS)
        yield "1 client", post_together(url, token, timed[:alone], 1)
        yield f"{CLIENTS} clients", post_together(url, token, timed[alone:], CLIENTS)
    result = json.loads(cutcard(home, "verify"))
    if result["verified"] != len(rounds) or not result["intact"]:
        sys.exit(f"Not every round verified: {result}")


def main(rounds: int = 2000) -> None:
    os.environ.pop("CUTCARD_DATABASE_URL", None)
    rows = {}
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "rounds.jsonl")
        history.write(ROUNDS_TO_WARM_UP + rounds // 4 + rounds, file)
        for name, database in ("SQLite", nullcontext), ("PostgreSQL", on_postgres):
            with database():
                for clients, row in measure(Path(scratch, name), file.read_bytes().splitlines()):
                    rows[f"{name}, {clients}"] = row
    print_rows(rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

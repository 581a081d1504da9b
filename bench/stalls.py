"""How cost grows with tables, conflicts and corrections, and who waits for a large correction.

Usage: python bench/stalls.py [ROUNDS]
"""

import json
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import OpenerDirector, Request

import history
from measuring import CUTCARD, cost_of, print_table, signed_in, sizes

ACCEPTS = 6
HAND = {"cards": ["KH", "QD"], "actions": ["stand"], "stake": "10", "paid": "20"}
WIN = {
    "ruleset": "five-box",
    "currency": "EUR",
    "dealer": ["TS", "8H"],
    "boxes": [{"box": 1, "player": "p", "bet": "10", "hands": [HAND]}],
}


def seconds_of(home: Path, *arguments: object, status: int = 0) -> str:
    cost = cost_of([CUTCARD, "--home", home, *arguments], home.with_name("out"), status)
    return f"{cost.seconds:.1f} s"


def write_rounds(path: Path, rounds: Iterable[object]) -> Path:
    path.write_text("".join(f"{json.dumps(round_)}\n" for round_ in rounds))
    return path


def growth(folder: Path, size: int) -> dict[str, str]:
    folder.mkdir()
    figures, file = {}, folder / "file"
    write_rounds(file, (WIN | {"round": f"r{n}", "table": f"t{n}"} for n in range(size)))
    figures["`import`, a table for each round"] = seconds_of(folder / "tables", "import", file)

    for amount, status in (1, 0), (2, 1):
        rows = (
            f"d{n},2026-03-01T20:00:00Z,p{n % 500},deposit,{amount},EUR,\n" for n in range(size)
        )
        file.write_text("transaction,time,player,type,amount,currency,round\n" + "".join(rows))
        took = seconds_of(folder / "deposits", "import", file, status=status)
    figures["`import`, deposits that all conflict"] = took

    home = folder / "home"
    history.write(size, played := folder / "played.jsonl")
    seconds_of(home, "import", played)
    figures["`verify`"] = seconds_of(home, "verify")
    with played.open() as lines:
        first = [json.loads(line) for line in islice(lines, ACCEPTS)]
    for round_ in first:
        write_rounds(file, [round_ | {"time": "2026-01-01T00:00:00Z"}])
        seconds_of(home, "import", file, status=1)
        seconds_of(home, "accept", round_["round"], "--reason", "resettled")
    figures[f"`verify`, once its first {ACCEPTS} rounds are resettled"] = seconds_of(home, "verify")
    return figures | beside_a_retraction(home, played)


def beside_a_retraction(home: Path, played: Path) -> dict[str, str]:
    """Retract every round while one client posts without a pause and another reads pages."""
    command = [CUTCARD, "--home", home]
    seconds_of(home, "user", "add", "reader", "--role", "viewer")
    issued = subprocess.check_output([*command, "token", "add", "games", "--scope=post", "--json"])
    headers = {"Authorization": f"Bearer {json.loads(issued)['token']}"}
    with signed_in(home, "reader") as (url, browser), ThreadPoolExecutor(3) as others:
        retraction = others.submit(seconds_of, home, "retract", played.name, "--reason", "wrong")
        posts, pages = [], []

        def post() -> None:
            for number in count():
                body = json.dumps([WIN | {"round": f"posted-{number}"}]).encode()
                posts.append(_timed(browser, Request(f"{url}/api/v1/rounds", body, headers)))
                if retraction.done():
                    return

        posting = others.submit(post)
        while not retraction.done():
            pages.append(_timed(browser, Request(f"{url}/rounds")))
        posting.result()
        return {
            "`retract` of every round, beside posts and pages": retraction.result(),
            "The slowest page meanwhile": f"{max(pages):.1f} s",
            "The slowest post meanwhile": f"{max(posts):.1f} s",
        }


def _timed(browser: OpenerDirector, request: Request) -> float:
    started = time.perf_counter()
    with browser.open(request) as response:
        response.read()
    return time.perf_counter() - started


def main() -> None:
    (size,) = sizes(20_000)
    with TemporaryDirectory() as folder:
        print_table({f"{n:,}": growth(Path(folder) / str(n), n) for n in (size // 10, size)})


if __name__ == "__main__":
    main()

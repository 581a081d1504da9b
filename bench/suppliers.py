"""Time and peak memory of `check` on suppliers' own files, each of which is on one line.

Usage: python bench/suppliers.py [MEGABYTES]
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import CUTCARD, cost_of, print_rows, sizes

sys.path.append(str(Path(__file__).parent.parent))

from tests.support.evolution import envelope, flattened, sample_games
from tests.support.supplier_files import STAKE_SEED, liqd_bet, liqd_capture, stake_bet

SUPPLIERS_ROUNDS = 10_000
NOT_READ = "x" * 1500  # Real exports are mostly fields that an audit has no use for.

MAPPING = """
rounds = "export.games"
constants = { ruleset = "stake", currency = "EUR" }
round = { round = "id", time = "at", player = "user", dealer = "dealer" }
box = { bet = "wager" }
hand = { cards = "cards", actions = "moves", stake = "wager", paid = "win" }
"""


def mapped_rounds() -> Iterator[dict[str, object]]:
    """Stake's plain bets under other names, so that the cards are fair and the verdicts known."""
    for bet in map(stake_bet, count()):
        state = bet["stateBlackjack"]
        (hand, *split), dealer = state["player"], state["dealer"][0]["cards"]
        if not split and "double" not in hand["actions"] and not state.get("insurance"):
            yield {
                "id": bet["iid"],
                "at": bet["createdAt"],
                "user": f"p-{bet['nonce'] // 40 % 5000}",
                "dealer": _cards(dealer),
                "cards": _cards(hand["cards"]),
                "moves": " ".join(word for word in hand["actions"] if word in ("hit", "stand")),
                "wager": 10,
                "win": round(10 * bet["payout"] / bet["amount"]),
                "trace": NOT_READ,
            }


def evolutions_games() -> Iterator[dict[str, object]]:
    """The example's games that verify, over and over. Tables change often, as the cards repeat."""
    for number, game in enumerate(cycle(sample_games()[:7])):
        yield game | {"id": f"{number:024x}", "table": {"id": f"t-{number // 70}"}}


def _cards(numbers: list[int]) -> str:
    return " ".join("23456789TJQKA"[number // 4] + "DHSC"[number % 4] for number in numbers)


def _element(round_: dict[str, object]) -> str:
    return f"<games>{''.join(f'<{key}>{value}</{key}>' for key, value in round_.items())}</games>"


def write(path: Path, start: str, rounds: Iterable[str], between: str, end: str, size: int) -> None:
    with path.open("w") as file:
        written = file.write(start)
        for number, round_ in enumerate(rounds):
            written += file.write((between if number else "") + round_)
            if written >= size:
                break
        file.write(end)


def check(file: Path, *options: object) -> dict[str, str]:
    """Fails unless every round is verified."""
    out = file.with_name("out")
    cost = cost_of([CUTCARD, "check", file, *options], out)
    if not (verified := re.search(r"([\d,]+) rounds: \1 verified", out.read_text())):
        sys.exit(out.read_text()[-2000:])
    return {
        "File": f"{file.stat().st_size / 1e6:.0f} MB",
        "Rounds": verified[1],
        "Time": f"{cost.seconds:.0f} s",
        "Memory": f"{cost.peak_bytes / 1e6:.0f} MB",
    }


def main() -> None:
    size, rows = sizes(500)[0] * 10**6, {}
    with TemporaryDirectory() as folder:
        file, mapping, seeds = (Path(folder) / name for name in ("file", "mapping", "seeds"))
        mapping.write_text(MAPPING)
        seeds.write_text(STAKE_SEED)
        write(file, '{"export":{"games":[', map(json.dumps, mapped_rounds()), ",", "]}}", size)
        rows["JSON, by a mapping"] = check(file, "--mapping", mapping)
        write(file, "<export>", map(_element, mapped_rounds()), "", "</export>", size)
        rows["XML, by a mapping"] = check(file, "--mapping", mapping)
        start, end = json.dumps(envelope([None])).split("null")
        write(file, start, map(json.dumps, evolutions_games()), ",", end, size)
        rows["Evolution, in an envelope"] = check(file)
        bets = (json.dumps(flattened([game]))[1:-1] for game in evolutions_games())
        write(file, "[", bets, ",", "]", size // 5)
        rows["Evolution, flattened"] = check(file)
        file.write_text(json.dumps(list(map(stake_bet, range(SUPPLIERS_ROUNDS)))))
        rows["Stake, with its seed"] = check(file, "--seeds", seeds)
        file.write_text(json.dumps(liqd_capture(map(liqd_bet, range(SUPPLIERS_ROUNDS)))))
        rows["LIQD"] = check(file)
    print_rows(rows)


if __name__ == "__main__":
    main()

"""Write a history whose rounds have about 14 events, as the stock application's do.

Nine tables play in turn, three `five-box` and six `chips`, with a time on each decision. Every
round is dealt afresh. With `--faulty`, each round pays its first hand one unit too much.

Usage: python bench/history.py ROUNDS FILE [--first NUMBER] [--faulty]
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from random import Random

from year import PLAYERS, START, Round

from domain.rounds.fold import fold
from domain.table.account import Account
from domain.table.table import Table
from importers.history.json_format import history_json
from importers.rulesets.loading import game
from service.simulation.players import Players, round_events

TABLES = ("five-box", "chips", "chips") * 3
ROUNDS_PER_SESSION = 40
ROUNDS_PER_SHIFT = 9000  # Each shift starts with new shoes, so shifts can be dealt side by side.


def _dealt(name: str, seed: str, is_faulty: bool) -> Iterator[Round]:
    rules, random = game(name), Random(seed)
    table = Table("t", rules, random.randbytes)
    table.open(START)
    players = Players(table, [Account(str(seat), table.currency) for seat in range(4)], random)
    for _ in count():
        record = fold(round_events(players.play_round(START)))
        hand = record.boxes[0].hands[0]
        hand.paid += is_faulty * 10 ** record.boxes[0].currency.digits
        yield history_json(record, rules)


def _timed(box: Round, player: str, at: str) -> Round:
    """Give the box to this player, and put a time on each of its decisions."""
    hands = [
        hand | {"actions": [action | {"at": at} for action in hand["actions"]]}
        for hand in box["hands"]
    ]
    return box | {"player": player, "hands": hands}


def _shift(is_faulty: bool, span: tuple[int, int]) -> str:
    tables = [_dealt(name, f"{span[0]}/{table}", is_faulty) for table, name in enumerate(TABLES)]
    lines = []
    for number in range(*span):
        turn, table = divmod(number, len(TABLES))
        dealt, at = next(tables[table]), (START + timedelta(seconds=20 * turn)).isoformat()
        seated = Random(f"{table}/{turn // ROUNDS_PER_SESSION}").sample(range(PLAYERS), 4)
        boxes = [_timed(box, f"p-{seated[int(box['player'])]}", at) for box in dealt["boxes"]]
        own = {"round": f"r-{number}", "source": "north", "table": f"t{table}", "time": at}
        shoe = f"{span[0]}.{dealt['shoe']}"
        lines.append(json.dumps(dealt | own | {"shoe": shoe, "boxes": boxes}) + "\n")
    return "".join(lines)


def write(rounds: int, path: Path, first: int = 0, is_faulty: bool = False) -> None:
    spans = pairwise([*range(first, first + rounds, ROUNDS_PER_SHIFT), first + rounds])
    with path.open("w") as file, ProcessPoolExecutor() as pool:
        file.writelines(pool.map(partial(_shift, is_faulty), spans))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("rounds", type=int)
    parser.add_argument("path", type=Path)
    parser.add_argument("--first", type=int, default=0, help="the number of the first round")
    parser.add_argument("--faulty", action="store_true", dest="is_faulty")
    write(**vars(parser.parse_args()))

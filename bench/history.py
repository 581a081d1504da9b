"""Write a history whose rounds have about 14 events, as the stock application's do.

Three tables play in turn, one `five-box` and two `chips`, with a time on each decision. Each deals
its 5,000 rounds again and again, under a new name and to other players.

Usage: python bench/history.py ROUNDS FILE
"""

import json
import sys
from datetime import timedelta
from functools import cache
from pathlib import Path
from random import Random

from year import PLAYERS, START, Round

from domain.rounds.fold import fold
from domain.table.account import Account
from domain.table.table import Table
from importers.history.json_format import history_json
from importers.rulesets.loading import game
from service.simulation.players import Players, round_events

TABLES = ("five-box", "chips", "chips")
ROUNDS_DEALT = 5000
ROUNDS_PER_SESSION = 40


@cache
def _dealt(number: int) -> list[Round]:
    rules, random = game(TABLES[number]), Random(number)
    table = Table("t", rules, random.randbytes)
    table.open(START)
    players = Players(table, [Account(str(seat), table.currency) for seat in range(4)], random)
    rounds = []
    for _ in range(ROUNDS_DEALT):
        events = round_events(players.play_round(START))
        rounds.append(history_json(fold(events), rules))
    return rounds


def _timed(box: Round, player: str, at: str) -> Round:
    """Give the box to this player, and put a time on each of its decisions."""
    hands = [
        hand | {"actions": [action | {"at": at} for action in hand["actions"]]}
        for hand in box["hands"]
    ]
    return box | {"player": player, "hands": hands}


def write(rounds: int, path: Path) -> None:
    with path.open("w") as file:
        for number in range(rounds):
            turn, table = divmod(number, len(TABLES))
            again, index = divmod(turn, ROUNDS_DEALT)
            dealt, at = _dealt(table)[index], (START + timedelta(seconds=20 * turn)).isoformat()
            seated = Random(f"{table}/{turn // ROUNDS_PER_SESSION}").sample(range(PLAYERS), 4)
            boxes = [_timed(box, f"p-{seated[int(box['player'])]}", at) for box in dealt["boxes"]]
            own = {"round": f"r-{number}", "source": "north", "table": f"t{table}.{again}"}
            file.write(json.dumps(dealt | own | {"time": at, "boxes": boxes}) + "\n")


if __name__ == "__main__":
    write(int(sys.argv[1]), Path(sys.argv[2]))

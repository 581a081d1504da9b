"""Write a year of an operator's play: round history, and a wallet statement for its last days.

Each table plays a few thousand rounds, which are then dealt out again to other players.
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

from msgspec.structs import replace

from domain.rounds.fold import fold
from domain.table.account import Account
from domain.table.table import Table
from importers.history.json_format import history_json
from importers.rulesets.loading import game
from service.simulation.players import Players, round_events

START = datetime(2025, 1, 1, tzinfo=UTC)
TABLES = 20
PLAYERS = 10_000
REGULAR = "p-0"  # Sits at one table all year.
ROUNDS_PER_SESSION = 40
SHARE_IN_THE_STATEMENT = 0.02

Round = dict[str, Any]


def _played(**settings: Any) -> list[Round]:
    """Play rounds that declare `five-box`, at a table that really uses these settings."""
    declared, random = game("five-box"), Random(1)
    table = Table("t", replace(declared, **settings), random.randbytes)
    table.open(START)
    players = Players(table, [Account(str(seat), table.currency) for seat in range(4)], random)
    rounds = []
    for _ in range(4999):
        record = fold(round_events(players.play_round(START)))
        record.shoe = None
        rounds.append(history_json(record, declared))
    return rounds


def rounds_of_a_year(rounds: int) -> Iterator[Round]:
    """Yield the rounds. From July, five tables pay 6:5. One more hits soft 17 all year."""
    fair, short, soft = _played(), _played(blackjack_pays="6:5"), _played(dealer="hit-soft-17")
    for number in range(rounds):
        turn, table = divmod(number, TABLES)
        played = short if 2 <= table < 7 and number > rounds // 2 else soft if table == 7 else fair
        dealt = played[(turn + 250 * table) % len(played)]
        seated = Random(f"{table}/{turn // ROUNDS_PER_SESSION}").sample(range(1, PLAYERS), 4)
        names = [REGULAR] * 4 if table == 0 else [f"p-{player}" for player in seated]
        at = START + timedelta(seconds=number * 365 * 86_400 // rounds)
        round_ = dealt | {
            "round": f"r-{number}",
            "source": "north" if table < 15 else "south",
            "table": f"t{table}",
            "time": at.isoformat(),
            "currency": "EUR" if table < 15 else "GBP",
            "boxes": [box | {"player": names[int(box["player"])]} for box in dealt["boxes"]],
        }
        if number % 1999 == 0:
            first = round_["boxes"][0]
            hand = {"cards": ["5S", "6D"], "actions": [], "stake": first["bet"]}
            box = {"box": 1, "player": first["player"], "bet": first["bet"], "hands": [hand]}
            round_ |= {"status": "open", "dealer": ["9C"], "boxes": [box]}
        yield round_


def write(rounds: int, history: Path, statement: Path) -> None:
    with history.open("w") as lines, statement.open("w") as sheet:
        sheet.write("transaction,time,player,type,amount,currency,round,source\n")
        for number, round_ in enumerate(rounds_of_a_year(rounds)):
            lines.write(json.dumps(round_) + "\n")
            if number >= rounds * (1 - SHARE_IN_THE_STATEMENT):
                sheet.writelines(_rows(round_, takes_twice=number % 97 == 0))


def _rows(round_: Round, takes_twice: bool) -> Iterator[str]:
    """Yield the wallet's rows for a round, as lines of CSV."""
    for box in round_["boxes"]:
        bets = [*box["hands"], *(box[name] for name in ("pairs", "insurance") if name in box)]
        staked, paid = (sum(Decimal(bet.get(key, 0)) for bet in bets) for key in ("stake", "paid"))
        moves = [("bet", staked)] * (1 + takes_twice) + [("win", paid)] * bool(paid)
        for number, (type_, amount) in enumerate(moves):
            transaction = f"{round_['round']}.{box['box']}.{number}"
            yield (
                f"{transaction},{round_['time']},{box['player']},{type_},{amount},"
                f"{round_['currency']},{round_['round']},{round_['source']}\n"
            )

"""The cost of rounds that all have a fault, against that of clean rounds like them.

Usage: python bench/faults.py [ROUNDS]
"""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import timedelta
from itertools import islice, repeat
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from measuring import CUTCARD, cost_of, print_rows, sizes
from msgspec.structs import replace
from year import PLAYERS, START

from domain.cards import DECK
from domain.rounds.fold import fold
from domain.rounds.record import Decision, RoundRecord
from domain.table.account import Account
from domain.table.table import Table
from importers.history.json_format import history_json
from importers.rulesets.loading import game
from replay.referee.referee import judge
from service.simulation.players import Players, round_events


class History(NamedTuple):
    """How to deal rounds of one box. Each has a shoe of its own, so that it can be stacked."""

    game: str = "five-box"
    top: str = ""  # The box's card, the hole card, the box's card and the up card. `?` is any.
    really: tuple[tuple[str, str], ...] = ()  # Settings in which the table departs from its game.
    declared: str = ""  # The ruleset that the file names, if not the game's.
    error: str = ""  # Made in each record: "payout", "decision" or "wallet".
    has_statement: bool = False

    @property
    def is_faulty(self) -> bool:
        return bool(self.really or self.declared or self.error or self.top.count("KH") > 1)


_BLACKJACK, _SOFT_17 = History(top="AS ? KH ?"), History(top="? AS ? 6H")
_WALLET = History(has_statement=True)
FAULTS = {  # The clean history, and the faulty one.
    "A wrong amount": (History(), History(error="payout")),
    "Blackjack paid 6:5": (_BLACKJACK, _BLACKJACK._replace(really=(("blackjack_pays", "6:5"),))),
    "The dealer hits soft 17": (_SOFT_17, _SOFT_17._replace(really=(("dealer", "hit-soft-17"),))),
    "The wrong ruleset": (History(), History(declared="chips")),
    "A card too many": (History("chips", "KH ? KD ?"), History("chips", "KH ? KH ?")),
    "An illegal decision": (History(), History(error="decision")),
    "The wallet took too much": (_WALLET, _WALLET._replace(error="wallet")),
}


def _records(history: History) -> Iterator[RoundRecord]:
    random, top = Random(1), history.top.split()
    others = [card for card in DECK if card not in top]

    def stack(*_: object) -> list[str]:
        cards = random.sample(others, 40)
        return [cards.pop() if card == "?" else card for card in top] + cards

    rules = replace(game(history.game), boxes=1, cut_card=0, **dict(history.really))
    declared = game(history.declared or history.game)
    table = Table("t", rules, random.randbytes, stack)
    table.open(START)
    players = Players(table, [Account("p", table.currency)], random)
    while True:
        events = round_events(players.play_round(START))
        if (history.really or history.declared) and not judge(events, declared).verdict.findings:
            continue
        record = fold(events)
        hand = record.boxes[0].hands[0]
        if history.error == "payout":
            hand.paid += 100
        elif history.error == "decision":
            hand.decisions[:0] = [Decision("stand")] * 2
        yield record


def write(history: History, rounds: int, folder: Path) -> list[Path]:
    """Write the rounds, and their wallet statement if they have one. Return the files."""
    random, declared = Random(2), game(history.declared or history.game)
    lines, rows = [], ["transaction,time,player,type,amount,currency,round,source\n"]
    for number, record in enumerate(islice(_records(history), rounds)):
        record.round, record.source, record.table = f"r-{number}", "north", f"t{number % 9}"
        record.time = at = START + timedelta(seconds=2 * number)
        (box,) = record.boxes
        box.player = f"p-{random.randrange(PLAYERS)}"
        lines.append(json.dumps(history_json(record, declared)) + "\n")
        taken = box.staked_in_all + 100 * (history.error == "wallet")
        for type_, amount in ("bet", taken), ("win", box.paid_in_all):
            money = f"{box.currency.format(amount)},{box.currency.code}"
            row = f"{number},{at.isoformat()},{box.player},{type_},{money},{record.round},north\n"
            rows += [row] * bool(amount)
    folder.mkdir()
    files = {folder / "rounds.jsonl": lines, folder / "wallet.csv": rows}
    for path, text in files.items():
        path.write_text("".join(text))
    return list(files)[: 1 + history.has_statement]


def seconds_for(history: History, rounds: int, files: list[Path]) -> dict[str, float]:
    folder = files[0].parent
    cutcard, out = [CUTCARD, "--home", folder / "home"], folder / "out"
    imported = 0.0
    for file in files:
        status = history.is_faulty and file == files[-1]
        imported += cost_of([*cutcard, "import", file], out, int(status)).seconds
    verified = cost_of([*cutcard, "verify", "--workers", 1, "--json"], out, int(history.is_faulty))
    if json.loads(out.read_text())["faults" if history.is_faulty else "verified"] != rounds:
        sys.exit(out.read_text())
    return {"`import`": imported, "`verify --workers 1`": verified.seconds}


def _in_words(faulty: float, clean: float) -> str:
    return f"{faulty / clean:.1f} times ({faulty:.1f} s against {clean:.1f} s)"


def main() -> None:
    (rounds,) = sizes(10_000)
    histories = list(dict.fromkeys(history for pair in FAULTS.values() for history in pair))
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number)) for number in range(len(histories))]
        with ProcessPoolExecutor() as pool:
            written = list(pool.map(write, histories, repeat(rounds), folders))
        seconds = {
            history: seconds_for(history, rounds, files)
            for history, files in zip(histories, written, strict=True)
        }
    print_rows(
        {
            name: {
                command: _in_words(seconds[faulty][command], base)
                for command, base in seconds[clean].items()
            }
            for name, (clean, faulty) in FAULTS.items()
        }
    )


if __name__ == "__main__":
    main()

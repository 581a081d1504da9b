"""Fill a sandbox with both games, and with the history of a game server that has faults."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from msgspec.structs import replace

from domain.account import Account
from domain.errors import CutcardError
from domain.fold import fold
from domain.rules import PairOdds
from domain.streams import ROUND_PREFIX
from domain.table.table import Table
from importers.files import open_reading
from importers.history import history_json
from importers.reading import Options
from importers.rulesets import game
from projections.rounds import locate
from service.home import Home, now
from service.importing import importing
from service.players import Players
from service.simulating import Simulation, simulate

SOURCE = "demo-supplier"
HISTORY_FILE = "demo-history.jsonl"
ROUNDS_PER_TABLE = 60

_SEED = 22
_BETWEEN_ROUNDS = timedelta(seconds=50)

# Every table declares `five-box`. These are the rules that each one really plays.
_REALLY_PLAYS: dict[str, dict[str, Any]] = {
    "north": {},
    "east": {"blackjack_pays": "6:5"},
    "south": {"dealer": "hit-soft-17"},
    "west": {"pairs": PairOdds("6:1", "12:1", "25:1"), "insurance_pays": "1:1"},
}


def fill(home: Home) -> None:
    """Does nothing to a home that it has filled before."""
    with home.views.current() as connection:
        if locate(connection, "north-1", SOURCE):
            return
        for name in ("five-box", "chips"):
            simulate(home, connection, Simulation(ROUNDS_PER_TABLE, game(name), _SEED))
    history = _write_history(home.path / HISTORY_FILE)
    with importing(home) as importer, open_reading(history, Options(), _fail) as reading:
        importer.add(reading, _fail)


def _fail(problem: object) -> None:
    raise CutcardError(f"The demo's own history did not read back: {problem}")


def _write_history(path: Path) -> Path:
    start = now().replace(microsecond=0) - ROUNDS_PER_TABLE * _BETWEEN_ROUNDS
    tables = [_history_of(table, start) for table in _REALLY_PLAYS]
    with path.open("w", encoding="utf-8") as file:
        for at_once in zip(*tables, strict=True):
            file.writelines(json.dumps(round_) + "\n" for round_ in at_once)
    return path


def _history_of(name: str, start: datetime) -> Iterator[dict[str, Any]]:
    declared, random = game("five-box"), Random(f"{_SEED}-{name}")
    table = Table(name, replace(declared, **_REALLY_PLAYS[name]), random.randbytes)
    table.open(start)
    accounts = [Account(f"p-{number}", table.currency) for number in range(101, 107)]
    players = Players(table, accounts, random)
    for number in range(ROUNDS_PER_TABLE):
        entries = players.play_round(start + number * _BETWEEN_ROUNDS)
        record = fold([x.event for x in entries if x.originator_id.startswith(ROUND_PREFIX)])
        record.source = SOURCE
        yield history_json(record, declared)

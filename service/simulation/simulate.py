"""Play rounds at a built-in table of a sandbox home."""

import secrets
from dataclasses import dataclass
from itertools import count
from random import Random

from sqlalchemy import Connection

from domain.errors import CutcardError
from domain.events import RoundOpened
from domain.progress import Progress
from domain.rules import Ruleset
from domain.streams import Entry
from domain.table.shuffler import RandomBytes
from domain.table.table import Table
from importers.rulesets.loading import game
from projections.queries.selection import select_rounds, start_selection
from service.core.home import Home, now
from service.play import tables
from service.play.games import DEFAULT_GAME
from service.simulation.players import Players, bet_sizes

ROUNDS_PER_BATCH = 500


@dataclass(frozen=True)
class Simulation:
    """What to simulate."""

    rounds: int
    rules: Ruleset | None = None
    seed: int | None = None  # Stands in for the secure generator, so that a run can be repeated.
    players: int = 4
    table: str | None = None
    keep_shoe: bool = False  # Leaves the last shoe in play, with its seed secret.


def simulate(
    home: Home, connection: Connection, simulation: Simulation, progress: Progress | None = None
) -> Table:
    """Play and record the rounds. They become the selection on `connection`."""
    if not home.is_sandbox:
        raise CutcardError(f"The home {home.path} is not a sandbox.")
    table = _table_for(home, simulation)
    names = (f"sim-{number}" for number in range(1, simulation.players + 1))
    accounts = [tables.load_account(home, name, table.currency) for name in names]
    players = Players(table, accounts, Random(simulation.seed))
    start_selection(connection)
    for done in range(0, simulation.rounds, ROUNDS_PER_BATCH):
        batch = min(ROUNDS_PER_BATCH, simulation.rounds - done)
        entries: list[Entry] = []
        for _ in range(batch):
            entries += players.play_round(now())
        if (
            done + batch == simulation.rounds
            and table.shuffler.in_play
            and not simulation.keep_shoe
        ):
            entries += table.retire_shoe("the simulation is over", now())
        tables.record(home, table, entries, in_bulk=True)
        opened = (entry.event for entry in entries if type(entry.event) is RoundOpened)
        rounds = [(place, event.source, event.round) for place, event in enumerate(opened, done)]
        select_rounds(connection, rounds)
        home.views.catch_up()
        if progress:
            progress(done + batch, simulation.rounds)
    home.views.refresh(connection)
    return table


def _table_for(home: Home, simulation: Simulation) -> Table:
    """Load the table that the simulation names, or open a new one."""
    name = simulation.table
    if name is None:
        name = next(f"t{number}" for number in count(1) if tables.is_free(home, f"t{number}"))
    random_bytes: RandomBytes = secrets.token_bytes
    if simulation.seed is not None:
        # With the journal's length, so that a second run cannot draw a seed that is known.
        random_bytes = Random(f"{simulation.seed}/{home.journal.last_position()}").randbytes
    if not tables.has_table(home, name):
        rules = simulation.rules or game(DEFAULT_GAME)
        bet_sizes(rules)  # Rules that cannot be simulated should not leave a table behind.
        return tables.open_table(home, name, rules, random_bytes)
    table = tables.load_table(home, name, random_bytes)
    tables.require_unreserved(table)
    if simulation.rules not in (None, table.rules):
        raise CutcardError(f"Table {name} plays {table.rules.name}, and cannot change its rules.")
    return table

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
    rounds: int
    rules: Ruleset | None = None
    seed: int | None = None  # Stands in for the secure generator, so that a run can be repeated.
    players: int = 4
    table: str | None = None
    keep_shoe: bool = False


def simulate(
    home: Home, connection: Connection, plan: Simulation, progress: Progress | None = None
) -> Table:
    """The rounds played become the selection on `connection`."""
    if not home.is_sandbox:
        raise CutcardError(f"The home {home.path} is not a sandbox.")
    table = _table_for(home, plan)
    names = (f"sim-{number}" for number in range(1, plan.players + 1))
    accounts = [tables.resume_account(home, name, table.currency) for name in names]
    seated = Players(table, accounts, Random(plan.seed))
    start_selection(connection)
    for done in range(0, plan.rounds, ROUNDS_PER_BATCH):
        batch = min(ROUNDS_PER_BATCH, plan.rounds - done)
        entries: list[Entry] = []
        for _ in range(batch):
            entries += seated.play_round(now())
        if done + batch == plan.rounds and table.shuffler.in_play and not plan.keep_shoe:
            entries += table.retire_shoe("the simulation is over", now())
        tables.record(home, table, entries)
        opened = (entry.event for entry in entries if type(entry.event) is RoundOpened)
        select_rounds(connection, [(n, x.source, x.round) for n, x in enumerate(opened, done)])
        home.views.catch_up()
        if progress:
            progress(done + batch, plan.rounds)
    home.views.refresh(connection)
    return table


def _table_for(home: Home, plan: Simulation) -> Table:
    name = plan.table
    if name is None:
        name = next(f"t{number}" for number in count(1) if tables.is_free(home, f"t{number}"))
    random_bytes: RandomBytes = secrets.token_bytes
    if plan.seed is not None:
        # With the journal's length, so that a second run cannot draw a seed that is known.
        random_bytes = Random(f"{plan.seed}/{home.journal.last_position()}").randbytes
    if not tables.has_table(home, name):
        rules = plan.rules or game(DEFAULT_GAME)
        bet_sizes(rules)  # Rules that cannot be simulated should not leave a table behind.
        return tables.open_table(home, name, rules, random_bytes)
    table = tables.resume_table(home, name, random_bytes)
    tables.require_nobodys(table)
    if plan.rules not in (None, table.rules):
        raise CutcardError(f"Table {name} plays {table.rules.name}, and cannot change its rules.")
    return table

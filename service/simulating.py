"""Play rounds at the built-in table of a sandbox home."""

from random import Random

from sqlalchemy import Connection

from domain.account import Account
from domain.errors import CutcardError
from domain.events import RoundOpened
from domain.rules import Ruleset
from domain.streams import TABLE_SOURCE, Entry, round_stream
from domain.table.table import round_name
from projections.selection import select_rounds, start_selection
from projections.views import Progress
from service.home import Home, now
from service.players import Players, seeded_table

ROUNDS_PER_BATCH = 500


def simulate(
    home: Home,
    connection: Connection,
    rules: Ruleset,
    rounds: int,
    seed: int,
    players: int = 4,
    progress: Progress | None = None,
) -> str:
    """Returns the name of the table. Its rounds become the selection on `connection`."""
    if not home.is_sandbox:
        raise CutcardError(f"The home {home.path} is not a sandbox.")
    journal, random = home.journal, Random(seed)
    table = seeded_table(_unused_table_name(home), rules, random)
    accounts = [Account(f"sim-{number}", table.currency) for number in range(1, players + 1)]
    for account in accounts:
        account.resume(journal.last_entry(account.stream))
    seated = Players(table, accounts, random)
    start_selection(connection)
    for done in range(0, rounds, ROUNDS_PER_BATCH):
        batch = min(ROUNDS_PER_BATCH, rounds - done)
        entries: list[Entry] = journal.adoption_of(rules)
        for _ in range(batch):
            entries += seated.play_round(now())
        journal.append(entries)
        opened = [entry.originator_id for entry in entries if type(entry.event) is RoundOpened]
        select_rounds(connection, opened)
        home.views.catch_up()
        if progress:
            progress(done + batch, rounds)
    return table.name


def _unused_table_name(home: Home) -> str:
    number = 1
    while home.journal.last_entry(round_stream(TABLE_SOURCE, round_name(f"t{number}", 1))):
        number += 1
    return f"t{number}"

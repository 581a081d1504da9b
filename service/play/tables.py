"""Load and save built-in tables: their events in the journal, their seeds in the private store."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from eventsourcing.application import AggregateNotFoundError

from domain.errors import CutcardError, RefusedError
from domain.events import ShoeCommitted, ShoeRetired
from domain.money import Currency
from domain.rounds.fold import opening_of
from domain.rules import Ruleset
from domain.streams import (
    TABLE_PREFIX,
    TABLE_SOURCE,
    Entry,
    round_stream,
    shoe_stream,
    table_stream,
)
from domain.table.account import Account
from domain.table.round import Round, project_round
from domain.table.shoe import SeedsOf, Shoe, project_shoe
from domain.table.shuffle import commitment_to
from domain.table.shuffler import RandomBytes
from domain.table.state import TableState, project_account, project_table
from domain.table.table import Table, round_name
from journal.free_text import FreeText, keep
from journal.journal import StaleWriteError
from service.core.home import Home, now
from service.core.reasons import read_reason
from service.core.retry import retry_if_stale
from service.rounds.replay import find_round
from service.rounds.replay_json import player_seeds_json

_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,31}")


def has_table(home: Home, name: str) -> bool:
    return bool(_NAME.fullmatch(name) and home.journal.first_entry(table_stream(name)))


def is_free(home: Home, name: str) -> bool:
    """Say whether a new table may take this name. Imported rounds may have its round ids."""
    prefix = round_stream(TABLE_SOURCE, f"{name}-")
    numbers = (stream.removeprefix(prefix) for stream in home.journal.streams_under(prefix))
    return not has_table(home, name) and not any(number.isdigit() for number in numbers)


def open_table(
    home: Home, name: str, rules: Ruleset, random_bytes: RandomBytes = secrets.token_bytes
) -> Table:
    if not _NAME.fullmatch(name):
        raise CutcardError(f"A table's name is up to 32 letters, digits, - and _, unlike {name!r}.")
    if not is_free(home, name):
        raise CutcardError(f"The journal already has rounds of a table {name}.")
    table = Table(name, rules, random_bytes)
    record(home, table, home.journal.adoption_of(rules) + table.open(now()))
    return table


def load_table(home: Home, name: str, random_bytes: RandomBytes = secrets.token_bytes) -> Table:
    """Load a table with its last round, its shoes and their seeds, ready for a move."""
    return retry_if_stale(lambda: _load_table(home, name, random_bytes, home.private.seeds_of))


def load_account(home: Home, player: str, currency: Currency) -> Account:
    """Load a player's play-money account. One with no events is empty."""
    account, repository = Account(player, currency), home.journal.snapshot_repository
    with suppress(AggregateNotFoundError):
        account.resume(repository.get(account.stream, projector_func=project_account))
    return account


def load_shoe(home: Home, name: str) -> Shoe | None:
    """Load a shoe without its seed. Return None if there is none of that name."""
    try:
        return home.journal.repository.get(shoe_stream(name), projector_func=project_shoe)
    except AggregateNotFoundError:
        return None


def require_unreserved(table: Table) -> None:
    """Refuse a table that is one user's own."""
    if table.player:
        raise CutcardError(f"Table {table.name} is kept for {table.player}, who plays there alone.")


def tables_without_seeds(home: Home) -> Iterator[Table]:
    """Yield every table as anyone may see it, without its seeds."""
    for stream in home.journal.streams_under(TABLE_PREFIX):
        name = stream.removeprefix(TABLE_PREFIX)
        load = partial(_load_table, home, name, secrets.token_bytes, seeds_of=lambda _: {})
        yield retry_if_stale(load)


def record(home: Home, table: Table, entries: Sequence[Entry], in_bulk: bool = False) -> None:
    """Save the entries of a table's commands, keep its new seeds and forget the revealed ones.

    After an error the table is ahead of the journal, and has to be loaded again.
    """
    events = [entry.event for entry in entries]
    if any(type(event) is ShoeCommitted for event in events):
        # First, so that no crash can leave a commitment whose seed is gone.
        seeds = {shoe.commitment: shoe.seed for shoe in table.shuffler.live if shoe.seed}
        home.private.keep_seeds(seeds)
    if in_bulk:
        home.journal.append(entries)
    else:
        home.journal.save(*entries)
    if revealed := [event.seed for event in events if type(event) is ShoeRetired and event.seed]:
        home.private.forget_seeds([commitment_to(bytes.fromhex(seed)) for seed in revealed])


def retire_shoe(
    home: Home, name: str, reason: str, by: str, without_seed: bool = False, and_next: bool = False
) -> list[Entry]:
    table = load_table(home, name)
    entries = table.retire_shoe(reason, now(), by, without_seed=without_seed, and_next=and_next)
    record(home, table, entries)
    return entries


def add_seed(home: Home, name: str, player: str, seed: str, shown: str) -> Table:
    """Mix a player's seed into the next shoe. `shown` is the commitment that they saw."""
    table = load_table(home, name)
    require_unreserved(table)  # Or the operator could choose a shuffle in that user's name.
    record(home, table, table.shuffler.add_seed(player, seed, shown, now()))
    return table


def void_round(home: Home, reference: str, reason: str, by: str, seen: int | None = None) -> Round:
    """Void a round in play. With `seen`, only if the round still has that version."""
    words = FreeText(read_reason(reason, "Voiding a round"))
    with home.views.current() as connection:
        located = find_round(connection, reference)
    opened = opening_of(home.journal.read(located.stream))
    if opened.origin or not opened.table:
        raise RefusedError("void", "void", "only its source can end a round that was imported")
    name = opened.table

    def attempt() -> Round:
        table = load_table(home, name)
        round_ = table.round
        if round_ is None or round_.id != opened.round or round_.is_over:
            raise RefusedError("void", "void", f"round {opened.round} is over")
        if seen not in (None, round_.version):
            raise RefusedError("void", "void", "the round has moved on since you looked")
        entries = table.void(words.hash, now(), by)
        keep(home.private, words, {box.player for box in round_.boxes.values()})
        record(home, table, entries)
        return round_

    return retry_if_stale(attempt)


def shoe_json(table: Table, shoe: Shoe) -> dict[str, Any]:
    return {
        "table": table.name,
        "shoe": shoe.name,
        "state": "next" if shoe is table.shuffler.next else "in-play",
        "commitment": shoe.commitment,
        "cards_dealt": shoe.dealt,
        "player_seeds": player_seeds_json(shoe.player_seeds),
    }


def _load_table(home: Home, name: str, random_bytes: RandomBytes, seeds_of: SeedsOf) -> Table:
    """Load a table from a few short reads, however long it has played.

    Raises StaleWriteError if a move came between the reads, which would mix two moments.
    """
    journal, state = home.journal, _load_state(home, name)
    table = Table(name, journal.ruleset(state.opened.ruleset), random_bytes)
    last_round, its_stream = None, round_stream(TABLE_SOURCE, round_name(name, state.rounds))
    if state.rounds:
        projector = partial(project_round, table.rules)
        last_round = journal.repository.get(its_stream, projector_func=projector)
    account_of = cache(lambda player: load_account(home, player, table.currency))
    table.resume(state, last_round, account_of)
    dealt = last_round.cards_reached if last_round else 0
    table.shuffler.resume(state.shoes, partial(load_shoe, home), seeds_of, dealt)
    if journal.version_of(state.id) != state.version or (
        last_round and journal.version_of(its_stream) != last_round.version
    ):
        raise StaleWriteError
    return table


def _load_state(home: Home, name: str) -> TableState:
    """Project the first event of the table's stream, and then its last."""

    def project_latest(_: TableState | None, latest: Iterable[Entry]) -> TableState | None:
        return project_table(opened, latest)

    journal, stream = home.journal, table_stream(name)
    if _NAME.fullmatch(name):
        with suppress(AggregateNotFoundError):
            opened = journal.repository.get(stream, version=1, projector_func=project_table)
            return journal.snapshot_repository.get(stream, projector_func=project_latest)
    raise CutcardError(f"Unknown table {name!r}. `cutcard shoes` lists the tables.")

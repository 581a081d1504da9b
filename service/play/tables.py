"""Keep built-in tables in a home: their events in the journal, their live seeds in private.db."""

import re
import secrets
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from domain import events as e
from domain.errors import CutcardError, DamagedJournalError, RefusedError
from domain.money import Currency
from domain.rounds.fold import fold, opening_of
from domain.rules import Ruleset
from domain.streams import TABLE_PREFIX, TABLE_SOURCE, Entry, round_stream, table_stream
from domain.table.account import Account
from domain.table.round import Round
from domain.table.shoe import SeedOf, Shoe
from domain.table.shuffle import commitment_to
from domain.table.shuffler import RandomBytes
from domain.table.table import Table, round_name
from journal.journal import StaleWriteError
from service.core.home import Home, now
from service.core.plans import until_it_commits
from service.core.reasons import read_reason
from service.rounds.replay import find_round, player_seeds_json

_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,31}")


def has_table(home: Home, name: str) -> bool:
    return _opening(home, name) is not None


def _opening(home: Home, name: str) -> Entry | None:
    return home.journal.first_entry(table_stream(name)) if _NAME.fullmatch(name) else None


def is_free(home: Home, name: str) -> bool:
    """An export from another home may have brought rounds with this table's names."""
    its_rounds = round_stream(TABLE_SOURCE, f"{name}-")
    taken = (x.removeprefix(its_rounds).isdigit() for x in home.journal.streams_under(its_rounds))
    return not has_table(home, name) and not any(taken)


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


def resume_table(home: Home, name: str, random_bytes: RandomBytes = secrets.token_bytes) -> Table:
    return until_it_commits(lambda: _resume(home, name, random_bytes, home.private.seed_of))


def resume_account(home: Home, player: str, currency: Currency) -> Account:
    account = Account(player, currency)
    return account.resume(home.journal.last_entry(account.stream))


def require_nobodys(table: Table) -> None:
    if table.player:
        raise CutcardError(f"Table {table.name} is kept for {table.player}, who plays there alone.")


def tables_on_view(home: Home) -> Iterator[Table]:
    """Every table as anyone may see it, without its seeds."""
    for stream in home.journal.streams_under(TABLE_PREFIX):
        name = stream.removeprefix(TABLE_PREFIX)
        yield until_it_commits(partial(_resume, home, name, secrets.token_bytes, lambda _: None))


def record(home: Home, table: Table, entries: Sequence[Entry]) -> None:
    """After an error the table is ahead of the journal, and has to be resumed."""
    events = [entry.event for entry in entries]
    if any(type(event) is e.ShoeCommitted for event in events):
        # First, so that no crash can leave a commitment whose seed is gone.
        home.private.keep_seeds({x.commitment: x.seed for x in table.shuffler.live if x.seed})
    home.journal.append(entries)
    if revealed := [x.seed for x in events if type(x) is e.ShoeRetired and x.seed]:
        home.private.forget_seeds([commitment_to(bytes.fromhex(seed)) for seed in revealed])


def retire_shoe(
    home: Home, name: str, reason: str, by: str, without_seed: bool = False, and_next: bool = False
) -> list[Entry]:
    table = resume_table(home, name)
    entries = table.retire_shoe(reason, now(), by, without_seed, and_next)
    record(home, table, entries)
    return entries


def add_seed(home: Home, name: str, player: str, seed: str, shown: str) -> Table:
    table = resume_table(home, name)
    require_nobodys(table)  # Or the operator could choose a shuffle in that user's name.
    record(home, table, table.shuffler.add_seed(player, seed, shown, now()))
    return table


def void_round(home: Home, reference: str, reason: str, by: str, seen: int | None = None) -> Round:
    """`seen` is the round's version when it was taken to be abandoned."""
    reason = read_reason(reason, "Voiding a round")
    with home.views.current() as connection:
        located = find_round(connection, reference)
    opened = opening_of(home.journal.read(located.stream))
    if opened.origin or not opened.table:
        raise RefusedError("void", "void", "only its source can end a round that was imported")
    name = opened.table

    def attempt() -> Round:
        table = resume_table(home, name)
        round_ = table.round
        if round_ is None or round_.id != opened.round or round_.is_over:
            raise RefusedError("void", "void", f"round {opened.round} is over")
        if seen not in (None, round_.version):
            raise RefusedError("void", "void", "the round has moved on since you looked")
        record(home, table, table.void(reason, now(), by))
        return round_

    return until_it_commits(attempt)


def shoe_json(table: Table, shoe: Shoe) -> dict[str, Any]:
    return {
        "table": table.name,
        "shoe": shoe.name,
        "state": "next" if shoe is table.shuffler.next else "in-play",
        "commitment": shoe.commitment,
        "cards_dealt": shoe.dealt,
        "player_seeds": player_seeds_json(shoe.player_seeds),
    }


def _resume(home: Home, name: str, random_bytes: RandomBytes, seed_of: SeedOf) -> Table:
    """From a few short streams, however long the table has played."""
    if (first := _opening(home, name)) is None:
        raise CutcardError(f"Unknown table {name!r}. `cutcard shoes` lists the tables.")
    journal, stream = home.journal, table_stream(name)
    last = journal.last_entry(stream)
    if last is None or not isinstance(first.event, e.TableOpened):
        raise DamagedJournalError(f"The events of {stream} do not start with its opening.")
    state = last.event if isinstance(last.event, e.TableAdvanced) else e.TableAdvanced(0, 1)
    table = Table(name, journal.ruleset(first.event.ruleset), random_bytes)
    table.player = first.event.player
    account_of = cache(lambda player: resume_account(home, player, table.currency))
    events, dealt, last_round = [], 0, round_stream(TABLE_SOURCE, round_name(name, state.rounds))
    if state.rounds:
        events = journal.read(last_round)
        fold(events)  # The engine takes it for granted that they fit.
        dealt = (opening_of(events).cards_before or 0) + sum(type(x) is e.CardDealt for x in events)
    table.resume(last.originator_version, state.rounds, events, account_of)
    table.shuffler.resume(state.shoes, journal.read, seed_of, dealt)
    # A move made between those reads would leave us a table that never was.
    if (journal.version_of(stream), journal.version_of(last_round)) != (table.version, len(events)):
        raise StaleWriteError
    return table

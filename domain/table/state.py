"""The recorded state of a table and of an account, as immutable aggregates."""

from dataclasses import dataclass, replace

from domain.errors import DamagedJournalError
from domain.events import CashierEvent, FundsMoved, TableAdvanced, TableOpened
from domain.streams import Entry, aggregate_projector


@dataclass(frozen=True)
class TableState:
    """What a table's own stream says of it. Its first and last events are enough."""

    id: str  # The name of the stream.
    version: int
    opened: TableOpened
    rounds: int = 0  # Dealt so far.
    shoes: int = 1  # Committed to so far.


def mutate_table(entry: Entry, state: TableState | None) -> TableState:
    """Return the table's state after this entry."""
    stream, version, event = entry.originator_id, entry.originator_version, entry.event
    if state is None:
        if not isinstance(event, TableOpened):
            raise DamagedJournalError(f"The events of {stream} do not start with its opening.")
        return TableState(stream, version, event)
    if isinstance(event, TableAdvanced):
        return replace(state, version=version, rounds=event.rounds, shoes=event.shoes)
    return replace(state, version=version)


@dataclass(frozen=True)
class AccountState:
    """An account's balance. Each of its events carries that, so the last one is a snapshot."""

    id: str  # The name of the stream.
    version: int
    balance: int


def mutate_account(entry: Entry, _: AccountState | None) -> AccountState:
    """Return the account's state after this entry."""
    stream, event = entry.originator_id, entry.event
    if not isinstance(event, CashierEvent | FundsMoved) or event.balance is None:
        raise DamagedJournalError(f"The last event of {stream} has no balance.")
    return AccountState(stream, entry.originator_version, event.balance)


project_table = aggregate_projector(mutate_table)
project_account = aggregate_projector(mutate_account)

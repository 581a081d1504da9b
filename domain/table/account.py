"""A player's play-money account at the built-in table. It never goes below zero."""

from datetime import datetime

from domain.errors import RefusedError
from domain.events import CashierEvent, DepositMade, Event, FundsMoved, WithdrawalMade
from domain.money import Currency
from domain.streams import Entry, account_stream
from domain.table.state import AccountState


class Account:
    """An account in memory. Its commands change it at once, before their entries are saved."""

    def __init__(self, player: str, currency: Currency) -> None:
        self.player = player
        self.currency = currency
        self.stream = account_stream("play", currency.code, player)
        self.balance = 0
        self.version = 0

    def resume(self, state: AccountState) -> None:
        self.balance, self.version = state.balance, state.version

    def require_funds(self, amount: int, move: str) -> None:
        if amount > self.balance:
            needed, balance = self.currency.format(amount), self.currency.format(self.balance)
            raise RefusedError(move, "funds", f"it takes {needed}, and {self.player} has {balance}")

    def deposit(self, amount: int, at: datetime) -> Entry:
        _require_positive(amount, "deposit")
        self.balance += amount
        return self._cashier_entry(DepositMade, amount, at)

    def withdraw(self, amount: int, at: datetime) -> Entry:
        _require_positive(amount, "withdraw")
        self.require_funds(amount, "withdraw")
        self.balance -= amount
        return self._cashier_entry(WithdrawalMade, amount, at)

    def move_funds(self, amount: int, round_id: str) -> Entry:
        """Book a move at the table, which has already checked its cost with `require_funds`."""
        self.balance += amount
        return self._next_entry(FundsMoved(round_id, amount, self.balance))

    def _cashier_entry(self, kind: type[CashierEvent], amount: int, at: datetime) -> Entry:
        event = kind(
            book="play",
            player=self.player,
            currency=self.currency.code,
            digits=self.currency.digits,
            amount=amount,
            at=at,
            balance=self.balance,
        )
        return self._next_entry(event)

    def _next_entry(self, event: Event) -> Entry:
        self.version += 1
        return Entry(self.stream, self.version, event)


def _require_positive(amount: int, move: str) -> None:
    if amount <= 0:
        raise RefusedError(move, "funds", "the amount must be more than nothing")

"""A player's play-money account at the built-in table. It never goes below zero."""

from datetime import datetime
from typing import Self

from domain.errors import DamagedJournalError, RefusedError
from domain.events import CashierEvent, DepositMade, Event, FundsMoved, WithdrawalMade
from domain.money import Currency
from domain.streams import Entry, account_stream


class Account:
    """Each event carries the balance after it, so the last one is the whole state."""

    def __init__(self, player: str, currency: Currency) -> None:
        self.player = player
        self.currency = currency
        self.stream = account_stream("play", currency.code, player)
        self.balance = 0
        self.version = 0

    def resume(self, last: Entry | None) -> Self:
        if last is not None:
            event = last.event
            if not isinstance(event, CashierEvent | FundsMoved) or event.balance is None:
                raise DamagedJournalError(f"The last event of {self.stream} has no balance.")
            self.balance, self.version = event.balance, last.originator_version
        return self

    def require(self, amount: int, move: str) -> None:
        if amount > self.balance:
            needed, held = self.currency.format(amount), self.currency.format(self.balance)
            raise RefusedError(move, "funds", f"it takes {needed}, and {self.player} has {held}")

    def deposit(self, amount: int, at: datetime) -> Entry:
        _require_positive(amount, "deposit")
        self.balance += amount
        return self._cashier(DepositMade, amount, at)

    def withdraw(self, amount: int, at: datetime) -> Entry:
        _require_positive(amount, "withdraw")
        self.require(amount, "withdraw")
        self.balance -= amount
        return self._cashier(WithdrawalMade, amount, at)

    def move(self, amount: int, round_id: str) -> Entry:
        """Book a table move, whose cost the table has already put to `require`."""
        self.balance += amount
        return self._next(FundsMoved(round_id, amount, self.balance))

    def _cashier(self, kind: type[CashierEvent], amount: int, at: datetime) -> Entry:
        code, digits = self.currency
        return self._next(kind("play", self.player, code, digits, amount, at, self.balance))

    def _next(self, event: Event) -> Entry:
        self.version += 1
        return Entry(self.stream, self.version, event)


def _require_positive(amount: int, move: str) -> None:
    if amount <= 0:
        raise RefusedError(move, "funds", "the amount must be more than nothing")

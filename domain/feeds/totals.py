"""A supplier's control totals for one period."""

from datetime import datetime
from typing import NamedTuple

from domain.money import Currency


class ControlTotals(NamedTuple):
    """What a supplier says was played in one currency, from `start` until just before `end`."""

    source: str
    start: datetime
    end: datetime
    table: str | None  # None for all tables together.
    currency: Currency
    rounds: int
    staked: int
    paid: int

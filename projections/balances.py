"""Balances, now or as of a time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, func, select

from domain.money import Currency
from domain.times import to_microseconds
from projections import tables as t

# Amounts are summed in two parts, so that no total can overflow the database's integers.
_SPLIT = 10**9


class Balance(Struct, frozen=True):
    """One player's four accounts in one book and currency. They sum to zero."""

    book: str
    player: str
    currency: Currency
    balance: int
    on_game: int
    house: int
    cashier: int


def balances(connection: Connection, as_of: datetime | None = None) -> Iterator[Balance]:
    """By book, currency and player. `as_of` includes what happened at that very time."""
    table = t.balances if as_of is None else t.ledger
    holder = [table.c[name] for name in ("book", "currency", "digits", "player")]
    if as_of is None:
        query = select(*holder, *(table.c[account] for account in t.ACCOUNTS))
    else:
        sums = [
            func.sum(part)
            for column in (table.c[account] for account in t.ACCOUNTS)
            for part in (column // _SPLIT, column % _SPLIT)
        ]
        query = select(*holder, *sums).where(table.c.at_us <= to_microseconds(as_of))
        query = query.group_by(*holder)
    for book, code, digits, player, *amounts in connection.execute(query.order_by(*holder)):
        if as_of is not None:
            amounts = [h * _SPLIT + low for h, low in zip(amounts[::2], amounts[1::2], strict=True)]
        yield Balance(book, player, Currency(code, digits), *amounts)


def balance_json(balance: Balance) -> dict[str, Any]:
    money = balance.currency.format
    return {
        "book": balance.book,
        "player": balance.player,
        "currency": balance.currency.code,
        "balance": money(balance.balance),
        "on_game": money(balance.on_game),
    }

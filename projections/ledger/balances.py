"""Balances, now or as of a time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, func, select, tuple_

from domain.money import Currency
from domain.times import to_microseconds
from projections.db.columns import SPLIT
from projections.ledger.tables import ACCOUNTS, BALANCES, LEDGER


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
    table = BALANCES if as_of is None else LEDGER
    holder = [table.c[name] for name in ("book", "currency", "digits", "player")]
    if as_of is None:
        query = select(*holder, *(table.c[account] for account in ACCOUNTS))
    else:
        sums = [
            func.sum(part)
            for column in (table.c[account] for account in ACCOUNTS)
            for part in (column // SPLIT, column % SPLIT)
        ]
        query = select(*holder, *sums).where(table.c.at_us <= to_microseconds(as_of))
        query = query.group_by(*holder)
    for book, code, digits, player, *amounts in connection.execute(query.order_by(*holder)):
        if as_of is not None:
            amounts = [h * SPLIT + low for h, low in zip(amounts[::2], amounts[1::2], strict=True)]
        yield Balance(book, player, Currency(code, digits), *amounts)


def balances_after(
    connection: Connection, after: tuple[Any, ...] | None, limit: int, player: str | None = None
) -> list[Balance]:
    """By book, player, currency and digits, which are what `after` holds."""
    key = list(BALANCES.primary_key)
    query = select(BALANCES).order_by(*key).limit(limit)
    query = query.where(tuple_(*key) > after) if after else query
    rows = connection.execute(query.filter_by(player=player) if player else query)
    return [Balance(x.book, x.player, Currency(x.currency, x.digits), *x[len(key) :]) for x in rows]


def balance_json(balance: Balance) -> dict[str, Any]:
    money = balance.currency.format
    return {
        "book": balance.book,
        "player": balance.player,
        "currency": balance.currency.code,
        "balance": money(balance.balance),
        "on_game": money(balance.on_game),
    }

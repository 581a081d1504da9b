"""Read balances, now or as of a time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, select, tuple_

from domain.money import Currency
from domain.times import to_microseconds
from projections.db.reading import join_parts, sum_in_parts
from projections.ledger.tables import ACCOUNTS, BALANCES, LEDGER

_STORED_PARTS = [BALANCES.c[f"{name}_{part}"] for name in ACCOUNTS for part in ("high", "low")]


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
    """Yield balances by book, currency and player. `as_of` includes what happened at that time."""
    table = BALANCES if as_of is None else LEDGER
    holder = [table.c[name] for name in ("book", "currency", "digits", "player")]
    if as_of is None:
        query = select(*holder, *_STORED_PARTS)
    else:
        sums = sum_in_parts(*(LEDGER.c[account] for account in ACCOUNTS))
        query = select(*holder, *sums).group_by(*holder)
        query = query.where(LEDGER.c.at_us <= to_microseconds(as_of))
    for book, code, digits, player, *parts in connection.execute(query.order_by(*holder)):
        yield Balance(book, player, Currency(code, digits), *join_parts(parts))


def balances_after(
    connection: Connection, after: tuple[Any, ...] | None, limit: int, player: str | None = None
) -> list[Balance]:
    """Return a page of balances. `after` is the book, player, currency and digits of the last."""
    key = list(BALANCES.primary_key)
    query = select(*key, *_STORED_PARTS).order_by(*key).limit(limit)
    if after:
        query = query.where(tuple_(*key) > after)
    if player:
        query = query.filter_by(player=player)
    return [
        Balance(book, holder, Currency(code, digits), *join_parts(parts))
        for book, holder, code, digits, *parts in connection.execute(query)
    ]


def balance_json(balance: Balance) -> dict[str, Any]:
    money = balance.currency.format
    return {
        "book": balance.book,
        "player": balance.player,
        "currency": balance.currency.code,
        "balance": money(balance.balance),
        "on_game": money(balance.on_game),
    }

"""List the money in a source's rounds or wallet rows that were recorded after some position."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.money import Currency
from domain.wallet import BONUS_TYPES, DEBIT_TYPES
from projections.db.reading import currency_of
from projections.feeds.rejections import id_key
from projections.rounds.coverage_writer import money_of
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS


class Money(NamedTuple):
    """What one round or wallet row moved in one currency, in major units."""

    key: str  # Its `id_key`.
    import_id: str
    at_us: int
    staked: Decimal  # A withdrawal or a forfeit counts here, and a deposit as paid.
    paid: Decimal


def in_later_rounds(
    connection: Connection, source: str, position: int, first_us: int, last_us: int
) -> Iterator[Money]:
    """Yield the money of the rounds after `position` whose times are in a range, ends included."""
    query = select(ROUNDS).filter_by(source=source).where(ROUNDS.c.at_us.between(first_us, last_us))
    for row in connection.execute(query.where(ROUNDS.c.position > position)):
        for code, digits, staked, paid in money_of(row):
            to_major = Currency(code, digits).to_major
            key = id_key("round", row.round)
            yield Money(key, row.import_id, row.at_us, to_major(staked), to_major(paid))


def in_later_wallet_rows(
    connection: Connection, source: str, position: int, first_us: int, last_us: int
) -> Iterator[Money]:
    """Yield the money of the rows after `position` whose times are in a range, ends included."""
    rows = TRANSACTIONS.c
    query = (
        select(TRANSACTIONS)
        .where(rows.position > position, rows.source == source, rows.contests.is_(None))
        .where(rows.at_us.between(first_us, last_us))
    )
    for row in connection.execute(query):
        amount = currency_of(row).to_major(row.amount)
        is_taken_back = row.type in BONUS_TYPES and amount < 0
        amount = -amount if is_taken_back else amount
        staked = amount if is_taken_back or row.type in DEBIT_TYPES else Decimal()
        yield Money(
            id_key("transaction", row.id), row.import_id, row.at_us, staked, paid=amount - staked
        )

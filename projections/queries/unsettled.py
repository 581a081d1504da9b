"""Rounds that are void, or still open."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from domain.money import Currency
from domain.times import from_microseconds, to_microseconds
from projections.db.columns import SPLIT
from projections.db.rollups import Period
from projections.ledger.tables import LEDGER
from projections.rounds.tables import IS_UNSETTLED, ROUNDS

_r, _l = ROUNDS.c, LEDGER.c


class Unsettled(NamedTuple):
    """One player's part in such a round."""

    at: datetime
    stream: str
    source: str
    round: str
    table: str | None
    status: str
    verdict: str
    player: str
    currency: Currency
    staked: int
    paid: int
    on_game: int


_MONEY = _l.paid - _l.to_player, _l.paid, _l.on_game


def count_open_before(connection: Connection, time: datetime, book: str) -> int:
    where = IS_UNSETTLED, _r.status == "open", _r.at_us < to_microseconds(time), _r.book == book
    return connection.scalar(select(func.count()).select_from(ROUNDS).where(*where)) or 0


def played_in(connection: Connection, period: Period, book: str) -> Iterator[Unsettled]:
    whose = _l.player, _l.currency, _l.digits
    rounds = select(ROUNDS).where(*_within(period, book)).order_by(_r.at_us, _r.position)
    money = select(*whose, *map(func.sum, _MONEY)).group_by(*whose).order_by(*whose)
    for x in connection.execute(rounds):
        what = from_microseconds(x.at_us), x.stream, x.source, x.round, x.table_name, x.status
        for y in connection.execute(money.where(_l.position == x.position)):
            yield Unsettled(*what, x.verdict, y[0], Currency(y[1], y[2]), y[3], y[4], y[5])


def totals_in(
    connection: Connection, period: Period, book: str
) -> Iterator[tuple[str, Currency, list[int]]]:
    """By status and currency: staked, paid and on game."""
    keys = _l.currency, _l.digits
    sums = [func.sum(part) for x in _MONEY for part in (x // SPLIT, x % SPLIT)]
    for status in "open", "void":
        rounds = select(_r.position).where(*_within(period, book), _r.status == status)
        query = select(*keys, *sums).where(_l.position.in_(rounds)).group_by(*keys).order_by(*keys)
        for x in connection.execute(query):
            yield status, Currency(x[0], x[1]), [x[n] * SPLIT + x[n + 1] for n in (2, 4, 6)]


def _within(period: Period, book: str) -> list[ColumnElement[bool]]:
    """An open round belongs to every period until it ends."""
    belongs = (_r.at_us >= period[0]) | (_r.status == "open")
    return [IS_UNSETTLED, _r.at_us < period[1], belongs, _r.book == book]

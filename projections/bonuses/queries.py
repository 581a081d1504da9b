"""Read the bonuses of a period: in all, by player, and one player's latest."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.money import Currency
from domain.times import from_microseconds
from projections.bonuses.tables import BONUS_TOTALS, BONUSES
from projections.db.bulk import is_empty
from projections.db.reading import currency_of, join_parts, sum_in_parts, within
from projections.db.rollups import Period, totals_in

_bonus = BONUSES.c


class BonusSums(NamedTuple):
    """What some bonus rows add up to in one currency."""

    currency: Currency
    granted: int
    taken_back: int

    @property
    def in_order(self) -> tuple[int, int, int]:
        """What was granted, what was taken back, and the net."""
        return self.granted, self.taken_back, self.granted - self.taken_back


class Bonus(NamedTuple):
    at: datetime
    id: str  # The wallet's transaction.
    round: str | None
    currency: Currency
    amount: int  # Below zero if it was taken back.


def by_currency(connection: Connection, period: Period) -> list[BonusSums]:
    """Return all players' sums. The period has to start and end on a quarter of an hour."""
    found = totals_in(connection, BONUS_TOTALS, period, "currency digits")
    return [BonusSums(Currency(*currency), *sums) for currency, (_, *sums) in found.items()]


def by_player(
    connection: Connection, period: Period, player: str | None = None
) -> Iterator[tuple[str, BonusSums]]:
    """Yield the sums of each player, or of one, in the order of players and currencies."""
    keys = _bonus.player, _bonus.currency, _bonus.digits
    query = select(*keys, *sum_in_parts(_bonus.granted, _bonus.taken_back))
    query = query.where(within(_bonus.at_us, period)).group_by(*keys).order_by(*keys)
    query = query if player is None else query.filter_by(player=player)
    for holder, code, digits, *parts in connection.execute(query):
        yield holder, BonusSums(Currency(code, digits), *join_parts(parts))


def latest_of(connection: Connection, player: str, period: Period, limit: int) -> list[Bonus]:
    query = select(BONUSES).filter_by(player=player).where(within(_bonus.at_us, period))
    query = query.order_by(_bonus.at_us.desc(), _bonus.position.desc()).limit(limit)
    return [
        Bonus(
            from_microseconds(row.at_us),
            row.id,
            row.round,
            currency_of(row),
            row.granted - row.taken_back,
        )
        for row in connection.execute(query)
    ]


def has_any(connection: Connection, player: str) -> bool:
    return not is_empty(connection, BONUSES, _bonus.player == player)

"""Read the bonuses of a period: in all, by player, and one player's latest."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from domain.money import Currency
from domain.times import from_microseconds
from projections.bonuses.tables import BONUS_TOTALS, BONUSES
from projections.db.bulk import is_empty
from projections.db.reading import currency_of, join_parts, sum_in_parts, within
from projections.db.rollups import Period, add_to, totals_in

Condition = Callable[[ColumnElement[str]], ColumnElement[bool]]  # On a column of players.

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


def by_currency(
    connection: Connection, period: Period, apart: Condition
) -> tuple[list[BonusSums], list[BonusSums]]:
    """Return the sums of most players, and then of the few who are to be set `apart`.

    The period has to start and end on a quarter of an hour.
    """
    most, few = totals_in(connection, BONUS_TOTALS, period, "currency digits"), []
    keys = _bonus.currency, _bonus.digits
    query = select(*keys, func.count(), *sum_in_parts(_bonus.granted, _bonus.taken_back))
    query = query.where(apart(_bonus.player), within(_bonus.at_us, period))
    for code, digits, rows, *parts in connection.execute(query.group_by(*keys).order_by(*keys)):
        granted, taken_back = join_parts(parts)
        few.append(BonusSums(Currency(code, digits), granted, taken_back))
        add_to(most, (code, digits), [-rows, -granted, -taken_back])
    return [BonusSums(Currency(*key), *sums) for key, (left, *sums) in most.items() if left], few


def by_player(
    connection: Connection, period: Period, wanted: Condition
) -> Iterator[tuple[str, BonusSums]]:
    """Yield the sums of each player who is wanted, in the order of players and currencies."""
    keys = _bonus.player, _bonus.currency, _bonus.digits
    query = select(*keys, *sum_in_parts(_bonus.granted, _bonus.taken_back))
    query = query.where(wanted(_bonus.player), within(_bonus.at_us, period))
    for holder, code, digits, *parts in connection.execute(query.group_by(*keys).order_by(*keys)):
        yield holder, BonusSums(Currency(code, digits), *join_parts(parts))


def sums_of(connection: Connection, player: str, period: Period) -> list[BonusSums]:
    return [sums for _, sums in by_player(connection, period, lambda column: column == player)]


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

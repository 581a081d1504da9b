"""List the rounds that are void or still open, with their money."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from domain.money import Currency
from domain.times import from_microseconds, to_microseconds
from projections.db.columns import unindexed
from projections.db.reading import join_parts, sum_in_parts
from projections.db.rollups import Period
from projections.ledger.cuts import Cut
from projections.ledger.tables import LEDGER
from projections.rounds.tables import IS_UNSETTLED, ROUNDS

_round, _entry = ROUNDS.c, LEDGER.c
_AMOUNTS = _entry.paid - _entry.to_player, _entry.paid, _entry.on_game  # As in `Money`.


class Money(NamedTuple):
    currency: Currency
    staked: int
    paid: int
    on_game: int


class Unsettled(NamedTuple):
    """One player's part in a void or open round."""

    at: datetime
    stream: str
    source: str
    round: str
    table: str | None
    status: str
    verdict: str
    player: str
    money: Money


def count_open_before(connection: Connection, time: datetime, book: str) -> int:
    is_earlier = _round.at_us < to_microseconds(time)
    where = IS_UNSETTLED, _round.status == "open", is_earlier, _round.book == book
    return connection.scalar(select(func.count()).select_from(ROUNDS).where(*where)) or 0


def played_in(connection: Connection, period: Period, book: str, cut: Cut) -> Iterator[Unsettled]:
    rounds = select(ROUNDS).where(*_in_period(period, book)).order_by(_round.at_us, _round.position)
    keys = _entry.player, _entry.currency, _entry.digits
    sums = select(*keys, *map(func.sum, _AMOUNTS)).group_by(*keys).order_by(*keys)
    sums = sums.where(cut.takes_row(LEDGER))
    for row in connection.execute(rounds):
        of_round = sums.where(_entry.position == row.position)
        for player, code, digits, *amounts in connection.execute(of_round):
            yield Unsettled(
                at=from_microseconds(row.at_us),
                stream=row.stream,
                source=row.source,
                round=row.round,
                table=row.table_name,
                status=row.status,
                verdict=row.verdict,
                player=player,
                money=Money(Currency(code, digits), *amounts),
            )


def totals_by_status(
    connection: Connection, period: Period, book: str, cut: Cut
) -> Iterator[tuple[str, Money]]:
    """Yield each status with its money, once for each currency."""
    keys = _entry.currency, _entry.digits
    sums = select(*keys, *sum_in_parts(*_AMOUNTS)).group_by(*keys).order_by(*keys)
    sums = sums.where(cut.takes_row(LEDGER))
    for status in "open", "void":
        rounds = select(_round.position).where(*_in_period(period, book), _round.status == status)
        for code, digits, *parts in connection.execute(sums.where(_entry.position.in_(rounds))):
            yield status, Money(Currency(code, digits), *join_parts(parts))


def entries_in(period: Period, book: str) -> ColumnElement[bool]:
    """Return the condition on the ledger's entries of a period's void and open rounds."""
    rounds = select(_round.position).where(*_in_period(period, book))
    return unindexed(_entry.position).in_(rounds)


def _in_period(period: Period, book: str) -> list[ColumnElement[bool]]:
    """Return the conditions for a period's rounds. An open one is in every period until it ends."""
    start, end = period
    belongs = (_round.at_us >= start) | (_round.status == "open")
    return [IS_UNSETTLED, _round.at_us < end, belongs, _round.book == book]

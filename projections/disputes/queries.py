"""List and count disputes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, func, select, tuple_

from domain.times import to_microseconds
from projections.db.reading import optional_time, within
from projections.db.rollups import Period
from projections.disputes.tables import DISPUTED, DISPUTES

_dispute = DISPUTES.c


class ListedDispute(NamedTuple):
    """A dispute's row, with its fields in the order of the table's columns."""

    position: int
    id: str
    player: str
    owner: str
    status: str
    rounds: int
    received_at: datetime
    acknowledge_by: datetime
    decide_by: datetime
    acknowledged_at: datetime | None
    decided_at: datetime | None
    next_deadline: datetime | None  # None once it is decided.


def undecided(
    connection: Connection, owner: str | None = None, after: tuple[int, int] | None = None
) -> Iterator[ListedDispute]:
    """Yield the undecided disputes, the nearest deadline first. `after` is (deadline, position)."""
    order = _dispute.next_us, _dispute.position
    query = select(DISPUTES).where(_dispute.next_us.is_not(None)).order_by(*order)
    if owner:
        query = query.filter_by(owner=owner)
    if after:
        query = query.where(tuple_(*order) > after)
    return _read(connection, query)


def undecided_of(connection: Connection, player: str) -> list[str]:
    """Return the ids of a player's undecided disputes, the earliest first."""
    query = select(_dispute.id).filter_by(player=player).where(_dispute.next_us.is_not(None))
    return list(connection.scalars(query.order_by(_dispute.position)))


def latest(
    connection: Connection,
    player: str | None = None,
    owner: str | None = None,
    before: int | None = None,
) -> Iterator[ListedDispute]:
    query = select(DISPUTES).order_by(_dispute.position.desc())
    if player:
        query = query.filter_by(player=player)
    if owner:
        query = query.filter_by(owner=owner)
    if before:
        query = query.where(_dispute.position < before)
    return _read(connection, query)


def of_round(connection: Connection, source: str, round_id: str) -> list[ListedDispute]:
    positions = select(DISPUTED.c.position).filter_by(source=source, round=round_id)
    return list(_read(connection, select(DISPUTES).where(_dispute.position.in_(positions))))


def disputes_received_in(
    connection: Connection, period: Period, *where: ColumnElement[bool]
) -> Iterator[ListedDispute]:
    query = select(DISPUTES).where(within(_dispute.received_us, period), *where)
    return _read(connection, query.order_by(_dispute.received_us, _dispute.position))


def count_by_status(
    connection: Connection, period: Period, *where: ColumnElement[bool]
) -> dict[str, int]:
    """Count the disputes that were received in a period, by the status that they have now."""
    query = select(_dispute.status, func.count()).where(within(_dispute.received_us, period))
    query = query.where(*where).group_by(_dispute.status).order_by(_dispute.status)
    return dict(connection.execute(query).all())


def count_undecided(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(_dispute.next_us.is_not(None))) or 0


def near_their_deadline(
    connection: Connection, acknowledge_by: datetime, decide_by: datetime
) -> Iterator[ListedDispute]:
    """Yield the disputes that must be acknowledged, or else decided, by these times."""
    is_near = (_dispute.status != "new") | (_dispute.next_us <= to_microseconds(acknowledge_by))
    query = select(DISPUTES).where(_dispute.next_us <= to_microseconds(decide_by), is_near)
    return _read(connection, query.order_by(_dispute.next_us, _dispute.position))


def _read(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[ListedDispute]:
    for position, id_, player, owner, status, rounds, *times_us in connection.execute(query):
        yield ListedDispute._make(
            (position, id_, player, owner, status, rounds, *map(optional_time, times_us))
        )

"""The list of disputes."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, delete, func, select, tuple_

from domain.casework.dispute import dispute_from
from domain.streams import DISPUTE_PREFIX
from domain.times import from_microseconds, to_microseconds
from journal.reader import Reader, Run
from projections.db.bulk import insert_rows
from projections.db.rollups import Period
from projections.disputes.tables import DISPUTED, DISPUTES

_c = DISPUTES.c


class Listed(NamedTuple):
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
    next_deadline: datetime | None


def note(connection: Connection, journal: Reader, run: Run) -> None:
    placed = journal.read_placed([run.stream], run.end)[run.stream]
    x = dispute_from(run.stream.removeprefix(DISPUTE_PREFIX), [event for _, event in placed])
    position, decided_at = placed[0].position, x.decision.at if x.decision else None
    for table in DISPUTES, DISPUTED:
        connection.execute(delete(table).filter_by(position=position))
    times = x.opened.received_at, x.acknowledge_by, x.decide_by, x.acknowledged_at, decided_at
    stored = (at and to_microseconds(at) for at in (*times, x.next_deadline))
    row = position, x.id, x.player, x.owner, x.status, len(x.rounds), *stored
    insert_rows(connection, DISPUTES, [row])
    insert_rows(connection, DISPUTED, [(position, *key) for key in set(x.rounds)])


def undecided(
    connection: Connection, owner: str | None = None, after: tuple[int, int] | None = None
) -> Iterator[Listed]:
    """The nearest deadline comes first."""
    query = select(DISPUTES).where(_c.next_us.is_not(None)).order_by(_c.next_us, _c.position)
    query = query.filter_by(owner=owner) if owner else query
    return _listed(
        connection, query.where(tuple_(_c.next_us, _c.position) > after) if after else query
    )


def latest(
    connection: Connection,
    player: str | None = None,
    owner: str | None = None,
    before: int | None = None,
) -> Iterator[Listed]:
    query = select(DISPUTES).order_by(_c.position.desc())
    query = query.filter_by(**{k: v for k, v in (("player", player), ("owner", owner)) if v})
    return _listed(connection, query.where(_c.position < before) if before else query)


def of_round(connection: Connection, source: str, round_id: str) -> list[Listed]:
    named = select(DISPUTED.c.position).filter_by(source=source, round=round_id)
    return list(_listed(connection, select(DISPUTES).where(_c.position.in_(named))))


def received_in(connection: Connection, period: Period) -> Iterator[Listed]:
    query = select(DISPUTES).where(_within(period)).order_by(_c.received_us, _c.position)
    return _listed(connection, query)


def count_by_status(connection: Connection, period: Period) -> dict[str, int]:
    query = select(_c.status, func.count()).where(_within(period)).group_by(_c.status)
    return {row[0]: row[1] for row in connection.execute(query.order_by(_c.status))}


def count_undecided(connection: Connection) -> int:
    return connection.scalar(select(func.count()).where(_c.next_us.is_not(None))) or 0


def near_their_deadline(
    connection: Connection, acknowledge_by: datetime, decide_by: datetime
) -> Iterator[Listed]:
    is_near = (_c.status != "new") | (_c.next_us <= to_microseconds(acknowledge_by))
    query = select(DISPUTES).where(_c.next_us <= to_microseconds(decide_by), is_near)
    return _listed(connection, query.order_by(_c.next_us, _c.position))


def _within(period: Period) -> ColumnElement[bool]:
    return _c.received_us.between(period[0], period[1] - 1)


def _listed(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Listed]:
    for row in connection.execute(query):
        times = (None if us is None else from_microseconds(us) for us in row[6:])
        yield Listed._make((*row[:6], *times))

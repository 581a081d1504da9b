"""Find a round by its id, and the rounds of a period."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from sqlalchemy import Connection, Table, select

from domain.errors import BrokenSealError
from domain.wallet import round_ids_meant_by
from projections.db.columns import AnyRow, unindexed
from projections.db.reading import within
from projections.db.rollups import Period
from projections.rounds.tables import RETRACTED, ROUNDS

_ROUNDS_PER_BATCH = 500


class RoundLocation(Struct):
    """Where a round is in the journal."""

    position: int
    stream: str
    source: str
    round: str
    events: int  # How many it was judged from.

    def require_all(self, events: int) -> None:
        """Raise if the journal now gives fewer events than the round was judged from.

        A proof cannot show that a stream's last event is gone, but the views once saw it.
        """
        if events < self.events:
            raise BrokenSealError(
                f"Round {self.round} was judged from {self.events} events, and the journal now "
                f"gives {events}."
            )


def locate(connection: Connection, round_id: str, source: str | None = None) -> list[RoundLocation]:
    """Return the round in force that has this id, from one source or from each."""
    return [
        RoundLocation(
            position=row.position,
            stream=row.stream,
            source=row.source,
            round=row.round,
            events=row.events,
        )
        for row in _read_by_id(connection, ROUNDS, round_id, source)
    ]


def locate_retracted(
    connection: Connection, round_id: str, source: str | None = None
) -> list[RoundLocation]:
    """Return each source's last retracted version of the round with this id."""
    rows = _read_by_id(connection, RETRACTED, round_id, source)
    return [
        RoundLocation(row.position, row.stream, row.source, row.round, events=0)
        for row in {row.source: row for row in rows}.values()
    ]


def _read_by_id(
    connection: Connection, table: Table, round_id: str, source: str | None
) -> Sequence[AnyRow]:
    """Return the rounds with this id. Failing that, a player's round id finds its shared round."""
    query = select(table).order_by(table.c.source, table.c.position)
    query = query if source is None else query.filter_by(source=source)
    for meant in round_ids_meant_by(round_id):
        if rows := connection.execute(query.filter_by(round=meant)).all():
            return rows
    return []


def streams_in_period(connection: Connection, period: Period) -> Iterator[Sequence[AnyRow]]:
    """Yield the `position` and `stream` of a period's rounds, in batches in the order recorded."""
    query = select(ROUNDS.c.position, ROUNDS.c.stream).where(within(ROUNDS.c.at_us, period))
    query = query.order_by(unindexed(ROUNDS.c.position))
    return connection.execute(query).partitions(_ROUNDS_PER_BATCH)

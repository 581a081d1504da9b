"""Find a round by its id."""

from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, Select, Table, select

from domain.errors import BrokenSealError
from projections.judging.shoes import read_excess
from projections.rounds.tables import RETRACTED, ROUNDS
from replay.referee.card_count import Excess


class Located(Struct):
    position: int
    stream: str
    source: str
    round: str
    in_shoe: list[Excess] | None
    events: int

    def require_all(self, events: int) -> None:
        """A proof cannot show that a stream's last event is gone, but the views once saw it."""
        if events < self.events:
            raise BrokenSealError(
                f"Round {self.round} was judged from {self.events} events, and the journal now "
                f"gives {events}."
            )


def locate(connection: Connection, round_id: str, source: str | None = None) -> list[Located]:
    return [
        Located(
            x.position, x.stream, x.source, x.round, read_excess(x.shoe, x.shoe_excess), x.events
        )
        for x in connection.execute(_named(ROUNDS, round_id, source))
    ]


def locate_retracted(
    connection: Connection, round_id: str, source: str | None = None
) -> list[Located]:
    """The last telling from each source."""
    rows = connection.execute(_named(RETRACTED, round_id, source))
    last = {x.source: x for x in rows}.values()
    return [Located(x.position, x.stream, x.source, x.round, None, 0) for x in last]


def _named(table: Table, round_id: str, source: str | None) -> Select[Any]:
    query = select(table).filter_by(round=round_id).order_by(table.c.source, table.c.position)
    return query if source is None else query.filter_by(source=source)

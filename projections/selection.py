"""The rounds that a file named, in its order, kept on disk so that memory does not grow."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    MetaData,
    Table,
    func,
    select,
    true,
    tuple_,
)

from domain.times import to_microseconds
from projections import tables as t
from projections.columns import Text
from projections.keyed import in_chunks, insert_rows

NO_ROUND = ""  # Stands for a source's deposits and withdrawals.

selection = Table(
    "selection",
    MetaData(),
    Column("number", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False),
    prefixes=["TEMPORARY"],
)


def start_selection(connection: Connection) -> None:
    """The selection is this connection's own, and goes with it."""
    selection.drop(connection, checkfirst=True)
    selection.create(connection)
    connection.commit()


def select_rounds(connection: Connection, rounds: Sequence[tuple[int, str, str]]) -> None:
    """Each as its number in the file, its source and its id."""
    insert_rows(connection, selection, rounds)
    connection.commit()


def select_period(connection: Connection, source: str, start: datetime, end: datetime) -> None:
    played = t.rounds.c.at_us.between(to_microseconds(start), to_microseconds(end))
    rounds = select(t.rounds.c.position, t.rounds.c.source, t.rounds.c.round)
    query = rounds.filter_by(source=source, book="real").where(
        played, t.rounds.c.played_us.is_not(None)
    )
    connection.execute(selection.insert().from_select(list(selection.c), query))
    connection.commit()


def select_seeded(connection: Connection, commitments: Sequence[str]) -> None:
    """Add the rounds that have one of these commitments."""
    c = t.seeded.c
    for some in in_chunks(commitments):
        rounds = select(c.position, c.source, c.round).where(c.commitment.in_(some))
        connection.execute(selection.insert().from_select(list(selection.c), rounds))
        connection.commit()


def in_scope(selected: bool, table: Table = t.rounds) -> ColumnElement[bool]:
    """A filter on a table that names rounds: those in the selection, or else all."""
    round_id = func.coalesce(table.c.round, NO_ROUND) if table.c.round.nullable else table.c.round
    chosen = select(selection.c.round, selection.c.source)
    return tuple_(round_id, table.c.source).in_(chosen) if selected else true()

"""The rounds that a file named, in its order, kept on disk so that memory does not grow."""

from collections.abc import Sequence

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    select,
    true,
)

from projections import tables as t

selection = Table(
    "selection",
    MetaData(),
    Column("number", Integer, primary_key=True),
    Column("stream", Text, nullable=False),
    prefixes=["TEMPORARY"],
)


def start_selection(connection: Connection) -> None:
    """The selection is this connection's own, and goes with it."""
    selection.drop(connection, checkfirst=True)
    selection.create(connection)
    connection.commit()


def select_rounds(connection: Connection, streams: Sequence[str]) -> None:
    if streams:
        connection.execute(selection.insert(), [{"stream": stream} for stream in streams])
    connection.commit()


def in_scope(selected: bool) -> ColumnElement[bool]:
    """A filter on `rounds`: those in the selection, or else all."""
    return t.rounds.c.stream.in_(select(selection.c.stream)) if selected else true()

"""The rounds that a file named, in its order, kept on disk so that memory does not grow."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    FromClause,
    MetaData,
    Table,
    select,
    true,
    tuple_,
    union_all,
)

from domain.times import to_microseconds
from projections.db.bulk import in_chunks, insert_rows
from projections.db.columns import Text
from projections.findings.tables import FINDINGS
from projections.judging.tables import SEEDED
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS

_scratch = MetaData()

selection = Table(
    "selection",
    _scratch,
    Column("number", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False),
    prefixes=["TEMPORARY"],
)

# Deposits and withdrawals have no round, so those in conflict are selected by their own ids.
_at_the_cashier = Table(
    "selected_at_the_cashier",
    _scratch,
    Column("source", Text, nullable=False),
    Column("id", Text, nullable=False),
    prefixes=["TEMPORARY"],
)


def start_selection(connection: Connection) -> None:
    """The selection is this connection's own, and goes with it."""
    _scratch.drop_all(connection)
    _scratch.create_all(connection, checkfirst=False)
    connection.commit()


def select_rounds(connection: Connection, rounds: Sequence[tuple[int, str, str]]) -> None:
    """Each as its number in the file, its source and its id."""
    insert_rows(connection, selection, rounds)
    connection.commit()


def select_cashier_rows(connection: Connection, rows: Sequence[tuple[str, str]]) -> None:
    """Add deposits and withdrawals, each as its source and its id."""
    insert_rows(connection, _at_the_cashier, rows)
    connection.commit()


def select_period(connection: Connection, source: str, start: datetime, end: datetime) -> None:
    played = ROUNDS.c.at_us.between(to_microseconds(start), to_microseconds(end))
    rounds = select(ROUNDS.c.position, ROUNDS.c.source, ROUNDS.c.round)
    query = rounds.filter_by(source=source, book="real").where(
        played, ROUNDS.c.played_us.is_not(None)
    )
    connection.execute(selection.insert().from_select(list(selection.c), query))
    connection.commit()


def select_seeded(connection: Connection, commitments: Sequence[str]) -> None:
    """Add the rounds that have one of these commitments."""
    c = SEEDED.c
    for some in in_chunks(commitments):
        rounds = select(c.position, c.source, c.round).where(c.commitment.in_(some))
        connection.execute(selection.insert().from_select(list(selection.c), rounds))
    connection.commit()


def in_scope(selected: bool) -> ColumnElement[bool]:
    """Return a filter on rounds: those in the selection, or else all."""
    return _is_selected(ROUNDS) if selected else true()


def findings_in_scope(selected: bool) -> ColumnElement[bool]:
    """Return a filter on findings: those on what is in the selection, or else all."""
    if not selected:
        return true()
    loose, rows = FINDINGS.alias(), TRANSACTIONS.c
    named = select(_at_the_cashier.c.id, _at_the_cashier.c.source)
    positions = union_all(
        select(ROUNDS.c.position).where(_is_selected(ROUNDS)),
        select(loose.c.position).where(loose.c.is_unmatched, _is_selected(loose)),
        select(rows.position).where(rows.round.is_(None), tuple_(rows.id, rows.source).in_(named)),
    )
    return FINDINGS.c.position.in_(positions)


def _is_selected(table: FromClause) -> ColumnElement[bool]:
    return tuple_(table.c.round, table.c.source).in_(select(selection.c.round, selection.c.source))

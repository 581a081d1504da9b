"""Select the rounds that one file named, so that a report can be limited to them.

The selection is kept in temporary tables, in the file's order, so that memory does not grow.
"""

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
from projections.wallet.queries import played_between
from projections.wallet.tables import TRANSACTIONS

_scratch = MetaData()

SELECTION = Table(
    "selection",
    _scratch,
    Column("number", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("round", Text, nullable=False),
    prefixes=["TEMPORARY"],
)

# Deposits and withdrawals have no round, so those in conflict are selected by their own ids.
_CASHIER_ROWS = Table(
    "selected_at_the_cashier",
    _scratch,
    Column("source", Text, nullable=False),
    Column("id", Text, nullable=False),
    prefixes=["TEMPORARY"],
)


def start_selection(connection: Connection) -> None:
    """Start an empty selection. It belongs to this connection, and ends with it."""
    _scratch.drop_all(connection)
    _scratch.create_all(connection, checkfirst=False)
    connection.commit()


def select_rounds(connection: Connection, rounds: Sequence[tuple[int, str, str]]) -> None:
    """Add rounds, each as its number in the file, its source and its id."""
    insert_rows(connection, SELECTION, rounds)
    connection.commit()


def select_cashier_rows(connection: Connection, rows: Sequence[tuple[str, str]]) -> None:
    """Add deposits and withdrawals, each as its source and its id."""
    insert_rows(connection, _CASHIER_ROWS, rows)
    connection.commit()


def select_period(connection: Connection, source: str, start: datetime, end: datetime) -> None:
    """Add a source's real-money rounds that were played from `start` to `end`, inclusive."""
    played = played_between(source, to_microseconds(start), to_microseconds(end))
    query = select(ROUNDS.c.position, ROUNDS.c.source, ROUNDS.c.round).where(played)
    connection.execute(SELECTION.insert().from_select(list(SELECTION.c), query))
    connection.commit()


def select_seeded(connection: Connection, commitments: Sequence[str]) -> None:
    """Add the rounds that have one of these commitments."""
    rounds = select(SEEDED.c.position, SEEDED.c.source, SEEDED.c.round)
    for chunk in in_chunks(commitments):
        query = rounds.where(SEEDED.c.commitment.in_(chunk))
        connection.execute(SELECTION.insert().from_select(list(SELECTION.c), query))
    connection.commit()


def in_scope(selected: bool) -> ColumnElement[bool]:
    """Return a filter on rounds: those in the selection, or else all."""
    return _is_selected(ROUNDS) if selected else true()


def findings_in_scope(selected: bool) -> ColumnElement[bool]:
    """Return a filter on findings: those on what is in the selection, or else all."""
    if not selected:
        return true()
    findings, rows = FINDINGS.alias(), TRANSACTIONS.c
    named = select(_CASHIER_ROWS.c.id, _CASHIER_ROWS.c.source)
    positions = union_all(
        select(ROUNDS.c.position).where(_is_selected(ROUNDS)),
        select(findings.c.position).where(findings.c.is_unmatched, _is_selected(findings)),
        select(rows.position).where(rows.round.is_(None), tuple_(rows.id, rows.source).in_(named)),
    )
    return FINDINGS.c.position.in_(positions)


def _is_selected(table: FromClause) -> ColumnElement[bool]:
    return tuple_(table.c.round, table.c.source).in_(select(SELECTION.c.round, SELECTION.c.source))

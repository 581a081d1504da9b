"""Join wallet rows and periods to their rounds and imports, and look rows up."""

from collections.abc import Collection, Iterable
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, and_, exists, func, select

from domain.streams import RoundKey
from domain.times import to_microseconds
from domain.wallet import round_ids_meant_by, shared_round_id
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.bulk import rows_where
from projections.db.columns import AnyRow, unindexed
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import PERIODS, TRANSACTIONS


def played_between(
    source: str | ColumnElement[str],
    start_us: int | ColumnElement[int],
    end_us: int | ColumnElement[int],
) -> ColumnElement[bool]:
    """Return the condition that a statement of this source and period covers a round."""
    return and_(
        ROUNDS.c.at_us.between(start_us, end_us),
        ROUNDS.c.played_us.is_not(None),
        ROUNDS.c.source == source,
        ROUNDS.c.book == "real",
    )


def names_the_round(table: Table) -> ColumnElement[bool]:
    """Return the condition that joins a table's rows to their round, which is never play money."""
    return and_(
        ROUNDS.c.round == table.c.round,
        ROUNDS.c.source == table.c.source,
        ROUNDS.c.book == "real",
    )


def row_rests_on(import_id: str) -> ColumnElement[bool]:
    """Return the condition that a wallet row is withdrawn if this import is retracted."""
    return (TRANSACTIONS.c.import_id == import_id) | (TRANSACTIONS.c.contests == import_id)


def period_rests_on(import_id: str) -> ColumnElement[bool]:
    """Return the condition that a period is withdrawn if this import is retracted."""
    return PERIODS.c.imports.contains(f" {import_id} ", autoescape=True)


def rounds_in_the_wallet(
    connection: Connection, reference: str, player: str | None = None
) -> list[RoundKey]:
    """Return the rounds that wallet rows name by this id or SOURCE/ID, whether recorded or not."""
    rows = TRANSACTIONS.c
    query = select(rows.source, rows.round).distinct().order_by(rows.source)
    query = query.where(rows.player == player) if player else query
    source, _, round_id = reference.partition("/")
    found = connection.execute(query.where(rows.source == source, _names(round_id))).all()
    found = found or connection.execute(query.where(_names(reference))).all()
    return [(row.source, row.round) for row in found]


def player_named_by(connection: Connection, reference: str) -> str | None:
    """Return whose id for a recorded round this ID or SOURCE/ID is, if wallet rows tell."""
    source, _, round_id = reference.strip().rpartition("/")
    if not shared_round_id(round_id):
        return None
    rows = TRANSACTIONS.c
    is_recorded = exists().where(names_the_round(TRANSACTIONS))
    query = select(rows.player).distinct().where(_names(round_id), is_recorded)
    players = connection.scalars(query.filter_by(source=source) if source else query).all()
    return players[0] if len(players) == 1 else None


def _names(round_id: str) -> ColumnElement[bool]:
    """Return the condition that a row names this id, even if it is filed under a shared round."""
    rows = TRANSACTIONS.c
    if shared := shared_round_id(round_id):
        return and_(rows.shared_round == shared, rows.player_round == round_id)
    return rows.round == round_id


def adjustment_row_ids(
    connection: Connection, keys: Iterable[RoundKey]
) -> dict[tuple[str, str, str], list[str]]:
    """Return the ids of the wallet's `adjustment` rows so far, by source, round and player."""
    rows = TRANSACTIONS.c
    query = select(rows.source, rows.round, rows.player, rows.id).order_by(rows.position)
    query = query.where(rows.type == "adjustment", rows.contests.is_(None))
    ids: dict[tuple[str, str, str], list[str]] = {}
    for row in rows_where(connection, query, rows.round, {round_id for _, round_id in keys}):
        ids.setdefault((row.source, row.round, row.player), []).append(row.id)
    return ids


def count_duplicated_cashier_rows(connection: Connection, import_id: str) -> int:
    """Count this import's deposits and withdrawals that another source has as well."""
    own, other = TRANSACTIONS.c, TRANSACTIONS.alias().c
    same = (own[name] == other[name] for name in ("id", "type", "player", "amount"))
    is_duplicated = exists().where(other.round.is_(None), other.source != own.source, *same)
    query = select(func.count()).where(
        own.import_id == import_id, own.round.is_(None), is_duplicated
    )
    return connection.scalar(query) or 0


def other_source_of_rounds(connection: Connection, keys: Collection[RoundKey]) -> str | None:
    """Return a source that has some of the rounds which these rows name, if theirs has none."""
    ids = {meant for _, round_id in keys for meant in round_ids_meant_by(round_id)}
    query = select(ROUNDS.c.source).where(ROUNDS.c.round.in_(ids))
    sources = set(connection.scalars(query.where(unindexed(ROUNDS.c.book) == "real")))
    return min(sources, default=None) if sources.isdisjoint(source for source, _ in keys) else None


def approved_lines_with_rows_from(connection: Connection, import_id: str) -> list[AnyRow]:
    """Return the approved lines of the rounds that have a wallet row from this import."""
    lines, rows = LINES.c, TRANSACTIONS.c
    has_a_row = exists().where(
        rows.round == lines.round,
        rows.source == lines.source,
        unindexed(rows.import_id) == import_id,
    )
    return list(connection.execute(select(LINES).where(lines.state == "approved", has_a_row)))


def unpaid_rounds_between(
    connection: Connection, source: str, start: datetime, end: datetime
) -> set[RoundKey]:
    """Return the rounds of a source and period that have a line still to be paid."""
    played = unindexed(ROUNDS.c.at_us).between(to_microseconds(start), to_microseconds(end))
    in_the_period = exists().where(names_the_round(LINES), played)
    query = select(LINES.c.round).filter_by(source=source).where(IS_UNPAID, in_the_period)
    return {(source, round_id) for round_id in connection.scalars(query)}

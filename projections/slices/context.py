"""Gather the rows from outside a slice that bear on its rounds."""

from operator import itemgetter

from sqlalchemy import Connection, select

from domain.streams import RoundKey
from projections.adjustments.tables import LINES
from projections.db.bulk import is_empty, rows_where
from projections.judging.seeds import first_uses
from projections.judging.tables import DEALT, SEEDED
from projections.slices.digests import DIGESTED
from projections.slices.scratch import Rows, rows_of
from projections.slices.spans import Slice, within
from projections.slices.survey import Needs
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS

_BY_ROUND = (TRANSACTIONS, REJECTED, LINES)


class Contexts:
    """Reads views that have all the other events and every survey."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        tables = (*_BY_ROUND, *DIGESTED, PERIODS, SEEDED, DEALT)
        self._filled = {table for table in tables if not is_empty(connection, table)}

    @property
    def are_all_empty(self) -> bool:
        return not self._filled

    def of(self, slice_: Slice, needs: Needs) -> dict[str, Rows]:
        """Return a slice's context, with only the tables that it has rows of.

        Ask before the slice's own rows are added to the views.
        """
        connection = self._connection
        # Deposits and the like, and the parts of shoes that were counted again.
        found = {
            table: rows_of(connection, select(table).where(within(table.c.position, slice_)))
            for table in self._filled.intersection(DIGESTED)
        }
        for table in self._filled.intersection(_BY_ROUND):
            found[table] = [
                tuple(row)
                for source, ids in needs.rounds.items()
                for row in rows_where(
                    connection, select(table).filter_by(source=source), table.c.round, ids
                )
            ]
        found[PERIODS] = self._periods(needs) if PERIODS in self._filled else []
        found[SEEDED] = self._first_uses(slice_, needs)
        found[DEALT] = self._dealt(slice_, needs)
        return {table.name: rows for table, rows in found.items() if rows}

    def _periods(self, needs: Needs) -> Rows:
        period = PERIODS.c
        return [
            row
            for source, (first, last) in needs.played.items()
            for row in rows_of(
                self._connection,
                select(PERIODS).where(
                    period.source == source, period.start_us <= last, period.end_us >= first
                ),
            )
        ]

    def _first_uses(self, slice_: Slice, needs: Needs) -> Rows:
        """Return the earlier rounds that first had one of the slice's nonces."""
        firsts = first_uses(self._connection, needs.nonce_keys).values()
        earlier = [first.position for first in firsts if first.position <= slice_[0].after]
        rows = rows_where(self._connection, select(SEEDED), SEEDED.c.position, earlier)
        return list(map(tuple, rows))

    def _dealt(self, slice_: Slice, needs: Needs) -> Rows:
        """Return the other rounds of the slice's committed shoes, and each table's latest."""
        connection, dealt = self._connection, DEALT.c
        outside = select(DEALT).where(~within(dealt.position, slice_))
        rows = set(map(tuple, rows_where(connection, outside, dealt.shoe, needs.committed_shoes)))
        for table in needs.tables:
            latest = outside.filter_by(table_name=table).order_by(dealt.position.desc()).limit(1)
            rows.update(rows_of(connection, latest))
        return list(rows)


def rounds_named_in(context: dict[str, Rows]) -> set[RoundKey]:
    """Return the rounds that a context has a wallet row or an adjustment's line for."""
    return {
        key_in(row)
        for table in (TRANSACTIONS, LINES)
        for key_in in [itemgetter(*map(table.c.keys().index, ("source", "round")))]
        for row in context.get(table.name, ())
    }

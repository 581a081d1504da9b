"""Count the shoes that reach over several slices.

Each slice counts its own cards. Adding those counts up is enough, unless the sum has a card too
many. Only then is the shoe counted again card by card, to find the rounds to blame.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

import msgspec
from sqlalchemy import Column, Connection, Integer, MetaData, Table, func, select

from projections.db.bulk import insert_rows, rows_where
from projections.db.columns import Position, Text, as_json, from_json
from projections.db.tables import key_column
from projections.db.worklist import Worklist, worklist_table
from projections.judging import card_counts
from projections.judging.card_counts import ShoePart
from projections.judging.tables import SHOES
from projections.slices.survey import ShoeCount
from replay.referee.card_count import CardCounts, exceeds

_TO_RECOUNT = worklist_table("shoes_over_their_decks", shoe=Text)
_PIECES = Table(
    "shoe_pieces",
    MetaData(),
    key_column("shoe", Text),
    key_column("slice", Position),
    Column("decks", Integer, nullable=False),
    Column("is_recounted", Integer, nullable=False),
    prefixes=["TEMPORARY"],
    sqlite_with_rowid=False,
)


class Shoes:
    """Keeps the table of shoes. The parts of those that are counted again go in theirs."""

    def __init__(self, connection: Connection, recounts_any_excess: bool) -> None:
        """With `recounts_any_excess`, a shoe that is over within one slice counts as well."""
        self._connection = connection
        self._recounts_any_excess = recounts_any_excess
        _PIECES.create(connection)

    def add(self, slice_id: int, shoes: Sequence[ShoeCount]) -> None:
        connection, piece = self._connection, _PIECES.c
        query = select(SHOES, func.min(piece.decks)).join(_PIECES, piece.shoe == SHOES.c.shoe)
        found = rows_where(
            connection, query.group_by(SHOES.c.shoe), SHOES.c.shoe, (one.shoe for one in shoes)
        )
        before = {shoe: (counts, decks) for shoe, counts, decks in found}
        totals, pieces = [], []
        for shoe, counts, decks, has_excess in shoes:
            is_over = has_excess and self._recounts_any_excess
            if shoe in before:
                earlier, earlier_decks = before[shoe]
                total = Counter(from_json(earlier, CardCounts))
                total.update(from_json(counts, CardCounts))
                counts, is_over = as_json(total), exceeds(total, min(decks, earlier_decks))
            totals.append((shoe, counts))
            pieces.append((shoe, slice_id, decks, is_over))
        insert_rows(connection, SHOES, totals, "(shoe) DO UPDATE SET counts = excluded.counts")
        insert_rows(connection, _PIECES, pieces)

    def recount(self, packed_parts_of: Callable[[int], bytes]) -> None:
        """Count again each shoe that is over. The argument gives a slice's parts, by its id."""
        connection, piece = self._connection, _PIECES.c
        are_over = select(piece.shoe).where(piece.is_recounted == 1).distinct()
        pieces = select(piece.slice, piece.shoe).where(piece.shoe.in_(are_over))
        in_order = connection.execute(pieces.order_by(piece.slice))
        for slice_id, rows in groupby(in_order, attrgetter("slice")):
            shoes = {row.shoe for row in rows}
            parts = msgspec.msgpack.decode(packed_parts_of(slice_id), type=list[ShoePart])
            card_counts.replace_parts(connection, (), [one for one in parts if one.shoe in shoes])
        to_recount = Worklist(connection, _TO_RECOUNT)
        to_recount.add_from(are_over)
        for _ in card_counts.recount(connection, to_recount):
            connection.commit()

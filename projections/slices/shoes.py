"""Count the shoes that reach over several slices.

Each slice counts its own cards, which settles most shoes. For the others, the total is enough
unless it has a card too many. Only then is the shoe counted in order, to find the rounds to blame.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter

import msgspec
from sqlalchemy import Column, Connection, Integer, MetaData, Table, delete, func, literal, select

from projections.db.bulk import insert_rows, rows_where
from projections.db.columns import Position, Text, from_json
from projections.db.worklist import Worklist, worklist_table
from projections.judging import card_counts
from projections.judging.card_counts import ShoePart
from projections.judging.tables import SHOES
from projections.slices.survey import Survey
from replay.referee.card_count import CardCounts, exceeds

PartsOfSlice = Callable[[int], dict[str, msgspec.Raw]]  # By a slice's id: each shoe's, packed.

_PIECES = Table(
    "shoes_in_slices",
    MetaData(),
    Column("slice", Position),
    Column("shoe", Text),
    Column("decks", Integer),
    Column("has_excess", Integer),
    prefixes=["TEMPORARY"],
)
_SPREAD = worklist_table("shoes_in_several_slices", shoe=Text, decks=Integer)
_OVER = worklist_table("shoes_over_their_decks", shoe=Text)
_piece = _PIECES.c
_unpack_parts = msgspec.msgpack.Decoder(list[ShoePart]).decode


class Shoes:
    """Keeps the table of shoes, and the parts of those that have to be counted in order."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        _PIECES.create(connection)

    def add(self, slice_id: int, survey: Survey) -> None:
        insert_rows(self._connection, _PIECES, [(slice_id, *shoe) for shoe in survey.shoes])
        insert_rows(self._connection, SHOES, survey.shoe_counts, "DO NOTHING")

    def count(self, parts_of: PartsOfSlice, with_any_excess: bool) -> None:
        """`with_any_excess` keeps the parts of a shoe that is over even within one slice."""
        connection = self._connection
        spread, over = Worklist(connection, _SPREAD), Worklist(connection, _OVER)
        pieces = select(_piece.shoe, func.min(_piece.decks)).group_by(_piece.shoe)
        spread.add_from(pieces.having(func.count() > 1))
        over.add_from(select(_piece.shoe).where(_piece.has_excess == 1, literal(with_any_excess)))
        connection.execute(delete(SHOES).where(SHOES.c.shoe.in_(select(_SPREAD.c.shoe))))
        for parts in self._parts_in(_SPREAD, parts_of):
            card_counts.count_into_shoes(connection, parts)
        for chunk in spread.drain():
            decks = {row.shoe: row.decks for row in chunk}
            totals = rows_where(connection, select(SHOES), SHOES.c.shoe, decks)
            over.add(
                [
                    (shoe,)
                    for shoe, text in totals
                    if exceeds(from_json(text, CardCounts), decks[shoe])
                ]
            )
            card_counts.forget_small_shoes(connection, decks)
        for parts in self._parts_in(_OVER, parts_of):
            card_counts.replace_parts(connection, (), parts)
        for _ in card_counts.recount(connection, over):
            connection.commit()

    def _parts_in(self, shoes: Table, parts_of: PartsOfSlice) -> Iterator[list[ShoePart]]:
        """Yield the parts of the shoes in a worklist's table, a slice at a time."""
        pieces = select(_piece.slice, _piece.shoe).where(_piece.shoe.in_(select(shoes.c.shoe)))
        in_order = self._connection.execute(pieces.order_by(_piece.slice))
        for slice_id, rows in groupby(in_order, attrgetter("slice")):
            packed = parts_of(slice_id)
            yield [part for row in rows for part in _unpack_parts(packed[row.shoe])]

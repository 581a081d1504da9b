"""Write postings to the ledger, and keep the balances in step with it."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select

from domain.times import to_microseconds
from projections import tables as t
from projections.keyed import delete_rows, insert_rows, rows_where
from projections.ledger import Holder, Postings

_HOLDER = ["book", "player", "currency", "digits"]


class Books:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._rows: list[tuple[Any, ...]] = []
        self._changes: dict[Holder, list[int]] = {}
        self._taken_from: set[Holder] = set()

    def post(self, position: int, postings: Postings) -> None:
        for number, ((holder, at), amounts) in enumerate(postings.items()):
            self._rows.append((position, number, to_microseconds(at), *holder, *amounts))
            self._change(holder, amounts)

    def take_out(self, positions: Sequence[int]) -> None:
        """All that was posted under these positions before."""
        for row in rows_where(self._connection, select(t.ledger), t.ledger.c.position, positions):
            holder = row.book, row.player, row.currency, row.digits
            self._change(holder, (-amount for amount in row[-len(t.ACCOUNTS) :]))
            self._taken_from.add(holder)
        delete_rows(self._connection, t.ledger, ["position"], [(at,) for at in positions])

    def write(self) -> None:
        insert_rows(self._connection, t.ledger, self._rows)
        players = {holder[1] for holder in self._changes}
        for row in rows_where(self._connection, select(t.balances), t.balances.c.player, players):
            if (holder := (row.book, row.player, row.currency, row.digits)) in self._changes:
                self._change(holder, row[len(_HOLDER) :])
        delete_rows(self._connection, t.balances, _HOLDER, list(self._changes))
        balances = [
            (*holder, *map(str, amounts))
            for holder, amounts in self._changes.items()
            if any(amounts) or holder not in self._taken_from or self._has_postings(holder)
        ]
        insert_rows(self._connection, t.balances, balances)

    def _change(self, holder: Holder, amounts: Iterable[int]) -> None:
        change = self._changes.setdefault(holder, [0, 0, 0, 0])
        for account, amount in enumerate(amounts):
            change[account] += amount

    def _has_postings(self, holder: Holder) -> bool:
        query = select(t.ledger.c.position).filter_by(**dict(zip(_HOLDER, holder, strict=True)))
        return self._connection.scalar(query.limit(1)) is not None

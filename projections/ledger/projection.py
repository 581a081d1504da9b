"""Write postings to the ledger, and keep the balances in step with it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select

from domain.postings import NOT_BETS, Holder, Postings
from domain.times import to_microseconds
from projections.db.bulk import delete_rows, insert_rows, rows_where
from projections.db.rollups import DAY, MINUTE, Rollup, Totals, add_to
from projections.ledger.tables import BALANCES, LEDGER, PLAYER_TOTALS, REVENUE

# Minutes too, since a history without times puts all of a player's rounds in one day.
PLAYER_SPANS = DAY, MINUTE

_HOLDER = ["book", "player", "currency", "digits"]


class Books:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._rows: list[tuple[Any, ...]] = []
        self._changes: Totals = {}
        self._taken_from: set[Holder] = set()
        self._takings = Rollup(connection, REVENUE)
        self._totals = Rollup(connection, PLAYER_TOTALS)

    def post(
        self, position: int, postings: Postings, source: str = "", table: str | None = None
    ) -> None:
        for number, ((holder, at, kind), amounts) in enumerate(postings.items()):
            self._rows.append(
                (
                    position,
                    number,
                    to_microseconds(at),
                    *holder,
                    kind,
                    source,
                    table or "",
                    *amounts,
                )
            )

    def take_out(self, positions: Sequence[int]) -> None:
        """All that was posted under these positions before."""
        rows = list(rows_where(self._connection, select(LEDGER), LEDGER.c.position, positions))
        self._count(rows, -1)
        self._taken_from.update((row.book, row.player, row.currency, row.digits) for row in rows)
        delete_rows(self._connection, LEDGER, ["position"], [(at,) for at in positions])

    def write(self) -> None:
        insert_rows(self._connection, LEDGER, self._rows)
        self._count(self._rows, 1)
        self._takings.write()
        self._totals.write()
        players = {holder[1] for holder in self._changes}
        for row in rows_where(self._connection, select(BALANCES), BALANCES.c.player, players):
            if (holder := (row.book, row.player, row.currency, row.digits)) in self._changes:
                add_to(self._changes, holder, row[len(_HOLDER) :])
        delete_rows(self._connection, BALANCES, _HOLDER, list(self._changes))
        balances = [
            (*holder, *map(str, amounts))
            for holder, amounts in self._changes.items()
            if any(amounts) or holder not in self._taken_from or self._has_postings(holder)
        ]
        insert_rows(self._connection, BALANCES, balances)

    def _count(self, rows: Iterable[Sequence[Any]], sign: int) -> None:
        """By the minute first, since a player's rounds come in runs and there are four totals."""
        minutes: dict[tuple[int, Any], list[Sequence[int]]] = defaultdict(list)
        for row in rows:
            minutes[row[2] - row[2] % MINUTE, row[3:10]].append(row[10:])
        for (at_us, (book, player, currency, digits, kind, source, table)), its in minutes.items():
            sums = [sign * sum(column) for column in zip(*its, strict=True)]
            entries, (to_player, _, house, _, paid) = sign * len(its), sums
            add_to(self._changes, (book, player, currency, digits), sums[:-1])
            where = book, currency, digits, source, table, kind
            self._takings.add_at(at_us, where, entries, to_player, house, paid)
            what = book, currency, digits, kind if kind in NOT_BETS else "play"
            for span in PLAYER_SPANS:
                key = player, span, at_us - at_us % span, *what
                self._totals.add(key, entries, to_player, paid)

    def _has_postings(self, holder: Holder) -> bool:
        query = select(LEDGER.c.position).filter_by(**dict(zip(_HOLDER, holder, strict=True)))
        return self._connection.scalar(query.limit(1)) is not None

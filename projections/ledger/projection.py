"""Write postings to the ledger, and keep the balances and revenue in step with it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import select

from domain.casework.events import AdjustmentApproved, AdjustmentListed
from domain.events import CashierEvent, TransactionRecorded
from domain.postings import (
    NOT_BETS,
    Postings,
    adjustment_postings,
    cashier_postings,
    transaction_postings,
)
from domain.times import to_microseconds
from projections.db.bulk import delete_at, insert_rows, rows_where
from projections.db.rollups import MINUTE, Rollup
from projections.ledger.tables import (
    BALANCES,
    LEDGER,
    METADATA,
    PLAYER_SPANS,
    PLAYER_TOTALS,
    REVENUE,
)
from projections.projection import Handlers, Projection, Recorded, Step
from projections.results import Results

# Parts of a row of `LEDGER`.
_AT_US = 2
_GROUP_PART = slice(3, 10)  # The holder, kind, source and table.
_AMOUNTS_PART = slice(10, None)


class LedgerProjection(Projection):
    name = "ledger"
    version = 3
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._rows: list[tuple[Any, ...]] = []
        self._cashier_rows: list[Recorded[TransactionRecorded]] = []

    def handlers(self) -> Handlers:
        return {
            CashierEvent: self._on_cashier_event,
            TransactionRecorded: self._on_wallet_row,
            AdjustmentApproved: self._on_approval,
        }

    def _on_cashier_event(self, recorded: Recorded[CashierEvent]) -> None:
        self._post(recorded.position, cashier_postings(recorded.event))

    def _on_wallet_row(self, recorded: Recorded[TransactionRecorded]) -> None:
        """Keep deposits and withdrawals. A wallet's other rows are posted with their rounds."""
        if recorded.event.round is None and not recorded.event.contests:
            self._cashier_rows.append(recorded)

    def _on_approval(self, recorded: Recorded[AdjustmentApproved]) -> None:
        for position, line in self.step.read_stream(recorded.stream):
            if isinstance(line, AdjustmentListed):
                self._post(position, adjustment_postings(line, recorded.event.at), line.source)

    def flush(self) -> None:
        for recorded in self.step.without_retracted(self._cashier_rows):
            self._post(recorded.position, transaction_postings(recorded.event))
        if self._rows:
            self._write(replaced=())

    def take_results(self, results: Results) -> None:
        for judged in *results.judged, *results.added:
            opened, is_partial = judged.opened, judged.record.is_partial
            self._post(judged.position, judged.postings, opened.source, opened.table, is_partial)
        self._write(results.replaced)

    def _post(
        self,
        position: int,
        postings: Postings,
        source: str = "",
        table: str | None = None,
        is_partial: bool = False,
    ) -> None:
        """Number the rows in order. In a round that may get more players, each has their own."""
        table = table or ""
        numbers: dict[str, int] = {}
        for (holder, at, kind), amounts in postings.items():
            at_us, series = to_microseconds(at), holder[1] if is_partial else ""
            number = numbers[series] = numbers.get(series, -1) + 1
            self._rows.append((position, number, at_us, *holder, kind, source, table, *amounts))

    def _write(self, replaced: Sequence[int]) -> None:
        """Write the rows posted so far, in place of all that are under the `replaced` positions."""
        connection, new, self._rows = self.connection, self._rows, []
        old = list(rows_where(connection, select(LEDGER), LEDGER.c.position, replaced))
        delete_at(connection, LEDGER, replaced)
        insert_rows(connection, LEDGER, new)
        self._update_rollups(old, new)

    def _update_rollups(self, old: Iterable[Sequence[Any]], new: Iterable[Sequence[Any]]) -> None:
        """Take the old rows out and add the new."""
        revenue, totals = Rollup(self.connection, REVENUE), Rollup(self.connection, PLAYER_TOTALS)
        balances = Rollup(self.connection, BALANCES)
        for sign, rows in (-1, old), (1, new):
            # Add up each minute first. It saves work, since a player's rounds are close together.
            minutes: dict[tuple[int, Any], list[Sequence[int]]] = defaultdict(list)
            for row in rows:
                at_us = row[_AT_US]
                minutes[at_us - at_us % MINUTE, row[_GROUP_PART]].append(row[_AMOUNTS_PART])
            for (at_us, group), amounts in minutes.items():
                book, player, currency, digits, kind, source, table = group
                sums = [sign * sum(column) for column in zip(*amounts, strict=True)]
                entries, (to_player, _, house, _, paid) = sign * len(amounts), sums
                balances.add((book, player, currency, digits), entries, *sums[:-1])
                revenue_key = book, currency, digits, source, table, kind
                revenue.add_at(at_us, revenue_key, entries, to_player, house, paid)
                kind = kind if kind in NOT_BETS else "play"
                for span in PLAYER_SPANS:
                    key = player, span, at_us - at_us % span, book, currency, digits, kind
                    totals.add(key, entries, to_player, paid)
        revenue.write()
        totals.write()
        balances.write()

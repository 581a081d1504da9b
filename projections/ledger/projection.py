"""Write postings to the ledger, and keep the balances and revenue in step with it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from sqlalchemy import delete, select

from domain.casework.events import (
    AccountMarked,
    AccountUnmarked,
    AdjustmentApproved,
    AdjustmentListed,
)
from domain.events import CashierEvent, TransactionRecorded
from domain.postings import (
    NOT_BETS,
    Postings,
    adjustment_postings,
    cashier_postings,
    transaction_postings,
)
from domain.rounds.fold import fold
from domain.streams import RoundKey
from domain.tags import NO_TAGS
from domain.times import to_microseconds
from journal.round_versions import each_round_version, every_version_of
from projections.db.bulk import Rows, delete_at, insert_rows, rows_where
from projections.db.rollups import DAY, MINUTE, QUARTER, Rollup
from projections.ledger.tables import (
    BALANCES,
    LEDGER,
    METADATA,
    PLAYER_TOTALS,
    REVENUE,
    TEST_ACCOUNTS,
)
from projections.projection import Handlers, Projection, Recorded, Step
from projections.results import Results

# Parts of a row of `LEDGER`.
_AT_US = 2
_GROUP_PART = slice(3, 11)  # The holder, kind, source, table and tags.
_AMOUNTS_PART = slice(11, None)


class LedgerProjection(Projection):
    name = "ledger"
    version = 4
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
            AccountMarked: self._on_mark,
            AccountUnmarked: self._on_mark,
        }

    def _on_cashier_event(self, recorded: Recorded[CashierEvent]) -> None:
        self._post(recorded.position, cashier_postings(recorded.event))

    def _on_wallet_row(self, recorded: Recorded[TransactionRecorded]) -> None:
        """Keep deposits and withdrawals. A wallet's other rows are posted with their rounds."""
        if recorded.event.round is None and not recorded.event.contests:
            self._cashier_rows.append(recorded)

    def _on_approval(self, recorded: Recorded[AdjustmentApproved]) -> None:
        """Post each line under the tags that its player has in its round at this moment."""
        lines: dict[RoundKey, list[tuple[int, Postings]]] = defaultdict(list)
        for position, line in self.step.read_stream(recorded.stream):
            if isinstance(line, AdjustmentListed) and (
                postings := adjustment_postings(line, recorded.event.at)
            ):
                lines[line.source, line.round].append((position, postings))
        read = partial(each_round_version, self.step.journal, stop=self.step.stop)
        for version in every_version_of(list(lines), read):
            if version.state == "stands":
                record = fold(version.events)
                for position, postings in lines.pop((record.source, record.round), ()):
                    self._post(position, postings, record.source, tags=record.tags)
        for (source, _), of_round in lines.items():  # Their rounds are not recorded.
            for position, postings in of_round:
                self._post(position, postings, source)

    def _on_mark(self, recorded: Recorded[AccountMarked | AccountUnmarked]) -> None:
        event = recorded.event
        self.connection.execute(delete(TEST_ACCOUNTS).filter_by(player=event.player))
        if isinstance(event, AccountMarked):
            row = event.player, event.by, to_microseconds(event.at), event.reason
            insert_rows(self.connection, TEST_ACCOUNTS, [row])

    def flush(self) -> None:
        for recorded in self.step.without_retracted(self._cashier_rows):
            self._post(recorded.position, transaction_postings(recorded.event))
        if self._rows:
            self._write(replaced=())

    def take_results(self, results: Results) -> None:
        for judged in *results.judged, *results.added:
            opened, record = judged.opened, judged.record
            about = opened.source, opened.table, record.is_partial, record.tags
            self._post(judged.position, judged.postings, *about)
        self._write(results.replaced)

    def _post(
        self,
        position: int,
        postings: Postings,
        source: str = "",
        table: str | None = None,
        is_partial: bool = False,
        tags: Mapping[str, str] = NO_TAGS,  # By player.
    ) -> None:
        """Number the rows in order. In a round that may get more players, each has their own."""
        table = table or ""
        numbers: dict[str, int] = {}
        for number, ((holder, at, kind), amounts) in enumerate(postings.items()):
            book, player, currency, digits = holder
            if is_partial:
                number = numbers[player] = numbers.get(player, -1) + 1
            at_us = to_microseconds(at)
            row = position, number, at_us, book, player, currency, digits, kind, source, table
            self._rows.append((*row, tags.get(player, ""), *amounts))

    def _write(self, replaced: Sequence[int]) -> None:
        """Write the rows posted so far, in place of all that are under the `replaced` positions."""
        connection, new, self._rows = self.connection, self._rows, []
        old = list(rows_where(connection, select(LEDGER), LEDGER.c.position, replaced))
        delete_at(connection, LEDGER, replaced)
        insert_rows(connection, LEDGER, new)
        balances, revenue, totals = (
            Rollup(connection, table) for table in (BALANCES, REVENUE, PLAYER_TOTALS)
        )
        for sign, rows in (-1, old), (1, new):
            _add_quarters(rows, sign, balances, revenue, totals)
            _add_minutes(rows, sign, totals)
        for rollup in balances, revenue, totals:
            rollup.write()


def _add_quarters(rows: Rows, sign: int, balances: Rollup, revenue: Rollup, totals: Rollup) -> None:
    """Add to the coarser totals. Summing each quarter of an hour first is quicker."""
    quarters: dict[tuple[int, Any], list[Sequence[Any]]] = defaultdict(list)
    for row in rows:
        quarters[row[_AT_US] // QUARTER, row[_GROUP_PART]].append(row[_AMOUNTS_PART])
    for (quarter, group), amounts in quarters.items():
        book, player, currency, digits, kind, source, table, tags = group
        at_us, entries = quarter * QUARTER, sign * len(amounts)
        sums = [sign * sum(column) for column in zip(*amounts, strict=True)]
        to_player, on_game, house, cashier, paid = sums
        balances.add((book, player, currency, digits), entries, to_player, on_game, house, cashier)
        revenue_key = book, currency, digits, source, table, kind, tags
        revenue.add_at(at_us, revenue_key, entries, to_player, house, paid)
        kind = kind if kind in NOT_BETS else "play"
        day_key = player, DAY, at_us - at_us % DAY, book, currency, digits, kind, tags
        totals.add(day_key, entries, to_player, paid)


def _add_minutes(rows: Rows, sign: int, totals: Rollup) -> None:
    """Add to the players' totals by the minute."""
    for row in rows:
        _, _, at_us, book, player, currency, digits, kind, _, _, tags, to_player, _, _, _, paid = (
            row
        )
        kind = kind if kind in NOT_BETS else "play"
        key = player, MINUTE, at_us - at_us % MINUTE, book, currency, digits, kind, tags
        totals.add(key, sign, sign * to_player, sign * paid)

"""Write the rows of wallet statements that are in force, and the periods that they cover."""

import json
from typing import Any

from sqlalchemy import delete

from domain.casework.events import AdjustmentApproved
from domain.events import ImportRetracted, TimeCovered, TransactionRejected, WalletRowRecorded
from domain.times import to_microseconds
from domain.wallet import shared_round_id
from projections.db.bulk import insert_rows
from projections.projection import Handlers, Projection, Recorded, Step
from projections.wallet.filing import Filing
from projections.wallet.queries import period_rests_on, row_rests_on
from projections.wallet.tables import METADATA, PERIODS, REJECTED, TRANSACTIONS


class WalletProjection(Projection):
    name = "wallet"
    version = 2
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._transactions: list[Recorded[WalletRowRecorded]] = []
        self._rejected: list[Recorded[TransactionRejected]] = []
        self._periods: list[Recorded[TimeCovered]] = []
        self._filing = Filing(step)

    def handlers(self) -> Handlers:
        return {
            WalletRowRecorded: self._transactions.append,
            TransactionRejected: self._rejected.append,
            TimeCovered: self._periods.append,
            ImportRetracted: self._on_retraction,
            AdjustmentApproved: self._filing.on_approval,
        }

    def _on_retraction(self, recorded: Recorded[ImportRetracted]) -> None:
        import_id = recorded.event.import_id
        self.connection.execute(delete(TRANSACTIONS).where(row_rests_on(import_id)))
        self.connection.execute(delete(REJECTED).filter_by(import_id=import_id))
        self.connection.execute(delete(PERIODS).where(period_rests_on(import_id)))
        self._filing.retract(import_id)

    def flush(self) -> None:
        connection, in_force = self.connection, self.step.without_retracted
        insert_rows(connection, TRANSACTIONS, list(map(_transaction, in_force(self._transactions))))
        insert_rows(connection, REJECTED, list(map(_rejection, in_force(self._rejected))))
        insert_rows(connection, PERIODS, list(map(_period, in_force(self._periods))))
        self._filing.flush(has_new_rows=bool(self._transactions or self._rejected))


def round_named_by(row: WalletRowRecorded | TransactionRejected) -> str | None:
    """Return the round id that a row names. One that contests another takes that one's."""
    if isinstance(row, WalletRowRecorded) and row.contests:
        return row.contests.round
    return row.round


def _transaction(recorded: Recorded[WalletRowRecorded]) -> tuple[Any, ...]:
    row, contest = recorded.event, recorded.event.contests
    return (
        recorded.position,
        row.origin.import_id,
        row.source,
        round_named_by(row),
        row.transaction,
        row.type,
        row.player,
        row.currency,
        row.digits,
        row.amount,
        to_microseconds(row.at),
        contest.import_id if contest else None,
        "; ".join(contest.differs) if contest else None,
        *_player_and_shared_ids(round_named_by(row)),
    )


def _rejection(recorded: Recorded[TransactionRejected]) -> tuple[Any, ...]:
    row = recorded.event
    ids, at_us = json.dumps(row.transactions), row.at and to_microseconds(row.at)
    known = recorded.position, row.origin.import_id, row.source, row.round, ids, row.type, at_us
    return *known, *_player_and_shared_ids(row.round)


def _player_and_shared_ids(round_id: str | None) -> tuple[str | None, str | None]:
    shared = round_id and shared_round_id(round_id)
    return (round_id, shared) if shared else (None, None)


def _period(recorded: Recorded[TimeCovered]) -> tuple[Any, ...]:
    covered = recorded.event
    start_us, end_us = to_microseconds(covered.start), to_microseconds(covered.end)
    return recorded.position, f" {' '.join(covered.imports)} ", covered.source, start_us, end_us

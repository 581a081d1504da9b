"""Work out which earlier rounds and wallet rows a step's events bear on."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Column, exists, select

from domain import events as e
from domain.casework.events import AdjustmentApproved, AdjustmentListed
from domain.streams import SHOE_PREFIX, RoundKey
from domain.times import to_microseconds
from projections.db.bulk import in_chunks
from projections.db.columns import Position, Text
from projections.db.worklist import Worklist, worklist_table
from projections.judging.statements import recorded_rounds
from projections.judging.tables import DEALT, REVEALS, SEEDED, TOUCHED
from projections.projection import Handlers, Recorded, Step
from projections.rounds.tables import ROUNDS
from projections.wallet.projection import round_named_by
from projections.wallet.queries import (
    names_the_round,
    period_rests_on,
    played_between,
    row_rests_on,
)
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS

_TO_REINDEX = worklist_table("rounds_to_reindex", position=Position, stream=Text)
_TO_JUDGE = worklist_table("rounds_to_judge", position=Position, stream=Text)
_TO_RECONCILE = worklist_table("keys_to_reconcile", source=Text, round=Text)
_TO_WITHDRAW = worklist_table("cashier_rows_to_withdraw", position=Position)

_ROUNDS = select(ROUNDS.c.position, ROUNDS.c.stream)


class Queues:
    """The work that one step's events call for, queued while the views are as they were before."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.connection = step.connection
        # Rounds whose events in force, or whose place, a correction may have changed.
        self.to_reindex = Worklist(self.connection, _TO_REINDEX)
        # Rounds whose context has changed.
        self.to_judge = Worklist(self.connection, _TO_JUDGE)
        # Rounds that wallet rows name, and that may not be recorded.
        self.to_reconcile = Worklist(self.connection, _TO_RECONCILE)
        # Deposits and withdrawals that were retracted.
        self.to_withdraw = Worklist(self.connection, _TO_WITHDRAW)
        self._named: set[RoundKey] = set()  # Rounds that new wallet rows or approved lines name.
        self.reveals: list[tuple[int, str, str]] = []
        self._retracted: list[str] = []  # Imports.
        self.nonce_keys: set[str] = set()  # Those whose first round has changed.
        self.has_cashier_conflict = False

    def handlers(self) -> Handlers:
        return {
            e.WalletRowRecorded: self._on_wallet_row,
            e.TransactionRejected: self._on_wallet_row,
            e.TimeCovered: self._on_time_covered,
            e.SeedRevealed: self.on_reveal,
            e.VersionAccepted: self._on_version_changed,
            e.VersionReplaced: self._on_version_changed,
            e.ImportRetracted: self._on_retraction,
            AdjustmentApproved: self._on_approval,
        }

    def _on_wallet_row(
        self, recorded: Recorded[e.WalletRowRecorded | e.TransactionRejected]
    ) -> None:
        row = recorded.event
        if (round_id := round_named_by(row)) is not None:
            self._named.add((row.source, round_id))
        elif isinstance(row, e.WalletRowRecorded) and row.contests:
            self.has_cashier_conflict = True

    def _on_time_covered(self, recorded: Recorded[e.TimeCovered]) -> None:
        covered = recorded.event
        start, end = to_microseconds(covered.start), to_microseconds(covered.end)
        is_covered = played_between(covered.source, start, end)
        self.to_judge.add_from(_ROUNDS.where(is_covered, ROUNDS.c.unchecked.contains("wallet")))

    def on_reveal(self, recorded: Recorded[e.SeedRevealed]) -> None:
        reveal = recorded.event
        self.reveals.append((recorded.position, reveal.origin.import_id, reveal.commitment))

    def _on_approval(self, recorded: Recorded[AdjustmentApproved]) -> None:
        for _, line in self.step.read_stream(recorded.stream):
            if isinstance(line, AdjustmentListed):
                self._named.add((line.source, line.round))

    def _on_version_changed(self, recorded: Recorded[e.Event]) -> None:
        opening = self.step.read_stream(recorded.stream)[0]
        self.to_reindex.add([(opening.position, recorded.stream)])

    def withdraw_cashier_rows(self, recorded: Recorded[e.ImportRetracted]) -> None:
        rows, is_retracted = TRANSACTIONS.c, row_rests_on(recorded.event.import_id)
        self.to_withdraw.add_from(select(rows.position).where(is_retracted, rows.round.is_(None)))

    def _on_retraction(self, recorded: Recorded[e.ImportRetracted]) -> None:
        import_id = recorded.event.import_id
        self._retracted.append(import_id)
        self.to_reindex.add_from(_ROUNDS.filter_by(import_id=import_id))
        self.to_reindex.add_from(_ROUNDS.filter_by(place_lent_by=import_id))
        touched = select(TOUCHED.c.position, TOUCHED.c.stream)
        self.to_reindex.add_from(touched.filter_by(import_id=import_id))

        rows = TRANSACTIONS.c
        is_retracted = row_rests_on(import_id)
        self.withdraw_cashier_rows(recorded)
        has_no_round = rows.round.is_not(None), ~exists().where(names_the_round(TRANSACTIONS))
        keys = select(rows.source, rows.round)
        self.to_reconcile.add_from(keys.where(is_retracted, *has_no_round))
        with_rows = _ROUNDS.join(TRANSACTIONS, names_the_round(TRANSACTIONS))
        self.to_judge.add_from(with_rows.where(is_retracted))
        with_rejected_rows = _ROUNDS.join(REJECTED, names_the_round(REJECTED))
        self.to_judge.add_from(with_rejected_rows.where(REJECTED.c.import_id == import_id))
        periods = select(PERIODS).where(period_rests_on(import_id))
        for period in self.connection.execute(periods).all():
            was_covered = played_between(period.source, period.start_us, period.end_us)
            self.to_judge.add_from(_ROUNDS.where(was_covered))

    def add_rounds_at(self, positions: Sequence[int]) -> None:
        self.to_judge.add_from(_ROUNDS.where(ROUNDS.c.position.in_(positions)))

    def add_earlier(self, column: Column[str], keys: Iterable[str]) -> None:
        """Queue the rounds from before this step that have one of these keys in a column."""
        position, stream = (column.table.c[name] for name in ("position", "stream"))
        earlier = select(position, stream).where(position < self.step.start)
        for chunk in in_chunks(keys):
            self.to_judge.add_from(earlier.where(column.in_(chunk)))

    def add_refiled_rounds(self) -> None:
        """Queue the rounds that the wallet's projection has moved rows to or from."""
        for chunk in self.step.refiled_rounds.drain():
            keys = {(row.source, row.round) for row in chunk}
            recorded = recorded_rounds(self.connection, keys).values()
            self.to_judge.add([(row.position, row.stream) for row in recorded])
            self.to_reconcile.add(list(keys))  # The step may yet withdraw a recorded one.

    def add_for_new_evidence(self) -> None:
        """Queue the rounds that the step's shoe events, reveals and wallet rows bear on."""
        streams = {run.stream for run in self.step.runs if run.stream.startswith(SHOE_PREFIX)}
        self.add_earlier(DEALT.c.shoe, [name.removeprefix(SHOE_PREFIX) for name in streams])
        self.add_earlier(SEEDED.c.commitment, {commitment for _, _, commitment in self.reveals})
        self.add_earlier(SEEDED.c.nonce_key, self.nonce_keys)
        for import_id in self._retracted:
            revealed = select(REVEALS.c.commitment).filter_by(import_id=import_id)
            seeded = select(SEEDED.c.position, SEEDED.c.stream)
            self.to_judge.add_from(seeded.where(SEEDED.c.commitment.in_(revealed)))
        recorded = recorded_rounds(self.connection, self._named)
        self.to_judge.add([(row.position, row.stream) for row in recorded.values()])
        self.to_reconcile.add(list(self._named - recorded.keys()))

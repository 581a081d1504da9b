"""Write the findings that judging gives, and update their state as staff act on them."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import select

from domain.casework.events import (
    AcceptanceMade,
    AdjustmentApproved,
    AdjustmentListed,
    FindingAccepted,
    FindingReopened,
)
from domain.errors import DamagedJournalError
from domain.events import Event
from domain.streams import ACCEPTANCE_PREFIX, RoundKey
from domain.times import to_microseconds
from projections.adjustments.projection import STATE_CHANGES
from projections.db.bulk import delete_rows, insert_rows, rows_where
from projections.findings.tables import ACCEPTED, FINDINGS, LINE_INCIDENTS, METADATA
from projections.findings.writer import FindingsWriter, RulesetId, Subject
from projections.projection import Handlers, Projection, Recorded, Step
from projections.results import Results
from projections.rounds.tables import ROUNDS
from replay.findings.claims import cards_digest
from replay.judging import JudgedRound, UnmatchedInput

_finding = FINDINGS.c


class FindingsProjection(Projection):
    """Besides its own tables, this reads those of rounds and of adjustments' lines."""

    name = "findings"
    version = 5
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._adjustments: set[str] = set()  # Streams.
        self._accepted: list[tuple[Any, ...]] = []
        self._reopened: list[str] = []
        self._to_restate: set[str] = set()  # The ids of findings.

    def handlers(self) -> Handlers:
        return {
            **dict.fromkeys(STATE_CHANGES, self._on_adjustment),
            FindingAccepted: self._on_acceptance,
            FindingReopened: self._on_reopening,
        }

    def _on_adjustment(self, recorded: Recorded[Event]) -> None:
        self._adjustments.add(recorded.stream)

    def _on_acceptance(self, recorded: Recorded[FindingAccepted]) -> None:
        accepted, id_ = recorded.event, recorded.stream.removeprefix(ACCEPTANCE_PREFIX)
        made = self.step.runs[0].events[0]  # An acceptance is a step of its own.
        if not isinstance(made, AcceptanceMade):
            raise DamagedJournalError(f"Acceptance {id_} does not start with its reason.")
        at_us = to_microseconds(made.at)
        self._accepted.append(
            (recorded.position, accepted.finding, accepted.facts, id_, made.by, at_us, made.reason)
        )
        self._to_restate.add(accepted.finding)

    def _on_reopening(self, recorded: Recorded[FindingReopened]) -> None:
        self._reopened.append(recorded.event.finding)
        self._to_restate.add(recorded.event.finding)

    def flush(self) -> None:
        connection = self.connection
        insert_rows(connection, ACCEPTED, self._accepted)
        delete_rows(connection, ACCEPTED, ["finding"], list(zip(self._reopened)))
        found = rows_where(connection, select(_finding.position), _finding.id, self._to_restate)
        positions = {row.position for row in found}
        for stream in self._adjustments:
            placed = self.step.read_stream(stream)
            lines = {at: event for at, event in placed if isinstance(event, AdjustmentListed)}
            if isinstance(placed[-1].event, AdjustmentApproved):
                self._link_to_incidents(lines)  # Its rounds are about to be judged again.
            else:  # By round, since a wallet finding may have another id by now.
                keys = {(line.source, line.round) for line in lines.values()}
                positions.update(self._round_positions(keys), self._unmatched_positions(keys))
        if positions:
            FindingsWriter(connection).restate(positions)

    def take_results(self, results: Results) -> None:
        writer = FindingsWriter(self.connection)
        # Unmatched rows may have had findings under another round's id, before they were refiled.
        unmatched_now = (unmatched.rows.position for unmatched in results.unmatched)
        unmatched_before = self._unmatched_positions(results.reconciled)
        writer.remove([*results.replaced, *unmatched_before, *unmatched_now])
        lines = list(zip(results.payments))
        delete_rows(self.connection, LINE_INCIDENTS, ["line"], lines, only_if="follows_wallet")
        for judged in results.judged:
            if judged.findings:
                ruleset = RulesetId(judged.verdict.ruleset, judged.opened.ruleset)
                is_shared = self.step.journal.ruleset(ruleset.digest).shared_hand
                cards = cards_digest(judged.record, is_shared)
                writer.add(_subject_of(judged), judged.findings, cards, ruleset, judged.record)
        for unmatched in results.unmatched:
            writer.add(
                _unmatched_subject(unmatched.rows), unmatched.findings, cards_digest(None), None
            )
        writer.write()

    def _link_to_incidents(self, lines: dict[int, AdjustmentListed]) -> None:
        """Put each line that corrects a settlement in its finding's incident, for good."""
        ids = {line.finding for line in lines.values()}
        found = rows_where(
            self.connection, select(_finding.id, _finding.incident), _finding.id, ids
        )
        incidents = {row.id: row.incident for row in found}
        rows = [
            (position, incidents[line.finding], False)
            for position, line in lines.items()
            if line.corrects == "settlement" and line.finding in incidents
        ]
        insert_rows(self.connection, LINE_INCIDENTS, rows, "DO NOTHING")

    def _round_positions(self, keys: Collection[RoundKey]) -> list[int]:
        query = select(ROUNDS.c.source, ROUNDS.c.round, ROUNDS.c.position)
        rows = rows_where(self.connection, query, ROUNDS.c.round, {id_ for _, id_ in keys})
        return [row.position for row in rows if row[:2] in keys]

    def _unmatched_positions(self, keys: Collection[RoundKey]) -> list[int]:
        query = select(_finding.source, _finding.round, _finding.position).where(
            _finding.is_unmatched
        )
        rows = rows_where(self.connection, query, _finding.round, {id_ for _, id_ in keys})
        return [row.position for row in rows if row[:2] in keys]


def _subject_of(judged: JudgedRound) -> Subject:
    opened, record = judged.opened, judged.record
    place = judged.position, opened.source, opened.round, opened.book, opened.table, judged.at_us
    return Subject(*place, is_timed=record.time is not None, is_open=record.status == "open")


def _unmatched_subject(rows: UnmatchedInput) -> Subject:
    return Subject(
        rows.position, rows.source, rows.round, "real", None, rows.at_us, is_unmatched=True
    )

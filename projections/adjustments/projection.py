"""Write adjustments and their lines, with how much of each line the wallet has paid."""

import json
from collections.abc import Sequence
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import bindparam, delete, select

from domain.casework.adjustment import Adjustment, adjustment_from
from domain.casework.events import (
    AdjustmentApproved,
    AdjustmentDeclined,
    AdjustmentListed,
    AdjustmentProposed,
)
from domain.errors import DamagedJournalError
from domain.events import Event
from domain.streams import ADJUSTMENT_PREFIX
from domain.times import to_microseconds
from projections.adjustments.tables import ADJUSTMENTS, LINES, METADATA
from projections.db.bulk import insert_rows
from projections.db.rollups import Totals, add_to
from projections.projection import Handlers, Projection, Recorded, Step
from projections.results import Results

STATE_CHANGES = AdjustmentProposed, AdjustmentApproved, AdjustmentDeclined


class AdjustmentsProjection(Projection):
    name = "adjustments"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._changed: set[str] = set()  # Streams.

    def handlers(self) -> Handlers:
        return dict.fromkeys((*STATE_CHANGES, AdjustmentListed), self._on_change)

    def _on_change(self, recorded: Recorded[Event]) -> None:
        self._changed.add(recorded.stream)

    def flush(self) -> None:
        for stream in self._changed:
            placed, id_ = self.step.read_stream(stream), stream.removeprefix(ADJUSTMENT_PREFIX)
            adjustment = adjustment_from(id_, [event for _, event in placed])
            positions = [at for at, event in placed if isinstance(event, AdjustmentListed)]
            self.connection.execute(delete(ADJUSTMENTS).filter_by(id=id_))
            self.connection.execute(delete(LINES).filter_by(adjustment=id_))
            insert_rows(self.connection, ADJUSTMENTS, [_row_of(placed[0].position, adjustment)])
            self._insert_lines(adjustment, positions)

    def take_results(self, results: Results) -> None:
        if results.payments:
            values = [{"line": at, **asdict(payment)} for at, payment in results.payments.items()]
            statement = LINES.update().where(LINES.c.position == bindparam("line"))
            self.connection.execute(statement, values)

    def _insert_lines(self, adjustment: Adjustment, positions: Sequence[int]) -> None:
        reversed_lines: Sequence[int | None] = [None] * len(positions)
        if reverses := adjustment.proposed.reverses:
            query = select(LINES.c.position).filter_by(adjustment=reverses).order_by("position")
            reversed_lines = self.connection.scalars(query).all()
        if len(reversed_lines) != len(positions):
            raise DamagedJournalError(
                f"Adjustment {adjustment.id} does not have the lines that it reverses."
            )
        rows = [
            (
                positions[index],
                f"{adjustment.id}-{index + 1}",
                adjustment.id,
                reversed_lines[index],
                adjustment.state,
                line.source,
                line.round,
                line.finding,
                line.corrects,
                line.player,
                line.currency,
                line.digits,
                line.amount,
                line.by_hand,
                json.dumps(line.earlier_rows),
                0,
                0,
                0,
            )
            for index, line in enumerate(adjustment.lines)
        ]
        insert_rows(self.connection, LINES, rows)


def _row_of(position: int, adjustment: Adjustment) -> tuple[Any, ...]:
    proposed, answer = adjustment.proposed, adjustment.answer
    totals: Totals = {}  # To players and from them, by currency.
    for line in adjustment.lines:
        add_to(totals, (line.currency, line.digits), (max(line.amount, 0), max(-line.amount, 0)))
    return (
        position,
        adjustment.id,
        adjustment.state,
        proposed.incident,
        proposed.reverses,
        len(adjustment.lines),
        json.dumps([[*currency, *sums] for currency, sums in sorted(totals.items())]),
        proposed.by,
        to_microseconds(proposed.at),
        answer.by if answer else None,
        to_microseconds(answer.at) if answer else None,
    )

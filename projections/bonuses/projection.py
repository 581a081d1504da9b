"""Write the bonus rows that stand, and keep their totals."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import delete, select

from domain.events import BonusRecorded, ImportRetracted
from domain.times import to_microseconds
from projections.bonuses.tables import BONUS_TOTALS, BONUSES, METADATA
from projections.db.bulk import insert_rows
from projections.db.rollups import Rollup
from projections.projection import Handlers, Projection, Recorded, Step


class BonusesProjection(Projection):
    name = "bonuses"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._new: list[Recorded[BonusRecorded]] = []

    def handlers(self) -> Handlers:
        return {BonusRecorded: self._new.append, ImportRetracted: self._on_retraction}

    def flush(self) -> None:
        if standing := [recorded for recorded in self._new if not recorded.event.contests]:
            rows = list(map(_row, self.step.without_retracted(standing)))
            insert_rows(self.connection, BONUSES, rows)
            self._add_to_totals(rows, sign=1)

    def _on_retraction(self, recorded: Recorded[ImportRetracted]) -> None:
        is_its_own = BONUSES.c.import_id == recorded.event.import_id
        self._add_to_totals(self.connection.execute(select(BONUSES).where(is_its_own)), sign=-1)
        self.connection.execute(delete(BONUSES).where(is_its_own))

    def _add_to_totals(self, rows: Iterable[Sequence[Any]], sign: int) -> None:
        totals = Rollup(self.connection, BONUS_TOTALS)
        for *_, currency, digits, at_us, granted, taken_back in rows:
            totals.add_at(at_us, (currency, digits), sign, sign * granted, sign * taken_back)
        totals.write()


def _row(recorded: Recorded[BonusRecorded]) -> tuple[Any, ...]:
    bonus = recorded.event
    return (
        recorded.position,
        bonus.origin.import_id,
        bonus.transaction,
        bonus.round,
        bonus.player,
        bonus.currency,
        bonus.digits,
        to_microseconds(bonus.at),
        max(bonus.amount, 0),
        max(-bonus.amount, 0),
    )

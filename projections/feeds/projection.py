"""Write what the feed checks compare, and which of their problems were accepted."""

from typing import Any

from sqlalchemy import delete, update

from domain.events import ImportFinished, ImportRetracted, ImportStarted
from domain.feeds.events import BalanceStated, FeedProblemsAccepted, FileReceived, TotalsStated
from domain.streams import DEFAULT_SOURCE, IMPORT_PREFIX
from domain.times import to_microseconds
from projections.db.bulk import insert_rows, is_empty
from projections.db.columns import as_json
from projections.feeds import balances, rejections
from projections.feeds.tables import ACCEPTED, CONTROL_TOTALS, FILES, METADATA, REJECTIONS
from projections.projection import Handlers, Projection, Recorded, Step


class FeedsProjection(Projection):
    name = "feeds"
    version = 2
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._totals: list[Recorded[TotalsStated]] = []
        self._balances: list[Recorded[BalanceStated]] = []
        self._files: list[Recorded[FileReceived]] = []
        self._with_rejections: list[Recorded[ImportFinished]] = []

    def handlers(self) -> Handlers:
        return {
            TotalsStated: self._totals.append,
            BalanceStated: self._balances.append,
            FileReceived: self._files.append,
            ImportFinished: self._on_finish,
            ImportRetracted: self._on_retraction,
            FeedProblemsAccepted: self._on_acceptance,
        }

    def flush(self) -> None:
        connection, in_force = self.connection, self.step.without_retracted
        if self._totals:
            insert_rows(connection, CONTROL_TOTALS, list(map(_totals_row, in_force(self._totals))))
        if self._balances:
            balances.add_rows(connection, in_force(self._balances))
        if self._files:
            files = in_force(self._files)
            kept = [file for file in files if file.event.due_from or file.event.own_totals]
            insert_rows(connection, FILES, list(map(_file_row, kept)))
            rejections.add(connection, files)
        for recorded in self._with_rejections:
            self._add_rejections_without_a_receipt(recorded)

    def _on_finish(self, recorded: Recorded[ImportFinished]) -> None:
        if recorded.event.rejected:
            self._with_rejections.append(recorded)

    def _add_rejections_without_a_receipt(self, recorded: Recorded[ImportFinished]) -> None:
        """Add the rejected rows of an import from before release 0.4, which only counted them."""
        import_id = recorded.stream.removeprefix(IMPORT_PREFIX)
        if not is_empty(self.connection, REJECTIONS, REJECTIONS.c.import_id == import_id):
            return
        (_, started), *_ = self.step.read_stream(recorded.stream)
        if isinstance(started, ImportStarted):
            counts = recorded.event
            received = FileReceived(
                source=started.read_as.get("source", DEFAULT_SOURCE),
                file=started.file,
                sha256=started.sha256,
                at=counts.at,
                import_id=started.import_id,
                items=counts.recorded + counts.duplicates + counts.conflicts + counts.rejected,
                rejected=counts.rejected,
            )
            files = [Recorded(recorded.position, recorded.stream, received)]
            rejections.add(self.connection, self.step.without_retracted(files))

    def _on_retraction(self, recorded: Recorded[ImportRetracted]) -> None:
        import_id = recorded.event.import_id
        for table in CONTROL_TOTALS, FILES, REJECTIONS:
            self.connection.execute(delete(table).filter_by(import_id=import_id))
        self.connection.execute(
            update(REJECTIONS).filter_by(mended_by=import_id).values(mended_by=None)
        )
        balances.remove_rows(self.connection, import_id)

    def _on_acceptance(self, recorded: Recorded[FeedProblemsAccepted]) -> None:
        event = recorded.event
        who = event.by, to_microseconds(event.at), event.reason
        row = recorded.position, event.source, event.check, *who, " ".join(event.problems)
        insert_rows(self.connection, ACCEPTED, [row])


def _totals_row(recorded: Recorded[TotalsStated]) -> tuple[Any, ...]:
    totals = recorded.event
    return (
        recorded.position,
        totals.origin.import_id,
        recorded.stream,
        totals.source,
        to_microseconds(totals.start),
        to_microseconds(totals.end),
        totals.table,
        totals.currency,
        totals.digits,
        totals.rounds,
        totals.staked,
        totals.paid,
    )


def _file_row(recorded: Recorded[FileReceived]) -> tuple[Any, ...]:
    file = recorded.event
    return (
        recorded.position,
        file.import_id,
        file.source,
        file.file,
        file.sha256,
        file.holds,
        to_microseconds(file.at),
        *(map(to_microseconds, file.period) if file.period else (None, None)),
        file.due_from,
        file.own_totals and as_json(file.own_totals),
    )

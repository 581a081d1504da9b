"""Write the list of imports."""

from typing import Any

from domain.events import ImportFinished, ImportRetracted, ImportStarted, sealed_reason
from domain.streams import IMPORT_PREFIX
from domain.times import to_microseconds
from projections.db.bulk import insert_rows
from projections.imports.tables import COUNTS, IMPORTS, METADATA
from projections.projection import Handlers, Projection, Recorded, Step

_COLUMNS = IMPORTS.c.keys()


class ImportsProjection(Projection):
    name = "imports"
    version = 1
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        # Every post to the API is an import, so a step can have thousands. Their rows wait here.
        self._rows: list[dict[str, Any]] = []
        self._by_id: dict[str, dict[str, Any]] = {}

    def handlers(self) -> Handlers:
        return {
            ImportStarted: self._on_start,
            ImportFinished: self._on_finish,
            ImportRetracted: self._on_retraction,
        }

    def flush(self) -> None:
        rows = [tuple(map(row.get, _COLUMNS)) for row in self._rows]
        insert_rows(self.connection, IMPORTS, rows)

    def _on_start(self, recorded: Recorded[ImportStarted]) -> None:
        started = recorded.event
        row = {
            "position": recorded.position,
            "id": started.import_id,
            "file": started.file,
            "sha256": started.sha256,
            "holds": started.holds,
            "at_us": to_microseconds(started.at),
            "by": started.by,
        }
        self._rows.append(row)
        self._by_id[started.import_id] = row

    def _on_finish(self, recorded: Recorded[ImportFinished]) -> None:
        counts = {name: getattr(recorded.event, name) for name in COUNTS}
        self._update(recorded.stream.removeprefix(IMPORT_PREFIX), **counts)

    def _on_retraction(self, recorded: Recorded[ImportRetracted]) -> None:
        event, at_us = recorded.event, to_microseconds(recorded.event.at)
        self._update(
            event.import_id, retracted_us=at_us, reason=sealed_reason(event), retracted_by=event.by
        )

    def _update(self, import_id: str, **values: object) -> None:
        if row := self._by_id.get(import_id):
            row.update(values)
        else:
            self.connection.execute(IMPORTS.update().filter_by(id=import_id).values(values))

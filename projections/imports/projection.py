"""Write the list of imports."""

from domain.events import ImportFinished, ImportRetracted, ImportStarted
from domain.streams import IMPORT_PREFIX
from domain.times import to_microseconds
from projections.imports.tables import COUNTS, IMPORTS, METADATA
from projections.projection import Handlers, Projection, Recorded


class ImportsProjection(Projection):
    name = "imports"
    version = 1
    metadata = METADATA

    def handlers(self) -> Handlers:
        return {
            ImportStarted: self._on_start,
            ImportFinished: self._on_finish,
            ImportRetracted: self._on_retraction,
        }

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
        self.connection.execute(IMPORTS.insert(), row)

    def _on_finish(self, recorded: Recorded[ImportFinished]) -> None:
        counts = {name: getattr(recorded.event, name) for name in COUNTS}
        self._update(recorded.stream.removeprefix(IMPORT_PREFIX), **counts)

    def _on_retraction(self, recorded: Recorded[ImportRetracted]) -> None:
        event, at_us = recorded.event, to_microseconds(recorded.event.at)
        self._update(
            event.import_id, retracted_us=at_us, reason=event.reason, retracted_by=event.by
        )

    def _update(self, import_id: str, **values: object) -> None:
        self.connection.execute(IMPORTS.update().filter_by(id=import_id).values(values))

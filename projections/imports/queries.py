"""The list of imports."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Row, func, or_, select, true

from domain import events as e
from domain.streams import IMPORT_PREFIX
from domain.times import format_time, from_microseconds, to_microseconds
from projections.imports.tables import COUNTS, IMPORTS
from projections.judging.tables import TOUCHED
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS


class Import(Struct):
    position: int
    id: str
    file: str
    sha256: str
    holds: str
    at: datetime
    counts: dict[str, int] | None  # None if it was interrupted, or is still running.
    retracted_at: datetime | None
    reason: str | None
    by: str | None
    retracted_by: str | None


def note(connection: Connection, stream: str, position: int, event: e.Event) -> None:
    if isinstance(event, e.ImportStarted):
        row = {"id": event.import_id, "file": event.file, "sha256": event.sha256, "by": event.by}
        more = {"position": position, "holds": event.holds, "at_us": to_microseconds(event.at)}
        connection.execute(IMPORTS.insert().values(row | more))
    elif isinstance(event, e.ImportFinished):
        counts = {name: getattr(event, name) for name in COUNTS}
        _update(connection, stream.removeprefix(IMPORT_PREFIX), **counts)
    elif isinstance(event, e.ImportRetracted):
        at = to_microseconds(event.at)
        _update(
            connection, event.import_id, retracted_us=at, reason=event.reason, retracted_by=event.by
        )


def _update(connection: Connection, import_id: str, **values: object) -> None:
    connection.execute(IMPORTS.update().where(IMPORTS.c.id == import_id).values(values))


def list_imports(
    connection: Connection, where: ColumnElement[bool] | None = None
) -> Iterator[Import]:
    query = select(IMPORTS).where(true() if where is None else where)
    return map(_import, connection.execute(query.order_by(IMPORTS.c.position)))


def latest_imports(connection: Connection, limit: int, before: int | None) -> list[Import]:
    query = select(IMPORTS).order_by(IMPORTS.c.position.desc()).limit(limit)
    query = query if before is None else query.where(IMPORTS.c.position < before)
    return list(map(_import, connection.execute(query)))


def imports_named(connection: Connection, id_or_file: str) -> list[Import]:
    by_id = list(list_imports(connection, IMPORTS.c.id == id_or_file))
    return by_id or list(list_imports(connection, IMPORTS.c.file == id_or_file))


def standing_from(connection: Connection, import_id: str) -> tuple[int, int]:
    """How many rounds and wallet rows stand that this import began."""
    rounds, rows = (
        connection.scalar(select(func.count()).where(table.c.import_id == import_id)) or 0
        for table in (ROUNDS, TRANSACTIONS)
    )
    return rounds, rows


def overlapping(connection: Connection, earlier: Import) -> list[Import]:
    """Later imports that added to, or may have repeated, what this one recorded."""
    its_rounds = select(ROUNDS.c.position).filter_by(import_id=earlier.id)
    it_touched = select(TOUCHED.c.position).filter_by(import_id=earlier.id)
    touched = select(TOUCHED.c.import_id).where(
        TOUCHED.c.position.in_(its_rounds.union(it_touched))
    )
    c = IMPORTS.c
    is_later = (c.position > earlier.position) & c.retracted_us.is_(None)
    overlaps = or_(c.id.in_(touched), c.duplicates > 0, c.conflicts > 0)
    return list(list_imports(connection, is_later & (c.holds == earlier.holds) & overlaps))


def import_json(x: Import) -> dict[str, Any]:
    retracted = x.retracted_at and {
        "at": format_time(x.retracted_at),
        "by": x.retracted_by,
        "reason": x.reason,
    }
    return {
        "id": x.id,
        "file": x.file,
        "sha256": x.sha256,
        "holds": x.holds,
        "at": format_time(x.at),
        "by": x.by,
        **(x.counts or dict.fromkeys(COUNTS)),
        "retracted": retracted,
    }


def _import(row: Row[*tuple[Any, ...]]) -> Import:
    return Import(
        *(row.position, row.id, row.file, row.sha256, row.holds, from_microseconds(row.at_us)),
        None if row.recorded is None else {name: getattr(row, name) for name in COUNTS},
        None if row.retracted_us is None else from_microseconds(row.retracted_us),
        row.reason,
        row.by,
        row.retracted_by,
    )

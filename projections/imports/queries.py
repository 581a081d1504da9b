"""List imports, and find what depends on one."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, or_, select

from domain.times import format_time, from_microseconds
from projections.db.bulk import is_empty
from projections.db.columns import AnyRow
from projections.db.reading import optional_time
from projections.imports.tables import COUNTS, IMPORTS
from projections.judging.tables import TOUCHED
from projections.rounds.tables import ROUNDS
from projections.wallet.tables import TRANSACTIONS


class Import(Struct):
    position: int
    id: str
    file: str
    sha256: str
    holds: str  # What the file is of, such as rounds.
    at: datetime
    counts: dict[str, int] | None  # None if it was interrupted, or is still running.
    retracted_at: datetime | None
    reason: str | None  # For retracting it.
    by: str | None
    retracted_by: str | None


class InForce(NamedTuple):
    """How many of the rounds and wallet rows in force an import began, or sent a part of."""

    rounds: int
    wallet_rows: int


def list_imports(connection: Connection, *where: ColumnElement[bool]) -> Iterator[Import]:
    query = select(IMPORTS).where(*where).order_by(IMPORTS.c.position)
    return map(_import_of, connection.execute(query))


def latest_imports(connection: Connection, limit: int, before: int | None) -> list[Import]:
    query = select(IMPORTS).order_by(IMPORTS.c.position.desc()).limit(limit)
    if before is not None:
        query = query.where(IMPORTS.c.position < before)
    return list(map(_import_of, connection.execute(query)))


def imports_named(connection: Connection, id_or_file: str) -> list[Import]:
    """Return the import with this id, or else every import of a file with this name."""
    by_id = list(list_imports(connection, IMPORTS.c.id == id_or_file))
    return by_id or list(list_imports(connection, IMPORTS.c.file == id_or_file))


def was_imported_whole(connection: Connection, sha256: str) -> bool:
    """Return whether a file with this content was imported to its end, and still stands."""
    return _is_any_in_force(connection, IMPORTS.c.sha256 == sha256)


def was_interrupted(connection: Connection, sha256: str) -> bool:
    """Return whether an import of this content began and did not end, and still stands."""
    unfinished = IMPORTS.c.recorded.is_(None), IMPORTS.c.retracted_us.is_(None)
    return not is_empty(connection, IMPORTS, IMPORTS.c.sha256 == sha256, *unfinished)


def was_name_used_before(
    connection: Connection, file: str, position: int, except_by: str | None
) -> bool:
    """Return whether a file of this name was imported before a position, and still stands."""
    is_earlier = IMPORTS.c.position < position, IMPORTS.c.id != (except_by or "")
    return _is_any_in_force(connection, IMPORTS.c.file == file, *is_earlier)


def _is_any_in_force(connection: Connection, *conditions: ColumnElement[bool]) -> bool:
    """Return whether an import that meets the conditions has finished, and is not retracted."""
    is_in_force = IMPORTS.c.recorded.is_not(None), IMPORTS.c.retracted_us.is_(None)
    return not is_empty(connection, IMPORTS, *conditions, *is_in_force)


def count_in_force(connection: Connection, import_id: str) -> InForce:
    added_to = select(TOUCHED.c.position).filter_by(import_id=import_id, is_in_parts=True)
    its_rounds = or_(ROUNDS.c.import_id == import_id, ROUNDS.c.position.in_(added_to))
    rounds, wallet_rows = (
        connection.scalar(select(func.count()).where(is_its_own)) or 0
        for is_its_own in (its_rounds, TRANSACTIONS.c.import_id == import_id)
    )
    return InForce(rounds, wallet_rows)


def imports_overlapping(connection: Connection, earlier: Import) -> list[Import]:
    """Return the later imports that added to, or may have repeated, what this one recorded."""
    imports = IMPORTS.c
    rounds_opened = select(ROUNDS.c.position).filter_by(import_id=earlier.id)
    rounds_added_to = select(TOUCHED.c.position).filter_by(import_id=earlier.id)
    added_to_them = select(TOUCHED.c.import_id).where(
        TOUCHED.c.position.in_(rounds_opened.union(rounds_added_to)), ~TOUCHED.c.is_independent
    )
    is_later = (imports.position > earlier.position) & imports.retracted_us.is_(None)
    overlaps = or_(imports.id.in_(added_to_them), imports.duplicates > 0, imports.conflicts > 0)
    return list(list_imports(connection, is_later, imports.holds == earlier.holds, overlaps))


def import_json(imported: Import) -> dict[str, Any]:
    retracted = imported.retracted_at and {
        "at": format_time(imported.retracted_at),
        "by": imported.retracted_by,
        "reason": imported.reason,
    }
    return {
        "id": imported.id,
        "file": imported.file,
        "sha256": imported.sha256,
        "holds": imported.holds,
        "at": format_time(imported.at),
        "by": imported.by,
        **(imported.counts or dict.fromkeys(COUNTS)),
        "retracted": retracted,
    }


def _import_of(row: AnyRow) -> Import:
    return Import(
        position=row.position,
        id=row.id,
        file=row.file,
        sha256=row.sha256,
        holds=row.holds,
        at=from_microseconds(row.at_us),
        counts=None if row.recorded is None else {name: getattr(row, name) for name in COUNTS},
        retracted_at=optional_time(row.retracted_us),
        reason=row.reason,
        by=row.by,
        retracted_by=row.retracted_by,
    )

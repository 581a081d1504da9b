"""Compare the stored views with those that slices gave. Each function yields tables that differ."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from sqlalchemy import Connection, Table, func, select

from projections.db.bulk import in_chunks, is_empty
from projections.db.columns import Position
from projections.fairness.tables import METADATA as FAIRNESS
from projections.runner.compare import first_difference, rows_as_stored
from projections.runner.registry import PROJECTIONS, tables_of
from projections.slices.digests import DIGESTED, Digests
from projections.slices.spans import Slice, within


def undigested_tables() -> list[Table]:
    return [table for table in tables_of(PROJECTIONS) if table not in DIGESTED]


def miscounted(kept: Connection, digests: Iterable[Digests]) -> Iterator[str]:
    """Compare the sizes of the digested tables, since a row could lie outside every slice."""
    rows = Counter[str]()
    for of_one_slice in digests:
        rows.update({name: digest.rows for name, digest in of_one_slice.items()})
    for table in DIGESTED:
        if kept.scalar(select(func.count()).select_from(table)) != rows[table.name]:
            yield table.name


def differing(kept: Connection, derived: Connection, names: Collection[str]) -> Iterator[str]:
    """Compare the named tables, which are not digested ones."""
    for table in undigested_tables():
        if table.name in names and first_difference(table, kept, derived):
            yield table.name


def differing_in_part(
    kept: Connection, derived: Connection, slices: Collection[Slice]
) -> Iterator[str]:
    """Compare the rows that come from some of the journal's slices, but for the digested ones.

    Running totals are left out, since they add up the rest of the journal too.
    """
    for table in undigested_tables():
        if table.info.get("is_rollup") or (is_empty(kept, table) and is_empty(derived, table)):
            continue
        first_key, *_ = table.primary_key
        if first_key.type is Position and table.metadata is not FAIRNESS:
            conditions = (within(first_key, slice_) for slice_ in slices)
            if any(first_difference(table, kept, derived, where) for where in conditions):
                yield table.name
        elif not _has_all_rows_of(kept, derived, table):
            yield table.name


def _has_all_rows_of(kept: Connection, derived: Connection, table: Table) -> bool:
    keys = {table.c.keys().index(key.name): key for key in table.primary_key}
    for rows in chain.from_iterable(map(in_chunks, rows_as_stored(derived, table))):
        may_match = (key.in_({row[index] for row in rows}) for index, key in keys.items())
        if not set(rows).issubset(chain.from_iterable(rows_as_stored(kept, table, *may_match))):
            return False
    return True

"""Compare the stored views with those that slices gave. Each function yields tables that differ."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import groupby

from sqlalchemy import ColumnElement, Connection, Table, select

from projections.db.bulk import count_rows, in_chunks, is_empty
from projections.db.columns import Position
from projections.fairness.tables import METADATA as FAIRNESS
from projections.runner.compare import first_difference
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
        if count_rows(kept, table) != rows[table.name]:
            yield table.name


def differing(kept: Connection, derived: Connection, names: Collection[str]) -> Iterator[str]:
    """Compare the named tables, which are not digested ones."""
    for table in undigested_tables():
        if table.name in names and first_difference(table, kept, derived):
            yield table.name


def differing_in_part(
    kept: Connection,
    derived: Connection,
    slices: Collection[Slice],
    first_blocks: Mapping[int, int],
) -> Iterator[str]:
    """Compare the undigested rows that come from some slices, and from resumed fairness monitors.

    Running totals and the like are left out, since they depend on the rest of the journal too.
    """
    for table in undigested_tables():
        if table.info.get("is_running") or (is_empty(kept, table) and is_empty(derived, table)):
            continue
        first_key, *_ = table.primary_key
        conditions: Iterable[ColumnElement[bool]]
        if "block" in table.primary_key.columns:
            conditions = _from_first_blocks(table, first_blocks)
        elif first_key.type is Position and table.metadata is not FAIRNESS:
            conditions = (within(first_key, slice_) for slice_ in slices)
        else:
            conditions = map(first_key.in_, in_chunks(derived.scalars(select(first_key))))
        if any(first_difference(table, kept, derived, where) for where in conditions):
            yield table.name


def _from_first_blocks(
    table: Table, first_blocks: Mapping[int, int]
) -> Iterator[ColumnElement[bool]]:
    for block, monitors in groupby(
        sorted(first_blocks, key=first_blocks.__getitem__), first_blocks.get
    ):
        for ids in in_chunks(monitors):
            yield table.c.monitor.in_(ids) & (table.c.block >= block)

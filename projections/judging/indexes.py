"""Index rounds by their imports, committed shoes and seeds, so that later events can find them."""

from collections.abc import Sequence

from sqlalchemy import Connection

from domain.rounds.versions import RoundVersion, imports_in
from projections.db.bulk import delete_at, insert_rows
from projections.judging import seeds
from projections.judging.tables import DEALT, TOUCHED
from replay.judging import RoundInput


def index_rounds(
    connection: Connection,
    versions: Sequence[RoundVersion],
    rounds: Sequence[RoundInput],
    old: Sequence[int] = (),
) -> set[str]:
    """Index versions, of which `rounds` are in force, in place of those at the `old` positions.

    Returns the nonce keys that had a first round before, and now have another.
    """
    touched = [
        (version.position, import_id, version.stream, version.is_in_parts, is_independent)
        for version in versions
        for is_independent in [version.is_in_parts and not version.has_replaced_parts]
        for import_id in imports_in([entry.event for entry in version.stored[1:]])
    ]
    dealt = [
        (round_.position, round_.version.stream, opened.table, opened.committed_shoe)
        for round_ in rounds
        if (opened := round_.version.opened).committed_shoe
    ]
    for table, rows in (TOUCHED, touched), (DEALT, dealt):
        delete_at(connection, table, old)
        insert_rows(connection, table, rows)
    return seeds.index_rounds(connection, old, rounds)

"""The journal on PostgreSQL.

The library's recorder would number events from a sequence, which skips. Ours takes each position
from the signed head, under a lock, so that the events are the leaves of the tree.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from journal.postgres.server import JOURNAL, Server
from journal.recorder import SealingRecorder
from journal.sql import SqlReader
from journal.tables import FORMAT_VERSION, TABLE_NAMES, Dialect, LockedTables, Tables

_SCHEMA = [
    f"CREATE SCHEMA IF NOT EXISTS {JOURNAL}",
    # "C" orders by bytes, as SQLite does, and no upgrade of the system can change it.
    f"CREATE TABLE {JOURNAL}.stored_events ("
    'originator_id text COLLATE "C" NOT NULL, originator_version bigint NOT NULL, '
    "topic text NOT NULL, state bytea NOT NULL, position bigint PRIMARY KEY, "
    "UNIQUE (originator_id, originator_version))",
    f"CREATE FUNCTION {JOURNAL}.refuse() RETURNS trigger LANGUAGE plpgsql AS "
    "$$BEGIN RAISE 'the journal is append-only' USING ERRCODE = 'restrict_violation'; END$$",
    "CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON stored_events "
    "EXECUTE FUNCTION refuse()",
    f"CREATE TABLE {JOURNAL}.head (checkpoint text NOT NULL)",
    f"CREATE TABLE {JOURNAL}.tiles (tier integer, number bigint, hashes bytea NOT NULL, "
    "PRIMARY KEY (tier, number))",
    f"CREATE TABLE {JOURNAL}.format AS SELECT {FORMAT_VERSION} AS version",
]

# Each table's columns, and the columns of the unique indexes that it must have, by number.
_SHAPES = {
    "stored_events": (
        'originator_id text "C", originator_version bigint -, topic text "default", '
        "state bytea -, position bigint -",
        {"5", "1 2"},
    ),
    "head": ('checkpoint text "default"', set()),
    "tiles": ("tier integer -, number bigint -, hashes bytea -", {"1 2"}),
}

_IS_OUR_TABLE = "relname IN (?, ?, ?) AND relnamespace = to_regnamespace(?)"
_ON_INSERT = 4  # A bit of pg_trigger.tgtype.


class PostgresRecorder(SealingRecorder):
    def __init__(self, server: Server) -> None:
        self.place = server.place
        self.tables = Tables(server, _DIALECT)
        self._server = server

    @contextmanager
    def locked(self) -> Iterator[LockedTables]:
        with self._server.locked(JOURNAL) as session:
            yield LockedTables(session, _DIALECT)

    def exists(self) -> bool:
        return bool(self.table_names(self.tables))

    def identity(self) -> str:
        query = "SELECT current_database(), extract(epoch FROM pg_postmaster_start_time())::text"
        return " ".join(self._server.select(query)[0])

    def table_names(self, tables: Tables) -> set[str]:
        query = "SELECT relname FROM pg_class WHERE relnamespace = to_regnamespace(?)"
        return {name for (name,) in tables.select(query, (JOURNAL,))}

    def format_version(self) -> int:
        query = f"SELECT coalesce(max(version), 0) FROM {JOURNAL}.format"
        return int(self._server.select(query)[0][0])

    def close(self) -> None:
        self._server.close()


def _foreign_definition(database: SqlReader) -> str | None:
    found = database.select(
        f"SELECT 'table', relname FROM pg_class WHERE {_IS_OUR_TABLE} AND (relkind != 'r' "
        "OR relpersistence != 'p' OR relrowsecurity "
        "OR EXISTS (SELECT FROM pg_inherits WHERE inhparent = pg_class.oid) "
        "OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = pg_class.oid)) "
        "UNION ALL SELECT 'trigger', tgname FROM pg_trigger "
        f"JOIN pg_class ON pg_class.oid = tgrelid WHERE {_IS_OUR_TABLE} "
        "AND (relname != 'stored_events' OR tgname != 'append_only' "
        f"OR tgtype & {_ON_INSERT} != 0)",
        (*TABLE_NAMES, JOURNAL) * 2,
    )
    return next((f"{kind} {name!a:.80}" for kind, name in found), None) or _altered_table(database)


def _altered_table(database: SqlReader) -> str | None:
    """Name a table whose columns differ from ours, or that lacks a unique index.

    Without those indexes, two writers could each add the same event of a stream.
    """
    found = database.select(
        "SELECT relname, (SELECT string_agg(concat_ws(' ', attname, format_type(atttypid, "
        "atttypmod), attcollation::regcollation), ', ' ORDER BY attnum) FROM pg_attribute "
        "WHERE attrelid = pg_class.oid AND attnum > 0 AND NOT attisdropped), "
        "ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = pg_class.oid "
        "AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL) "
        f"FROM pg_class WHERE {_IS_OUR_TABLE} ORDER BY relname",
        (*TABLE_NAMES, JOURNAL),
    )
    for name, columns, indexes in found:
        expected_columns, required_indexes = _SHAPES[name]
        if columns != expected_columns or not required_indexes <= set(indexes):
            return f"table {name!a}"
    return None


def _damage(database: SqlReader) -> str | None:
    """Describe a stream for which the index finds fewer or more events than the table holds."""
    found = database.select(
        "SELECT originator_id FROM (SELECT originator_id, count(*) AS events "
        # As an expression, so that the index has no part in this count.
        "FROM (SELECT originator_id || '' AS originator_id FROM stored_events) AS scanned "
        "GROUP BY originator_id) AS streams WHERE events != (SELECT count(*) FROM stored_events "
        "WHERE stored_events.originator_id = streams.originator_id) LIMIT 1"
    )
    if not found:
        return None
    return f"its index does not give the events of {found[0][0]!a:.200}. REINDEX makes it again"


_DIALECT = Dialect(_SCHEMA, "bytea", "position(? IN state) > 0", _foreign_definition, _damage)

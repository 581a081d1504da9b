"""A task's small database of views in memory, and the rows that pass to and from it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, NullPool, Select, Table, create_engine

from projections.db.bulk import insert_rows
from projections.db.rollups import add_from
from projections.db.sqlite import statements_to_create

Rows = list[tuple[Any, ...]]
RowsByTable = Mapping[str, Rows]

# Each connection is a database of its own. They share the engine for its compiled statements.
_ENGINE = create_engine("sqlite://", poolclass=NullPool, hide_parameters=True)


@contextmanager
def scratch_views(tables: Iterable[Table], indexed: Collection[Table] = ()) -> Iterator[Connection]:
    """Make these tables empty. Only the `indexed` ones get their indexes."""
    statements = (
        statement
        for table in tables
        for statement in statements_to_create(table)[: None if table in indexed else 1]
    )
    with _ENGINE.connect() as connection:
        driver: Any = connection.connection.driver_connection
        driver.executescript(";".join(statements))
        yield connection


def fill(connection: Connection, tables: Iterable[Table], rows: RowsByTable) -> None:
    for table in tables:
        insert_rows(connection, table, rows.get(table.name, ()))


def contents_of(connection: Connection) -> bytes:
    """Return a scratch database as the bytes of a file."""
    connection.commit()
    with TemporaryDirectory(prefix="cutcard-") as folder:
        file = Path(folder, "views.db")
        connection.exec_driver_sql("PRAGMA synchronous=OFF")
        connection.exec_driver_sql("VACUUM INTO ?", (str(file),))
        return file.read_bytes()


def add_file(connection: Connection, file: Path, tables: Iterable[Table]) -> None:
    """Add a file's totals and rows, commit, and delete it. A row replaces any with its key."""
    connection.exec_driver_sql("ATTACH ? AS added", (str(file),))
    for table in tables:
        if table.info.get("is_rollup"):
            add_from(connection, table, "added")
        else:
            rows = f"SELECT * FROM added.{table.name}"
            connection.exec_driver_sql(f"INSERT OR REPLACE INTO main.{table.name} {rows}")
    connection.commit()
    connection.exec_driver_sql("DETACH added")
    file.unlink()


def rows_of(connection: Connection, query: Select[*tuple[Any, ...]]) -> Rows:
    return list(map(tuple, connection.execute(query)))

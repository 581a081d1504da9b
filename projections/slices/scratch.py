"""Small, temporary databases of views, and the rows that tasks pass to and from them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Select, Table

from projections.db.bulk import insert_rows
from projections.db.sqlite import ViewsFile

Rows = list[tuple[Any, ...]]
RowsByTable = Mapping[str, Rows]


@contextmanager
def scratch_views(
    tables: Iterable[Table], rows: RowsByTable, indexed: Iterable[Table] = ()
) -> Iterator[Connection]:
    """Make these tables, with some first rows. Only the `indexed` ones get their indexes."""
    with (
        TemporaryDirectory(prefix="cutcard-") as folder,
        closing(ViewsFile(Path(folder, "slice.db"), is_scratch=True)) as file,
        file.connect() as connection,
    ):
        for table in tables:
            file.create(connection, table, with_indexes=table in indexed)
            insert_rows(connection, table, rows.get(table.name, ()))
        yield connection


def contents_of(connection: Connection) -> bytes:
    """Return a scratch database as the bytes of a file, without the pages that it has freed."""
    connection.commit()
    driver: Any = connection.connection.driver_connection
    driver.execute("VACUUM")
    return Path(str(connection.engine.url.database)).read_bytes()


@contextmanager
def attached(connection: Connection, file: Path, schema: str) -> Iterator[None]:
    """Let a connection read another file's tables under a schema's name. Commit after the block."""
    connection.exec_driver_sql(f"ATTACH ? AS {schema}", (str(file),))
    yield
    connection.commit()
    connection.exec_driver_sql(f"DETACH {schema}")


def rows_of(connection: Connection, query: Select[*tuple[Any, ...]]) -> Rows:
    return list(map(tuple, connection.execute(query)))

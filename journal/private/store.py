"""Read and write the private store, on either database, and keep its tables up to date.

A store states its revision twice: in Alembic's table, and as a format version. Releases up to 0.2
write only the format version, and it is how they know to refuse a store that is too new for them.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, LargeBinary, Row, Select, Table, bindparam, cast, select
from sqlalchemy.sql.util import find_tables

from domain.errors import CutcardError
from journal.private.tables import REVISION, alembic_version, metadata, seeds, settings

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

Query = Select[*tuple[Any, ...]]

# The cast is for SQLite, where a column can hold a value of any type.
_SEEDS = select(seeds.c.commitment, cast(seeds.c.seed, LargeBinary)).where(
    seeds.c.commitment.in_(bindparam("commitments"))
)
_SETTING = select(settings.c.value).where(settings.c.name == bindparam("name"))


class PrivateStore(ABC):
    """Holds live shoes' seeds, settings, free text, users, sessions and tokens."""

    _is_up_to_date = False  # Once it has been found so, it is not checked again.

    def seeds_of(self, commitments: list[str]) -> dict[str, bytes]:
        """Return those of the seeds that are stored, by commitment."""
        return {row[0]: row[1] for row in self.select(_SEEDS, commitments=commitments)}

    def keep_seeds(self, by_commitment: Mapping[str, bytes]) -> None:
        """Store the seeds that are new. They are on disk when this returns."""
        rows = [{"commitment": key, "seed": seed} for key, seed in by_commitment.items()]
        with self.transaction() as connection:
            self.insert_new(connection, seeds, rows)

    def forget_seeds(self, commitments: Collection[str]) -> None:
        delete = seeds.delete().where(seeds.c.commitment == bindparam("commitment"))
        with self.transaction() as connection:
            if commitments:
                connection.execute(delete, [{"commitment": key} for key in commitments])

    def setting(self, name: str) -> str | None:
        rows = self.select(_SETTING, name=name)
        return rows[0][0] if rows else None

    def keep_setting(self, name: str, value: str) -> None:
        """Store a setting. An older store stays at its revision, since `verify` calls this."""
        with self._locked() as connection:
            if not (self._is_up_to_date or settings.name in self._check_format(connection)):
                self._bring_up_to_date(connection)
            if not self.insert_new(connection, settings, [{"name": name, "value": value}]):
                update = settings.update().where(settings.c.name == name)
                connection.execute(update.values(value=value))

    def select(self, query: Query, **parameters: object) -> Sequence[Row[*tuple[Any, ...]]]:
        """Return the query's rows, or none if there is no store, or it lacks one of the tables.

        It takes no write lock and changes nothing, so an older release's store is read as it is.
        """
        if not self._may_exist():
            return []
        with self._connected() as connection:
            if self._is_up_to_date or self._check_format(connection) >= _tables_in(query):
                return connection.execute(query, parameters).all()
        return []

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Take the write lock, make or migrate the store if need be, and commit after the block.

        Whoever needs the journal's lock as well takes this one first.
        """
        with self._locked() as connection:
            if not self._is_up_to_date:
                self._bring_up_to_date(connection)
            yield connection

    @contextmanager
    def without_writers(self) -> Iterator[None]:
        """Hold the write lock, and leave the store as it is."""
        with self._locked() as connection:
            self._check_format(connection)
            yield

    def insert_new(
        self, connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]
    ) -> int:
        """Insert the rows whose keys are not taken yet, and return how many they were."""
        if not rows:
            return 0
        insert = self._insert(table).on_conflict_do_nothing()
        return connection.execute(insert.execution_options(preserve_rowcount=True), rows).rowcount

    def create(self) -> None:
        """Make the store, unless there is one."""
        if not self.exists():
            with self.transaction():
                pass

    @abstractmethod
    def exists(self) -> bool:
        """Say whether there is a store that we may use. An auditor's copy of a home has none."""

    @abstractmethod
    def close(self) -> None:
        """Close the connections that were kept."""

    def _may_exist(self) -> bool:
        return self.exists()

    def _check_format(self, connection: Connection) -> set[str]:
        """Return the names of the store's tables, and set `_is_up_to_date`.

        Raises CutcardError for a newer release's store.
        """
        names = self._table_names(connection)
        version, revision = self._format_version(connection, names), 0
        if alembic_version.name in names:
            stamp = connection.scalar(alembic_version.select()) or "0"
            revision = int(stamp) if stamp.isdecimal() else REVISION + 1  # Not our stamp.
        if max(version, revision) > REVISION:
            raise CutcardError(f"{self._written_by_a_newer_release()}. Upgrade Cutcard.")
        self._is_up_to_date = version == revision == REVISION and names >= metadata.tables.keys()
        return names

    def _bring_up_to_date(self, connection: Connection) -> None:
        """Make or migrate the tables, in the caller's transaction and under its lock."""
        is_new = not self._check_format(connection)
        if self._is_up_to_date:
            return
        with self._changing_tables(connection, is_new):
            if is_new:
                alembic_version.create(connection, checkfirst=False)
                connection.execute(alembic_version.insert().values(version_num=str(REVISION)))
            else:
                from journal.private import migrations  # Alembic is slow to load.

                migrations.upgrade(connection)
            # All tables of a new store, and any that an old one has lost.
            metadata.create_all(connection, checkfirst=not is_new)

    # What differs between the databases. Their errors are raised as `CutcardError`.

    @abstractmethod
    def _connected(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _locked(self) -> AbstractContextManager[Connection]:
        """Begin a transaction that holds the write lock, and commit it after the block."""

    @abstractmethod
    def _changing_tables(
        self, connection: Connection, is_new: bool
    ) -> AbstractContextManager[None]:
        """Prepare for the block to make or change tables, and set the format version after it."""

    @abstractmethod
    def _table_names(self, connection: Connection) -> set[str]: ...

    @abstractmethod
    def _format_version(self, connection: Connection, table_names: set[str]) -> int: ...

    @abstractmethod
    def _insert(self, table: Table) -> "sqlite.Insert | postgresql.Insert": ...

    @abstractmethod
    def _written_by_a_newer_release(self) -> str: ...


def _tables_in(query: Query) -> set[str]:
    return {table.name for table in find_tables(query, check_columns=True) if table is not None}

"""One PostgreSQL database, and the connections that a home's three stores share."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast
from urllib.parse import quote, urlencode

import psycopg
from eventsourcing.persistence import IntegrityError
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from domain.errors import CutcardError, DamagedJournalError, UnavailableError
from journal import sql
from journal.sql import Values

JOURNAL, PRIVATE, VIEWS = SCHEMAS = "cutcard_journal", "cutcard_private", "cutcard_views"

_CONNECT_TIMEOUT_SECONDS = 10
# Enough for each of a server's threads. Opening a connection costs as much as recording a round.
_CONNECTIONS_KEPT = 20
_LOCK_NAMESPACE = int.from_bytes(b"CutC")  # Sets our advisory locks apart from others'.
_NOT_A_URL = (
    "CUTCARD_DATABASE_URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or "
    "has an option that libpq does not know. "
    "In a password, write @ as %40, / as %2F and % as %25."
)
_DAMAGE = (
    errors.UndefinedTable,
    errors.UndefinedColumn,
    errors.DataCorrupted,
    errors.IndexCorrupted,
)


class Session:
    """A `SqlWriter` on a PostgreSQL connection."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection = connection

    def select(self, statement: str, parameters: Values = ()) -> list[Any]:
        return self._run(statement, parameters).fetchall()

    def execute(self, statement: str, parameters: Values = ()) -> int:
        return self._run(statement, parameters).rowcount

    def execute_many(self, statement: str, rows: Iterable[Values]) -> None:
        self._connection.cursor().executemany(statement.replace("?", "%s"), rows)

    def insert(self, into: str, rows: Sequence[Values]) -> None:
        with self._connection.cursor().copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _run(self, statement: str, parameters: Values) -> psycopg.Cursor[Any]:
        return self._connection.execute(statement.replace("?", "%s"), parameters or None)


class PooledSession(Session):
    """A session from the server's pool. `connection` runs SQLAlchemy's statements in it."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(cast(psycopg.Connection[Any], connection.connection.driver_connection))
        self.connection = connection

    def is_lost(self) -> bool:
        return self._connection.broken or self._connection.closed


class Server:
    """A pool of connections to the database. `place` names it in messages, with no password."""

    def __init__(self, url: str) -> None:
        self._settings: dict[str, Any] = {
            "connect_timeout": _CONNECT_TIMEOUT_SECONDS,
            "fallback_application_name": "cutcard",
            **_read_url(url),
            "client_encoding": "UTF8",
        }
        name, host, port = map(self._settings.get, ("dbname", "host", "port"))
        self.place = f"the PostgreSQL database {name or 'of the user'}"
        if host:
            self.place += f" at {host}:{port}" if port else f" at {host}"
        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            pool_size=_CONNECTIONS_KEPT,
            pool_use_lifo=True,  # The one used last has its statements prepared.
            max_overflow=-1,  # A request may hold one connection while it asks for another.
            pool_pre_ping=True,  # So a restart of the server costs only what was under way.
            use_native_hstore=False,
            hide_parameters=True,
        )
        # The views' engine. It shares the pool, but not the listeners that the views add to it.
        self.engine = self._engine.execution_options()

    def close(self) -> None:
        self._engine.dispose()

    def select(self, statement: str, parameters: Values = ()) -> list[Any]:
        with self.session() as session:
            return session.select(statement, parameters)

    @contextmanager
    def locked(self, schema: str) -> Iterator[PooledSession]:
        """Begin a transaction that holds a schema's write lock, and commit it after the block."""
        with self.session() as session:
            session.execute(begin_locked(schema))
            yield session
            session.execute("COMMIT")

    @contextmanager
    def session(self) -> Iterator[PooledSession]:
        """Borrow a connection, in autocommit mode. What the block leaves open is rolled back."""
        try:
            connection = self._engine.connect()
        except DBAPIError as error:
            raise self.explain(cast(psycopg.Error, error.orig)) from None
        with connection:
            session = PooledSession(connection)
            try:
                yield session
            except errors.UniqueViolation:
                raise IntegrityError from None
            except psycopg.Error as error:
                raise self.explain(error) from None
            finally:
                if session.is_lost():
                    connection.invalidate()

    def explain(self, error: psycopg.Error) -> CutcardError:
        """Return our error for the driver's, without its details, which can quote a row."""
        cause = error.diag.message_primary or str(error).strip().partition("\n")[0]
        message = f"Cannot use {self.place}: {cause.rstrip('.')}."
        if isinstance(error, errors.LockNotAvailable):
            wait = sql.LOCK_TIMEOUT_SECONDS
            return UnavailableError(f"Cannot use {self.place}: it stayed locked for {wait} s.")
        if isinstance(error, psycopg.OperationalError):
            return UnavailableError(message)
        if isinstance(error, _DAMAGE):
            return DamagedJournalError(message)
        return CutcardError(message)

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            connection = psycopg.connect(**self._settings)
        except psycopg.Error as error:
            raise self.explain(error) from None
        try:
            connection.autocommit = True  # We say when a transaction begins, not the driver.
            connection.adapters.register_loader("numeric", IntLoader)  # Only sums are numeric.
            connection.execute(_session_settings())
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise CutcardError(f"Cannot use {self.place}: it is in {encoding}, not in UTF8.")
        except BaseException:
            connection.close()
            raise
        return connection


def begin_locked(schema: str) -> str:
    """Return the statements that begin a transaction and take a schema's write lock.

    Each later statement sees all that the lock's last holder committed. Readers do not wait.
    """
    return f"BEGIN ISOLATION LEVEL READ COMMITTED; {lock_for_writing(schema)}"


def lock_for_writing(schema: str) -> str:
    """Return the statement that takes a schema's write lock, until the transaction ends."""
    return f"SELECT pg_advisory_xact_lock({_LOCK_NAMESPACE}, {SCHEMAS.index(schema)})"


def without_secrets(url: str) -> str:
    """Return a URL of the same database and user, with no password or other credential."""
    named = "host", "hostaddr", "port", "dbname", "user", "sslmode"
    settings = {name: value for name, value in _read_url(url).items() if name in named}
    return f"postgresql://?{urlencode(settings, quote_via=quote)}"


def _session_settings() -> str:
    return (
        f"SET search_path = {', '.join(SCHEMAS)}; "
        f"SET lock_timeout = '{sql.LOCK_TIMEOUT_SECONDS}s'; "
        # A plan that was made for an empty table would be kept while an import fills it.
        "SET plan_cache_mode = force_custom_plan; SET jit = off; "
        # A machine that vanishes would otherwise keep its locks for two hours.
        "SET tcp_keepalives_idle = 20; SET tcp_keepalives_interval = 5; "
        "SET tcp_keepalives_count = 4; "
        # Any other value is durable, and may also wait for a standby.
        "SELECT set_config('synchronous_commit', 'on', false) "
        "WHERE current_setting('synchronous_commit') = 'off'"
    )


def _read_url(url: str) -> dict[str, Any]:
    """Parse the URL. No error quotes it: what is taken for a host may be part of a password."""
    try:
        settings = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise CutcardError(_NOT_A_URL) from None
    port = str(settings.get("port", "")).replace(",", "")
    is_split_wrongly = "@" in f"{settings.get('host')}{settings.get('dbname')}"
    has_a_scheme = url.startswith(("postgresql://", "postgres://"))
    if not has_a_scheme or is_split_wrongly or (port and not port.isdigit()):
        raise CutcardError(_NOT_A_URL)
    return settings

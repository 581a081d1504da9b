"""Open a home's journal, views and private store, on either database, and explain their errors."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import disk_usage
from tempfile import gettempdir
from typing import TYPE_CHECKING, NamedTuple

from eventsourcing.persistence import PersistenceError
from sqlalchemy.exc import DBAPIError

from domain.errors import CutcardError, DamagedJournalError, UnavailableError
from journal.private.sqlite import PrivateFile
from journal.private.store import PrivateStore
from journal.recorder import SealingRecorder
from journal.sqlite.library import error_code, is_undecodable_text
from journal.sqlite.recorder import FileRecorder
from projections.db.sqlite import ViewsFile
from projections.db.store import Store

if TYPE_CHECKING:  # It needs the `postgres` extra.
    from journal.postgres.server import Server

JOURNAL_FILE = "journal.db"
VIEWS_FILE = "views.db"
PRIVATE_FILE = "private.db"

_FULL_BYTES = 2**17  # A disk with less free than this counts as full.
_ROOMY_BYTES = 100_000_000  # More than a transaction that failed will have given back.
_REBUILD = "If it is damaged, `cutcard rebuild` makes it again."

# SQLite has no code for a missing table or column but its general one.
_SQLITE_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_NO_CONNECTION = "08"
# The beginnings of PostgreSQL's codes.
_POSTGRES_UNAVAILABLE = (
    _NO_CONNECTION,
    "25",  # The state of the transaction, such as read-only.
    "28",  # Authorization.
    "40",  # A deadlock, or another conflict with a transaction.
    "42501",  # A missing privilege.
    "53",  # No room, memory or connections.
    "55",  # A lock that was not given up.
    "57",  # A shutdown, or a cancelled query.
    "58",  # An I/O error.
)


class Stores(NamedTuple):
    journal: SealingRecorder
    views: Store
    private: PrivateStore

    def close(self) -> None:
        self.private.close()
        self.views.close()
        self.journal.close()


def database_url(home: Path) -> str | None:
    """Return the URL of the home's PostgreSQL database, or None if it keeps its own files."""
    return os.environ.get("CUTCARD_DATABASE_URL", "").strip() or None


def open_files(home: Path, create: bool = False, durable: bool = True) -> Stores:
    journal = FileRecorder(home / JOURNAL_FILE, create, durable)
    return Stores(journal, ViewsFile(home / VIEWS_FILE), PrivateFile(home / PRIVATE_FILE))


def open_journal(home: Path, url: str | None) -> SealingRecorder:
    """Open a home's journal, and neither of its other stores."""
    if not url:
        return FileRecorder(home / JOURNAL_FILE)
    server = _server_at(url)
    from journal.postgres.recorder import PostgresRecorder

    return PostgresRecorder(server)


def url_without_secrets(url: str) -> str:
    from journal.postgres.server import without_secrets

    return without_secrets(url)


def open_postgres(url: str) -> Stores:
    server = _server_at(url)
    from journal.postgres.recorder import PostgresRecorder
    from journal.private.postgres import PrivateSchema
    from projections.db.postgres import ViewsSchema

    return Stores(PostgresRecorder(server), ViewsSchema(server), PrivateSchema(server))


def _server_at(url: str) -> "Server":
    try:
        from journal.postgres.server import Server
    except ImportError:
        raise CutcardError(
            "CUTCARD_DATABASE_URL is set, and the driver for PostgreSQL is not installed. "
            "Install Cutcard with its `postgres` extra: pip install '.[postgres]'."
        ) from None
    return Server(url)


@contextmanager
def storage_errors(path: Path, views: Path | None = None) -> Iterator[None]:
    """Explain the errors of a home's stores. `views` is a folder of scratch views in TMPDIR.

    The stores on PostgreSQL explain their own errors, except for the views' queries.
    """
    try:
        yield
    except DBAPIError as error:
        _raise_if_tmpdir_is_full(error.orig, path, views)
        place = str((views or path) / VIEWS_FILE)
        if not isinstance(error.orig, sqlite3.Error):
            place = "the views in PostgreSQL"
        if is_transient(error):
            raise UnavailableError(
                f"Cannot use {place}: {driver_message(error)}.{_hint(path)}"
            ) from None
        raise CutcardError(f"Cannot use {place}: {driver_message(error)}. {_REBUILD}") from None
    except (PersistenceError, sqlite3.Error) as error:
        # `eventsourcing` raises its own errors from the driver's.
        cause = error if isinstance(error, sqlite3.Error) else error.__cause__
        _raise_if_tmpdir_is_full(cause, path, views)
        kind = DamagedJournalError if error_code(cause) in _SQLITE_DAMAGE else UnavailableError
        raise kind(f"Cannot use {path / JOURNAL_FILE}: {error}.{_hint(path)}") from None


def _raise_if_tmpdir_is_full(error: BaseException | None, home: Path, scratch: Path | None) -> None:
    """Blame a full disk on TMPDIR, if the home's disk has room or is TMPDIR's.

    SQLite does not say which disk is full, and even a home's own stores sort in TMPDIR.
    """
    if error_code(error) != sqlite3.SQLITE_FULL:
        return
    least_room = _FULL_BYTES if scratch else _ROOMY_BYTES
    if scratch == home or not home.is_dir() or disk_usage(home).free >= least_room:
        folder = os.environ.get("TMPDIR") or gettempdir()
        raise UnavailableError(
            f"No room for work files in {folder}. Free some, or set TMPDIR to a larger disk."
        ) from None


def _hint(home: Path) -> str:
    """Return a sentence if the home is read-only or full, which SQLite's errors may not say."""
    if not home.is_dir():
        return ""
    if not os.access(home, os.W_OK):
        return f" The home {home} is read-only, and even reading it takes lock files there."
    return f" The disk of {home} is full." if disk_usage(home).free < _FULL_BYTES else ""


def is_transient(error: DBAPIError) -> bool:
    """Say whether the views are only locked, full, forbidden or out of reach, and not damaged."""
    cause = error.orig
    if isinstance(cause, sqlite3.Error):
        is_damage = error_code(cause) in _SQLITE_DAMAGE or is_undecodable_text(cause)
        return isinstance(cause, sqlite3.OperationalError) and not is_damage
    return (getattr(cause, "sqlstate", None) or _NO_CONNECTION).startswith(_POSTGRES_UNAVAILABLE)


def driver_message(error: DBAPIError) -> str:
    """Return the first line of the driver's message. PostgreSQL goes on to quote the values."""
    return str(error.orig).strip().partition("\n")[0].rstrip(".")

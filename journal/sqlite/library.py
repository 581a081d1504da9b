"""Open SQLite files the same way everywhere, and check the SQLite library that Python has."""

import sqlite3
from pathlib import Path

from domain.errors import CutcardError
from journal import sql

# On macOS a plain sync leaves the data in the drive's cache. Other systems ignore this.
SYNC_FULLY = "PRAGMA fullfsync=ON"

# Before it, a statement can have only 999 parameters.
_OLDEST_VERSION = (3, 32, 0)
# The first release with the WAL-reset bug fixed, and the fixed releases of two older branches.
_WAL_RESET_FIX = (3, 51, 3)
_WAL_RESET_BACKPORTS = ((3, 50, 7), (3, 44, 6))


def connect(path: Path, is_pooled: bool = False) -> sqlite3.Connection:
    """Open a file in autocommit mode. The connection waits for locks, and syncs fully."""
    connection = sqlite3.connect(
        path,
        timeout=sql.LOCK_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=not is_pooled,
    )
    try:
        connection.execute(SYNC_FULLY)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def error_code(error: BaseException | None) -> int | None:
    """Return SQLite's primary result code, or None if the error did not come from SQLite."""
    extended_code = getattr(error, "sqlite_errorcode", None)
    return None if extended_code is None else extended_code & 0xFF


def is_undecodable_text(error: BaseException | None) -> bool:
    """Say whether a query met text that is not UTF-8.

    Python's driver finds that out and not SQLite, so it is the operational error with no code.
    """
    return isinstance(error, sqlite3.OperationalError) and error_code(error) is None


def require_usable_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_VERSION:
        raise CutcardError(
            f"Cutcard needs SQLite {_in_words(_OLDEST_VERSION)} or later, and this Python has "
            f"{_in_words(sqlite3.sqlite_version_info)}. Install a Python with a newer one."
        )


def wal_reset_warning() -> str | None:
    """Return a warning if this SQLite can damage a file that several writers use at once."""
    version = sqlite3.sqlite_version_info
    has_a_backport = any(version[:2] == fix[:2] and version >= fix for fix in _WAL_RESET_BACKPORTS)
    if version >= _WAL_RESET_FIX or has_a_backport:
        return None
    fixed = ", ".join(map(_in_words, (_WAL_RESET_FIX, *_WAL_RESET_BACKPORTS)))
    return (
        f"SQLite {_in_words(version)} has a rare bug (WAL reset) that can damage a file which "
        f"several writers use at once, unless your system has patched it. It is fixed in {fixed}. "
        "Until you upgrade or move to PostgreSQL, back up and run `cutcard verify` every day."
    )


def _in_words(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))

"""The SQLite that Python brings: its version, and how its files are opened."""

import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from journal.sqlite.library import connect, error_code, is_undecodable_text, wal_reset_warning
from service.core.home import open_home
from tests.support.rounds import win


def test_a_version_that_takes_too_few_parameters_is_refused(cutcard, history, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    for command in "check", "import":
        refused = cutcard(command, history(win()))
        assert refused.status == 2
        assert "needs SQLite 3.32.0 or later, and this Python has 3.31.1" in refused.err


@pytest.mark.parametrize(
    ("version", "is_affected"),
    [
        ((3, 40, 1), True),
        ((3, 44, 5), True),
        ((3, 44, 6), False),
        ((3, 45, 1), True),
        ((3, 50, 6), True),
        ((3, 50, 7), False),
        ((3, 51, 2), True),
        ((3, 51, 3), False),
        ((3, 53, 0), False),
    ],
)
def test_versions_with_the_wal_reset_bug_get_a_warning(monkeypatch, version, is_affected):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", version)
    assert (wal_reset_warning() is not None) == is_affected


@pytest.mark.sqlite
def test_every_file_of_a_home_is_synced_past_the_drives_cache(home):
    with (
        open_home(home, create=True) as opened,
        opened.views.current() as views,
        closing(connect(home / "journal.db")) as other,
    ):
        assert opened.journal.recorder.select("PRAGMA fullfsync") == [(1,)]
        assert opened.private.select(text("PRAGMA fullfsync")) == [(1,)]
        assert views.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
        assert other.execute("PRAGMA busy_timeout").fetchone() == (60_000,)


@pytest.mark.parametrize(
    ("query", "code", "is_undecodable"),
    [
        ("SELECT CAST(x'ff' AS TEXT)", None, True),
        ("SELECT * FROM lost", sqlite3.SQLITE_ERROR, False),
    ],
)
def test_errors_are_told_apart_by_their_codes(query, code, is_undecodable):
    with closing(sqlite3.connect(":memory:")) as connection, pytest.raises(sqlite3.Error) as raised:
        connection.execute(query).fetchall()
    assert (error_code(raised.value), is_undecodable_text(raised.value)) == (code, is_undecodable)

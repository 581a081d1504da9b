"""The private store's tables, their migrations, and stores that other releases wrote."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from domain.errors import CutcardError
from journal import free_text
from journal.private import migrations
from journal.private.tables import REVISION, metadata
from service.core import stores
from service.core.home import open_home
from tests.support import postgres
from tests.support.golden_home import unpack
from tests.support.homes import SERVER, database, lose, select, settle_in, sql
from tests.support.paths import ROOT
from tests.support.rounds import win
from web.app import create_app

SCHEMA = "cutcard_private" if SERVER else None
ADD_A_USER = "user", "add", "new", "--role", "viewer"


def tables_in(file):
    """Return each table's CREATE statement and rows."""
    with closing(sqlite3.connect(file)) as connection:
        found = connection.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
        return {
            name: (statement, connection.execute(f"SELECT * FROM {name}").fetchall())
            for name, statement in found.fetchall()
        }


def unpack_released(home, release):
    """Make the home that a release wrote, and return its private store's rows by table."""
    tables = tables_in(unpack(home, release) / "private.db")
    if SERVER:  # Release 0.2 made its tables there from SQLite's, by these replacements.
        settle_in(home)
        lose(home, "private")
        with database(home, "private") as connection:
            connection.execute(
                f"CREATE SCHEMA {SCHEMA}; CREATE TABLE format AS SELECT 1 AS version"
            )
            for name, (statement, rows) in tables.items():
                statement = statement.replace("BLOB", "bytea").replace("INTEGER", "bigint")
                statement = statement.replace("TEXT", 'text COLLATE "C"')
                connection.execute(
                    statement.replace("\tuser ", ' "user" ').replace(" user ", ' "user" ')
                )
                for row in rows:
                    connection.execute(
                        f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(row))})", row
                    )
    tables.pop("alembic_version", None)
    return {name: set(rows) for name, (_, rows) in tables.items()}


@pytest.fixture
def released(home):
    return unpack_released(home, "0.2.0")


def rows_of(home):
    """Return the rows, in the tables and columns that every release has had."""
    widths = {"seeds": 2, "settings": 2, "texts": 4, "users": 5, "passes": 4, "tokens": 6}
    return {
        name: {row[:width] for row in select(home, f"SELECT * FROM {name}", "private")}
        for name, width in widths.items()
    }


def revisions_of(home):
    """Return what Alembic's table holds, or None if there is no such table."""
    names = "SELECT tablename FROM pg_tables" if SERVER else "SELECT name FROM sqlite_master"
    if ("alembic_version",) not in select(home, names, "private"):
        return None
    return [int(number) for (number,) in select(home, "SELECT * FROM alembic_version", "private")]


def differences_from_the_metadata(connection):
    if SERVER:
        connection.exec_driver_sql(f"SET LOCAL search_path = {SCHEMA}")
    options = {"include_name": lambda name, *_: name != "format", "compare_server_default": True}
    return compare_metadata(MigrationContext.configure(connection, opts=options), metadata)


def definitions_in(connection):
    """Return also what Alembic does not compare: keys, collations and the order of columns."""
    inspector = inspect(connection)
    return {
        table: (
            [repr(column) for column in inspector.get_columns(table, SCHEMA)],
            inspector.get_pk_constraint(table, SCHEMA),
            inspector.get_unique_constraints(table, SCHEMA),
        )
        for table in [*metadata.tables, "alembic_version"]
    }


def test_the_revision_is_that_of_the_newest_migration():
    scripts = ScriptDirectory.from_config(migrations.configuration())
    numbers = [int(script.revision) for script in scripts.walk_revisions()]
    assert numbers == list(range(REVISION, 0, -1))


def test_the_migrations_make_the_tables_that_a_new_store_gets(home):
    with open_home(home, create=True) as opened, opened.private.transaction() as connection:
        assert differences_from_the_metadata(connection) == []
        of_a_new_store = definitions_in(connection)
        metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        migrations.upgrade(connection)
        assert differences_from_the_metadata(connection) == []
        assert definitions_in(connection) == of_a_new_store
    assert revisions_of(home) == [REVISION]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0", "0.4.0", "0.5.0"])
def test_a_released_store_is_migrated_whole_by_the_first_write(home, release):
    released = unpack_released(home, release)
    assert released["users"]
    with open_home(home) as opened, opened.private.transaction() as connection:
        differences = differences_from_the_metadata(connection)
    assert (rows_of(home), revisions_of(home)) == (released, [REVISION])
    # Up to 0.2, releases did not say NOT NULL of a primary key, and SQLite does not infer it.
    for ((kind, _, table, column, *_),) in differences:
        assert (kind, metadata.tables[table].c[column].primary_key) == ("modify_nullable", True)


def test_commands_that_read_leave_a_released_store_to_its_release(cutcard, home, released):
    for command in ("user", "list"), ("token", "list"), ("checkpoint",), ("verify",):
        assert cutcard(*command).err == ""
    assert revisions_of(home) is None
    noted = dict(rows_of(home)["settings"] - released["settings"])
    assert noted.keys() >= {"last-check", "last-checkpoint"}
    with open_home(home) as opened:
        create_app(opened)
    assert revisions_of(home) == [REVISION]


def test_a_released_store_that_cannot_be_written_is_read_whole(cutcard, home, released):
    if SERVER:
        name = stores.database_url(home).rpartition("/")[2]
        read_only = f"ALTER DATABASE {name} SET default_transaction_read_only = on"
        postgres.run_as_owner(SERVER, read_only)
    else:  # SQLite only reads a file with this in its header, even for root.
        with (home / "private.db").open("r+b") as file:
            file.seek(18)
            file.write(b"\3")
    assert len(cutcard("user", "list", "--json").lines) == len(released["users"])
    assert len(cutcard("token", "list", "--json").lines) == len(released["tokens"])
    with open_home(home) as opened:
        for hash_, *_, text in released["texts"]:
            assert free_text.text_of(opened.private, hash_) == text
    assert (rows_of(home), revisions_of(home)) == (released, None)


@pytest.mark.sqlite
def test_a_backup_migrates_neither_the_store_nor_its_copy(cutcard, home, released, tmp_path):
    before = tables_in(home / "private.db")
    assert cutcard("backup", "copy").status == 0
    assert tables_in(home / "private.db") == tables_in(tmp_path / "copy/private.db") == before
    with open_home(tmp_path / "copy") as restored:
        restored.private.keep_seeds({})
    assert (rows_of(tmp_path / "copy"), revisions_of(tmp_path / "copy")) == (released, [REVISION])


def test_a_migration_is_undone_with_its_transaction_and_runs_again(home, released):
    with open_home(home) as opened:
        with pytest.raises(ZeroDivisionError), opened.private.transaction():
            divmod(1, 0)
        assert revisions_of(home) is None
        opened.private.keep_seeds({})
    assert (rows_of(home), revisions_of(home)) == (released, [REVISION])


WRITE_ON_CUE = """
import pathlib, sys, journal.private.migrations, service.core.home
with service.core.home.open_home(pathlib.Path(sys.argv[1])) as home:
    print(flush=True)
    input()
    home.private.keep_seeds({})
    home.private.keep_setting(sys.argv[2], "written")
"""


@pytest.mark.parametrize("is_new", [False, True], ids=["released", "new"])
def test_processes_that_open_a_store_at_once_all_succeed(home, released, is_new):
    if is_new:
        lose(home, "private")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    command = [sys.executable, "-c", WRITE_ON_CUE, home]
    writers = [subprocess.Popen([*command, name], cwd=ROOT, **pipes) for name in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
    for writer in writers:
        writer.communicate(timeout=90)
    assert [writer.returncode for writer in writers] == [0, 0]
    assert rows_of(home)["settings"] >= {("a", "written"), ("b", "written")}
    assert revisions_of(home) == [REVISION]


@pytest.mark.parametrize(
    "change",
    [
        f"{'UPDATE format SET version' if SERVER else 'PRAGMA user_version'} = {REVISION + 1}",
        f"UPDATE alembic_version SET version_num = '{REVISION + 1}'",
        "UPDATE alembic_version SET version_num = 'a1b2c3'",
    ],
)
def test_a_newer_releases_store_is_refused(cutcard, history, home, change):
    cutcard("import", history(win()))
    sql(home, change, "private")
    for command in ("user", "list"), ADD_A_USER:
        refused = cutcard(*command)
        assert (refused.status, refused.err.count("\n")) == (2, 1)
        assert ("newer release" in refused.err, "Upgrade Cutcard" in refused.err) == (True, True)
    assert rows_of(home)["users"] == set()


@pytest.mark.sqlite
def test_a_server_notices_that_a_newer_release_has_migrated_the_file(dashboard, home):
    assert dashboard.home.private.setting("unset") is None
    sql(home, f"PRAGMA user_version = {REVISION + 1}", "private")
    with pytest.raises(CutcardError, match="newer release"):
        dashboard.home.private.setting("unset")


def test_a_table_that_was_dropped_is_made_again(cutcard, home, released):
    cutcard(*ADD_A_USER)
    sql(home, "DROP TABLE tokens", "private")
    listed = cutcard("token", "list", "--json")
    assert (listed.status, listed.out) == (0, "")
    assert cutcard("user", "disable", "new").status == 0
    assert (rows_of(home)["tokens"], rows_of(home)["texts"]) == (set(), released["texts"])


def test_damage_to_the_private_store_is_not_blamed_on_the_journal(cutcard, history, home):
    cutcard("import", history(win()))
    sql(home, "ALTER TABLE users DROP COLUMN zone", "private")
    for command in ("user", "list"), ADD_A_USER:
        refused = cutcard(*command)
        assert (refused.status, "zone" in refused.err) == (2, True)
        assert ("journal" in refused.err, "rebuild" in refused.err) == (False, False)


def test_reading_makes_no_store_in_an_auditors_copy(cutcard, history, home):
    cutcard("import", history(win()))
    lose(home, "private")
    with open_home(home) as opened:
        private = opened.private
        assert (private.seeds_of(["00"]), private.setting("unset")) == ({}, None)
        assert (free_text.text_of(private, "00"), free_text.count_of(private, "p")) == (None, 0)
        assert not private.exists()


def test_erasing_takes_a_shared_text_from_the_other_players_too(dashboard):
    private, shared, other = (
        dashboard.home.private,
        free_text.FreeText("both"),
        free_text.FreeText("one"),
    )
    free_text.keep(private, shared, ["p", "q"])
    free_text.keep(private, other, ["q"])
    with free_text.erasing(private, "p") as count:
        assert count == 1
    assert [free_text.text_of(private, words.hash) for words in (shared, other)] == [None, "one"]


@pytest.mark.sqlite
def test_a_write_is_durable_and_overwrites_what_it_deletes(dashboard):
    with dashboard.home.private.transaction() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 3  # EXTRA.
        assert connection.exec_driver_sql("PRAGMA secure_delete").scalar() == 1


def test_only_a_migration_loads_alembic(home):
    stores.database_url(home)
    script = (
        "import pathlib, sys, service.core.home\n"
        "for name in 'ab':\n"
        "    with service.core.home.open_home(pathlib.Path(sys.argv[1]), create=True) as home:\n"
        "        home.private.keep_setting(name, 'written')\n"
        "sys.exit('alembic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, home], cwd=ROOT).returncode == 0


@pytest.mark.sqlite
def test_a_server_notices_at_once_that_the_file_was_replaced(dashboard, home):
    kept = dashboard.token("read").client
    older = (home / "private.db").read_bytes()
    lost = dashboard.token("read").client
    assert lost.get("/api/v1/rounds").status_code == 200
    (home / "older.db").write_bytes(older)
    (home / "older.db").replace(home / "private.db")
    assert [client.get("/api/v1/rounds").status_code for client in (kept, lost)] == [200, 401]

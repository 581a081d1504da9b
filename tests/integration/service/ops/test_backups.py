"""A backup is a whole home of one moment, and the manual's restore brings it back."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from domain.events import SandboxMarked
from domain.streams import Entry
from service.ops import backups
from tests.support import postgres
from tests.support.dashboard import work_on
from tests.support.homes import SERVER, edit, journal_in, select, tamper
from tests.support.paths import ROOT
from tests.support.rounds import NOON, win

MANUAL = ROOT / "docs"


@pytest.fixture
def filled(cutcard, history, home):
    """With a live seed and people's words, which only the private store has."""
    cutcard("simulate", "--rounds", 3, "--seed", 1, "--keep-shoe")
    cutcard("import", history(win("short", paid=19), win("0")), history(win("0", paid=0)))
    work_on(home, "short", "0")
    return home


def follow_the_manual(heading, status=0):
    section = (MANUAL / "backups.md").read_text().split(f"## {heading}\n")[1]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    folders = [
        Path(sys.executable).parent,
        *([postgres.program("pg_dump").parent] if SERVER else []),
    ]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, "PYTHONPATH": str(MANUAL.parent)}
    done = subprocess.run(["sh", "-c", script], env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def test_the_manuals_backup_and_restore_bring_everything_back(
    cutcard, filled, databases, monkeypatch
):
    Path("held.key").write_text(cutcard("key").out)
    Path("held.checkpoint").write_text(cutcard("checkpoint").out, encoding="utf-8")
    before = cutcard("balances", "--json").lines, select(filled, "SELECT * FROM texts", "private")
    follow_the_manual("Back up PostgreSQL" if SERVER else "Back up SQLite")
    shutil.rmtree(filled)
    if SERVER:
        monkeypatch.setenv("CUTCARD_DATABASE_URL", postgres.url_of(SERVER, "mistyped"))
    follow_the_manual(
        "Back up PostgreSQL" if SERVER else "Back up SQLite", status=1 if SERVER else 2
    )
    if SERVER:
        postgres.drop_database(SERVER, databases[filled])
        databases[filled] = postgres.new_database(SERVER)
        monkeypatch.setenv("CUTCARD_DATABASE_URL", databases[filled])
    assert "has only grown" in follow_the_manual(
        "Restore PostgreSQL" if SERVER else "Restore SQLite"
    )
    after = cutcard("balances", "--json").lines, select(filled, "SELECT * FROM texts", "private")
    assert after == before
    assert cutcard("simulate", "--rounds", 2, "--table", "t1").status == 0
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.sqlite
def test_what_is_recorded_during_a_backup_is_left_out_of_both_stores(cutcard, filled, monkeypatch):
    events, copy = len(select(filled)), backups._copy_database

    def copy_while_others_record(source, path, name):
        if path.name == "journal.db":
            assert cutcard("retire", "t1").status == 0  # Which forgets the live seed.
        else:
            with journal_in(filled) as journal:
                journal.append([Entry("a", 1, SandboxMarked(NOON))])
        copy(source, path, name)

    monkeypatch.setattr(backups, "_copy_database", copy_while_others_record)
    assert cutcard("backup", "copy", "--json").json["events"] == events < len(select(filled))
    assert cutcard("--home", "copy", "retire", "t1").status == 0
    assert cutcard("--home", "copy", "verify", "--json").json["intact"]


@pytest.mark.sqlite
def test_a_backup_keeps_its_secrets_and_leaves_a_key_that_is_kept_elsewhere(
    cutcard, filled, monkeypatch
):
    assert cutcard("backup", "with", "--json").json["signing_key"]
    assert [Path("with", x).stat().st_mode & 0o077 for x in ("", "signing.key")] == [0, 0]
    (filled / "signing.key").rename("vault.key")
    monkeypatch.setenv("CUTCARD_SIGNING_KEY_FILE", "vault.key")
    assert "without the signing key" in cutcard("backup", "without").out
    assert {x.name for x in Path("without").iterdir()} == {
        "journal.db",
        "private.db",
        "verifier.key",
    }


@pytest.mark.sqlite
def test_a_backup_is_never_written_over_anything_or_made_of_a_broken_seal(cutcard, filled):
    assert "there already" in cutcard("backup", filled).err
    assert "no folder nowhere" in cutcard("backup", "nowhere/copy").err
    tamper(filled, edit('"paid":1900', '"paid":2000'))
    refused = cutcard("backup", "copy")
    assert (refused.status, "No backup was made" in refused.err) == (2, True)
    assert list(Path().glob("*copy*")) == []


@pytest.mark.postgres
def test_on_postgresql_backup_names_the_right_tool(cutcard, filled):
    refused = cutcard("backup", "copy")
    assert (refused.status, "pg_dump" in refused.err, Path("copy").exists()) == (2, True, False)

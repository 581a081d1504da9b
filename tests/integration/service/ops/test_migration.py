"""Moving a home to PostgreSQL keeps all of it, and never leaves two journals that can grow."""

from pathlib import Path

import pytest

from domain.events import SandboxMarked
from domain.streams import Entry
from journal.private.tables import metadata
from journal.sqlite.recorder import FileRecorder, MovedError
from service.auth import sso_users, wrong_passwords
from service.auth.sso_settings import SsoSettings, read_roles
from service.core.home import open_home
from service.ops import migration
from service.ops.health import Health
from tests.support import postgres
from tests.support.dashboard import work_on
from tests.support.homes import SERVER, lose, select, tamper
from tests.support.rounds import NOON, win
from tests.support.serving import let_in

pytestmark = pytest.mark.postgres


@pytest.fixture
def files(cutcard, history, home, databases):
    databases[home] = None
    cutcard("simulate", "--rounds", 15, "--seed", 1, "--keep-shoe")
    cutcard("import", history(win("short", paid=19), win("0")), history(win("0", paid=0)))
    work_on(home, "short", "0")
    let_in(home)
    with open_home(home) as opened:
        wrong_passwords.attempt(opened, "ana", "192.0.2.1", lambda: False)
        unused = dict.fromkeys(("client_id", "client_secret", "url", "scopes"), "")
        roles = read_roles("viewer=staff")
        settings = SsoSettings(issuer="https://id.test", role_claim="g", roles=roles, **unused)
        sso_users.sign_in(opened, settings, {"sub": "1", "email": "ann@id.test", "g": "staff"})
    cutcard("verify")
    return home


@pytest.fixture
def point_at(home, databases):
    made = []

    def point(url=True):
        if url is True:
            made.append(url := postgres.new_database(SERVER))
        databases[home] = url
        return url

    yield point
    databases[home] = None
    for url in made:
        postgres.drop_database(SERVER, url)


def everything(cutcard, home):
    kept = {x: sorted(select(home, f"SELECT * FROM {x}", "private")) for x in metadata.tables}
    answers = [cutcard(command, "--json").out for command in ("balances", "findings", "shoes")]
    return select(home), kept, answers, cutcard("export").out


def test_all_of_a_home_moves_and_what_was_proved_before_still_holds(cutcard, files, point_at):
    key = cutcard("key").out.strip()
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    evidence = cutcard("evidence", "short", "--output", "-").out
    before = everything(cutcard, files)
    assert all(before[1].values())
    point_at()
    assert "cutcard migrate" in cutcard("balances").err
    assert cutcard("migrate", "--json").json == {"events": len(before[0])}
    assert everything(cutcard, files) == before
    assert cutcard("evidence", "short", "--output", "-").out == evidence
    for file in files.glob("*.db"):
        file.unlink()
    assert cutcard("simulate", "--rounds", 2, "--table", "t1").status == 0
    assert "has only grown" in cutcard("verify", "--checkpoint", "held", "--key", key).out


def test_the_old_journal_takes_nothing_more_even_where_it_was_open(cutcard, files, point_at):
    with open_home(files) as running:
        first = point_at()
        cutcard("migrate")
        with pytest.raises(MovedError), running.views.current():
            pass
        assert not Health(running).is_healthy()
        with pytest.raises(MovedError):
            running.journal.append([Entry("a", 1, SandboxMarked(NOON))])
    point_at(None)
    for command in ["verify"], ["simulate", "--rounds", 1]:
        refused = cutcard(*command)
        assert (refused.status, "Set CUTCARD_DATABASE_URL" in refused.err) == (2, True)
    point_at()
    assert "has moved" in cutcard("migrate").err
    assert "one journal only" in cutcard("user", "add", "u", "--role", "viewer").err
    point_at(first)
    assert cutcard("migrate").status == 0


def test_a_journal_that_has_arrived_is_never_copied_again(cutcard, files, point_at):
    point_at()
    cutcard("migrate")
    for store in "journal", "private", "views":
        lose(files, store)
    assert "Restore that database" in cutcard("migrate").err
    assert select(files, "SELECT to_regnamespace('cutcard_journal')") == [(None,)]


@pytest.mark.parametrize("was_marked", [False, True])
def test_a_move_that_is_cut_off_can_be_run_again(cutcard, files, point_at, monkeypatch, was_marked):
    before, mark = everything(cutcard, files), FileRecorder.mark_moved

    def fail(recorder, tables, place):
        if was_marked:
            mark(recorder, tables, place)
            tables.database.execute("COMMIT")
        raise OSError("the power went")

    url = point_at()
    with monkeypatch.context() as patch:
        patch.setattr(FileRecorder, "mark_moved", fail)
        assert cutcard("migrate").status == 2
    point_at(None)
    assert cutcard("balances").status == (2 if was_marked else 0)
    point_at(url)
    assert cutcard("migrate").status == 0
    assert everything(cutcard, files) == before


def test_nothing_moves_into_a_database_in_use_or_from_a_broken_seal(
    cutcard, files, point_at, databases, history
):
    assert "Set CUTCARD_DATABASE_URL" in cutcard("migrate").err
    cutcard("--home", "other", "import", history(win()))
    point_at(databases[Path("other").resolve()])
    assert "already" in cutcard("migrate").err
    point_at(None)
    tamper(files, "UPDATE stored_events SET state = state || ' ' WHERE position = 9")
    point_at()
    assert "not the one that was sealed" in cutcard("migrate").err
    assert select(files, "SELECT to_regnamespace('cutcard_journal')") == [(None,)]


def test_what_arrives_is_held_against_the_seal(cutcard, files, point_at, monkeypatch):
    add = migration.LockedTables.add_rows
    monkeypatch.setattr(migration.LockedTables, "add_rows", lambda x, rows: add(x, rows[1:]))
    point_at()
    assert "do not give its signed root" in cutcard("migrate").err
    point_at(None)
    assert cutcard("verify", "--json").json["intact"]

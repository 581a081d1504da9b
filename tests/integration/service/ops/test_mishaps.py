"""When the machine lets a command down, it says why in one line and the journal stays sound."""

import ctypes
import os
import resource
import signal
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from journal import sql
from journal.postgres.server import SCHEMAS, begin_locked
from tests.support import postgres
from tests.support.homes import SERVER, database, journal_in, select
from tests.support.rounds import win
from tests.support.serving import Client, address_in, let_in

_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE = 24, 1


@pytest.fixture
def filled(cutcard, history, home):
    cutcard("import", history(win("a"), win("b")))
    return home


@pytest.fixture
def with_room(spawn, monkeypatch):
    """Runs the command with a limit on the size of any file that it writes."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Or it would leave a module cut short.

    def run(room, *arguments):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        return ended(spawn(*arguments, preexec_fn=limit))

    return run


def ended(command):
    with command:
        err = command.communicate()[1].decode()
    return command.returncode, err


def refusal(status, err):
    assert (status, err.count("\n")) == (2, 1), err
    return err


def verified(cutcard):
    result = cutcard("verify", "--json").json
    assert result["intact"]
    return result["verified"]


def many(history, count):
    return history(*(win(str(n)) for n in range(count)))


@pytest.mark.sqlite
@pytest.mark.parametrize("room", [50_000, 300_000])
def test_a_disk_that_fills_up_costs_only_what_was_not_committed(
    cutcard, filled, history, with_room, room
):
    file = many(history, 400)
    said = refusal(*with_room(room, "import", file))
    assert "too large" in said or "disk" in said
    assert verified(cutcard) == 2
    assert (cutcard("import", file).status, verified(cutcard)) == (0, 402)


@pytest.mark.parametrize("name", ["out.jsonl", "out.xlsx"])
def test_an_export_that_runs_out_of_room_leaves_the_old_file(cutcard, history, with_room, name):
    cutcard("import", many(history, 300))
    Path(name).write_text("last week's")
    assert "too large" in refusal(*with_room(40_000, "export", "--output", name))
    assert (Path(name).read_text(), list(Path().glob(".*"))) == ("last week's", [])


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_export_to_a_link_reaches_the_file_behind_it(cutcard, filled, link):
    Path("behind").touch()
    link(Path("link"), "behind")
    cutcard("export", "--output", "link")
    assert Path("behind").read_text() == cutcard("export").out


@pytest.mark.sqlite
def test_a_read_only_home_is_named_as_the_cause(cutcard, filled, history, spawn):
    def without_roots_licence():
        if os.geteuid() == 0:
            ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, 0, 0, 0)

    filled.chmod(0o555)
    commands = [["import", history(win("c"))], ["verify"]]
    runs = [spawn(*command, preexec_fn=without_roots_licence) for command in commands]
    said = [refusal(*ended(run)) for run in runs]
    filled.chmod(0o755)
    assert all("is read-only" in line for line in said)
    assert verified(cutcard) == 2


@pytest.mark.postgres
def test_a_read_only_database_can_be_verified_and_takes_nothing(
    cutcard, filled, history, databases
):
    name = databases[filled].rpartition("/")[2]
    postgres.run_as_owner(SERVER, f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    refused = cutcard("import", history(win("c")))
    assert "read-only" in refusal(refused.status, refused.err)
    assert verified(cutcard) == 2


@contextmanager
def locked(home, store):
    with database(home, store) as connection:
        if SERVER:
            connection.autocommit = True
        connection.execute(begin_locked(f"cutcard_{store}") if SERVER else "BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize(
    ("store", "command"),
    [
        ("journal", ["user", "add", "u", "--role", "viewer"]),
        ("private", ["user", "add", "u", "--role", "viewer"]),
        ("views", ["rebuild"]),
    ],
)
def test_a_lock_that_is_never_given_up_is_not_taken_for_damage(
    cutcard, filled, monkeypatch, store, command
):
    monkeypatch.setattr(sql, "LOCK_TIMEOUT_SECONDS", 0.05)
    with locked(filled, store):
        refused = cutcard(*command)
    assert "lock" in refusal(refused.status, refused.err)
    assert "damaged" not in refused.err
    assert (cutcard(*command).status, verified(cutcard)) == (0, 2)


@pytest.mark.sqlite
def test_a_damaged_page_of_the_journal_is_not_intact_and_gets_no_backup(cutcard, filled):
    ((page,),) = select(filled, "SELECT rootpage FROM sqlite_master WHERE name = 'stored_events'")
    with (filled / "journal.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 100)
    assert cutcard("verify", "--json").json["intact"] is False
    refused = cutcard("backup", "copy")
    assert "malformed" in refusal(refused.status, refused.err)
    assert [path.name for path in filled.parent.glob("*copy*")] == []


@pytest.mark.sqlite
def test_a_crash_while_a_home_was_being_made_leaves_no_journal_to_accuse(cutcard, history, home):
    home.mkdir()
    (home / "journal.db").touch()
    refused = cutcard("verify")
    assert "holds no journal" in refusal(refused.status, refused.err)
    assert cutcard("simulate", "--rounds", 1).status == 0


def test_ctrl_c_ends_an_import_between_two_commits(cutcard, filled, history, spawn):
    file = many(history, 4000)
    with journal_in(filled) as journal:
        before = journal.last_position()
        command = spawn("import", file, "--workers", "2", start_new_session=True)
        while journal.last_position() == before and command.poll() is None:
            time.sleep(0.005)
    os.killpg(command.pid, signal.SIGINT)
    status, err = ended(command)
    assert (status, err) == (
        130,
        "Interrupted before the end. It is safe to run the command again.\n",
    )
    assert verified(cutcard) in (1002, 2002, 3002)


def test_a_closed_pipe_costs_an_import_nothing(cutcard, history, spawn):
    with spawn("import", history(win("a"))) as command:
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == (b"", 141)
    assert verified(cutcard) == 1


@pytest.mark.postgres
def test_a_server_rides_out_a_crash_of_postgresql(cutcard, databases, history, home, spawn):
    with postgres.cluster() as cluster:
        databases[home] = postgres.new_database(cluster.socket)
        token, _ = let_in(home)
        with spawn("serve", "--port", "0") as server:
            try:
                url, client = address_in(server.stdout), Client()
                assert client.post(url, token, [win("a")])[0] == 200
                cluster.stop("immediate")
                status, reply = client.post(url, token, [win("b")])
                assert (status, client.ask(f"{url}/healthz")[0]) == (503, 503)
                assert "cannot use its database just now" in reply["error"]
                refused = cutcard("verify")
                assert "Cannot use the PostgreSQL database" in refusal(refused.status, refused.err)
                cluster.start()
                assert client.post(url, token, [win("a"), win("b")])[1]["duplicates"] == 1
            finally:
                server.terminate()
        assert verified(cutcard) == 2
    del databases[home]


@pytest.mark.postgres
@pytest.mark.parametrize("store", SCHEMAS)
def test_a_connection_that_is_cut_during_a_write_is_explained(
    cutcard, filled, history, spawn, store
):
    waiting = "FROM pg_locks WHERE NOT granted AND database = "
    waiting += "(SELECT oid FROM pg_database WHERE datname = current_database())"
    command = ["import", history(win("c"))]
    command = ["user", "add", "u", "--role", "viewer"] if "private" in store else command
    with locked(filled, store.removeprefix("cutcard_")):
        run = spawn(*command)
        while run.poll() is None:
            select(filled, f"SELECT pg_terminate_backend(pid) {waiting}")
            time.sleep(0.02)
    said = refusal(*ended(run))
    assert ("terminating connection" in said, "damaged" in said) == (True, False)
    assert (cutcard(*command).status, verified(cutcard)) == (0, 2 if "private" in store else 3)

"""A cluster gives the results that this process would, or a clear error."""

import gc
import os
import shutil
import signal
import socket
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from domain.errors import CutcardError
from projections.slices import spans
from service.core import cluster as clusters
from service.core import cluster_tasks, stores
from service.core.cluster import ClusterError, cluster_workers
from service.core.home import open_home
from service.integrity.last_check import last_checks
from service.integrity.shared_journal import SharedJournal
from tests.support import postgres, tasks
from tests.support.clusters import kill, running_cluster
from tests.support.dashboard import work_on
from tests.support.homes import SERVER, edit, on_sqlite, select, tamper
from tests.support.manual import example
from tests.support.paths import ROOT
from tests.support.rounds import win


@pytest.fixture(scope="module")
def _shared(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as started:
        yield started


@pytest.fixture
def cluster(_shared):
    """The module's cluster, with two workers alive."""
    while sum(worker.poll() is None for worker in _shared.workers) < 2:
        _shared.add_worker()
    return _shared


@pytest.fixture
def admin(cluster):
    """Dask's own client, to change the cluster behind the command's back."""
    from distributed import Client

    with Client(cluster.address, set_as_default=False) as client:
        yield client
        client.run(tasks.restore_cutcard)
        client.run_on_scheduler(tasks.restore_cutcard)


@pytest.fixture(autouse=True)
def _poll_often(monkeypatch):
    monkeypatch.setattr(clusters, "POLL_SECONDS", 0.05)


def refusal(address):
    with pytest.raises(ClusterError) as raised, cluster_workers(address):
        pass
    return str(raised.value)


def test_tasks_run_on_every_worker_as_they_would_here(cluster, tmp_path, capfd):
    with cluster_workers(cluster.address) as (executor, count):
        met = [executor.submit(tasks.meet, tmp_path, count) for _ in range(count)]
        alive = {worker.pid for worker in cluster.workers if worker.poll() is None}
        assert {future.result() for future in met} == alive
        assert executor.submit(gc.get_threshold).result() == gc.get_threshold()
        assert executor.submit(bytes.upper, b"a" * 12_000_000).result() == b"A" * 12_000_000
        looks_like_a_dask_task = [(len, "abc")]
        assert executor.submit(list, looks_like_a_dask_task).result() == looks_like_a_dask_task
        with pytest.raises(CutcardError, match="No such round"):
            executor.submit(tasks.refuse).result()
    assert capfd.readouterr() == ("", "")


def test_no_result_is_kept_for_a_task_that_looks_the_same(cluster):
    with cluster_workers(cluster.address) as (executor, _):
        futures = [executor.submit(os.urandom, 16) for _ in range(4)]
        assert len({future.result() for future in futures}) == 4


@pytest.mark.parametrize("name", ["Python", "Dask", "Cutcard"])
def test_another_version_is_refused(cluster, admin, name):
    with cluster_workers(cluster.address) as (executor, _):
        admin.run(tasks.pretend_to_have, name, "0.1")  # As if they had joined late.
        with pytest.raises(ClusterError, match=f"A worker .* has {name} 0.1, and this command"):
            executor.submit(os.getpid).result()
    assert "The worker at tcp://127.0.0.1" in refusal(cluster.address)
    admin.run_on_scheduler(tasks.pretend_to_have, name, "0.1")
    assert f"The scheduler at {cluster.address} has {name} 0.1" in refusal(cluster.address)


def test_a_machine_without_cutcard_is_refused(cluster, admin):
    with cluster_workers(cluster.address) as (executor, _):
        admin.run(tasks.lose_cutcard)
        with pytest.raises(ClusterError, match=r"A worker .* has no Cutcard"):
            executor.submit(os.getpid).result()
    assert "has no Cutcard" in refusal(cluster.address)
    admin.run_on_scheduler(tasks.lose_cutcard)
    assert f"The scheduler at {cluster.address} has no Cutcard" in refusal(cluster.address)


def test_one_changed_line_makes_another_version(tmp_path, monkeypatch):
    ours = cluster_tasks.versions()
    for package in ROOT.glob("*/__init__.py"):
        ignored = shutil.ignore_patterns("__pycache__", "static", "golden")
        shutil.copytree(package.parent, package.parent.name, ignore=ignored)
    monkeypatch.setattr(cluster_tasks, "__file__", str(tmp_path / "service/core/cluster_tasks.py"))
    assert cluster_tasks.versions.__wrapped__() == ours
    with Path("replay/referee/referee.py").open("a", encoding="utf-8") as file:
        file.write("# Changed.\n")
    assert cluster_tasks.versions.__wrapped__()["Cutcard"] != ours["Cutcard"]


def test_a_task_that_never_ends_is_given_up(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "TASK_WAIT_SECONDS", 0.2)
    with cluster_workers(cluster.address) as (executor, _):
        error = executor.submit(tasks.meet, tmp_path, 2).exception()
    (tmp_path / "release").touch()
    (tmp_path / "release too").touch()
    assert "Its workers are stuck" in str(error)


def test_a_scheduler_that_stops_answering_ends_the_job(cluster, monkeypatch, capfd):
    monkeypatch.setattr(clusters, "_CLOSE_WAIT_SECONDS", 0.1)
    try:
        with cluster_workers(cluster.address) as (executor, _):
            monkeypatch.setattr(clusters, "SCHEDULER_WAIT_SECONDS", 0.2)
            cluster.scheduler.send_signal(signal.SIGSTOP)
            with pytest.raises(ClusterError, match="has stopped answering"):
                executor.submit(os.getpid).result()
    finally:
        cluster.scheduler.send_signal(signal.SIGCONT)
    assert capfd.readouterr() == ("", "")


def test_losing_the_last_worker_and_then_the_scheduler_ends_each_job(
    cutcard, history, spawn, tmp_path, monkeypatch
):
    cutcard("import", history(win()))
    monkeypatch.setattr(clusters, "WORKERS_WAIT_SECONDS", 0.2)
    with running_cluster(tmp_path / "cluster") as doomed:
        worker = doomed.add_worker()
        with cluster_workers(doomed.address) as (executor, _):
            kill(worker)
            with pytest.raises(ClusterError, match=r"has had no workers for 0\.2 seconds"):
                executor.submit(os.getpid).result()
        assert "has had no workers" in refusal(doomed.address)
        with spawn("verify", "--cluster", doomed.address, text=True) as command:
            doomed.wait_for_log("Receive client connection", times=3, process=command)
            time.sleep(0.3)
            kill(doomed.scheduler)
            (error,) = command.communicate()[1].splitlines()
    assert (command.returncode, f"scheduler at {doomed.address}" in error) == (2, True)


@pytest.mark.parametrize("listens", [False, True])
def test_a_port_with_no_scheduler_is_a_clear_error(monkeypatch, listens):
    monkeypatch.setattr(clusters, "SCHEDULER_WAIT_SECONDS", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        assert refusal(address).startswith(f"Cannot connect to the scheduler at {address}")
        assert "distributed.comm.tls" in refusal(f"tls://{address}")


@pytest.mark.parametrize("address", ["", "127.0.0.1", "http://127.0.0.1:1", "127.0.0.1:99999"])
def test_a_bad_address_is_refused_unused(address):
    assert "like tls://HOST:8786" in refusal(address)


def test_without_dask_the_error_names_the_extra(cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install '.[cluster]'" in refusal(cluster.address)


@pytest.fixture
def filled(cutcard, history, home, monkeypatch):
    """Several slices, with a fault, a retraction, and a live seed and words that are private."""
    monkeypatch.setattr(spans, "EVENTS_PER_SLICE", 256)
    cutcard("simulate", "--rounds", 30, "--seed", 1, "--keep-shoe")
    cutcard("import", history(win("short", paid=19), win("0")), history(win("0", paid=0)))
    work_on(home, "short", "0")
    (mistaken,) = cutcard("import", history(win("x", paid=0)), "--json").json["imports"]
    cutcard("retract", mistaken, "--reason=x")
    cutcard("import", history(win("late", paid=17)))
    return home


@pytest.fixture
def sent(monkeypatch):
    """What is sent to the workers."""
    calls, attempt = [], clusters._ClusterExecutor._attempt

    def record(executor, call):
        calls.append(call)
        return attempt(executor, call)

    monkeypatch.setattr(clusters._ClusterExecutor, "_attempt", record)
    return calls


def test_verify_and_rebuild_give_the_same_answer_with_no_secret(
    cutcard, filled, cluster, admin, sent
):
    alone = [cutcard(x, "--workers", 1, "--json") for x in ("verify", "rebuild", "verify")]
    admin.run(tasks.opened_in, filled)
    on_it = [
        cutcard(x, "--cluster", cluster.address, "--json") for x in ("verify", "rebuild", "verify")
    ]
    assert on_it == alone
    assert (alone[0].json["intact"], alone[0].json["faults"]) == (True, 3)
    opened = set().union(*admin.run(tasks.opened_in, filled).values())
    assert opened == (set() if SERVER else {"journal.db"})
    secrets = [(filled / "signing.key").read_text().strip()[-20:]]
    secrets += [
        select(filled, f"SELECT {column}", "private")[0][0]
        for column in ("seed FROM seeds", "salt FROM texts", "text FROM texts WHERE text = 'I won'")
    ]
    assert sent
    for secret in secrets:
        assert (secret.encode() if type(secret) is str else secret) not in b"".join(sent)


@pytest.mark.parametrize(
    "change",
    [edit('"paid":1700', '"paid":2000'), "DELETE FROM stored_events WHERE position = 300"],
    ids=["edited", "deleted"],
)
def test_a_tampered_journal_gets_the_same_answer(cutcard, filled, cluster, change):
    tamper(filled, change)
    for command in "verify", "rebuild":
        alone = cutcard(command, "--workers", 1)
        assert cutcard(command, "--cluster", cluster.address) == alone
        assert "Not intact" in alone.err or alone.status == 2


@pytest.mark.parametrize("tiles", ["number = 0", "number > 0"])
def test_damaged_hashes_are_not_blamed_on_a_worker(cutcard, filled, cluster, tiles):
    tamper(filled, f"UPDATE tiles SET hashes = substr(hashes, 33) WHERE tier = 0 AND {tiles}")
    on_it = cutcard("verify", "--cluster", cluster.address)
    assert (on_it, "Not intact" in on_it.err) == (cutcard("verify", "--workers", 1), True)
    assert cutcard("rebuild", "--cluster", cluster.address).status == 0
    assert cutcard("verify", "--cluster", cluster.address, "--json").json["intact"]


def test_a_worker_that_is_killed_in_a_check_changes_nothing(cutcard, filled, cluster, monkeypatch):
    alone, submit = cutcard("verify", "--workers", 1), clusters._ClusterExecutor.submit

    def submit_a_deadly_one(executor, *task):
        return submit(executor, tasks.die_once, filled / "died", partial(*task))

    monkeypatch.setattr(clusters._ClusterExecutor, "submit", submit_a_deadly_one)
    assert cutcard("verify", "--cluster", cluster.address) == alone
    assert (filled / "died").exists()


@pytest.mark.parametrize("finds", ["nothing", on_sqlite("another"), on_sqlite("a copy")])
def test_a_worker_without_the_journal_accuses_nobody(cutcard, filled, cluster, monkeypatch, finds):
    if finds == "another":
        cutcard("--home", filled / "elsewhere", "simulate", "--rounds", 1, "--seed", 2)
    elif finds == "a copy":  # It would hide an edit to the original.
        cutcard("backup", filled.parent / "copy")
        (filled.parent / "copy").rename(filled / "elsewhere")

    def elsewhere(journal):
        url = journal.url and f"{journal.url}_elsewhere"
        return for_a_cluster(replace(journal, home=filled / "elsewhere", url=url))

    for_a_cluster = SharedJournal.for_a_cluster
    monkeypatch.setattr(SharedJournal, "for_a_cluster", elsewhere)
    refused = cutcard("verify", "--cluster", cluster.address, "--json")
    assert (refused.status, refused.out, refused.err.count("\n")) == (2, "", 1)
    assert "cannot read this journal" in refused.err
    with open_home(filled) as home:
        assert last_checks(home).last is None


@pytest.mark.postgres
def test_the_manuals_role_is_enough_for_a_worker(cutcard, filled, tmp_path):
    database = stores.database_url(filled).rpartition("/")[2]
    postgres.run_as_owner(SERVER, example("docs/cluster.md", "sql"), database)
    url = postgres.url_of(SERVER, database, "cutcard_worker")
    with running_cluster(tmp_path / "cluster") as own:
        own.add_worker(CUTCARD_DATABASE_URL=url)
        for command in "rebuild", "verify":
            assert cutcard(command, "--cluster", own.address) == cutcard(command, "--workers", 1)
        postgres.run_as_owner(SERVER, "DROP OWNED BY cutcard_worker", database)
        refused = cutcard("verify", "--cluster", own.address)
    assert (refused.status, "cannot read this journal" in refused.err) == (2, True)

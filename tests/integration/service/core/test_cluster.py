"""A cluster gives the results that this process would, or a clear error."""

import gc
import os
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

import pytest

from domain.errors import CutcardError
from service.core import cluster as clusters
from service.core import cluster_tasks
from service.core.cluster import ClusterError, cluster_workers
from tests.support import tasks
from tests.support.clusters import kill, running_cluster
from tests.support.paths import ROOT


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


def test_a_killed_worker_costs_only_time(cluster, tmp_path, capfd):
    with cluster_workers(cluster.address) as (executor, _):
        assert executor.submit(tasks.die_once, tmp_path / "died").result() == "done"
    assert (tmp_path / "died").exists()
    assert capfd.readouterr() == ("", "")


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


def test_losing_the_last_worker_or_the_scheduler_ends_the_job(tmp_path, monkeypatch, capfd):
    with running_cluster(tmp_path / "cluster") as doomed:
        worker = doomed.add_worker()
        with cluster_workers(doomed.address) as (patient, _):
            waiting = patient.submit(time.sleep, 600)
            with cluster_workers(doomed.address) as (executor, _), monkeypatch.context() as patch:
                patch.setattr(patient._scheduler, "wait_for_workers", int)
                patch.setattr(clusters, "WORKERS_WAIT_SECONDS", 0.2)
                kill(worker)
                with pytest.raises(ClusterError, match=r"has had no workers for 0\.2 seconds"):
                    executor.submit(os.getpid).result()
                assert "has had no workers" in refusal(doomed.address)
            kill(doomed.scheduler)
            with pytest.raises(ClusterError, match="has gone away"):
                waiting.result()
    assert capfd.readouterr() == ("", "")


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

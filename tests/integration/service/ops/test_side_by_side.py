"""Work that goes on side by side: nobody waits needlessly, and no answer is behind."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from itertools import count

import pytest

from domain.errors import InputError, UnavailableError
from journal import sql
from journal.journal import Journal
from projections.db.sqlite import ViewsFile
from projections.judging.queues import Queues
from projections.runner import views
from service.casework import adjustments
from service.core.audit_log import record_action
from service.core.free_text import new_id
from service.core.home import open_home
from service.imports import corrections
from service.integrity import rebuild
from service.ops import background_views
from tests.support.homes import database
from tests.support.rounds import win
from tests.support.sheets import at, statement

SURELY_ENOUGH_SECONDS = 30


@pytest.fixture
def rebuild_after_each_catch_up(home, tmp_path, monkeypatch):
    """Once called, views as they are now come back whenever newer ones have been caught up."""

    def start():
        with open_home(home, create=True) as opened, closing(ViewsFile(tmp_path / "old")) as old:
            views.Views(old, opened.journal).catch_up()
        catch_up = views.Views.catch_up

        def catch_up_and_lose_it(self, progress=None, stop=None):
            catch_up(self, progress, stop)
            if stop is None:  # With a stop, it is a reader who has found the views behind.
                self.replace_with(tmp_path / "old")

        monkeypatch.setattr(views.Views, "catch_up", catch_up_and_lose_it)

    return start


def test_a_rebuild_beside_an_import_hides_no_fault(cutcard, history, rebuild_after_each_catch_up):
    rebuild_after_each_catch_up()
    imported = cutcard("import", history(win(paid=19), win("s", time=at(1))))
    assert (imported.status, "1 verified, 1 with a fault" in imported.out) == (1, True)
    covering = cutcard("import", statement("1 bet 10 r p 0", "2 win 19 r p 2"))
    assert "no row for its 10.00 EUR staked" in covering.out
    for command in "findings", "incidents", "reconcile":
        assert cutcard(command).status == 1, command
    assert cutcard("balances", "--json").json["balance"] == "19.00"
    assert cutcard("fairness", "--json").lines


def test_a_rebuild_beside_a_post_leaves_it_its_verdicts(dashboard, rebuild_after_each_catch_up):
    client = dashboard.token("post").client
    rebuild_after_each_catch_up()
    reply = client.post("/api/v1/rounds", json=[win(paid=19)]).json
    assert [verdict["verdict"] for verdict in reply["verdicts"]] == ["fault"]


def test_views_that_never_stay_caught_up_are_an_error(cutcard, history, home, monkeypatch):
    cutcard("import", history(win()))
    with open_home(home) as opened:
        record_action(opened, "a", "signed-in")
        monkeypatch.setattr(opened.views, "catch_up", lambda stop: None)
        with pytest.raises(UnavailableError, match="keep being replaced"), opened.views.current():
            pass


@pytest.fixture
def before_each_correction(monkeypatch):
    """Have something recorded between every correction's look at the views and its commit."""

    def interpose(action):
        append = Journal.append

        def append_after_another(self, entries, after=None, conflicts_with=()):
            if conflicts_with is corrections._DECISIVE:
                action()
            append(self, entries, after, conflicts_with)

        monkeypatch.setattr(Journal, "append", append_after_another)

    return interpose


def test_corrections_commit_beside_steady_posting(
    cutcard, history, dashboard, before_each_correction
):
    cutcard("import", history(win(paid=19)), history(win()), mistake := history(win("x")))
    client, numbers = dashboard.token("post").client, count()
    before_each_correction(lambda: client.post("/api/v1/rounds", json=[win(f"{next(numbers)}")]))
    assert cutcard("accept", "r", "--reason", "resettled").status == 0
    assert cutcard("retract", mistake.name, "--reason", "a mistake").status == 0
    verified = cutcard("verify", "--json").json
    assert (verified["intact"], verified["rounds"], verified["faults"]) == (True, 3, 0)


def test_an_approval_that_comes_first_still_stops_a_retraction(
    cutcard, history, home, before_each_correction
):
    cutcard("import", file := history(win(paid=19)))
    with open_home(home) as opened:
        proposal, adjustment = adjustments.Proposal(round=("default", "r")), new_id("A")
        adjustments.propose(opened, adjustment, proposal, "short", "a")
        before_each_correction(lambda: adjustments.approve(opened, adjustment, "b"))
        with pytest.raises(InputError, match="an approved adjustment rests on it"):
            corrections.retract(opened, file.name, "a mistake", "a")


@pytest.mark.sqlite
def test_writers_who_wait_for_the_journal_keep_no_reader_waiting(dashboard, home):
    stranger = dashboard.stranger()
    with closing(sqlite3.connect(home / "journal.db")) as other, ThreadPoolExecutor(3) as writers:
        other.execute("BEGIN IMMEDIATE")
        writes = [
            writers.submit(record_action, dashboard.home, name, "signed-in") for name in "abc"
        ]
        wait(writes, timeout=0.3)
        assert stranger.get("/healthz").status == 200
        assert not any(write.done() for write in writes)
        other.rollback()
        assert [write.result() for write in writes] == [None] * 3


@pytest.mark.sqlite
def test_a_writer_gives_up_on_another_thread_after_the_stated_time(home, monkeypatch):
    with open_home(home, create=True) as opened, ThreadPoolExecutor(1) as other:
        assert opened.journal.recorder.datastore.pool.pool_timeout == 60
        monkeypatch.setattr(sql, "LOCK_TIMEOUT_SECONDS", 0.05)
        with opened.journal.recorder.locked(), pytest.raises(UnavailableError, match="locked"):
            other.submit(record_action, opened, "a", "signed-in").result()
        record_action(opened, "a", "signed-in")


@pytest.mark.postgres
@pytest.mark.parametrize("dumped", ["cutcard_journal.format", "cutcard_views.rounds"])
def test_only_the_rebuild_waits_for_a_dump(cutcard, history, dashboard, home, monkeypatch, dumped):
    from projections.db import postgres

    cutcard("import", history(win()))
    client, is_waiting, outwait = (
        dashboard.token("post").client,
        threading.Event(),
        postgres._outwait_readers,
    )
    monkeypatch.setattr(
        postgres, "_outwait_readers", lambda *arguments: is_waiting.set() or outwait(*arguments)
    )
    with ThreadPoolExecutor(1) as other:
        with database(home) as dump:
            dump.execute(f"LOCK TABLE {dumped} IN ACCESS SHARE MODE")
            rebuilt = other.submit(rebuild.rebuild, dashboard.home)
            assert is_waiting.wait(SURELY_ENOUGH_SECONDS)
            reply = client.post("/api/v1/rounds", json=[win("new", paid=19)]).json
            assert [verdict["verdict"] for verdict in reply["verdicts"]] == ["fault"]
            in_line = "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = "
            here = "(SELECT oid FROM pg_database WHERE datname = current_database())"
            assert (dump.execute(in_line + here).fetchone(), rebuilt.done()) == ((0,), False)
        rebuilt.result()
    assert cutcard("verify", "--json").json["faults"] == 1


def test_pages_stay_up_and_say_so_while_a_correction_is_worked_in(
    cutcard, history, dashboard, monkeypatch
):
    cutcard("import", file := history(win(paid=19)))
    viewer, may_end, retract = dashboard.user("viewer"), threading.Event(), Queues._on_retraction
    corrections.retract(dashboard.home, file.name, "a mistake", "a")
    monkeypatch.setattr(background_views, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(
        Queues, "_on_retraction", lambda *arguments: may_end.wait(60) and retract(*arguments)
    )
    with ThreadPoolExecutor(2) as others:
        try:
            for address in "/", "/rounds", "/incidents", "/round?id=r":
                assert "This page is behind" in viewer.get(address).text, address
            sheet = others.submit(viewer.get, "/rounds.csv")
            unknown = others.submit(viewer.get, "/round?id=unheard-of")
            assert not wait([sheet, unknown], timeout=0.3).done
        finally:
            may_end.set()
        assert (sheet.result().rows, unknown.result().status) == ([], 404)
    assert "This page is behind" not in viewer.get("/rounds").text

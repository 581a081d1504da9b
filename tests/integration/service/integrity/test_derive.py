"""The views that `verify` and `rebuild` derive come from the very events that the audit passed."""

from pathlib import Path

import pytest

from domain.errors import DamagedJournalError, UnavailableError
from journal.tables import Tables
from projections.runner import views
from projections.slices import spans
from proofs.tiles import Edge
from service.core import processes
from service.core.home import open_home
from service.integrity import sliced
from tests.support import slices
from tests.support.homes import edit, lose, reseal, sql, tamper
from tests.support.rounds import OPEN, SETTLED, win
from tests.support.views import rows


@pytest.fixture
def short_paid(cutcard, history):
    cutcard("import", history(win("a"), win("b", paid=19), win("c")))


def paid_in_full(rows):
    return [(*row[:4], row[4].replace(b'"paid":1900', b'"paid":2000')) for row in rows]


@pytest.fixture
def corrected(cutcard, history, home):
    """Enough for a fairness look, and a retraction that rewinds a monitor."""
    cutcard("simulate", "--rounds", 110, "--seed", 1, "--ruleset", "chips")
    cutcard("import", history(*(win(str(n), shoe=str(n)) for n in range(5))))
    (mistaken,) = cutcard("import", history(win("x"), win("y", paid=0)), "--json").json["imports"]
    cutcard("import", history(win("short", paid=19)))
    cutcard("retract", mistaken, "--reason=x")
    return home


def test_two_workers_derive_what_one_does(cutcard, corrected, monkeypatch):
    alone = cutcard("verify", "--workers", 1, "--json").json
    monkeypatch.setattr(spans, "EVENTS_PER_SLICE", 700)
    monkeypatch.delattr("projections.slices.task.read_slice")  # So other processes have to read.
    assert cutcard("verify", "--workers", 2, "--json").json == alone
    assert alone["intact"]


def test_when_the_other_processes_die_the_first_does_their_work(cutcard, history, monkeypatch):
    start = processes.Process.__init__

    def start_and_die(self, *arguments):
        start(self, *arguments)
        self.kill()

    monkeypatch.setattr(processes.Process, "__init__", start_and_die)
    assert cutcard("import", history(win("a"), win("b", paid=19)), "--workers", 2).status == 1
    assert cutcard("rebuild", "--workers", 2).status == 0
    verified = cutcard("verify", "--workers", 2, "--json").json
    assert (verified["intact"], verified["verified"], verified["faults"]) == (True, 1, 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_what_was_derived_from_an_edited_event_is_thrown_away(cutcard, short_paid, home, workers):
    tamper(home, edit('"paid":1900', '"paid":2000'))
    verified = cutcard("verify", "--workers", workers, "--json").json
    assert (verified["intact"], verified["verified"], verified["faults"]) == (False, 1, 0)


@pytest.mark.parametrize(("tiles", "read"), [("sound", 1), ("damaged", 2), ("damaged", 4)])
def test_a_database_that_lies_to_one_read_gets_no_round_verified(
    cutcard, short_paid, home, monkeypatch, detours, tiles, read
):
    honest, chances = Tables.rows_between, []

    def lie_once(tables, after, stop):
        rows = honest(tables, after, stop)
        if (lie := paid_in_full(rows)) == rows:
            return rows
        chances.append(after)
        return lie if len(chances) == read else rows

    if tiles == "damaged":
        sql(home, "UPDATE tiles SET hashes = substr(hashes, 33)")
    with monkeypatch.context() as patch:
        patch.setattr(Tables, "rows_between", lie_once)
        cutcard("rebuild")
    assert len(chances) >= read
    assert len(detours) == (tiles == "sound")
    detours.clear()
    if tiles == "damaged":
        with open_home(home) as opened:
            opened.journal.restore_hashes()
    assert [x["round"] for x in cutcard("findings", "--json").lines] == ["b"]


def test_an_edited_ruleset_is_never_judged_by(cutcard, history, home, monkeypatch):
    cutcard("import", history(win()))
    tamper(home, edit('"3:2"', '"6:5"'))
    judged = []
    monkeypatch.setattr(views, "apply_batch", lambda _, __, runs, *___: judged.extend(runs))
    assert not cutcard("verify", "--json").json["intact"]
    assert not [run for run in judged if run.stream.startswith(("round/", "ruleset/"))]


def test_a_passing_error_in_the_audit_accuses_nobody(cutcard, short_paid, monkeypatch, detours):
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    extend, failures = Edge.extend, [UnavailableError("The server is restarting.")]

    def fail_once_after(edge, hashes):
        tiles = list(extend(edge, hashes))
        if failures:
            raise failures.pop()
        return tiles

    monkeypatch.setattr(Edge, "extend", fail_once_after)
    monkeypatch.delattr("projections.slices.task.read_slice")  # So that it comes to the audit.
    verified = cutcard(
        "verify", "--key", "cutcard-data/verifier.key", "--checkpoint=held", "--json"
    )
    assert (verified.json["intact"], verified.json["faults"], failures) == (True, 1, [])
    assert detours.pop()


def test_views_that_a_rebuild_sets_back_are_caught_up_again(cutcard, history, home, monkeypatch):
    cutcard("import", history(win()))
    with open_home(home) as opened:
        catch_up, setbacks = opened.views.catch_up, ["UPDATE progress SET version = '0'"]

        def catch_up_and_lose_it(**options):
            catch_up(**options)
            if setbacks:
                sql(home, setbacks.pop(), "views")

        sql(home, *setbacks, "views")
        monkeypatch.setattr(opened.views, "catch_up", catch_up_and_lose_it)
        with opened.views.current() as connection:
            assert opened.views.position_reached(connection) == opened.journal.last_position()
        assert not setbacks


@pytest.mark.parametrize("retracted", ["the round", "its continuation"])
def test_a_malformed_event_is_reported_although_it_was_retracted(cutcard, history, home, retracted):
    cutcard("import", begun := history(OPEN), ended := history(SETTLED))
    for file in [ended, begun] if retracted == "the round" else [ended]:
        cutcard("retract", file.name, "--reason=x")
    card = "KH" if retracted == "the round" else "2C"
    tamper(home, edit(f'"{card}","to":"hand","box":1', f'"{card}","to":"hand","box":4'))
    reseal(home)
    with pytest.raises(DamagedJournalError, match="does not fit"):
        slices.check(home)


def test_checkpoints_are_held_to_the_head_that_the_events_are_proved_by(
    cutcard, short_paid, home, monkeypatch
):
    Path("held").write_text(cutcard("checkpoint").out, encoding="utf-8")
    check = sliced.check_seal_by

    def check_and_rewrite(*arguments):
        found = check(*arguments)
        tamper(home, edit("history-1", "history-9"))
        reseal(home)
        return found

    lose(home, "views")
    monkeypatch.setattr(sliced, "check_seal_by", check_and_rewrite)
    verified = cutcard("verify", "--key", home / "verifier.key", "--checkpoint=held", "--json")
    assert "rewritten and signed again" in verified.json["problems"][0]


def test_verify_keeps_its_views_in_a_home_that_has_none(cutcard, short_paid, home):
    kept = rows(home)
    lose(home, "views")
    assert cutcard("verify", "--json").json["faults"] == 1
    assert rows(home) == kept

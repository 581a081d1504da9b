"""Several servers, importers and workers on one journal."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from projections import tables as t
from projections import views
from service import rebuilding, second
from service.home import open_home
from tests.homes import edit, select, tamper
from tests.rounds import win
from tests.serving import Client, Player, address_in, let_in


def test_two_servers_and_an_importer_lose_nothing_and_keep_one_seal(cutcard, history, home, spawn):
    (token, code), player = let_in(home), Player()
    rounds = [win(str(n), paid=19 if n % 5 == 0 else 20) for n in range(60)]
    with ExitStack() as stack, ThreadPoolExecutor(6) as load:
        servers = [stack.enter_context(spawn("serve", "--port", "0")) for _ in range(2)]
        for server in servers:
            stack.callback(server.terminate)
        urls = [address_in(server.stdout) for server in servers]
        player.sign_in(urls[0], code)
        table = player.look(urls[1])
        with spawn("import", history(*rounds), "--json") as importer:
            deals = [load.submit(player.move, url, "deal", table) for url in urls]
            posts = [
                load.submit(Client().post, url, token, rounds[at : at + 4])
                for at in range(0, 60, 4)
                for url in urls
            ]
            by_file = importer.communicate()[0]
        replies = [post.result() for post in posts]
        assert sorted(deal.result() for deal in deals) == [200, 409]
    assert {status for status, _ in replies} == {200}
    assert json.loads(by_file)["recorded"] + sum(x["recorded"] for _, x in replies) == 60
    verified = cutcard("verify", "--json").json
    assert (verified["intact"], verified["rounds"], verified["faults"]) == (True, 61, 12)
    assert [row[0] for row in select(home)] == list(range(1, verified["events"] + 1))


def test_a_reader_keeps_its_moment_through_a_rebuild(cutcard, history, home):
    cutcard("import", history(win(paid=19)))
    with open_home(home) as opened, ThreadPoolExecutor(1) as other:
        with opened.views.connect() as reader:
            assert views.position_of(reader)
            rebuilt = other.submit(rebuilding.rebuild, opened)
            wait([rebuilt], timeout=0.7)  # On PostgreSQL, it waits for the reader.
            assert len(reader.execute(t.findings.select()).all()) == 1
        rebuilt.result()


@pytest.fixture
def corrected(cutcard, history, home):
    """Enough for a fairness look, and a retraction that winds a watch back."""
    cutcard("simulate", "--rounds", 110, "--seed", 1, "--ruleset", "chips")
    cutcard("import", history(*(win(str(n), shoe=str(n)) for n in range(5))))
    (mistaken,) = cutcard("import", history(win("x"), win("y", paid=0)), "--json").json["imports"]
    cutcard("import", history(win("short", paid=19)))
    cutcard("retract", mistaken, "--reason=x")
    return home


def test_two_workers_derive_what_one_does(cutcard, corrected, monkeypatch):
    alone = cutcard("verify", "--workers", 1, "--json").json
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 200)
    monkeypatch.delattr("journal.journal.Journal.auditor")  # So the second process has to audit.
    assert cutcard("verify", "--workers", 2, "--json").json == alone
    assert alone["intact"]


@pytest.mark.parametrize("workers", [1, 2])
def test_what_was_derived_from_an_edited_event_is_thrown_away(cutcard, history, home, workers):
    cutcard("import", history(win("a"), win("b", paid=19), win("c")))
    tamper(home, edit('"paid":1900', '"paid":2000'))
    verified = cutcard("verify", "--workers", workers, "--json").json
    assert (verified["intact"], verified["verified"], verified["faults"]) == (False, 1, 0)


def test_when_the_second_process_dies_the_first_does_its_work(cutcard, history, monkeypatch):
    start = second.Second.__init__

    def start_and_die(self, *arguments):
        start(self, *arguments)
        self._process.kill()

    monkeypatch.setattr(second.Second, "__init__", start_and_die)
    assert cutcard("import", history(win("a"), win("b", paid=19)), "--workers", 2).status == 1
    assert cutcard("rebuild", "--workers", 2).status == 0
    verified = cutcard("verify", "--workers", 2, "--json").json
    assert (verified["intact"], verified["verified"], verified["faults"]) == (True, 1, 1)


def test_an_import_can_leave_the_views_to_a_second_process(cutcard, history, monkeypatch):
    cutcard("import", history(win("a")))
    monkeypatch.delattr(views, "apply_batch")
    imported = cutcard("import", history(win("b", paid=19)), "--workers", 2)
    assert (imported.status, "1 with a fault" in imported.out) == (1, True)

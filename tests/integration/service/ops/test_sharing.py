"""Several servers, importers and workers on one journal."""

import json
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest

from projections.findings.tables import FINDINGS
from projections.runner import views
from service.core.home import open_home
from service.integrity import rebuild
from tests.support.homes import select
from tests.support.rounds import win
from tests.support.serving import Client, Player, address_in, let_in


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
            rebuilt = other.submit(rebuild.rebuild, opened)
            wait([rebuilt], timeout=0.7)  # On PostgreSQL, it waits for the reader.
            assert len(reader.execute(FINDINGS.select()).all()) == 1
        rebuilt.result()


@pytest.mark.postgres
def test_readers_who_overlap_do_not_keep_a_rebuild_out(cutcard, history, home):
    cutcard("import", history(win()))
    with open_home(home) as opened, ThreadPoolExecutor(3) as others:
        rebuilt = others.submit(rebuild.rebuild, opened)

        def read(pause):
            while not rebuilt.done():
                with opened.views.connect() as reader:
                    assert views.position_of(reader)
                    wait([rebuilt], timeout=pause)

        list(others.map(read, (0.07, 0.11)))
        rebuilt.result()


def test_an_import_can_leave_the_views_to_a_second_process(cutcard, history, monkeypatch):
    cutcard("import", history(win("a")))
    monkeypatch.delattr(views, "apply_batch")
    imported = cutcard("import", history(win("b", paid=19)), "--workers", 2)
    assert (imported.status, "1 with a fault" in imported.out) == (1, True)

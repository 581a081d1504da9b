"""Posts that arrive together share a commit, and each is answered as if it had come alone."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from domain.errors import UnavailableError
from domain.events import ImportStarted, RoundOpened
from importers.posted import RoundsReader
from service.core.home import open_home
from service.imports import api_batches, corrections, post_queue
from tests.support.api import row
from tests.support.dashboard import Dashboard
from tests.support.homes import reseal, select, tamper
from tests.support.rounds import box, hand, round_, win
from tests.support.serving import TIMEOUT_SECONDS
from tests.support.sheets import at


class Server:
    """A dashboard that takes posts, and notes how many imports each of its commits held."""

    def __init__(self, dashboard):
        self.home, self.commits = dashboard.home, []
        self.before_commit = lambda entries: None
        self._queue = dashboard.app.extensions["cutcard-posts"]
        self._token = dashboard.token("post").client.environ_base
        self._app = dashboard.app
        self._append, self.home.journal.append = self.home.journal.append, self._noting_append

    def post(self, *items):
        name = "transactions" if "transaction" in items[0] else "rounds"
        client = self._app.test_client()
        return client.post(f"/api/v1/{name}", json=items, environ_base=self._token)

    def together(self, *batches, hold_at="add_verdicts"):
        """Line the batches up in this order behind a post that is held up, and let them go."""
        is_held_up, may_go_on = Event(), Event()
        owner = post_queue if hold_at == "add_verdicts" else post_queue.HeldWrites
        step, check = getattr(owner, hold_at), self.before_commit

        def hold_up(*arguments):
            patch.undo()
            step(*arguments)
            is_held_up.set()
            assert may_go_on.wait(TIMEOUT_SECONDS)

        self.before_commit = lambda entries: None
        with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(batches) + 1) as threads:
            patch.setattr(owner, hold_at, hold_up)
            ahead, replies = threads.submit(self.post, win("ahead")), []
            assert is_held_up.wait(TIMEOUT_SECONDS)
            for batch in batches:
                replies.append(threads.submit(self.post, *batch))
                while len(self._queue) <= len(replies) and not replies[-1].done():
                    time.sleep(0.001)
            self.commits, self.before_commit = [], check
            may_go_on.set()
        assert (verdicts([ahead.result()]), len(self._queue)) == ([["verified"]], 0)
        return [reply.result() for reply in replies]

    def _noting_append(self, entries, *conditions):
        self.before_commit(entries)
        self._append(entries, *conditions)
        if imports := sum(isinstance(entry.event, ImportStarted) for entry in entries):
            self.commits.append(imports)


@pytest.fixture
def server(dashboard):
    return Server(dashboard)


def part(player, paid=20):
    return round_("TS 8H", box(hand("KH QD", paid=paid), player=player), partial=True)


def verdicts(replies):
    return [[one["verdict"] for one in reply.json["verdicts"]] for reply in replies]


def statuses(replies):
    return [reply.status_code for reply in replies]


def test_posts_share_a_commit_and_each_is_an_import_of_its_own(server, cutcard):
    replies = server.together([win("a")], [win("b", 17), win("c")], [win("d")])
    assert server.commits == [3]
    assert verdicts(replies) == [["verified"], ["fault", "verified"], ["verified"]]
    listed = {one["id"]: one["recorded"] for one in cutcard("imports", "--json").lines}
    assert [listed[reply.json["import"]] for reply in replies] == [1, 2, 1]
    assert cutcard("retract", replies[1].json["import"], "--reason", "a test").status == 0
    checked = cutcard("verify", "--json").json
    assert (checked["intact"], checked["verified"], checked["faults"]) == (True, 3, 0)


DEPOSIT = row("d", "deposit", "50", round=None)
LINES = {
    "a retry": ([[win()], [win()], [win("b")]], [1, 1]),
    "a conflict": ([[win()], [win(paid=0)], [win("b")], [win(paid=5)]], [1, 2, 1]),
    "parts": (
        [[part("p")], [part("q", 17)], [part("q", 17)], [part("p", 0)]],
        [1, 1, 1],
    ),
    "a round and its rows": ([[row("b", "bet", "10")], [win(time=at(0))], [DEPOSIT]], [1, 2]),
    "deposits": ([[DEPOSIT], [row("b", "bet", "10")], [DEPOSIT | {"amount": "5"}]], [2, 1]),
    "new rules": ([[win(id_, ruleset="chips")] for id_ in "abc"], [1, 2]),
    "a rejected round": ([[win("a")], [win("b", "much"), win("c", colour=1)], [win("d")]], [3]),
}


@pytest.mark.parametrize(("batches", "commits"), LINES.values(), ids=LINES)
def test_each_reply_is_what_it_would_be_one_by_one(server, tmp_path, batches, commits):
    def comparable(reply):
        return reply.status_code, reply.json | {"import": bool(reply.json["import"])}

    replies = server.together(*batches)
    with open_home(tmp_path / "other", create=True) as other:
        alone = Server(Dashboard(other))
        expected = [comparable(alone.post(*batch)) for batch in batches]
    assert list(map(comparable, replies)) == expected
    assert server.commits == commits


def test_posts_that_arrive_during_a_commit_share_its_catch_up(server, monkeypatch):
    catch_ups, after_write = [], server.home.views.after_write
    monkeypatch.setattr(
        server.home.views,
        "after_write",
        lambda: catch_ups.append(server.commits[:]) or after_write(),
    )
    replies = server.together([win("a")], [win("b")], [win("ahead", 0)], hold_at="commit")
    assert verdicts(replies) == [["verified"], ["verified"], ["fault"]]
    assert catch_ups == [[2], [2, 1]]


def test_a_post_is_warned_of_its_own_rounds_only(server):
    odd = {"colour": "red", "time": "2026-03-01 20:15"}
    replies = server.together([win("a", **odd)], [win("b")], [win("c", **odd)])
    assert [len(reply.json["warnings"]) for reply in replies] == [2, 0, 2]


def test_a_group_has_a_limit_on_its_size(server, monkeypatch):
    monkeypatch.setattr(post_queue, "MAX_GROUP_BYTES", 5 * len(json.dumps(win())) // 2)
    server.together([win("a")], [win("b")], [win("c")], [win(id_) for id_ in "def"], [win("g")])
    assert server.commits == [2, 1, 1, 1]


def test_a_post_that_arrives_during_the_planning_joins_and_sees_the_journal_as_it_is(
    server, monkeypatch, home
):
    first, late = server.post(win("b")).json["import"], []
    read = RoundsReader.read

    def retract_and_post_again(*arguments):
        if not late:
            with open_home(home) as other:
                corrections.retract(other, first, "a test", "a")
            late.append(threads.submit(server.post, win("b")))
            while len(server._queue) < 2:
                time.sleep(0.001)
        return read(*arguments)

    server.post(win("a"))
    monkeypatch.setattr(RoundsReader, "read", retract_and_post_again)
    with ThreadPoolExecutor(1) as threads:
        assert server.post(win("a")).json["duplicates"] == 1
    assert (late[0].result().json["recorded"], verdicts([late[0].result()])) == (1, [["verified"]])


def test_a_post_that_cannot_be_planned_fails_alone(server, monkeypatch, cutcard):
    warn = api_batches.FileImport.warn_of_duplicates

    def fail_on_two_rounds(file):
        assert file.result.counts.recorded == 1
        warn(file)

    monkeypatch.setattr(api_batches.FileImport, "warn_of_duplicates", fail_on_two_rounds)
    replies = server.together([win("a")], [win("b"), win("c")], [win("d")])
    assert (statuses(replies), server.commits) == ([200, 500, 200], [2])
    assert [one["round"] for one in cutcard("export").lines] == ["ahead", "a", "d"]


def test_a_post_that_cannot_be_stored_fails_alone(server):
    def refuse_b(entries):
        assert "b" not in [each.event.round for each in entries if type(each.event) is RoundOpened]

    server.before_commit = refuse_b
    replies = server.together([win("a")], [win("b")], [win("c")])
    assert (statuses(replies), server.commits) == ([200, 500, 200], [1, 1])


@pytest.mark.parametrize("hold_at", ["add_verdicts", "commit"])
def test_nobody_is_told_of_a_commit_that_failed(server, hold_at):
    def lose_the_database(_):
        server.before_commit = lambda _: None
        raise UnavailableError("The database has gone.")

    server.before_commit = lose_the_database
    replies = server.together([win("a")], [win("b")], hold_at=hold_at)
    assert (statuses(replies), server.commits) == ([503, 503], [])
    assert server.post(win("a"), win("b")).json["recorded"] == 2


def test_another_server_may_get_there_first(server, home, cutcard):
    def let_the_other_in(_):
        server.before_commit = lambda _: None
        assert other.post(win("a"), win("b")).json["recorded"] == 2

    with open_home(home) as opened:
        other, server.before_commit = Server(Dashboard(opened)), let_the_other_in
        replies = server.together([win("a")], [win("b", 0)], [win("c")])
    counts = [[one.json[key] for key in ("duplicates", "conflicts", "recorded")] for one in replies]
    assert counts == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert cutcard("verify", "--json").json["intact"]


def test_a_journal_that_was_put_back_to_an_older_copy_takes_no_post(server, home):
    server.post(win("a"))
    older = select(home)
    server.post(win("b"))
    tamper(home, f"DELETE FROM stored_events WHERE position > {len(older)}")
    reseal(home)
    reply = server.post(win("c"))
    assert (reply.status_code, select(home)) == (500, older)
    assert "restored from an older copy" in reply.json["error"]


def test_nor_does_one_that_was_put_back_to_where_an_idle_server_last_saw_it(
    server, home, cutcard, history, monkeypatch
):
    monkeypatch.setattr(post_queue, "CHECK_LASTS_SECONDS", 0)
    server.post(win("a"))
    older = select(home)
    cutcard("import", history(win("b")))
    tamper(home, f"DELETE FROM stored_events WHERE position > {len(older)}")
    reseal(home)
    assert (server.post(win("c")).status_code, select(home)) == (500, older)

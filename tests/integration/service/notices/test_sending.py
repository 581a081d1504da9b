"""Addresses and their secrecy, failures, and several senders at once."""

import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from logging.handlers import BufferingHandler

import pytest

from service.core.home import open_stores
from service.notices import addresses, delivery, sending
from service.notices.background import Lookout
from service.notices.sending import Sender
from tests.support.golden_home import unpack
from tests.support.homes import select, settle_in, sql
from tests.support.receivers import PATIENCE_SECONDS, SECRET
from tests.support.rounds import win


@pytest.fixture
def fault(cutcard, history):
    """Each call records a new incident."""
    sources = iter(range(100))
    return lambda: cutcard("import", history(win(paid=17, source=f"s{next(sources)}")))


def test_with_no_address_there_is_nothing_to_do(cutcard, fault):
    assert "no journal" in cutcard("notify", "send").err
    fault()
    result = cutcard("notify", "send", "--digest")
    assert (result.status, result.err, "No address" in result.out) == (0, "", True)
    assert cutcard("notify", "test").status == 2


def test_an_address_is_in_no_output_log_or_event(
    cutcard, home, add_address, hook, mail, fault, dashboard, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    at_the_root = BufferingHandler(10**6)  # Where a server's log is written from.
    monkeypatch.setattr(logging.getLogger(), "handlers", [at_the_root])
    hook.status, mail.reply = 403, f"554 {SECRET} is unknown"
    results = [add_address("hook", hook.url), add_address("mail", mail.url), fault()]
    results += [cutcard("notify", *words.split()) for words in ("test", "send", "list")]
    listed = cutcard("notify", "list", "--json")
    assert [address["failure"] for address in listed.lines] == [
        "the server answered with the status 403",
        "the mail server refused the message",
    ]
    results += [listed, cutcard("notify", "remove", "hook"), cutcard("notify", "remove", "mail")]
    logged = [record.getMessage() for record in at_the_root.buffer if record.name != "mail.log"]
    activity = dashboard.user("admin").get("/activity.csv").response.text
    assert activity.count("notice-address-") == 4
    everything = f"{results}{logged}{activity}{select(home)}"
    assert (SECRET in everything, hook.place in everything) == (False, False)
    assert SECRET not in str(select(home, "SELECT * FROM settings", "private"))


@pytest.mark.parametrize(
    ("arguments", "typed", "words"),
    [
        (["a"], "", "No address was given"),
        (["a"], f"https://localhost/{SECRET}", "jsons://"),
        (["a"], f"json://[{SECRET}", "not an address"),
        (["a"], f"json://localhost/{SECRET} json://localhost/b", "one address"),
        (["a"], f"json://localhost/{SECRET}\nb", "one address"),
        (["a"], f"json://localhost/{SECRET * 1000}", "4,000 characters"),
        (["a", f"json://localhost/{SECRET}"], "", "not an argument"),
        ([f"json://localhost/{SECRET}"], "", "never an argument"),
    ],
    ids=range(8),
)
def test_a_bad_address_is_refused_and_not_quoted(add_address, home, arguments, typed, words):
    result = add_address(arguments[0], typed, *arguments[1:])
    assert (result.status, words in result.err, SECRET in result.err) == (2, True, False)
    assert not home.exists()


def test_names_are_unique_and_limited_in_number(cutcard, add_address, hook, monkeypatch):
    monkeypatch.setattr(addresses, "MAX_ADDRESSES", 1)
    add_address("a", hook.url)
    assert "already" in add_address("A", hook.url).err
    assert "at most 1" in add_address("b", hook.url).err
    assert "Unknown address 'b'" in cutcard("notify", "remove", "b").err
    assert cutcard("notify", "list", "--json").json["name"] == "a"


@pytest.mark.parametrize(("status", "option"), [(500, ""), (302, ""), (500, "?optional=yes")])
def test_a_failing_address_loses_nothing_and_repeats_nothing_at_another(
    cutcard, add_address, hook, mail, fault, dashboard, status, option
):
    scraper = dashboard.token("metrics")
    add_address("hook", hook.url + option)
    add_address("mail", mail.url)
    fault()
    for hook.status, failing in (status, 1), (status, 1), (200, 0), (200, 0):
        assert cutcard("notify", "send").status == 2 * failing
        assert f"cutcard_failing_notice_addresses {failing}.0" in (
            scraper.get("/metrics").response.text
        )
    assert (len(hook.posts), [x["Subject"] for x in mail.mails]) == (1, ["Cutcard: 1 incident"])


def test_a_damaged_row_fails_alone(cutcard, home, sent, hook, fault):
    sql(home, "INSERT INTO settings VALUES ('notice-address/bad', '{')", "private")
    fault()
    assert "Not sent to bad: the address cannot be used" in cutcard("notify", "send").err
    assert len(hook.posts) == 1


def test_the_background_waits_longer_after_each_failure(home, sent, hook, fault, wait):
    fault()
    hook.status, attempts = 503, []
    with open_stores(home) as stores:
        lookout = Lookout(Sender(home, stores, None))
        for seconds in 0, 10, 20, 30, 30, 60, 60:
            wait(seconds=seconds)
            attempts.append(len(lookout.look().outcomes))
        assert attempts == [1, 0, 1, 0, 1, 0, 1]
        hook.status = 200
        wait(minutes=30)
        lookout.look()
    assert len(hook.posts) == 1


def test_an_idle_home_is_neither_surveyed_nor_written(home, sent, hook, fault, wait, monkeypatch):
    with open_stores(home) as stores:
        lookout = Lookout(Sender(home, stores, None))
        fault()
        assert [len(lookout.look().outcomes) for _ in range(4)] == [1, 1, 0, 0]
        monkeypatch.setattr(sending, "swap", None)
        wait(minutes=5)
        assert lookout.look().outcomes == [sending.Outcome("hook")]


def test_an_address_gets_a_limited_number_of_notices_an_hour(sent, fault, wait):
    counts = [fault() and len(sent()) for _ in range(12)]
    assert counts == [1] * 10 + [0, 0]
    wait(minutes=5)
    assert sent()[0].startswith("Cutcard: 2 incidents")


def test_a_silent_server_is_given_up_on(cutcard, sent, hook, fault, monkeypatch):
    monkeypatch.setattr(delivery, "TIMEOUT_SECONDS", 0.05)
    fault()
    hook.may_answer.clear()
    assert "did not answer in time" in cutcard("notify", "send").err


def test_of_several_senders_only_one_sends(home, sent, hook, fault):
    fault()
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        senders = [Sender(home, stack.enter_context(open_stores(home)), None) for _ in range(4)]
        as_all_read_it = addresses.addresses(senders[0].stores.private)
        passes = list(pool.map(lambda sender: sender.send_to(as_all_read_it), senders))
    assert sorted(result.outcomes[0].told for result in passes) == [0, 0, 0, 1]
    assert len(hook.posts) == 1


def test_a_server_sends_holds_nothing_up_and_repeats_what_a_kill_cut_off(
    cutcard, home, spawn, sent, hook, fault, wait
):
    fault()
    hook.may_answer.clear()
    with spawn("serve", "--port", "0") as server:
        try:
            assert hook.was_asked.wait(PATIENCE_SECONDS)
            assert cutcard("token", "add", "meanwhile", "--scope", "read").status == 0
            assert fault().status == 1
        finally:
            server.kill()
    hook.may_answer.set()
    assert hook.take()[0].startswith("Cutcard: 1 incident")
    with open_stores(home) as stores:
        assert (
            Lookout(Sender(home, stores, None)).look().outcomes == []
        )  # The dead server's claim stands.
    wait(seconds=60)
    assert sent()[0].startswith("Cutcard: 2 incidents")


def test_a_watcher_sends_after_its_files_or_beside_them(
    cutcard, history, spawn, sent, hook, tmp_path
):
    cutcard("source", "add", "acme")
    (tmp_path / "inbox/acme").mkdir(parents=True)
    history(win(paid=17)).rename("inbox/acme/day.jsonl")
    hook.status = 500
    once = cutcard("watch", "inbox", "--once", "--settle", "0", "--json")
    assert (once.status, once.json["state"], "Not sent to hook" in once.err) == (1, "done", True)
    hook.status = 200
    cutcard("notify", "test")  # It ends the wait for the next attempt.
    hook.was_asked.clear()
    with spawn("watch", "inbox", "--url", "https://audit.example.com") as watcher:
        try:
            assert hook.was_asked.wait(PATIENCE_SECONDS)
        finally:
            watcher.terminate()
    assert "https://audit.example.com/incidents/" in hook.take()[-1]
    assert (watcher.returncode, sent()) == (0, [])


def test_a_released_home_takes_an_address_and_a_move_keeps_what_it_was_told(
    cutcard, home, add_address, hook, monkeypatch
):
    unpack(home)
    with monkeypatch.context() as in_files:
        in_files.setattr("service.core.stores.database_url", lambda _: None)
        add_address("hook", hook.url)
        assert "sent a notice" in cutcard("notify", "send").out
        cutcard("backup", "copy")
        assert cutcard("--home", "copy", "notify", "send").out == "hook: nothing was sent.\n"
    settle_in(home)
    assert cutcard("notify", "send").out == "hook: nothing was sent.\n"
    assert len(hook.posts) == 1

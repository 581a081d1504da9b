"""The limit on wrong passwords, which all of a home's servers share."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest

from service.auth import sessions, users, wrong_passwords
from service.auth.wrong_passwords import FAILURES_BY_ADDRESS, FAILURES_BY_NAME, WINDOW_MINUTES
from service.core.home import now, open_home
from tests.support.dashboard import Dashboard
from tests.support.homes import select

PASSWORD = "a long enough password"


@pytest.fixture
def servers(dashboard, home):
    for name in "ana", "bo":
        users.add_user(dashboard.home, name, "viewer", "test", PASSWORD)
    with open_home(home) as opened:
        yield dashboard, Dashboard(opened)


def form_of(server, address="192.0.2.1"):
    visitor = server.stranger()
    visitor.client.environ_base["REMOTE_ADDR"] = address
    return visitor.get("/sign-in")


def attempt(server, name, password="guess", address="192.0.2.1"):
    return form_of(server, address).submit("Sign in", name=name, password=password).status


def stored(home):
    return select(home, "SELECT * FROM wrong_passwords", "private")


def test_a_right_password_does_not_count(servers, home):
    assert {attempt(servers[0], "ana", PASSWORD) for _ in range(FAILURES_BY_NAME + 1)} == {200}
    assert stored(home) == []


@pytest.mark.parametrize("name", ["Ana", "nobody"])
def test_a_name_has_one_limit_on_all_servers_whether_or_not_it_is_a_users(servers, name):
    guesses = [attempt(servers[n % 2], name, address=f"192.0.2.{n}") for n in range(12)]
    assert guesses == [403] * FAILURES_BY_NAME + [429] * 2
    assert [attempt(server, name.lower(), PASSWORD) for server in servers] == [429, 429]
    assert attempt(servers[0], "bo", PASSWORD) == 200


def test_an_address_has_one_limit_on_all_servers(servers, home):
    assert {attempt(servers[n % 2], f"n{n}") for n in range(FAILURES_BY_ADDRESS)} == {403}
    assert [attempt(server, "bo", PASSWORD) for server in servers] == [429, 429]
    assert attempt(servers[0], "bo", PASSWORD, address="192.0.2.2") == 200
    assert len(stored(home)) == FAILURES_BY_ADDRESS


def test_retries_of_a_refused_name_cost_no_hash_and_lock_no_colleague_out(servers, monkeypatch):
    for _ in range(FAILURES_BY_NAME + 1):
        attempt(servers[0], "ana")
    with monkeypatch.context() as patch:
        patch.delattr(wrong_passwords, "_hash_name")
        assert {attempt(servers[0], "ana") for _ in range(FAILURES_BY_ADDRESS)} == {429}
    assert attempt(servers[0], "bo", PASSWORD) == 200


def test_the_addresses_of_an_ipv6_network_share_a_limit(servers, monkeypatch):
    monkeypatch.setattr(wrong_passwords, "FAILURES_BY_ADDRESS", 1)
    for first, same, other in [
        ("2001:db8::1", "2001:db8::ffff:0:0:2", "2001:db8:0:1::1"),
        ("::ffff:192.0.2.1", "192.0.2.1", "::ffff:192.0.2.2"),
    ]:
        guesses = [attempt(servers[0], "ana", address=each) for each in (first, same, other)]
        assert guesses == [403, 429, 403]


@pytest.mark.parametrize(("names", "limit"), [(1, FAILURES_BY_NAME), (40, FAILURES_BY_ADDRESS)])
def test_guesses_sent_together_get_no_further(servers, monkeypatch, names, limit):
    forms, together, checked = [form_of(servers[n % 2]) for n in range(40)], Barrier(40), []
    hash_name = wrong_passwords._hash_name

    def hash_and_wait(*arguments):  # So every guess has passed the first look at the count.
        hashed = hash_name(*arguments)
        together.wait(60)
        return hashed

    monkeypatch.setattr(wrong_passwords, "_hash_name", hash_and_wait)
    monkeypatch.setattr(sessions, "is_password", lambda *guess: checked.append(guess))

    def guess(n):
        return forms[n].submit("Sign in", name=f"n{n % names}", password="guess").status

    with ThreadPoolExecutor(40) as pool:
        assert sorted(pool.map(guess, range(40))) == [403] * limit + [429] * (40 - limit)
    assert len(checked) == limit


def test_the_wait_ends_however_often_it_was_tried_and_old_attempts_are_deleted(
    servers, home, monkeypatch
):
    def go_on(minutes):
        monkeypatch.setattr(wrong_passwords, "now", lambda: now() + timedelta(minutes=minutes))

    for _ in range(FAILURES_BY_NAME):
        attempt(servers[0], "ana")
    go_on(WINDOW_MINUTES - 1)
    assert {attempt(servers[0], "ana", PASSWORD) for _ in range(FAILURES_BY_NAME)} == {429}
    go_on(WINDOW_MINUTES)
    assert attempt(servers[0], "ana", PASSWORD) == 200
    go_on(2 * WINDOW_MINUTES)
    attempt(servers[0], "ana")
    assert len(stored(home)) == 1


def test_the_present_password_shares_the_limit_and_a_link_still_works(servers):
    page = form_of(servers[0]).submit("Sign in", name="ana", password=PASSWORD).visitor
    page, new = page.get("/account"), {"new": f"{PASSWORD}!", "again": f"{PASSWORD}!"}
    for _ in range(FAILURES_BY_NAME):
        assert "present password is wrong" in page.submit("Set the password", old="x", **new).text
    assert "Too many wrong" in page.submit("Set the password", old=PASSWORD, **new).text
    assert attempt(servers[1], "ana", PASSWORD) == 429
    by_link = servers[1].user(name="ana").get("/account")
    assert "Your password is set" in by_link.submit("Set the password", **new).text


def test_a_typed_name_is_not_stored_as_it_is(servers, home):
    attempt(servers[0], PASSWORD, "ana")
    (row,) = stored(home)
    assert not any(x in str(row) for x in (PASSWORD, PASSWORD.encode().hex()[:32]))
    assert sessions.hash_of(PASSWORD)[:32] not in str(row)

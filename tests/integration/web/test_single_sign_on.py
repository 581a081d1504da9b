"""Signing in through a provider: what is refused, who someone is, and which role they get."""

import gzip
import io
import json
import socket
import sys
import time
from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlsplit

from flask import redirect, request

from domain.streams import setting_stream
from service.auth import sessions, sso_client, users
from service.core.home import now
from tests.support.dashboard import Dashboard
from tests.support.provider import (
    CLIENT_ID,
    ROLES,
    SECRET,
    person,
    public_jwk,
    public_pem,
    signed_by,
    signed_with_hmac,
)
from tests.support.rounds import hand, round_
from tests.support.serving import Client, address_in

ANN = person("ann", "risk")
PASSWORD = "a long enough password"


def is_signed_in(visitor):
    return visitor.client.get("/account").status_code == 200


def assert_refused(page, words, status=403):
    assert (page.status, words in page.text) == (status, True), page.text
    assert not is_signed_in(page.visitor)


def roles(dashboard):
    return {user.name: user.role for user in users.users(dashboard.home)}


def let_pass(monkeypatch, module, **span):
    later = now() + timedelta(**span)
    monkeypatch.setattr(f"{module}.now", lambda: later)


def test_the_first_sign_in_adds_a_user_and_is_on_record(provider, dashboard, cutcard):
    page = provider.sign_in(dashboard, ANN)
    assert (page.url, "Set a password" in page.text) == ("/", False)
    assert cutcard("user", "list", "--json").json == {
        "user": "sso:ann",
        "role": "analyst",
        "disabled": False,
        "has_password": False,
        "issuer": provider.issuer,
        "subject": "id-of-ann",
    }
    activity = page.visitor.get("/account").follow("Your activity").text
    assert f"analyst, from {provider.issuer}" in activity
    assert "with single sign-on" in activity
    assert dashboard.home.journal.version_of(setting_stream("two-person-write-off"))


def test_a_token_with_a_wrong_claim_is_refused(provider, dashboard):
    for wrong, words in [
        ({"iss": f"{provider.issuer}/"}, "its issuer"),
        ({"iss": None}, "its issuer"),
        ({"aud": "another"}, "its audience"),
        ({"aud": "another", "azp": CLIENT_ID}, "its audience"),
        ({"aud": None}, "its audience"),
        ({"aud": [CLIENT_ID, "another"]}, "its authorized party"),
        ({"azp": "another"}, "its authorized party"),
        ({"nonce": "another"}, "its nonce"),
        ({"nonce": None, "nonce_supported": False}, "its nonce"),
        ({"exp": time.time() - 90}, "it has expired"),
        ({"exp": None}, "its exp"),
        ({"exp": float("nan")}, "its exp"),
        ({"nbf": time.time() + 900}, "its nbf"),
        ({"at_hash": "another"}, "its at_hash"),
        *(({"sub": subject}, "its subject") for subject in (None, "", 7, "a\0", "s" * 256)),
        ({"preferred_username": " ", "email": ["a"]}, "neither preferred_username nor email"),
    ]:
        assert_refused(provider.sign_in(dashboard, ANN | wrong), words)
    assert roles(dashboard) == {}
    shared = {"aud": [CLIENT_ID, "another"], "azp": CLIENT_ID, "exp": time.time() - 5}
    assert is_signed_in(provider.sign_in(dashboard, ANN | shared).visitor)


def test_only_a_public_key_that_the_provider_lists_now_can_sign(provider, dashboard):
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)
    for provider.signature in [
        ("none", lambda _: b""),
        ("RS256", lambda _: b""),
        signed_by("second"),
        signed_with_hmac(public_pem()),
        signed_with_hmac(SECRET.encode()),
    ]:
        assert_refused(provider.sign_in(dashboard, ANN), "it is not signed with")
    provider.keys = [{"kty": "oct", "kid": "k", "k": "YWJj" * 11}]
    provider.signature = signed_with_hmac(b"abc" * 11)
    assert_refused(provider.sign_in(dashboard, ANN), "it is not signed with")
    provider.keys, provider.signature = [public_jwk("second")], signed_by("first")
    assert_refused(provider.sign_in(dashboard, ANN), "it is not signed with")
    provider.signature = signed_by("second")
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(provider, dashboard, monkeypatch):
    ann, other, stale = dashboard.stranger(), dashboard.stranger(), "not begun in this browser"
    callback = provider.callback_for(ann, ANN)
    assert_refused(other.get(callback), stale)
    others_callback = provider.callback_for(other, ANN)
    assert_refused(other.get(callback), stale)
    # With the other browser's own state, Ann's code fails for want of her PKCE verifier.
    code, state = (urlsplit(each).query.split("&") for each in (callback, others_callback))
    stolen = "&".join([*(x for x in code if "code=" in x), *(x for x in state if "state=" in x)])
    assert_refused(other.get(f"/sign-in/sso/callback?{stolen}"), "(invalid_grant)")
    for query in "", "state=", "state=é&code=c":
        assert_refused(ann.get(f"/sign-in/sso/callback?{query}"), stale)
    assert ann.get(callback).url == "/"
    assert stale in ann.get(callback).text
    late = provider.callback_for(other, ANN)
    let_pass(monkeypatch, "web.pages.single_sign_on", minutes=31)
    assert_refused(other.get(late), stale)


def test_a_refusal_by_the_provider_shows_only_its_code(provider, dashboard):
    visitor = dashboard.stranger()
    for error, shown in ("access_denied", "sign-in (access_denied)."), ("Ring 555", "sign-in."):
        callback = provider.callback_for(visitor, ANN)
        page = visitor.get(f"{callback}&error={error}&error_description=Ring 555")
        assert_refused(page, f"refused the {shown}")
        assert "555" not in page.text
    dashboard.offer(provider.ways_in(client_secret="wrong"))
    assert_refused(provider.sign_in(dashboard, ANN), "(invalid_client)")
    dashboard.offer(provider.ways_in(scopes="profile"))
    assert_refused(provider.sign_in(dashboard, ANN), "sent no ID token")


def test_the_secret_is_posted_to_a_provider_that_takes_no_other_way(provider, dashboard):
    provider.takes_basic = False
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)


def test_the_answer_may_come_to_another_server_and_leads_only_to_this_site(provider, dashboard):
    second = Dashboard(dashboard.home)
    second.offer(provider.ways_in())
    cookie = dashboard.app.config["SESSION_COOKIE_NAME"]
    for wanted, reached in [
        ("/rounds?player=p", "/rounds?player=p"),
        *((away, "/") for away in ("//example.com", "https://example.com", "/\\example.com")),
        ("/%09/example.com", "/"),
        ("/" + "a" * 5000, "/"),
    ]:
        here, there = dashboard.stranger(), second.stranger()
        callback = provider.callback_for(here, ANN, f"/sign-in/sso?next={wanted}")
        there.client.set_cookie(cookie, here.client.get_cookie(cookie).value)
        assert there.client.get(callback).location == reached
        assert is_signed_in(there)


def test_a_provider_that_is_not_as_it_should_be_gets_a_page_with_the_cause(provider, dashboard):
    answers = []
    provider.app.before_request(lambda: answers.pop() if answers else None)
    for wrong, words in [
        ({"issuer": f"{provider.issuer}/"}, f"calls itself '{provider.issuer}/', and not"),
        ({"token_endpoint": "ftp://localhost/token"}, "token_endpoint is not an HTTPS address"),
        ({"authorization_endpoint": "javascript:1"}, "authorization_endpoint is not an HTTPS"),
        ({"jwks_uri": 7}, "not that of an OpenID Connect provider"),
    ]:
        provider.discovery = wrong
        assert_refused(dashboard.stranger().get("/sign-in/sso"), words, 502)
    provider.discovery = {}
    for answer, words in [
        (("", 503), "the status 503"),
        ("<html>", "not that of an OpenID Connect provider"),
        ([], "not that of an OpenID Connect provider"),
        (redirect(f"{provider.issuer}/keys"), "a redirect"),
    ]:
        answers.append(answer)
        page = dashboard.stranger().get("/sign-in/sso?next=/rounds")
        assert_refused(page, words, 502)
        assert page.links("/sign-in/sso") == ["/sign-in/sso?next=/rounds"]


def test_a_provider_that_fails_half_way_gets_a_page_too(provider, dashboard):
    answers = {}
    provider.app.before_request(lambda: answers.get(request.path))
    for path in "/token", "/keys":
        for answer in ("", 500), "<html>", "[" * 200_000, [], {"keys": [{}], "id_token": 7}:
            answers = {path: answer}
            page = provider.sign_in(dashboard, ANN)
            assert page.status in (403, 502), (path, answer)
            assert "provider" in page.text
            assert not is_signed_in(page.visitor)


def test_a_provider_that_hangs_cannot_hold_the_server(provider, dashboard, monkeypatch):
    monkeypatch.setattr(sso_client, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        dashboard.offer(provider.ways_in(issuer=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        assert_refused(dashboard.stranger().get("/sign-in/sso"), "did not answer within", 502)
    dashboard.offer(ways_in := provider.ways_in())
    with ExitStack() as waiting:
        for _ in range(sso_client.MAX_AT_ONCE):
            waiting.enter_context(ways_in.sso._connected())
        assert_refused(dashboard.stranger().get("/sign-in/sso"), "too many sign-ins", 502)
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)


def test_an_answer_that_is_huge_or_never_ends_is_given_up(provider, dashboard, monkeypatch):
    many_groups = [f"{number:036}" for number in range(5000)]
    assert is_signed_in(provider.sign_in(dashboard, person("ann", *many_groups, "risk")).visitor)

    def drip(pause):
        while True:
            yield " "
            time.sleep(pause)

    answers = []
    monkeypatch.setattr(provider.app, "preprocess_request", answers.pop)
    answers.append((gzip.compress(b" " * 1_000_001), {"Content-Encoding": "gzip"}))
    assert_refused(dashboard.stranger().get("/sign-in/sso"), "more than 1,000,000 bytes", 502)
    monkeypatch.setattr(sso_client, "TIMEOUT_SECONDS", 0.1)
    for pause in 0.01, 0.3:
        answers.append(drip(pause))
        assert_refused(dashboard.stranger().get("/sign-in/sso"), "did not answer within", 502)


def test_the_role_is_taken_afresh_and_losing_it_ends_every_session(provider, dashboard):
    first = provider.sign_in(dashboard, person("ann", "support", "Audit leads", "risk")).visitor
    assert "Your role is admin" in first.get("/account").text
    second = provider.sign_in(dashboard, person("ann", "support")).visitor
    assert "Your role is viewer" in first.get("/account").text
    assert "viewer, from the provider" in first.get("/activity").text
    assert_refused(provider.sign_in(dashboard, person("ann", "admin")), "no value that gives one")
    assert not any(map(is_signed_in, (first, second)))
    assert_refused(provider.sign_in(dashboard, person("bo", groups=None)), "not in the ID token")
    assert list(roles(dashboard)) == ["sso:ann"]


def test_a_session_lasts_an_hour(provider, dashboard, monkeypatch):
    ann = provider.sign_in(dashboard, ANN).visitor
    let_pass(monkeypatch, "service.auth.sessions", minutes=59)
    assert is_signed_in(ann)
    let_pass(monkeypatch, "service.auth.sessions", minutes=61)
    assert not is_signed_in(ann)


def test_a_disabled_user_stays_out_whatever_the_provider_says(provider, dashboard, cutcard):
    ann = provider.sign_in(dashboard, ANN).visitor
    assert cutcard("user", "disable", "SSO:Ann").status == 0
    assert not is_signed_in(ann)
    renamed = person("anna", "Audit leads", sub=ANN["sub"])
    assert_refused(provider.sign_in(dashboard, renamed), "sso:ann is disabled")
    cutcard("user", "enable", "sso:ann")
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)


def test_a_user_is_a_subject_and_never_a_name(provider, dashboard):
    dashboard.user("admin", "ann")
    for claims, name in [
        (ANN, "sso:ann"),
        (ANN | {"preferred_username": "anna"}, "sso:ann"),
        (ANN | {"sub": "another"}, "sso:ann-2"),
        (ANN | {"sub": "ID-OF-ANN"}, "sso:ann-3"),
        (person("ann-2", "risk"), "sso:ann-2-2"),
        (person("shell:root", "risk"), "sso:shell-root"),
        (person("x", "risk", preferred_username="\u202e../Zoë\0/<b>\n\ud800"), "sso:zoe-b"),
        (person("y", "risk", preferred_username="李"), "sso:y@example.com"),
        (person("z", "risk", preferred_username="李", email=None), "sso:user"),
        (person("w", "risk", preferred_username="w" * 20_000), "sso:" + "w" * 50),
    ]:
        page = provider.sign_in(dashboard, claims).visitor.get("/account")
        assert f"{name} Your role is analyst" in page.text
    assert roles(dashboard)["ann"] == "admin"


def test_a_providers_user_gets_no_password_link_or_local_role(provider, dashboard, cutcard):
    ann = provider.sign_in(dashboard, ANN).visitor
    for command in ("link", "sso:ann"), ("password", "sso:ann"), ("role", "sso:ann", "admin"):
        refused = cutcard("user", *command)
        assert (refused.status, "uses single sign-on" in refused.err) == (2, True)
    assert cutcard("user", "add", "sso:bo", "--role", "admin").status == 2
    assert not ann.get("/account").offers("Set the password")
    sent = {"csrf_token": ann.csrf_token(), "new": PASSWORD, "again": PASSWORD}
    assert "uses single sign-on" in ann.post("/account/password", sent).text
    assert cutcard("user", "list").out.split() == ["sso:ann", "analyst", "single", "sign-on"]


def test_a_player_sees_only_what_they_played_here(provider, dashboard, cutcard, history):
    def play(visitor):
        headers = {"X-CSRFToken": visitor.csrf_token()}
        table = {"version": "none"}
        for move in {"move": "sit"}, {"move": "deal", "bets": bets}:
            sent = move | {"version": table["version"]}
            reply = visitor.client.post("/table/move.json?game=chips", json=sent, headers=headers)
            assert reply.status_code == 200
            table = reply.json
        (own,) = visitor.get("/table/rounds").links("/round?")
        return own

    bets = [{"box": 1, "spot": "main", "amount": "20"}]
    for number, name in enumerate(("ann", "sso:ann")):
        imported = round_("TS 8H", hand("KH QC", "stand", 20), id=f"r{number}", source="cutcard")
        imported["boxes"][0]["player"] = name
        assert cutcard("import", history(imported), "--json").json["recorded"] == 1
    locals_round = play(dashboard.user("player", "ann"))
    ann = provider.sign_in(dashboard, person("ann", "everyone")).visitor
    assert ann.get(play(ann)).status == 200
    for address in locals_round, "/round?source=cutcard&id=r0", "/round?source=cutcard&id=r1":
        assert ann.get(address).status == 404
    assert cutcard("verify", "--json").json["intact"]


def test_with_passwords_off_only_the_provider_and_tokens_let_anyone_in(provider, dashboard):
    users.add_user(dashboard.home, "bo", "admin", "test", PASSWORD)
    form = dashboard.stranger().get("/sign-in")
    by_password = (
        dashboard.stranger().get("/sign-in").submit("Sign in", name="bo", password=PASSWORD)
    )
    earlier = by_password.visitor, dashboard.user()
    link = f"/sign-in?code={sessions.issue_link(dashboard.home, 'bo', 'test')}"
    assert all(map(is_signed_in, earlier))
    dashboard.offer(provider.ways_in(has_passwords=False))
    assert not any(map(is_signed_in, earlier))
    assert not dashboard.stranger().get("/sign-in").offers("Sign in")
    assert_refused(form.submit("Sign in", name="bo", password=PASSWORD), "turned off")
    assert_refused(dashboard.stranger().get(link), "turned off")
    assert dashboard.token("read").get("/api/v1/rounds").status == 200
    assert is_signed_in(provider.sign_in(dashboard, ANN).visitor)
    assert is_signed_in(Dashboard(dashboard.home).stranger().get(link).visitor)


def test_the_commands_warn_that_passwords_are_off(cutcard, dashboard, monkeypatch):
    monkeypatch.setenv("CUTCARD_PASSWORDS", "off")
    monkeypatch.setattr(sys, "stdin", io.StringIO(PASSWORD))
    for command in ("add", "bo", "--role", "admin"), ("link", "bo"), ("password", "bo"):
        done = cutcard("user", *command)
        assert (done.status, "--passwords on" in done.err) == (0, True)


def test_serve_names_what_is_wrong_with_its_settings(cutcard, monkeypatch, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "secret").write_text(f"{SECRET}\n")
    good = ["--sso-issuer", "https://localhost", "--sso-client-id", "c", "--sso-roles", ROLES]
    good += ["--url", "https://localhost", "--sso-secret-file", "secret"]
    monkeypatch.setitem(sys.modules, "authlib.oidc.core", None)
    monkeypatch.delitem(sys.modules, "service.auth.sso_client")
    for given, words in [
        (["--passwords", "off"], "nobody could sign in"),
        (good[2:], "need --sso-issuer"),
        (good[:4], "needs --url and --sso-roles"),
        (good[:-2], "either CUTCARD_SSO_SECRET or"),
        ([*good, "--sso-secret-file", SECRET], "Cannot read --sso-secret-file"),
        ([*good, "--sso-secret-file", "empty"], "one line of 1 to 1,000"),
        ([*good, "--sso-issuer", "http://id.example.com"], "Only loopback may use http"),
        ([*good, "--url", "http://audit.example.com"], "a --url with https"),
        ([*good, "--sso-roles", "boss=risk"], "is not ROLE=VALUE"),
        ([*good, "--sso-roles", "admin=leads,analyst=risk"], "Put ; between them"),
        (good, "pip install '.[sso]'"),
    ]:
        refused = cutcard("serve", *given)
        assert (refused.status, words in " ".join(refused.err.split())) == (2, True), refused.err
        assert SECRET not in refused.err


def test_the_server_starts_without_its_provider_and_logs_no_secret(provider, spawn, monkeypatch):
    is_down = True
    provider.app.before_request(lambda: ("", 503) if is_down else None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    provider.client_url = url = f"http://127.0.0.1:{port}"
    settings = {"ISSUER": provider.issuer, "CLIENT_ID": CLIENT_ID, "SECRET": SECRET, "ROLES": ROLES}
    for name, value in settings.items():
        monkeypatch.setenv(f"CUTCARD_SSO_{name}", value)
    server = spawn("serve", "--port", str(port), "--url", url, "--log-level", "debug")
    try:
        assert address_in(server.stdout) == url
        browser = Client()
        assert browser.ask(f"{url}/sign-in/sso")[0] == 502
        is_down = False
        for provider.claims, status in (ANN | {"aud": "another"}, 403), (ANN, 200):
            assert browser.ask(f"{url}/sign-in/sso")[0] == 200
            assert browser.ask(provider.answer(provider.last_asked))[0] == status
    finally:
        server.terminate()
        logged = server.communicate()[1].decode()
    lines = list(map(json.loads, logged.splitlines()))
    down, refused = (line["message"] for line in lines if line["event"] == "sign-in-failed")
    assert ("status 503" in down, "its audience" in refused) == (True, True)
    assert "sso:ann" in {line.get("who") for line in lines}
    assert len(provider.secrets) == 7
    assert [secret for secret in provider.secrets if secret in logged] == []

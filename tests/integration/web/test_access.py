"""Who may reach what: roles, sessions, passwords and tokens."""

import io
import re
import sys
from datetime import timedelta

import pytest

from service.auth import sessions, users
from service.auth.users import ROLES
from service.core.home import now
from tests.support.homes import select, tamper
from tests.support.rounds import win

PASSWORD = "a long enough password"

# Written out here, so that a route's own word for what it needs is not taken on trust.
OPEN = {"GET /sign-in", "POST /sign-in", "GET /healthz", "GET /static/<path:filename>"}
OPEN |= {"GET /sign-in/sso", "GET /sign-in/sso/callback", "GET /checker"}
OWN = {"GET /account", "POST /sign-out", "POST /account/zone", "POST /account/password"}
PLAY = {"GET /table", "GET /table.json", "POST /table/move.json", "GET /cards/<card>.svg"}
OWN_ROUNDS = {"GET /table/rounds", "GET /table/latest", "GET /evidence.json"}
OWN_ROUNDS |= {"GET /round", "GET /round.json", "GET /round/events"}
SCOPES = ("read", "post", "metrics")
STAFF = ("viewer", "analyst", "admin")
ADMIN = {"POST /player/erase", "POST /imports/<id_>/retract", "POST /round/accept-version"}
ADMIN |= {"GET /users", "POST /users/disable", "GET /tokens", "POST /tokens/revoke"}


def who_may(route):
    if route in OPEN:
        return {None, *SCOPES, *ROLES}
    if route == "GET /metrics":
        return {"metrics", "read", *STAFF}
    if " /api/v1/" in route:
        return {"post"} if route.startswith("POST") else {"read", *STAFF}
    if route in OWN | PLAY | OWN_ROUNDS:
        return {"player", *STAFF}
    if route in ADMIN:
        return {"admin"}
    changes = route.startswith("POST") or route.endswith(".zip")
    return set(STAFF[changes or "/uploads" in route or "/disputes/new" in route :])


@pytest.mark.parametrize("who", [None, *SCOPES, *ROLES])
def test_every_route_is_open_to_its_roles_and_to_nobody_else(dashboard, who, monkeypatch):
    monkeypatch.setattr("service.jobs.jobs.Job.start", lambda *_: None)
    visitor = (
        dashboard.user(who)
        if who in ROLES
        else dashboard.token(who)
        if who
        else dashboard.stranger()
    )
    token, let_in = visitor.csrf_token(), {}
    rules = sorted(dashboard.app.url_map.iter_rules(), key=lambda rule: rule.rule == "/sign-out")
    for rule in rules:
        path = re.sub("<any.*>", ".css", rule.rule).replace("<int:number>", "0")
        path = re.sub("<.*?>", "1", path)
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            before = dashboard.home.journal.last_position()
            reply = visitor.client.open(
                path, method=method, data={"csrf_token": token}, buffered=True
            )
            route = f"{method} {rule.rule}"
            is_sent_away = reply.status_code == 302 and reply.location.startswith(
                ("/sign-in", "/table")
            )
            let_in[route] = route in OPEN or not (is_sent_away or reply.status_code in (401, 403))
            assert reply.status_code < 500, route
            assert let_in[route] or dashboard.home.journal.last_position() == before
            assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
            assert not (route in OPEN and (is_sent_away or reply.status_code == 401))
    assert len(let_in) > 70
    assert let_in == {route: who in who_may(route) for route in let_in}


def test_a_stranger_learns_nothing_of_which_pages_exist(dashboard):
    assert dashboard.stranger().get("/no-such-page").url == "/sign-in?next=/no-such-page"
    assert dashboard.stranger().get("/healthz").response.json == {"status": "ok"}


def test_no_form_works_without_its_token(dashboard):
    admin, before = dashboard.user("admin"), dashboard.home.journal.last_position()
    for rule in dashboard.app.url_map.iter_rules():
        if "POST" in rule.methods and not rule.rule.startswith("/api/"):
            page = admin.post(
                re.sub("<.*?>", "1", rule.rule), {"csrf_token": dashboard.stranger().csrf_token()}
            )
            assert (page.status, "form is out of date" in page.response.text) == (400, True), rule
    assert dashboard.home.journal.last_position() == before


def test_a_link_signs_in_once_and_lets_its_user_set_a_password(cutcard, dashboard):
    link = cutcard("user", "add", "Ana", "--role", "analyst", "--json").json["link"]
    address = link.removeprefix("http://127.0.0.1:8021")
    dashboard.stranger().client.head(address)
    page = dashboard.stranger().get(address).follow("Set a password")
    assert "has been used" in dashboard.stranger().get(address).text
    assert "12 to 1,000" in page.submit("Set the password", new="short", again="short").text
    assert "password is set" in page.submit("Set the password", new=PASSWORD, again=PASSWORD).text
    account = dashboard.stranger().get("/account").submit("Sign in", name=" ANA", password=PASSWORD)
    assert account.url == "/account"
    refused = account.submit("Set the password", old="not the one", new="x" * 12, again="x" * 12)
    assert "present password is wrong" in refused.text


def test_links_and_sessions_expire(dashboard, monkeypatch):
    viewer, code = dashboard.user("viewer"), sessions.issue_link(dashboard.home, "viewer", "test")
    monkeypatch.setattr(sessions, "now", lambda: now() + timedelta(hours=25))
    assert viewer.get("/").url == "/sign-in"
    assert dashboard.stranger().get(f"/sign-in?code={code}").status == 403


@pytest.mark.parametrize(
    "elsewhere", ["//example.com", "https://example.com", "/\\example.com", "/\t/example.com"]
)
def test_signing_in_never_leads_to_another_site(dashboard, elsewhere):
    users.add_user(dashboard.home, "ana", "viewer", "test")
    query = {"code": sessions.issue_link(dashboard.home, "ana", "test"), "next": elsewhere}
    assert dashboard.stranger().client.get("/sign-in", query_string=query).location == "/"


def test_a_change_to_a_user_holds_at_once(cutcard, dashboard, monkeypatch):
    analyst = dashboard.user()
    cutcard("user", "role", "analyst", "viewer")
    assert analyst.get("/disputes/new").status == 403
    cutcard("user", "disable", "analyst")
    assert analyst.get("/").url == "/sign-in"
    assert "is disabled" in cutcard("user", "link", "analyst").err
    cutcard("user", "enable", "analyst")
    assert analyst.get("/").url == "/sign-in"
    analyst = dashboard.user()
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{PASSWORD}\n"))
    cutcard("user", "password", "analyst")
    assert analyst.get("/").submit("Sign in", name="analyst", password=PASSWORD).url == "/"
    listed = {"user": "analyst", "role": "viewer", "disabled": False, "has_password": True}
    assert cutcard("user", "list", "--json").json == listed | {"issuer": None, "subject": None}


def test_a_copy_of_the_cookie_is_worthless_after_signing_out(dashboard):
    viewer, name = dashboard.user("viewer"), dashboard.app.config["SESSION_COOKIE_NAME"]
    page, copy = viewer.get("/"), dashboard.stranger()
    copy.client.set_cookie(name, viewer.client.get_cookie(name).value)
    assert copy.get("/").url == "/"
    page.submit("Sign out")
    assert copy.get("/").url == "/sign-in"


def test_no_secret_is_stored_as_it_is(cutcard, dashboard, home):
    users.add_user(dashboard.home, "ana", "viewer", "test", PASSWORD)
    token = cutcard("token", "add", "reader", "--scope", "read", "--json").json["token"]
    code = sessions.issue_link(dashboard.home, "ana", "test")
    session = sessions.sign_in_with_password(dashboard.home, "ana", PASSWORD)
    stored = b"".join(file.read_bytes() for file in home.iterdir())
    assert [
        secret for secret in (PASSWORD, token, code, session) if secret.encode() in stored
    ] == []


def test_a_revoked_token_is_refused_and_its_name_stays_taken(cutcard, dashboard):
    secret = cutcard("token", "add", "reader", "--scope", "read").out.strip()

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        return dashboard.stranger().client.get("/api/v1/checkpoint", headers=headers).status_code

    assert status() == 200
    cutcard("token", "revoke", "reader")
    assert (status(), cutcard("token", "list", "--json").json["revoked"]) == (401, True)
    assert "already" in cutcard("token", "add", "reader", "--scope", "post").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["user", "add", "shell:root", "--role", "admin"], "A name is"),
        (["user", "add", "VIEWER", "--role", "admin"], "already"),
        (["user", "role", "nobody", "admin"], "Unknown user"),
        (["serve", "--url", "audit.example.com/x"], "with no path"),
        (["token", "revoke", "nothing"], "Unknown token"),
        (["token", "add", "t", "--scope", "read", "--source", "s"], "One that reads sees all"),
        (["token", "add", "t", "--scope", "metrics", "--source", "s"], "of the whole home"),
        (["serve", "--log-level", "loud"], "is not one of"),
    ],
)
def test_a_wrong_call_says_why(cutcard, dashboard, arguments, cause):
    dashboard.user("viewer")
    result = cutcard(*arguments)
    assert (result.status, cause in result.err) == (2, True)


def test_a_user_who_cannot_be_put_on_record_is_not_added(cutcard, dashboard, home):
    dashboard.user("viewer")
    tamper(home, f"DELETE FROM stored_events WHERE position = {len(select(home))}")
    assert cutcard("user", "add", "ana", "--role", "admin").status == 2
    assert [user.name for user in users.users(dashboard.home)] == ["viewer"]
    assert dashboard.stranger().get("/healthz").status == 503


def test_what_staff_do_is_in_the_activity_list(cutcard, history, dashboard, monkeypatch):
    monkeypatch.setattr("getpass.getuser", lambda: "ops")
    cutcard("import", history(win(paid=19)))
    dashboard.make_good("/round?id=r")
    analyst = dashboard.user()
    analyst.get("/evidence.json?id=r")
    analyst.get("/disputes/new").submit("Open the dispute", player="p", words="I won")
    done = [
        (row["by"], row["action"])
        for row in analyst.get("/activity.csv").rows
        if row["by"] != "test"
    ]
    assert done[::-1] == [
        ("shell:ops", "import-started"),
        ("analyst", "signed-in"),
        ("analyst", "adjustment-proposed"),
        ("admin", "signed-in"),
        ("admin", "adjustment-approved"),
        ("analyst", "signed-in"),
        ("analyst", "downloaded"),
        ("analyst", "dispute-opened"),
    ]
    assert "admin adjustment approved A-" in analyst.get("/activity?by=admin").text

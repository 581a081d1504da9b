"""The admins' lists of users and tokens, which take access away and never give it."""

import pytest

from domain.errors import InputError
from journal.private import tables
from service.auth import sessions, tokens, users
from tests.support.provider import person
from web.requests.paging import ROWS_PER_PAGE


@pytest.fixture
def admin(dashboard):
    return dashboard.user("admin")


def test_users_are_listed_with_how_and_when_they_signed_in(admin, dashboard, provider):
    users.add_user(dashboard.home, "bo", "viewer", "test", "a long enough password")
    provider.sign_in(dashboard, person("ann", "risk") | {"sub": "<b>7</b>"})
    page = admin.get("/account").follow("Users and tokens")
    assert "admin admin a link only 20" in page.text
    assert "bo viewer a password never" in page.text
    assert "sso:ann analyst single sign-on<b>7</b> at http" in page.text
    assert "scrypt" not in page.response.text
    assert not dashboard.user().get("/account").links("/users")


@pytest.mark.parametrize("name", ["analyst", "sso:ann"])
def test_disabling_signs_a_user_out_and_is_recorded(admin, dashboard, provider, name):
    local, ann = dashboard.user(), provider.sign_in(dashboard, person("ann", "risk")).visitor
    page = admin.get("/users").submit(f"Disable {name}")
    assert (f"{name} is disabled" in page.text, page.offers(f"Disable {name}")) == (True, False)
    are_out = [visitor.get("/").url == "/sign-in" for visitor in (local, ann)]
    assert are_out == [name == "analyst", name == "sso:ann"]
    assert f"admin user disabled {name}" in admin.get("/activity").text


def test_revoking_stops_a_token_and_is_recorded(admin, dashboard):
    secret = tokens.issue(dashboard.home, "games", "post", "acme", None, "test")
    reader = dashboard.token("read")
    page = admin.get("/users").follow("Tokens")
    assert "games post acme" in page.text
    assert not any(x in page.response.text for x in (secret, sessions.hash_of(secret)))
    assert not page.submit("Revoke token-1").offers("Revoke token-1")
    assert reader.get("/api/v1/rounds").status == 401
    assert tokens.token_of(dashboard.home, secret)
    assert "admin token revoked token-1" in admin.get("/activity").text


@pytest.mark.parametrize(
    ("address", "name", "cause"),
    [
        ("/users/disable", " Admin", "cannot disable yourself"),
        ("/users/disable", "nobody", "Unknown user"),
        ("/users/disable", "<b>", "A name is up to"),
        ("/tokens/revoke", "nothing", "Unknown token"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(admin, dashboard, address, name, cause):
    before = dashboard.home.journal.last_position()
    refused = admin.post(address, {"name": name, "csrf_token": admin.csrf_token()})
    assert refused.status in (404, 422)
    assert (cause in refused.text, "Users and tokens" in refused.text) == (True, True)
    assert dashboard.home.journal.last_position() == before
    assert "This is you" in admin.get("/users").text


def test_two_admins_who_disable_each_other_at_once_leave_one(admin, dashboard):
    dashboard.user("admin", "bo")
    admin.get("/users").submit("Disable bo")
    with pytest.raises(InputError, match="no longer an admin"):  # It had been let in before that.
        users.set_disabled(dashboard.home, "admin", is_disabled=True, by="bo", by_an_admin=True)
    assert [user.name for user in users.users(dashboard.home) if not user.is_disabled] == ["admin"]


def test_a_long_list_is_paged_and_searched_and_a_form_keeps_its_place(admin, dashboard):
    names = [f"p_{number:03}" for number in range(ROWS_PER_PAGE + 5)]
    rows = [{"name": name, "role": "player", "zone": "UTC", "is_disabled": 0} for name in names]
    with dashboard.home.private.transaction() as connection:
        connection.execute(tables.users.insert(), rows)
    first = admin.get("/users?q=P_")
    second = first.follow("Next page")
    listed = [link for page in (first, second) for link in page.links("/activity?by=")]
    assert listed == [f"/activity?by={name}" for name in names]
    assert second.submit(f"Disable {names[-1]}").url == second.url
    assert "No user has such a name" in admin.get("/users?q=%25").text
    for _ in range(ROWS_PER_PAGE + 1):
        dashboard.token("read")
    assert admin.get("/tokens").follow("Next page").offers("Revoke token-9")
    assert admin.get("/tokens?q=-50").text.count("Revoke token-") == 1

"""Which role a provider's claims give, and which addresses may be trusted with secrets."""

import pytest

from service.auth.sso_settings import SsoSettings, read_issuer, read_roles

ROLES = read_roles("viewer=all; analyst = cn=Risk team,ou=groups ;analyst=risk;admin=leads;")
URL_CLAIM = "https://audit.example.com/v1.roles"


@pytest.mark.parametrize(
    ("path", "claims", "role"),
    [
        ("groups", {"groups": ["risk", "leads", "all"]}, "admin"),
        ("groups", {"groups": "cn=Risk team,ou=groups"}, "analyst"),
        ("groups", {"groups": [{"risk": 1}, None, ["leads"], "all"]}, "viewer"),
        ("realm_access.roles", {"realm_access": {"roles": ["risk"]}}, "analyst"),
        ("access.my.app.roles", {"access": {"my": {}, "my.app": {"roles": "risk"}}}, "analyst"),
        (URL_CLAIM, {URL_CLAIM: ["leads"]}, "admin"),
        (f"{URL_CLAIM}.staff", {URL_CLAIM: {"staff": ["all"]}}, "viewer"),
        ("groups", {"groups": ["admin", "Leads", "risk "]}, None),
        ("groups", {"groups": "ringleads risk"}, None),
        ("groups", {"groups": {"leads": True}}, None),
        ("groups", {"roles": ["leads"]}, None),
        ("realm_access.roles", {"realm_access": ["roles"], "roles": ["leads"]}, None),
    ],
)
def test_the_highest_role_that_the_claim_gives_exactly_is_taken(path, claims, role):
    unused = dict.fromkeys(["issuer", "client_id", "client_secret", "url", "scopes"], "")
    assert SsoSettings(role_claim=path, roles=ROLES, **unused).role_for(claims) == role


@pytest.mark.parametrize(
    "text", ["", ";", "admin", "admin=", "risk=analyst", ";".join(f"admin={n}" for n in range(101))]
)
def test_a_wrong_map_of_roles_is_refused(text):
    with pytest.raises(ValueError, match="ROLE=VALUE"):
        read_roles(text)


@pytest.mark.parametrize(
    "text", ["https://id.example.com/a/", "http://localhost:9", "http://127.0.0.1", "http://[::1]"]
)
def test_an_issuer_is_kept_as_it_is_written(text):
    assert read_issuer(text) == text


@pytest.mark.parametrize(
    "text",
    [
        *(
            "id.example.com",
            "https://",
            "https://[",
            "https://a.example?b",
            "https://u:p@a.example",
        ),
        *("http://192.0.2.1", "http://localhost.example.com", "http://127.0.0.1.example.com"),
        "http://example.com\\@localhost",
    ],
)
def test_an_issuer_needs_https_unless_it_is_on_loopback(text):
    with pytest.raises(ValueError, match="Only loopback"):
        read_issuer(text)

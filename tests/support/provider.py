"""An OpenID Connect provider on loopback, which shares no code with Cutcard's client.

oauthlib speaks the protocol: it checks the client, the redirect address, the code and PKCE, and
drafts the ID token. A test can then spoil the token, or the discovery document.
"""

import hmac
import json
import time
from base64 import urlsafe_b64encode
from functools import cache
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from flask import Flask, request
from oauthlib.openid import RequestValidator, Server

from service.auth.sso_client import SsoClient
from service.auth.sso_settings import SsoSettings, read_roles
from service.auth.ways_in import WaysIn
from tests.support.browsing import ThreadServer

CLIENT_ID, SECRET = "cutcard", "the-clients-secret"
ROLES = "admin=Audit leads; analyst=risk; viewer=support; player=everyone"

_LOGIN_PAGE = """<!doctype html><title>Provider</title><link rel=icon href="data:,">
<form method=post><button>Continue</button></form>"""


@cache
def key(_name):
    return rsa.generate_private_key(65537, 2048)


def signed_by(name):
    return "RS256", lambda data: key(name).sign(data, padding.PKCS1v15(), hashes.SHA256())


def signed_with_hmac(secret):
    return "HS256", lambda data: hmac.digest(secret, data, "sha256")


def public_pem():
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return key("first").public_key().public_bytes(*form)


def _base64(data):
    return urlsafe_b64encode(data).rstrip(b"=").decode()


def public_jwk(name):
    modulus = key(name).public_key().public_numbers().n.to_bytes(256)
    return {"kty": "RSA", "kid": "k", "e": "AQAB", "n": _base64(modulus)}


def person(name, *groups, **claims):
    own = {"sub": f"id-of-{name}", "preferred_username": name, "email": f"{name}@example.com"}
    return own | {"groups": list(groups)} | claims


class _Validator(RequestValidator):
    """What oauthlib asks of a provider's storage."""

    def __init__(self, provider):
        self._provider, self._codes = provider, {}

    def _yes(self, *_, **__):
        return True

    validate_response_type = validate_scopes = validate_grant_type = _yes
    validate_user_match = is_pkce_required = _yes

    def validate_client_id(self, client_id, asked):
        asked.client = SimpleNamespace(client_id=client_id)
        return client_id == CLIENT_ID

    def authenticate_client(self, asked):
        if self._provider.takes_basic:
            sent = request.authorization.username, request.authorization.password
        else:
            sent = asked.client_id, asked.client_secret
        return self.validate_client_id(sent[0], asked) and sent[1] == SECRET

    def validate_redirect_uri(self, _client_id, address, _asked):
        return address == f"{self._provider.client_url}/sign-in/sso/callback"

    def confirm_redirect_uri(self, _client_id, code, address, _client, _asked):
        return address == self._codes[code].redirect_uri

    def save_authorization_code(self, _client_id, code, asked):
        self._codes[code["code"]] = asked
        self._provider.secrets.append(code["code"])

    def validate_code(self, _client_id, code, _client, asked):
        asked.scopes = self.get_authorization_code_scopes(None, code, None, None)
        return code in self._codes

    def invalidate_authorization_code(self, _client_id, code, _asked):
        del self._codes[code]

    def get_authorization_code_scopes(self, _client_id, code, _address, _asked):
        return self._codes[code].scopes if code in self._codes else []

    def get_authorization_code_nonce(self, _client_id, code, _address, _asked):
        return self._codes[code].nonce

    def get_code_challenge(self, code, _asked):
        return self._codes[code].code_challenge

    def get_code_challenge_method(self, code, _asked):
        assert self._codes[code].code_challenge_method == "S256"
        return "S256"

    def save_token(self, token, _asked):
        self._provider.secrets.append(token["access_token"])

    def finalize_id_token(self, draft, _token, _handler, _asked):
        return self._provider.id_token(draft)


class Provider:
    def __init__(self):
        self.client_url = "http://localhost"  # That of Flask's test client.
        self.claims = {}  # Of whoever signs in next. They override the draft's, and None drops one.
        self.discovery = {}  # Overrides the usual document's keys.
        self.signature, self.keys = signed_by("first"), [public_jwk("first")]
        self.takes_basic = True
        self.state = None  # To send back in place of the client's.
        self.last_asked = None  # The address at which a browser last got the login page.
        self.secrets = [SECRET]  # All that must never be logged.
        self.app = self._make_app(Server(_Validator(self)))
        self.server = ThreadServer(self.app)
        # To a browser this is another site than 127.0.0.1, where the dashboard is.
        self.issuer = self.server.url.replace("127.0.0.1", "localhost")

    def id_token(self, draft):
        claims = draft | {"iss": self.issuer, "exp": int(time.time()) + 300} | self.claims
        algorithm, sign = self.signature
        parts = {"alg": algorithm, "kid": "k"}, {k: v for k, v in claims.items() if v is not None}
        body = ".".join(_base64(json.dumps(part).encode()) for part in parts)
        self.secrets.append(body.partition(".")[2])
        return f"{body}.{_base64(sign(body.encode()))}"

    def ways_in(self, has_passwords=True, **changed):
        settings = {
            "issuer": self.issuer,
            "client_id": CLIENT_ID,
            "client_secret": SECRET,
            "url": self.client_url,
            "scopes": "openid profile email",
            "role_claim": "groups",
            "roles": read_roles(ROLES),
        }
        return WaysIn(has_passwords, SsoClient(SsoSettings(**settings | changed)))

    def answer(self, address):
        """Sign in at an address that Cutcard sent the browser to, and return where that leads."""
        return self.app.test_client().post(address).location

    def callback_for(self, visitor, claims, start="/sign-in/sso"):
        self.claims = claims
        return self.answer(visitor.client.get(start).location)

    def sign_in(self, dashboard, claims):
        """Returns the page that a new visitor ends on."""
        visitor = dashboard.stranger()
        return visitor.get(self.callback_for(visitor, claims))

    def _make_app(self, server):
        app = Flask(__name__)

        @app.get("/.well-known/openid-configuration")
        def discovery():
            method = "client_secret_basic" if self.takes_basic else "client_secret_post"
            return {
                "issuer": self.issuer,
                "authorization_endpoint": f"{self.issuer}/authorize",
                "token_endpoint": f"{self.issuer}/token",
                "jwks_uri": f"{self.issuer}/keys",
                "token_endpoint_auth_methods_supported": [method],
                "id_token_signing_alg_values_supported": ["RS256", "HS256", "none"],
            } | self.discovery

        @app.get("/keys")
        def keys():
            return {"keys": self.keys}

        @app.route("/authorize", methods=["GET", "POST"])
        def authorize():
            scopes, asked = server.validate_authorization_request(request.url)
            if request.method == "GET":
                self.last_asked = request.url
                return _LOGIN_PAGE
            asked["state"] = self.state or asked["state"]
            headers, body, status = server.create_authorization_response(
                request.url, scopes=scopes, credentials=asked
            )
            return body or "", status, headers

        @app.post("/token")
        def token():
            headers, body, status = server.create_token_response(
                request.url, "POST", request.get_data(as_text=True), dict(request.headers)
            )
            return body, status, headers

        return app


@pytest.fixture
def provider(dashboard, monkeypatch):
    """A provider, which the fixture `dashboard` offers beside passwords."""
    monkeypatch.setenv("no_proxy", "*")
    running = Provider()
    running.server.start()
    dashboard.offer(running.ways_in())
    yield running
    running.server.kill()

"""Ask an OpenID Connect provider who someone is, by the authorization code flow with PKCE.

Nothing of the provider is cached. So a server starts while the provider is down, any server can
finish what another began, and a key that the provider withdraws is refused at once.
"""

import re
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from threading import BoundedSemaphore
from typing import Any

import requests
import urllib3
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.requests_client import OAuth2Session
from authlib.oidc.core import CodeIDToken
from authlib.oidc.discovery import get_well_known_url
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from service.auth.sso_settings import CALLBACK_PATH, SsoSettings, is_protected
from service.auth.sso_users import Attempt, ProviderDownError, SignInError

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 1_000_000
CLOCK_SKEW_SECONDS = 60
MAX_AT_ONCE = 8  # Half of a server's threads, so that a provider that hangs cannot take them all.

# Public-key signatures only, whatever the provider says that it supports.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_ENDPOINTS = "authorization_endpoint", "token_endpoint", "jwks_uri"
_NOT_UNDERSTOOD = "its answer is not that of an OpenID Connect provider"
_CLAIMS_IN_WORDS = {"iss": "issuer", "aud": "audience", "azp": "authorized party", "sub": "subject"}


class SsoClient:
    """A client of one provider. Its methods raise SignInError, whose text holds no secret."""

    def __init__(self, settings: SsoSettings) -> None:
        self.settings = settings
        self._slots = BoundedSemaphore(MAX_AT_ONCE)

    def begin(self) -> tuple[str, Attempt]:
        """Return the provider's address to send the browser to, and what `finish` will need."""
        attempt = Attempt(*(secrets.token_urlsafe(32) for _ in Attempt._fields))
        with self._connected() as (session, provider):
            address, _ = session.create_authorization_url(
                provider["authorization_endpoint"],
                state=attempt.state,
                nonce=attempt.nonce,
                code_verifier=attempt.verifier,
            )
        return address, attempt

    def finish(self, attempt: Attempt, answer: Mapping[str, str]) -> dict[str, Any]:
        """Exchange the answer's code for an ID token, check the token, and return its claims."""
        if "error" in answer or not (code := answer.get("code")):
            raise _refusal(answer.get("error"))
        with self._connected() as (session, provider):
            methods = provider.get("token_endpoint_auth_methods_supported") or []
            if "client_secret_post" in methods and "client_secret_basic" not in methods:
                session.token_endpoint_auth_method = "client_secret_post"
            try:
                tokens = session.fetch_token(
                    provider["token_endpoint"], code=code, code_verifier=attempt.verifier
                )
            except AuthlibBaseError as error:
                raise _refusal(error.error) from None
            if not tokens.get("id_token"):
                raise SignInError("The provider sent no ID token.")
            keys = KeySet.import_key_set(_get_json(session, provider["jwks_uri"]))
            return self._claims_of(tokens, keys, attempt.nonce)

    def _claims_of(self, tokens: dict[str, Any], keys: KeySet, nonce: str) -> dict[str, Any]:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        registry.max_header_length = registry.max_payload_length = MAX_ANSWER_BYTES
        expected = {"client_id": self.settings.client_id, "nonce": nonce}
        try:
            token = jwt.decode(tokens["id_token"], keys, registry=registry)
            CodeIDToken(
                token.claims,
                token.header,
                options={"iss": {"essential": True, "value": self.settings.issuer}},
                params=expected | {"access_token": tokens.get("access_token")},
            ).validate(leeway=CLOCK_SKEW_SECONDS)
        except ExpiredTokenError:
            why = "it has expired, or a clock is wrong"
        except ClaimError as error:
            why = f"its {_CLAIMS_IN_WORDS.get(error.claim, error.claim)} is wrong or missing"
        except JoseError:
            why = "it is not signed with one of the provider's public keys"
        else:
            return token.claims
        raise SignInError(f"The provider's ID token was refused: {why}.")

    @contextmanager
    def _connected(self) -> Iterator[tuple[OAuth2Session, dict[str, Any]]]:
        """Yield a session and the provider's discovery document. Translate the block's errors."""
        settings = self.settings
        if not self._slots.acquire(blocking=False):
            raise _down("too many sign-ins are waiting for it")
        try:
            with OAuth2Session(
                settings.client_id,
                settings.client_secret,
                scope=settings.scopes,
                redirect_uri=settings.url + CALLBACK_PATH,
                code_challenge_method="S256",
                default_timeout=TIMEOUT_SECONDS,
            ) as session:
                session.max_redirects = 0  # One could lead to plain HTTP.
                session.hooks["response"].append(_read_within_limits)
                yield session, self._discover(session)
        except (requests.JSONDecodeError, JoseError, AuthlibBaseError) as error:
            raise _down(_NOT_UNDERSTOOD) from error
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise _down(_cause_of(error)) from error
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise _down(_NOT_UNDERSTOOD) from error  # Its JSON can have any shape.
        finally:
            self._slots.release()

    def _discover(self, session: OAuth2Session) -> dict[str, Any]:
        issuer = self.settings.issuer
        provider: dict[str, Any] = _get_json(session, get_well_known_url(issuer, external=True))
        if provider["issuer"] != issuer:
            raise _down(f"it calls itself {provider['issuer']!a:.200}, and not {issuer!a}")
        for name in _ENDPOINTS:
            if not is_protected(provider[name]):
                raise _down(f"its {name} is not an HTTPS address")
        return provider


def _refusal(code: object) -> SignInError:
    """Return the error for a provider's refusal. Its own description could say anything."""
    is_a_code = isinstance(code, str) and re.fullmatch("[a-z_]{1,30}", code)
    return SignInError(f"The provider refused the sign-in{f' ({code})' if is_a_code else ''}.")


def _get_json(session: OAuth2Session, url: str) -> Any:
    response = session.request("GET", url, withhold_token=True)
    response.raise_for_status()
    return response.json()


def _read_within_limits(response: requests.Response, **_: object) -> None:
    """Read an answer's body ahead of Requests, which would take any size at any pace."""
    body, deadline = bytearray(), time.monotonic() + TIMEOUT_SECONDS
    with response.raw as raw:
        while part := raw.read1(2**16, decode_content=True):
            body += part
            if len(body) > MAX_ANSWER_BYTES:
                raise _down(f"its answer has more than {MAX_ANSWER_BYTES:,} bytes")
            if time.monotonic() > deadline:
                raise requests.Timeout
    response.raw = BytesIO(body)


def _cause_of(error: Exception) -> str:
    match error:
        case requests.Timeout() | urllib3.exceptions.ReadTimeoutError():
            return f"it did not answer within {TIMEOUT_SECONDS} seconds"
        case requests.exceptions.SSLError():
            return "its certificate or its TLS was not accepted"
        case requests.TooManyRedirects():
            return "it answered with a redirect"
        case requests.HTTPError() if error.response is not None:
            return f"it answered with the status {error.response.status_code}"
    return "it cannot be reached"


def _down(cause: str) -> ProviderDownError:
    return ProviderDownError(f"The sign-in provider cannot be used just now: {cause}.")

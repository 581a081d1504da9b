"""Tokens for the API. Each does one thing: it posts, it reads, or it fetches the metrics."""

import secrets
from typing import Any, Literal, NamedTuple

import msgspec

from domain.errors import InputError, UnknownError
from domain.rules import Ruleset
from service.auth.sessions import hash_of
from service.auth.users import read_name
from service.core.audit_log import record_act
from service.core.home import Home

Scope = Literal["post", "read", "metrics"]
PURPOSES: dict[Scope, str] = {"post": "post", "read": "read", "metrics": "fetch the metrics"}

_SELECT = "SELECT name, scope, source, rules, is_revoked FROM tokens"


class Token(NamedTuple):
    name: str
    scope: Scope
    source: str | None  # This and the rules go before what a batch says of itself.
    rules: Ruleset | None
    is_revoked: bool


def allows(scope: Scope, need: str | None) -> bool:
    """The metrics tell nothing that a reader could not count for himself."""
    return need == scope or (scope, need) == ("read", "metrics")


def tokens(home: Home) -> list[Token]:
    return list(map(_token, home.private.select(f"{_SELECT} ORDER BY name")))


def token_of(home: Home, secret: str) -> Token | None:
    found = home.private.select(f"{_SELECT} WHERE hash = ? AND is_revoked = 0", hash_of(secret))
    return next(map(_token, found), None)


def issue(
    home: Home, name: str, scope: Scope, source: str | None, rules: Ruleset | None, by: str
) -> str:
    """Returns the secret, which is not kept."""
    name, secret = read_name(name), f"cutcard_{secrets.token_urlsafe(32)}"
    if scope != "post" and (source or rules):
        why = "One that reads sees all" if scope == "read" else "The metrics are of the whole home"
        raise InputError(f"--source and --ruleset are for a token that posts. {why}.")
    row = name, scope, source, rules and msgspec.json.encode(rules).decode(), hash_of(secret)
    with home.private.transaction() as database:
        if not database.execute(
            "INSERT INTO tokens VALUES (?, ?, ?, ?, 0, ?) ON CONFLICT DO NOTHING", row
        ):
            raise InputError(f"There is, or was, a token {name} already. Take another name.")
        limits = source and f"source {source}", rules.name if rules else None
        record_act(home, by, "token-issued", name, ", ".join(filter(None, (scope, *limits))))
    return secret


def revoke(home: Home, name: str, by: str) -> None:
    """It is revoked even if that cannot be put on record."""
    name = read_name(name)
    with home.private.transaction() as database:
        if not database.execute("UPDATE tokens SET is_revoked = 1 WHERE name = ?", (name,)):
            raise UnknownError(f"Unknown token {name!r}. `cutcard token list` lists them.")
    record_act(home, by, "token-revoked", name)


def _token(row: Any) -> Token:
    name, scope, source, stored, is_revoked = row
    rules = None if stored is None else msgspec.json.decode(stored, type=Ruleset)
    return Token(name, scope, source, rules, bool(is_revoked))

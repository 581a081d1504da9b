"""Tokens for the API. Each does one thing: it posts, it reads, or it fetches the metrics."""

import secrets
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import bindparam, select

from domain.errors import InputError, UnknownError
from domain.rules import Ruleset
from journal.private import tables
from service.auth.sessions import hash_of
from service.auth.users import by_name, read_name
from service.core.audit_log import record_action
from service.core.home import Home

Scope = Literal["post", "read", "metrics"]
PURPOSES: dict[Scope, str] = {"post": "post", "read": "read", "metrics": "fetch the metrics"}

_columns = tables.tokens.c
_ALL = select(_columns.name, _columns.scope, _columns.source, _columns.rules, _columns.is_revoked)
_VALID_BY_HASH = _ALL.where(_columns.hash == bindparam("hash"), _columns.is_revoked == 0)


class Token(NamedTuple):
    name: str
    scope: Scope
    source: str | None  # This and the rules override what a posted batch says.
    rules: Ruleset | None
    is_revoked: bool


def allows(scope: Scope, need: str | None) -> bool:
    """Say whether a token of this scope may use a route with this need.

    A token that reads may also fetch the metrics, which hold nothing that it could not count.
    """
    return need == scope or (scope, need) == ("read", "metrics")


def tokens(home: Home, part: str = "", after: str = "", limit: int | None = None) -> list[Token]:
    return list(map(_from_row, home.private.select(by_name(_ALL, part, after, limit))))


def token_of(home: Home, secret: str) -> Token | None:
    """Return the token that has this secret, unless it is revoked."""
    found = home.private.select(_VALID_BY_HASH, hash=hash_of(secret))
    return _from_row(found[0]) if found else None


def issue(
    home: Home, name: str, scope: Scope, source: str | None, rules: Ruleset | None, by: str
) -> str:
    """Add a token and return its secret, of which only the hash is stored."""
    name, secret = read_name(name), f"cutcard_{secrets.token_urlsafe(32)}"
    if scope != "post" and (source or rules):
        why = "One that reads sees all" if scope == "read" else "The metrics are of the whole home"
        raise InputError(f"--source and --ruleset are for a token that posts. {why}.")
    row = {
        "name": name,
        "scope": scope,
        "source": source,
        "rules": msgspec.json.encode(rules).decode() if rules else None,
        "is_revoked": 0,
        "hash": hash_of(secret),
    }
    details = [scope, source and f"source {source}", rules.name if rules else None]
    with home.private.transaction() as connection:
        if not home.private.insert_new(connection, tables.tokens, [row]):
            raise InputError(f"There is, or was, a token {name} already. Take another name.")
        record_action(home, by, "token-issued", name, ", ".join(filter(None, details)))
    return secret


def revoke(home: Home, name: str, by: str) -> None:
    """Revoke a token, even if the audit log cannot record that."""
    name = read_name(name)
    update = tables.tokens.update().where(_columns.name == name).values(is_revoked=1)
    with home.private.transaction() as connection:
        if not connection.execute(update).rowcount:
            raise UnknownError(f"Unknown token {name!r}. `cutcard token list` lists them.")
    record_action(home, by, "token-revoked", name)


def _from_row(row: Sequence[Any]) -> Token:
    name, scope, source, rules_json, is_revoked = row
    rules = None if rules_json is None else msgspec.json.decode(rules_json, type=Ruleset)
    return Token(name, scope, source, rules, bool(is_revoked))

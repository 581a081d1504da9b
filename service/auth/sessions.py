"""Sessions, and the passwords and one-time links that start them. Only hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import NamedTuple

from domain.errors import InputError
from domain.times import to_microseconds
from journal.statements import Writing
from service.auth import users
from service.auth.users import User
from service.core.audit_log import record_act
from service.core.home import Home, now

SESSION_LASTS = timedelta(hours=12)
LINK_LASTS = timedelta(hours=24)

COOKIE_SECRET = "cookie-secret"


class Session(NamedTuple):
    user: User
    is_from_a_link: bool  # Then he may not know his password, and may set one without it.


def hash_of(secret: str) -> str:
    """Enough for a secret that is long and random. Passwords get scrypt."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def cookie_secret(home: Home) -> str:
    home.private.keep_setting(COOKIE_SECRET, secrets.token_hex(32), replace=False)
    return str(home.private.setting(COOKIE_SECRET))


def issue_link(home: Home, name: str, by: str) -> str:
    """Returns its code. An earlier link of the user's stops working."""
    user = users.user_named(home, name)
    if user.is_disabled:
        raise InputError(f"The user {user.name} is disabled.")
    with home.private.transaction() as database:
        database.execute("DELETE FROM passes WHERE kind = 'link' AND passes.user = ?", (user.name,))
        record_act(home, by, "link-issued", user.name)
        return _issue(database, "link", user.name, LINK_LASTS)


def is_password(home: Home, name: str, password: str) -> bool:
    from werkzeug.security import check_password_hash  # Slow to load, and seldom needed.

    query = "SELECT password FROM users WHERE name = ? AND password IS NOT NULL AND is_disabled = 0"
    found = home.private.select(query, name)
    # An unknown name takes as long as a wrong password, so that it cannot be told from one.
    stored = found[0][0] if found else f"{users.PASSWORD_HASHING}$no-such-user$"
    return check_password_hash(stored, password[: users.MAX_PASSWORD_LENGTH + 1])


def with_password(home: Home, name: str, password: str) -> str | None:
    """Returns the new session's secret."""
    name = name.strip().lower()
    if not is_password(home, name, password):
        return None
    with home.private.transaction() as database:
        record_act(home, name, "signed-in", detail="with a password")
        return _issue(database, "password-session", name, SESSION_LASTS)


def with_link(home: Home, code: str) -> str | None:
    query = "SELECT passes.user FROM passes WHERE kind = 'link' AND hash = ? AND expires_us > ?"
    with home.private.transaction() as database:
        for (name,) in database.select(query, (hash_of(code), to_microseconds(now()))):
            database.execute("DELETE FROM passes WHERE hash = ?", (hash_of(code),))
            record_act(home, name, "signed-in", detail="with a link")
            return _issue(database, "link-session", name, SESSION_LASTS)
    return None


def session_of(home: Home, secret: str) -> Session | None:
    query = (
        f"SELECT {users.COLUMNS}, kind = 'link-session' FROM passes "
        "JOIN users ON name = passes.user "
        "WHERE hash = ? AND kind != 'link' AND expires_us > ? AND is_disabled = 0"
    )
    for *user, is_from_a_link in home.private.select(
        query, hash_of(secret), to_microseconds(now())
    ):
        return Session(User(*user), bool(is_from_a_link))
    return None


def sign_out(home: Home, name: str, secret: str) -> None:
    """The session ends even if that cannot be put on record."""
    with home.private.transaction() as database:
        database.execute("DELETE FROM passes WHERE hash = ?", (hash_of(secret),))
    record_act(home, name, "signed-out")


def _issue(database: Writing, kind: str, name: str, lasts: timedelta) -> str:
    secret, expires = secrets.token_urlsafe(32), to_microseconds(now() + lasts)
    database.execute("DELETE FROM passes WHERE expires_us < ?", (to_microseconds(now()),))
    database.execute(
        "INSERT INTO passes VALUES (?, ?, ?, ?)", (hash_of(secret), kind, name, expires)
    )
    return secret

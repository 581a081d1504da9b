"""Sessions, and the passwords and one-time links that start them. Only hashes are stored."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select

from domain.errors import InputError
from domain.times import to_microseconds
from journal.private import tables
from journal.private.tables import passes
from service.auth import users
from service.auth.users import User
from service.core.audit_log import record_action
from service.core.home import Home, now

SESSION_LIFETIME = timedelta(hours=12)
LINK_LIFETIME = timedelta(hours=24)

COOKIE_SECRET = "cookie-secret"

Kind = Literal["link", "link-session", "password-session", "sso-session"]

_IS_ENABLED = tables.users.c.is_disabled == 0
_USER_AND_KIND = (
    users.SELECT_USERS.add_columns(passes.c.kind)
    .join_from(passes, tables.users, tables.users.c.name == passes.c.user)
    .where(passes.c.hash == bindparam("hash"), passes.c.expires_us > bindparam("now_us"))
    .where(passes.c.kind != "link", _IS_ENABLED)
)


class Session(NamedTuple):
    user: User
    is_from_a_link: bool  # Then they may not know their password, and may set one without it.


def hash_of(secret: str) -> str:
    """Hash a long, random secret. SHA-256 is enough for that, while passwords get scrypt."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def cookie_secret(home: Home) -> str:
    """Return the key with which all of the home's servers sign cookies. The first one makes it."""
    row = {"name": COOKIE_SECRET, "value": secrets.token_hex(32)}
    with home.private.transaction() as connection:  # So a server migrates the store as it starts.
        home.private.insert_new(connection, tables.settings, [row])
    return str(home.private.setting(COOKIE_SECRET))


def issue_link(home: Home, name: str, by: str) -> str:
    """Return the code of a new sign-in link. The user's earlier link stops working."""
    user = users.local_user_named(home, name)
    if user.is_disabled:
        raise InputError(f"The user {user.name} is disabled.")
    earlier = passes.delete().where(passes.c.kind == "link", passes.c.user == user.name)
    with home.private.transaction() as connection:
        connection.execute(earlier)
        record_action(home, by, "link-issued", user.name)
        return issue(connection, "link", user.name, LINK_LIFETIME)


def is_password(home: Home, name: str, password: str) -> bool:
    """Say whether this is the password of a user who is not disabled."""
    from werkzeug.security import check_password_hash  # Slow to load, and seldom needed.

    columns = tables.users.c
    found = home.private.select(
        select(columns.password).where(
            columns.name == name, columns.password.is_not(None), _IS_ENABLED
        )
    )
    # An unknown name takes as long as a wrong password, so that it cannot be told from one.
    stored = found[0].password if found else f"{users.PASSWORD_HASHING}$no-such-user$"
    return check_password_hash(stored, password[: users.MAX_PASSWORD_LENGTH + 1])


def sign_in_with_password(home: Home, name: str, password: str) -> str | None:
    """Sign a user in. Return the new session's secret, or None if the password is not theirs."""
    name = name.strip().lower()
    if not is_password(home, name, password):
        return None
    with home.private.transaction() as connection:
        record_action(home, name, "signed-in", detail="with a password")
        return issue(connection, "password-session", name, SESSION_LIFETIME)


def sign_in_with_link(home: Home, code: str) -> str | None:
    """Use up a sign-in link. Return the new session's secret, or None if the link is not valid."""
    is_this_link = (passes.c.kind == "link") & (passes.c.hash == hash_of(code))
    with home.private.transaction() as connection:
        is_unexpired = passes.c.expires_us > to_microseconds(now())
        name = connection.scalar(select(passes.c.user).where(is_this_link, is_unexpired))
        if name is None:
            return None
        connection.execute(passes.delete().where(is_this_link))
        record_action(home, name, "signed-in", detail="with a link")
        return issue(connection, "link-session", name, SESSION_LIFETIME)


def session_of(home: Home, secret: str) -> Session | None:
    """Return the session that has this secret, unless it has ended or its user is disabled."""
    found = home.private.select(_USER_AND_KIND, hash=hash_of(secret), now_us=to_microseconds(now()))
    for *user, kind in found:
        return Session(User.from_row(user), is_from_a_link=kind == "link-session")
    return None


def sign_out(home: Home, name: str, secret: str) -> None:
    """End a session, even if the audit log cannot record that."""
    with home.private.transaction() as connection:
        connection.execute(passes.delete().where(passes.c.hash == hash_of(secret)))
    record_action(home, name, "signed-out")


def issue(connection: Connection, kind: Kind, name: str, lifetime: timedelta) -> str:
    """Store a new link or session, and return its secret. All expired ones are removed."""
    secret, expires_us = secrets.token_urlsafe(32), to_microseconds(now() + lifetime)
    connection.execute(passes.delete().where(passes.c.expires_us < to_microseconds(now())))
    connection.execute(
        passes.insert().values(hash=hash_of(secret), kind=kind, user=name, expires_us=expires_us)
    )
    return secret

"""The people who may sign in. A name is never freed, so it means one person for good."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple, get_args

from domain.errors import InputError, UnknownError
from journal.statements import Writing
from service.core.audit_log import record_act
from service.core.home import Home

Role = Literal["player", "viewer", "analyst", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 1000
PASSWORD_HASHING = "scrypt:32768:8:3"

COLUMNS = "name, role, zone, is_disabled, password IS NOT NULL"

_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")


class User(NamedTuple):
    name: str
    role: Role
    zone: str
    is_disabled: bool
    has_password: bool

    def may(self, role: Role) -> bool:
        return self.role in ROLES[ROLES.index(role) :]


def read_name(text: str) -> str:
    """Of a user or a token. One spelling, so that nobody can pass for two people."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name):
        raise InputError(f"A name is up to 64 of a-z, 0-9 and . _ @ -, unlike {text[:70]!r}.")
    return name


def users(home: Home) -> list[User]:
    return [User(*row) for row in home.private.select(f"SELECT {COLUMNS} FROM users ORDER BY name")]


def user_named(home: Home, name: str) -> User:
    for row in home.private.select(f"SELECT {COLUMNS} FROM users WHERE name = ?", read_name(name)):
        return User(*row)
    raise UnknownError(f"Unknown user {name!r}. `cutcard user list` lists them.")


def add_user(home: Home, name: str, role: Role, by: str, password: str | None = None) -> User:
    name, hashed = read_name(name), None if password is None else _hashed(password)
    with home.private.transaction() as database:
        row = name, role, hashed
        if not database.execute(
            "INSERT INTO users VALUES (?, ?, 'UTC', 0, ?) ON CONFLICT DO NOTHING", row
        ):
            raise InputError(f"There is a user {name} already.")
        record_act(home, by, "user-added", name, role)
    return user_named(home, name)


def set_role(home: Home, name: str, role: Role, by: str) -> None:
    with _changing(home, name, by, "role-changed", role) as (database, name):
        database.execute("UPDATE users SET role = ? WHERE name = ?", (role, name))


def set_password(home: Home, name: str, password: str, by: str) -> None:
    """It ends the user's sessions, and voids any link."""
    hashed = _hashed(password)
    with _changing(home, name, by, "password-set") as (database, name):
        database.execute("UPDATE users SET password = ? WHERE name = ?", (hashed, name))
        database.execute("DELETE FROM passes WHERE passes.user = ?", (name,))


def set_disabled(home: Home, name: str, is_disabled: bool, by: str) -> None:
    action = "user-disabled" if is_disabled else "user-enabled"
    with _changing(home, name, by, action) as (database, name):
        database.execute(
            "UPDATE users SET is_disabled = ? WHERE name = ?", (int(is_disabled), name)
        )
        if is_disabled:
            database.execute("DELETE FROM passes WHERE passes.user = ?", (name,))


def set_zone(home: Home, name: str, zone: str) -> None:
    with _changing(home, name, name, "zone-set", zone) as (database, name):
        database.execute("UPDATE users SET zone = ? WHERE name = ?", (zone, name))


@contextmanager
def _changing(
    home: Home, name: str, by: str, action: str, detail: str | None = None
) -> Iterator[tuple[Writing, str]]:
    """A change that cannot be put on record is undone."""
    name = user_named(home, name).name
    with home.private.transaction() as database:
        yield database, name
        record_act(home, by, action, name, detail)


def _hashed(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters."
        )
    if not password.isprintable():
        raise InputError("A password cannot hold a character that could not be typed.")
    from werkzeug.security import generate_password_hash  # Slow to load, and seldom needed.

    return generate_password_hash(password, PASSWORD_HASHING)

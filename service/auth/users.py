"""The people who may sign in. A name is never freed, so it means one person for good."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import select

from domain.errors import InputError, UnknownError
from domain.streams import is_sso_actor, sso_actor
from journal.private import tables
from journal.private.store import Query
from service.core.audit_log import record_action
from service.core.home import Home
from service.core.settings import record_new_defaults

Role = Literal["player", "viewer", "analyst", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)  # Each may do all that those before it may.

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 1000
PASSWORD_HASHING = "scrypt:32768:8:3"

_columns = tables.users.c
SELECT_USERS = select(
    _columns.name,
    _columns.role,
    _columns.zone,
    _columns.is_disabled,
    _columns.password.is_not(None),
)

_NAME = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")
_SSO_NAME = re.compile(sso_actor(_NAME.pattern))


class User(NamedTuple):
    name: str
    role: Role
    zone: str
    is_disabled: bool
    has_password: bool

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> "User":
        """Make a user from a row of `SELECT_USERS`."""
        name, role, zone, is_disabled, has_password = row
        return cls(name, role, zone, bool(is_disabled), has_password)

    @property
    def is_local(self) -> bool:
        """Whether Cutcard itself signs them in and gives them their role, and not a provider."""
        return not is_sso_actor(self.name)

    @property
    def lacks_a_password(self) -> bool:
        return self.is_local and not self.has_password

    def may(self, role: Role) -> bool:
        """Say whether they have this role or a higher one."""
        return self.role in ROLES[ROLES.index(role) :]


def read_name(text: str) -> str:
    """Check a user's or a token's name, and lower its case so that nobody can pass for two."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name):
        raise InputError(f"A name is up to 64 of a-z, 0-9 and . _ @ -, unlike {text[:70]!r}.")
    return name


def by_name(query: Query, part: str, after: str, limit: int | None) -> Query:
    """Order users or tokens by name, and keep those after one name that have `part` in theirs."""
    name = query.selected_columns.name
    has_part = name.contains(part.lower(), autoescape=True)
    return query.where(has_part, name > after).order_by(name).limit(limit)


def users(home: Home, part: str = "", after: str = "", limit: int | None = None) -> list[User]:
    return list(map(User.from_row, home.private.select(by_name(SELECT_USERS, part, after, limit))))


def user_named(home: Home, name: str) -> User:
    stored = name.strip().lower()
    if not _SSO_NAME.fullmatch(stored):
        stored = read_name(name)
    for row in home.private.select(SELECT_USERS.where(_columns.name == stored)):
        return User.from_row(row)
    raise UnknownError(f"Unknown user {name!r}. `cutcard user list` lists them.")


def local_user_named(home: Home, name: str) -> User:
    """Return a user who may be given a role, a password or a sign-in link."""
    if not (user := user_named(home, name)).is_local:
        raise InputError(
            f"{user.name} uses single sign-on. Their role comes from the provider, "
            "and they cannot have a password or a sign-in link."
        )
    return user


def add_user(home: Home, name: str, role: Role, by: str, password: str | None = None) -> User:
    name = read_name(name)
    hashed = None if password is None else _hash_password(password)
    row = {"name": name, "role": role, "zone": "UTC", "is_disabled": 0, "password": hashed}
    record_new_defaults(home, by)
    with home.private.transaction() as connection:
        if not home.private.insert_new(connection, tables.users, [row]):
            raise InputError(f"There is a user {name} already.")
        record_action(home, by, "user-added", name, role)
    return user_named(home, name)


def set_role(home: Home, name: str, role: Role, by: str) -> None:
    user = local_user_named(home, name)
    _update(home, user, {"role": role}, by=by, action="role-changed", detail=role)


def set_password(home: Home, name: str, password: str, by: str) -> None:
    """Set a user's password, which ends their sessions and voids their sign-in link."""
    user = local_user_named(home, name)
    values = {"password": _hash_password(password)}
    _update(home, user, values, by=by, action="password-set", sign_out=True)


def set_disabled(
    home: Home, name: str, is_disabled: bool, by: str, by_an_admin: bool = False
) -> None:
    """Disable or enable a user. Disabling ends their sessions and voids their sign-in link.

    With `by_an_admin`, refuse unless `by` is an enabled admin afterwards. So one is left.
    """
    action = "user-disabled" if is_disabled else "user-enabled"
    user, values = user_named(home, name), {"is_disabled": int(is_disabled)}
    _update(home, user, values, by=by, action=action, sign_out=is_disabled, by_an_admin=by_an_admin)


def set_zone(home: Home, name: str, zone: str) -> None:
    _update(home, user_named(home, name), {"zone": zone}, by=name, action="zone-set", detail=zone)


def _update(
    home: Home,
    user: User,
    values: dict[str, Any],
    *,
    by: str,
    action: str,
    detail: str | None = None,
    sign_out: bool = False,
    by_an_admin: bool = False,
) -> None:
    """Change a user's row. The change is undone if the audit log cannot record it."""
    name = user.name
    with home.private.transaction() as connection:
        connection.execute(tables.users.update().where(_columns.name == name).values(values))
        the_admin = SELECT_USERS.filter_by(name=by, role="admin", is_disabled=0)
        if by_an_admin and not connection.execute(the_admin).first():
            raise InputError(
                "You cannot disable yourself. Ask another admin."
                if name == by
                else "You are no longer an admin."
            )
        if sign_out:
            connection.execute(tables.passes.delete().where(tables.passes.c.user == name))
        record_action(home, by, action, name, detail)


def _hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise InputError(
            f"A password has {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters."
        )
    if not password.isprintable():
        raise InputError("A password cannot hold a character that could not be typed.")
    from werkzeug.security import generate_password_hash  # Slow to load, and seldom needed.

    return generate_password_hash(password, PASSWORD_HASHING)

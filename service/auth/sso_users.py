"""Sign in the users of single sign-on. An issuer and a subject identify each, and never a name."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from datetime import timedelta
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from domain.errors import CutcardError
from domain.streams import sso_actor, staff_stream
from journal.private import tables
from journal.private.tables import sso_aliases, sso_users
from service.auth import sessions
from service.auth.sso_settings import SsoSettings, claim_at
from service.auth.users import Role
from service.core.audit_log import record_action
from service.core.home import Home
from service.core.settings import record_new_defaults

# The provider is asked only at a sign-in, so this is how long a session can outlive its account.
SESSION_LIFETIME = timedelta(hours=1)
MAX_SUBJECT_LENGTH = 255
MAX_NAME_LENGTH = 50  # Without the prefix, and without a number that tells it from another's.
MAX_ALIAS_LENGTH = 320

_NAME_CLAIMS = "preferred_username", "email"


class SignInError(CutcardError):
    """Single sign-on has failed. The text may be shown to a stranger, and logged."""

    def __init__(self, message: str, user: str | None = None) -> None:
        super().__init__(message)
        self.user = user


class ProviderDownError(SignInError):
    """The provider cannot be reached, or does not answer as one."""


class Attempt(NamedTuple):
    """The secrets of one sign-in, which the browser keeps while it is at the provider."""

    state: str
    nonce: str
    verifier: str


class Identity(NamedTuple):
    issuer: str
    subject: str


def identities(home: Home, names: Collection[str] | None = None) -> dict[str, Identity]:
    """Return who each provider's user is there, by their name in Cutcard: all, or these."""
    query = select(sso_users)
    rows = home.private.select(query if names is None else query.where(sso_users.c.name.in_(names)))
    return {row.name: Identity(row.issuer, row.subject) for row in rows}


def sign_in(home: Home, settings: SsoSettings, claims: Mapping[str, Any]) -> str:
    """Sign in the person whom a checked ID token describes, and return the session's secret.

    They are added if they are new, and take the role that the token gives. Raises SignInError.
    """
    subject = claims["sub"]
    is_text = isinstance(subject, str) and subject.isprintable()
    if not (is_text and 0 < len(subject) <= MAX_SUBJECT_LENGTH):
        raise SignInError("The provider's ID token was refused: its subject is wrong or missing.")
    identity, role = Identity(settings.issuer, subject), settings.role_for(claims)
    if role is None:
        is_sent = claim_at(claims, settings.role_claim) is not None
        why = "has no value that gives one" if is_sent else "is not in the ID token"
        message = f"You have no role in Cutcard: the claim “{settings.role_claim}” {why}."
        name = _end_sessions(home, identity)
        raise SignInError(f"{message} Ask whoever manages your company's accounts.", name)
    if not (aliases := _aliases_in(claims)):
        raise SignInError(f"The provider's ID token has neither {' nor '.join(_NAME_CLAIMS)}.")
    with home.private.transaction() as connection:
        name = _name_of(connection, identity) or _add(home, connection, identity, aliases, role)
        is_them = tables.users.c.name == name
        known = connection.execute(select(tables.users).where(is_them)).one()
        if known.is_disabled:
            raise SignInError(f"The user {name} is disabled in Cutcard.", name)
        if known.role != role:
            connection.execute(tables.users.update().where(is_them).values(role=role))
            record_action(home, name, "role-changed", name, f"{role}, from the provider")
        rows = [{"user": name, "hash": hash_} for hash_ in set(map(sessions.hash_of, aliases))]
        home.private.insert_new(connection, sso_aliases, rows)
        record_action(home, name, "signed-in", detail="with single sign-on")
        secret = sessions.issue(connection, "sso-session", name, SESSION_LIFETIME)
    record_new_defaults(home, name)
    return secret


def _name_of(connection: Connection, identity: Identity) -> str | None:
    name: str | None = connection.scalar(select(sso_users.c.name).filter_by(**identity._asdict()))
    return name


def _end_sessions(home: Home, identity: Identity) -> str | None:
    """End a user's sessions, even if the audit log cannot record that. Return their name."""
    with home.private.transaction() as connection:
        if (name := _name_of(connection, identity)) is None:
            return None
        ended = connection.execute(tables.passes.delete().filter_by(user=name)).rowcount
    if ended:
        record_action(home, name, "signed-out", detail="the provider gave no role")
    return name


def _aliases_in(claims: Mapping[str, Any]) -> list[str]:
    """Return the user name and the e-mail address, in a form that ignores case and width."""
    texts = (claims.get(claim) for claim in _NAME_CLAIMS)
    cut = (text.strip()[:MAX_ALIAS_LENGTH] for text in texts if isinstance(text, str))
    return [unicodedata.normalize("NFKC", text).casefold() for text in cut if text]


def _add(
    home: Home, connection: Connection, identity: Identity, aliases: list[str], role: Role
) -> str:
    """Add a user, under a name that nobody has had."""
    wanted = sso_actor(next(filter(None, map(_plain_name, aliases)), "user"))
    is_alike = tables.users.c.name.startswith(wanted, autoescape=True)
    taken = set(connection.scalars(select(tables.users.c.name).where(is_alike)))
    candidates = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    # The journal also knows the names that a lost or restored private store has forgotten.
    name = next(
        each
        for each in candidates
        if each not in taken and not home.journal.version_of(staff_stream(each))
    )
    connection.execute(
        tables.users.insert().values(name=name, role=role, zone="UTC", is_disabled=0)
    )
    connection.execute(sso_users.insert().values(name=name, **identity._asdict()))
    record_action(home, name, "user-added", name, f"{role}, from {identity.issuer}")
    return name


def _plain_name(alias: str) -> str:
    """Keep the characters that a local name may have, without accents. That may leave none."""
    letters = unicodedata.normalize("NFKD", alias)
    unaccented = "".join(each for each in letters if not unicodedata.combining(each))
    return "-".join(re.findall("[a-z0-9._@-]+", unaccented)).lstrip("._@-")[:MAX_NAME_LENGTH]

"""Limit wrong passwords, for each name and each client address, across all of a home's servers.

An attempt is counted before its password is checked, and taken back if the password was right. So
guesses that arrive together cannot all find room under the limit.
"""

import hashlib
import secrets
from collections.abc import Callable
from datetime import timedelta
from ipaddress import IPv6Address, IPv6Network
from typing import TypeVar

from sqlalchemy import func, select

from domain.errors import CutcardError
from domain.times import to_microseconds
from journal.private.store import Query
from journal.private.tables import wrong_passwords
from service.auth import users
from service.auth.sessions import COOKIE_SECRET, cookie_secret
from service.core.home import Home, now

FAILURES_BY_NAME = 10
FAILURES_BY_ADDRESS = 30
WINDOW_MINUTES = 15

Outcome = TypeVar("Outcome")

_columns = wrong_passwords.c

# The hashes of names that this process has refused, by salt and name. Refusing them again is cheap.
_refused_names: dict[tuple[str, str], str] = {}
_MAX_REFUSED_NAMES = 10_000


class TooManyAttemptsError(CutcardError):
    """The name or the address has reached its limit, so the password was not checked."""

    def __init__(self) -> None:
        super().__init__(f"Too many wrong passwords. Try again in {WINDOW_MINUTES} minutes.")


def attempt(home: Home, name: str, address: str, check: Callable[[], Outcome]) -> Outcome:
    """Return what `check` says of a password. Anything false counts as a wrong password.

    Raises TooManyAttemptsError, without calling `check`, once a limit is reached.
    """
    id_, is_wrong = _count_attempt(home, name, address), False
    try:
        outcome = check()
        is_wrong = not outcome
        return outcome
    finally:
        if not is_wrong:
            with home.private.transaction() as connection:
                connection.execute(wrong_passwords.delete().where(_columns.id == id_))


def _count_attempt(home: Home, name: str, address: str) -> str:
    """Store an attempt and return its id. All expired ones are removed."""
    salt = home.private.setting(COOKIE_SECRET) or cookie_secret(home)
    typed, client = name.strip().lower()[:64], _client_at(address)
    name_hash = _refused_names.get((salt, typed))
    # Refuse early if possible, before the slow hash and without the store's lock.
    if any(is_reached for (is_reached,) in home.private.select(_limit_reached(name_hash, client))):
        raise TooManyAttemptsError
    id_, name_hash = secrets.token_hex(16), name_hash or _hash_name(salt, typed)
    expires_us = to_microseconds(now() + timedelta(minutes=WINDOW_MINUTES))
    with home.private.transaction() as connection:
        expired = _columns.expires_us <= to_microseconds(now())
        connection.execute(wrong_passwords.delete().where(expired))
        if connection.scalar(_limit_reached(name_hash, client)):
            if len(_refused_names) >= _MAX_REFUSED_NAMES:
                _refused_names.clear()
            _refused_names[salt, typed] = name_hash
            raise TooManyAttemptsError
        row = {"id": id_, "name_hash": name_hash, "address": client, "expires_us": expires_us}
        connection.execute(wrong_passwords.insert().values(row))
    return id_


def _limit_reached(name_hash: str | None, client: str) -> Query:
    """Return the query of whether the name or the client has reached its limit."""
    by_name = func.count().filter(_columns.name_hash == name_hash)
    by_client = func.count().filter(_columns.address == client)
    is_reached = (by_name >= FAILURES_BY_NAME) | (by_client >= FAILURES_BY_ADDRESS)
    return select(is_reached).where(_columns.expires_us > to_microseconds(now()))


def _client_at(address: str) -> str:
    """Return what an address counts as. One IPv6 client can choose any address of its /64."""
    if ":" not in address:
        return address
    return str(IPv6Address(address).ipv4_mapped or IPv6Network((address, 64), strict=False))


def _hash_name(salt: str, name: str) -> str:
    """Hash a typed name as slowly as a password, since it may be one, typed in the wrong field."""
    n, r, p = map(int, users.PASSWORD_HASHING.split(":")[1:])
    typed = name.encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=2**26, dklen=16).hex()

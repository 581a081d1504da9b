"""Limit wrong passwords, for each name and each client address, across all of a home's servers.

An attempt is counted before its password is checked, and taken back if the password was right. So
guesses that arrive together cannot all find room under the limit.
"""

import hashlib
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from sqlalchemy import ColumnElement, Executable, func, select

from domain.errors import CutcardError
from domain.times import to_microseconds
from journal.private.tables import wrong_passwords
from service.auth import users
from service.auth.sessions import COOKIE_SECRET, cookie_secret
from service.core.home import Home, now

FAILURES_BY_NAME = 10
FAILURES_BY_ADDRESS = 30
WINDOW_MINUTES = 15

Outcome = TypeVar("Outcome")

_columns = wrong_passwords.c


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
    from_address = _count_of(_columns.address == address)
    # An address at its limit costs the server no slow hash, and no turn at the lock.
    if any(count >= FAILURES_BY_ADDRESS for (count,) in home.private.select(from_address)):
        raise TooManyAttemptsError
    id_, name_hash = secrets.token_hex(16), _hash_name(home, name)
    with home.private.transaction() as connection:
        expired = _columns.expires_us <= to_microseconds(now())
        connection.execute(wrong_passwords.delete().where(expired))
        if connection.scalar(from_address) >= FAILURES_BY_ADDRESS:
            raise TooManyAttemptsError
        has_room = connection.scalar(_count_of(_columns.name_hash == name_hash)) < FAILURES_BY_NAME
        row = {
            "id": id_,
            # A refused attempt has cost a slow hash, so its address pays. The name waits no longer.
            "name_hash": name_hash if has_room else None,
            "address": address,
            "expires_us": to_microseconds(now() + timedelta(minutes=WINDOW_MINUTES)),
        }
        connection.execute(wrong_passwords.insert().values(row))
    if not has_room:
        raise TooManyAttemptsError
    return id_


def _count_of(is_match: ColumnElement[bool]) -> Executable:
    return select(func.count()).where(is_match, _columns.expires_us > to_microseconds(now()))


def _hash_name(home: Home, name: str) -> str:
    """Hash a typed name as slowly as a password, since it may be one, typed in the wrong field."""
    salt = home.private.setting(COOKIE_SECRET) or cookie_secret(home)
    n, r, p = map(int, users.PASSWORD_HASHING.split(":")[1:])
    typed = name.strip().lower()[:64].encode(errors="replace")
    return hashlib.scrypt(typed, salt=salt.encode(), n=n, r=r, p=p, maxmem=2**26, dklen=16).hex()

"""Keep the addresses that notices go to, and what each has been told, in the private store.

An address is one row of the settings. Its URL is a secret, so no message here quotes its input.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal, get_args

import msgspec
from msgspec import Struct
from sqlalchemy import Row, select

from domain.errors import InputError, UnknownError
from journal.private.store import PrivateStore
from journal.private.tables import settings
from service.auth import users
from service.core.audit_log import record_action
from service.core.home import Home, now

# The most urgent first, which is their order in a notice.
Kind = Literal["verify", "deadline", "fairness", "feed", "incident", "adjustment", "digest"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_ADDRESSES = 20
DAY = timedelta(days=1)

_PREFIX = "notice-address/"
_ALL = select(settings).where(settings.c.name.startswith(_PREFIX)).order_by(settings.c.name)


class Told(Struct, frozen=True, array_like=True):
    """What an address has been told about one matter."""

    marks: frozenset[str]  # The matter's marks at that time. Empty once it has cleared.
    times: tuple[datetime, ...]  # Of the last few notices about it.


class Failure(Struct, frozen=True):
    """A run of attempts that did not reach an address."""

    since: datetime
    last: datetime
    attempts: int
    cause: str  # In our own words, since a library's can hold the address.


class NoticeAddress(Struct, frozen=True):
    name: str
    url: str
    service: str  # Such as "E-Mail".
    kinds: tuple[Kind, ...]  # Those that it wants.
    digest_due: datetime
    told: dict[str, Told] = {}  # By the matter's key.
    deliveries: tuple[datetime, ...] = ()  # The times of the last few.
    failure: Failure | None = None
    claimed_at: datetime | None = None  # Set while a process is sending to it.

    def __repr__(self) -> str:
        return f"NoticeAddress({self.name!r})"


def read_name(text: str) -> str:
    try:
        return users.read_name(text)
    except InputError:  # Its message quotes the text, which may be the address itself.
        raise InputError(
            "Give the address a name of up to 64 of a-z, 0-9 and . _ @ -. The address itself is "
            "never an argument."
        ) from None


def addresses(private: PrivateStore) -> list[NoticeAddress]:
    return list(map(_from_row, private.select(_ALL)))


def address_named(private: PrivateStore, name: str) -> NoticeAddress:
    name = read_name(name)
    for row in private.select(_ALL.filter_by(name=_PREFIX + name)):
        return _from_row(row)
    raise _unknown(name)


def add(home: Home, name: str, url: str, service: str, kinds: Collection[Kind], by: str) -> None:
    """Add an address for these kinds of notice, or for all if none is given."""
    name = read_name(name)
    wanted = tuple(kind for kind in KINDS if kind in kinds or not kinds)
    address = NoticeAddress(name, url, service, wanted, digest_due=now() + DAY)
    with home.private.transaction() as connection:
        if not home.private.insert_new(connection, settings, [_to_row(address)]):
            raise InputError(f"There is an address {name} already. Remove it first.")
        if len(connection.execute(_ALL).all()) > MAX_ADDRESSES:
            raise InputError(f"A home can have at most {MAX_ADDRESSES} addresses.")
        detail = f"{service}, only {', '.join(wanted)}" if kinds else service
        record_action(home, by, "notice-address-added", name, detail)


def remove(home: Home, name: str, by: str) -> None:
    """Erase an address, even if the audit log cannot record that."""
    name = read_name(name)
    with home.private.transaction() as connection:
        if not connection.execute(settings.delete().filter_by(name=_PREFIX + name)).rowcount:
            raise _unknown(name)
    record_action(home, by, "notice-address-removed", name)


def swap(private: PrivateStore, old: NoticeAddress, new: NoticeAddress) -> bool:
    """Store `new` if what is stored is still `old`, and return whether it was."""
    name = _PREFIX + old.name
    with private.transaction() as connection:
        if list(map(_from_row, connection.execute(_ALL.filter_by(name=name)))) != [old]:
            return False
        connection.execute(settings.update().filter_by(name=name).values(_to_row(new)))
    return True


def _to_row(address: NoticeAddress) -> dict[str, str]:
    return {"name": _PREFIX + address.name, "value": msgspec.json.encode(address).decode()}


def _from_row(row: Row[*tuple[str, ...]]) -> NoticeAddress:
    """Read a row. A damaged one gives an address that fails, so that the others go on."""
    try:
        return msgspec.json.decode(row.value, type=NoticeAddress)
    except msgspec.DecodeError:
        long_ago = datetime.fromisoformat("1970-01-01T00:00Z")
        return NoticeAddress(row.name.removeprefix(_PREFIX), "", "damaged", KINDS, long_ago)


def _unknown(name: str) -> UnknownError:
    return UnknownError(f"Unknown address {name!r}. `cutcard notify list` lists them.")

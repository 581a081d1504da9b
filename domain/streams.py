"""The names of streams, an event's place in one, and how a stream becomes an aggregate."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, Literal, TypeVar

from msgspec import Struct

from domain.events import Book, Event

DEFAULT_SOURCE = "default"
TABLE_SOURCE = "cutcard"

RoundKey = tuple[str, str]  # A round's source and id.

HOME_STREAM = "home"
ACCEPTANCE_PREFIX = "acceptance/"
ADJUSTMENT_PREFIX = "adjustment/"
ALARM_PREFIX = "alarm/"
CASE_PREFIX = "case/"
COVERAGE_PREFIX = "coverage/"
DISPUTE_PREFIX = "dispute/"
FILING_PREFIX = "filing/"
GAME_PREFIX = "game/"
IMPORT_PREFIX = "import/"
RETRACTION_PREFIX = "retraction/"
ROUND_PREFIX = "round/"
SHOE_PREFIX = "shoe/"
SOURCE_PREFIX = "source/"
TABLE_PREFIX = "table/"
TRANSACTION_PREFIX = "transaction/"
WRITE_OFF_PREFIX = "write-off/"


class Entry(Struct, frozen=True, gc=False):
    """An event with its stream and version: what `eventsourcing` calls a domain event."""

    originator_id: str
    originator_version: int
    event: Event


class Placed(Struct, frozen=True, gc=False):
    """An event with its position in the journal, which orders it against other streams.

    It unpacks like a pair. A NamedTuple takes longer to make, and the garbage collector would
    track one for every event.
    """

    position: int
    event: Event

    def __iter__(self) -> Iterator[Any]:
        return iter((self.position, self.event))


def placed_from(position: int, events: Iterable[Event]) -> list[Placed]:
    """Number consecutive events from `position`."""
    return list(map(Placed, count(position), events))


def entries(stream: str, events: Iterable[Event], after: int = 0) -> list[Entry]:
    """Make the entries that add these events to a stream whose last version is `after`."""
    return [Entry(stream, version, event) for version, event in enumerate(events, after + 1)]


Aggregate = TypeVar("Aggregate")


def aggregate_projector(
    mutator: Callable[[Entry, Aggregate | None], Aggregate],
) -> Callable[[Aggregate | None, Iterable[Entry]], Aggregate | None]:
    """Turn a mutator function into the `projector_func` that a repository's `get` takes."""

    def project(aggregate: Aggregate | None, history: Iterable[Entry]) -> Aggregate | None:
        for entry in history:
            aggregate = mutator(entry, aggregate)
        return aggregate

    return project


# Free text comes last in each name, and a source holds no slash, so nothing needs escaping.


def round_stream(source: str, round_id: str, version: int = 1) -> str:
    """Name the stream of one version of a round. A source may send an id with other content."""
    return f"{ROUND_PREFIX}{source}/{version}/{round_id}"


def round_version_number(stream: str) -> int:
    """Return which version of its round a stream holds, counting from 1."""
    return int(stream.split("/")[2])


def round_key_of(stream: str) -> RoundKey:
    """Return the source and id of the round that a stream holds a version of."""
    _, source, _, round_id = stream.split("/", 3)
    return source, round_id


def shoe_stream(shoe: str) -> str:
    return f"{SHOE_PREFIX}{shoe}"


def seed_stream(commitment: str) -> str:
    return f"seed/{commitment}"


def table_stream(table: str) -> str:
    return f"{TABLE_PREFIX}{table}"


def game_stream(game: str) -> str:
    return f"{GAME_PREFIX}{game}"


def seat_stream(user: str, game: str) -> str:
    return f"seat/{user}/{game}"


def account_stream(book: Book, currency: str, player: str) -> str:
    return f"account/{book}/{currency}/{player}"


def ruleset_stream(digest: str) -> str:
    return f"ruleset/{digest}"


def import_stream(import_id: str) -> str:
    return f"{IMPORT_PREFIX}{import_id}"


def retraction_stream(import_id: str) -> str:
    """Name the stream of an import's retraction.

    The import's own stream will not do: it may still be growing, and is part of no evidence.
    """
    return f"{RETRACTION_PREFIX}{import_id}"


def transaction_stream(source: str, type_: str, transaction: str) -> str:
    return f"{TRANSACTION_PREFIX}{source}/{type_}/{transaction}"


def rejection_stream(source: str, round_id: str) -> str:
    return f"rejection/{source}/{round_id}"


def coverage_stream(source: str) -> str:
    return f"{COVERAGE_PREFIX}{source}"


def source_stream(name: str) -> str:
    return f"{SOURCE_PREFIX}{name}"


def totals_stream(source: str, digest: str) -> str:
    """Name the stream of the control totals whose period, currency and table have this digest."""
    return f"totals/{source}/{digest}"


def balance_stream(digest: str) -> str:
    return f"balance/{digest}"


def file_stream(sha256: str) -> str:
    return f"file/{sha256}"


def feed_check_stream(source: str, check: str) -> str:
    return f"feed/{source}/{check}"


def filing_stream(filing: str) -> str:
    return f"{FILING_PREFIX}{filing}"


def setting_stream(name: str) -> str:
    return f"setting/{name}"


def staff_stream(name: str) -> str:
    return f"staff/{name}"


def mark_stream(player: str) -> str:
    return f"test-account/{player}"


def dispute_stream(dispute: str) -> str:
    return f"{DISPUTE_PREFIX}{dispute}"


def case_stream(kind: Literal["incident", "alarm"], id_: str) -> str:
    return f"{CASE_PREFIX}{kind}/{id_}"


def alarm_stream(alarm: str) -> str:
    return f"{ALARM_PREFIX}{alarm}"


def adjustment_stream(adjustment: str) -> str:
    return f"{ADJUSTMENT_PREFIX}{adjustment}"


def acceptance_stream(acceptance: str) -> str:
    return f"{ACCEPTANCE_PREFIX}{acceptance}"


def write_off_stream(write_off: str) -> str:
    return f"{WRITE_OFF_PREFIX}{write_off}"


# An event's `by` is a local user's name, which holds no colon, or is made by one of these.


def shell_actor(account: str) -> str:
    return f"shell:{account}"


def inbox_actor(account: str) -> str:
    """Return the name of a watcher, which imports files that its account's user never chose."""
    return f"inbox:{account}"


def token_actor(name: str) -> str:
    return f"token:{name}"


def sso_actor(name: str) -> str:
    """Return the name of a user who comes from a provider of single sign-on."""
    return f"sso:{name}"


def is_sso_actor(by: str) -> bool:
    return by.startswith("sso:")


def is_token_actor(by: str) -> bool:
    return by.startswith("token:")

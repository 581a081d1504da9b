"""The owner and the notes of a case, which is an incident or a fairness alarm."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import NamedTuple

from domain.casework.dispute import MAX_NOTES
from domain.casework.events import CaseAssigned, CaseNoted
from domain.errors import InputError
from domain.events import Event
from domain.streams import entries
from journal import free_text
from service.auth import users
from service.core.free_text import read_free_text, read_id, require_same_content
from service.core.home import Home, now
from service.core.retry import retry_if_stale


class Note(NamedTuple):
    by: str
    at: datetime
    text: str | None  # None if it has been erased, or is not the text that was sealed.


class Case(NamedTuple):
    owner: str | None
    notes: list[Note]  # The earliest first.


def read_case(home: Home, stream: str) -> Case:
    """Return a case's owner and notes. Other events in its stream are passed over."""
    events = home.journal.read(stream)
    notes = [
        Note(noted.by, noted.at, free_text.text_of(home.private, noted.note))
        for noted in _notes_in(events).values()
    ]
    return Case(_owner_in(events), notes)


def possible_owners(home: Home) -> list[str]:
    """Name the users who may own a case or a dispute."""
    return [user.name for user in users.users(home) if _may_own(user)]


def read_owner(home: Home, name: str, of: str) -> str:
    """Return the user's name as it is stored. Refuse one who may not own `of`, such as "cases"."""
    user = users.user_named(home, name)
    if not _may_own(user):
        raise InputError(f"{user.name} may not work on {of}, and so cannot own one.")
    return user.name


def assign(home: Home, stream: str, owner: str, by: str) -> None:
    """Give a case an owner. The caller checks that there is such a case."""
    owner = read_owner(home, owner, "cases")

    def attempt() -> None:
        events = home.journal.read(stream)
        if _owner_in(events) != owner:
            home.journal.save(*entries(stream, [CaseAssigned(by, now(), owner)], len(events)))

    retry_if_stale(attempt)


def add_note(
    home: Home, stream: str, key: str, text: str, by: str, players: Collection[str] = ()
) -> None:
    """Add a note. A retry with the same `key` does nothing. The caller checks the case is there.

    Erasing the free text about any of `players` erases the note.
    """
    key, words = read_id(key, "N"), read_free_text(text, "A note")

    def attempt() -> None:
        events = home.journal.read(stream)
        notes = _notes_in(events)
        if first := notes.get(key):
            require_same_content(home, first.note, words, first.by == by)
            return
        if len(notes) >= MAX_NOTES:
            raise InputError(f"Cannot add a note: a case takes up to {MAX_NOTES}.")
        free_text.keep(home.private, words, players)
        home.journal.save(*entries(stream, [CaseNoted(by, now(), key, words.hash)], len(events)))

    retry_if_stale(attempt)


def _may_own(user: users.User) -> bool:
    return user.may("analyst") and not user.is_disabled


def _owner_in(events: list[Event]) -> str | None:
    return next((each.owner for each in reversed(events) if isinstance(each, CaseAssigned)), None)


def _notes_in(events: Iterable[Event]) -> dict[str, CaseNoted]:
    return {event.key: event for event in events if isinstance(event, CaseNoted)}

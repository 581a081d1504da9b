"""Work on an incident as a case: its owner and notes, its dates, and telling the regulator."""

from collections.abc import Callable
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from domain.casework.events import (
    IncidentRescheduled,
    IncidentTakenUp,
    RegulatorNotTold,
    RegulatorTold,
)
from domain.casework.incident import Answer, Notification, case_file_of
from domain.errors import InputError
from domain.streams import case_stream, entries
from domain.times import time_in_words
from journal import free_text
from journal.free_text import FreeText
from journal.journal import StaleWriteError
from projections.findings.incidents import incident, players_in
from service.casework import cases
from service.casework.incident_cases import IncidentCase, case_of
from service.core.free_text import is_same_text, read_free_text
from service.core.home import Home, now
from service.core.reasons import read_reference
from service.core.retry import retry_if_stale

MAX_TURNS = 2_000  # Answers and changes of dates, in one case.

_Turn = Answer | IncidentRescheduled


def assign(home: Home, id_: str, owner: str, by: str) -> None:
    with home.views.current() as connection:
        taking_up = _taking_up(connection, case_of(home.journal, connection, id_, now()), by)
    cases.assign(home, case_stream("incident", id_), owner, by)
    _take_up(home, id_, taking_up)


def add_note(home: Home, id_: str, key: str, text: str, by: str) -> None:
    """Add a note. A retry with the same `key` does nothing."""
    with home.views.current() as connection:
        taking_up = _taking_up(connection, case_of(home.journal, connection, id_, now()), by)
        players = sole_player(connection, id_)
    cases.add_note(home, case_stream("incident", id_), key, text, by, players)
    _take_up(home, id_, taking_up)


def reschedule(
    home: Home,
    id_: str,
    number: int,
    turns: int,
    detected_at: datetime | None,
    deadline: datetime | None,
    by: str,
) -> None:
    """Set when staff knew, or a deadline, for notification `number`. None leaves it to Cutcard."""

    def make(notification: Notification) -> _Turn:
        if detected_at and detected_at > notification.found_at:
            raise InputError(
                f"Cutcard detected it at {time_in_words(notification.found_at)}, so only an "
                "earlier time can be set. To allow more time, set the deadline."
            )
        if deadline and deadline < (detected_at or notification.found_at):
            raise InputError("The deadline cannot be before the detection.")
        return IncidentRescheduled(by, now(), number, detected_at, deadline)

    _record(home, id_, number, turns, by, make)


def record_telling(
    home: Home, id_: str, number: int, turns: int, told_at: datetime, reference: str, by: str
) -> None:
    """Record when the regulator was told, or correct the answer to notification `number`."""
    reference = read_reference(reference, required=True)
    if told_at > now():
        raise InputError("That time is in the future. Record it once the regulator has been told.")

    def make(notification: Notification) -> _Turn:
        return RegulatorTold(by, now(), number, notification.found_at, told_at, reference)

    _record(home, id_, number, turns, by, make)


def record_no_need(home: Home, id_: str, number: int, turns: int, reason: str, by: str) -> None:
    """Record why the regulator need not be told, or correct the answer to that."""
    words = read_free_text(reason, "The reason")

    def make(notification: Notification) -> _Turn:
        return RegulatorNotTold(by, now(), number, notification.found_at, words.hash)

    _record(home, id_, number, turns, by, make, words)


def sole_player(connection: Connection, id_: str) -> list[str]:
    """Return the incident's player, if it has only one. Text about several is nobody's to erase."""
    first = players_in(connection, id_, 1)
    return [first[0][0]] if first and incident(connection, id_).players == 1 else []


def _record(
    home: Home,
    id_: str,
    number: int,
    turns: int,
    by: str,
    make: Callable[[Notification], _Turn],
    words: FreeText | None = None,
) -> None:
    """Save the event that `make` returns for notification `number`. A retry does nothing.

    `turns` is how many answers and changes of dates the case had when the page was loaded.
    """
    stream = case_stream("incident", id_)

    def attempt() -> None:
        with home.views.current() as connection:
            case = case_of(home.journal, connection, id_, now())
            taking_up, players = _taking_up(connection, case, by), sole_player(connection, id_)
        history = home.journal.read(stream)
        if case_file_of(history) != case.file:
            raise StaleWriteError
        if not case.notifications:
            raise InputError("An incident in play money has no deadline for the regulator.")
        if not 0 < number <= len(case.notifications):
            raise InputError("The findings that this form was for have gone. Load the page again.")
        event = make(case.notifications[number - 1])
        if since := case.file.turns[turns:]:
            if len(since) > 1 or not _is_same(home, since[0], event, words):
                raise InputError(f"Since that page was loaded, {since[-1].by} has changed this.")
            return
        if len(case.file.turns) >= MAX_TURNS:
            raise InputError(f"A case takes up to {MAX_TURNS:,} answers and changes of dates.")
        if words:
            free_text.keep(home.private, words, players)
        home.journal.save(*entries(stream, [*taking_up, event], len(history)))

    retry_if_stale(attempt)


def _is_same(home: Home, recorded: _Turn, event: _Turn, words: FreeText | None) -> bool:
    if words and isinstance(recorded, RegulatorNotTold) and isinstance(event, RegulatorNotTold):
        if not is_same_text(home, recorded.reason, words):
            return False
        event = replace(event, reason=recorded.reason)
    return replace(event, at=recorded.at) == recorded


def _taking_up(connection: Connection, case: IncidentCase, by: str) -> list[IncidentTakenUp]:
    """Return the event that says what the incident is, unless its case has one.

    With it, the case stays on record even if all its findings are retracted.
    """
    if case.file.taken_up:
        return []
    found = incident(connection, case.id)
    return [IncidentTakenUp(by, now(), found.title, found.source, found.book, case.found_at)]


def _take_up(home: Home, id_: str, taking_up: list[IncidentTakenUp]) -> None:
    def attempt() -> None:
        history = home.journal.read(stream := case_stream("incident", id_))
        if not case_file_of(history).taken_up:
            home.journal.save(*entries(stream, taking_up, len(history)))

    retry_if_stale(attempt)

"""Work a fairness alarm: give it an owner and notes, and have two people close it.

Each function takes the id of the table's tests, and that of the alarm. So a form from before a
closing cannot act on the table's next alarm.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection

from domain.casework.events import AlarmClosed, AlarmClosingDeclined, AlarmClosingProposed
from domain.errors import InputError, UnknownError
from domain.events import ImportRetracted, VersionAccepted
from domain.streams import case_stream
from domain.times import format_time
from journal import free_text
from projections.fairness.alarms import (
    AlarmRecord,
    alarm_ids,
    alarm_json,
    alarm_records,
    alarming_tests,
    load_alarm,
    raised_at,
)
from projections.fairness.queries import FairnessScope, scope_by_id
from projections.runner.views import position_of
from service.auth.two_people import require_two_people
from service.casework import cases
from service.core.free_text import is_same_text, read_free_text, read_id, require_same_content
from service.core.home import Home, now
from service.core.retry import retry_if_stale

# These can give a table another share of the risk, and a closing names the one that is spent. New
# rounds hold nothing up: they go to the tests that start afresh.
_RENUMBERING = (ImportRetracted, VersionAccepted)


class AlarmCase(NamedTuple):
    """An alarm with what people wrote about it."""

    record: AlarmRecord
    case: cases.Case
    reason: str | None  # Of `record.proposed`.


def alarm_cases(home: Home, connection: Connection, scope: FairnessScope) -> list[AlarmCase]:
    """Return a table's alarms, the latest first."""
    return [
        AlarmCase(
            record,
            cases.read_case(home, case_stream("alarm", record.alarm.id)),
            free_text.text_of(home.private, made.reason) if (made := record.proposed) else None,
        )
        for record in alarm_records(connection, home.journal, scope)
    ]


def awaiting_approval(
    home: Home, connection: Connection, scopes: Iterable[FairnessScope]
) -> set[int]:
    """Return the ids of those tables whose alarm someone has proposed to close."""
    records = (each for scope in scopes for each in alarm_records(connection, home.journal, scope))
    return {record.scope.id for record in records if record.state == "proposed"}


def alarm_case_json(worked: AlarmCase) -> dict[str, Any]:
    notes = [
        {"by": note.by, "at": format_time(note.at), "text": note.text} for note in worked.case.notes
    ]
    written = {"reason": worked.reason, "owner": worked.case.owner, "notes": notes}
    return alarm_json(worked.record) | written


def assign(home: Home, table: int, id_: str, owner: str, by: str) -> None:
    cases.assign(home, _case_stream(home, table, id_), owner, by)


def add_note(home: Home, table: int, id_: str, key: str, text: str, by: str) -> None:
    cases.add_note(home, _case_stream(home, table, id_), key, text, by)


def propose_closing(
    home: Home, table: int, id_: str, key: str, *, shown: int, reason: str, by: str
) -> None:
    """Propose to close an alarm. A retry with the same `key` does nothing.

    `shown` is how many tests had an alarm on the page, so that the reason is for all of them.
    """
    key, words = read_id(key, "P"), read_free_text(reason, "The reason")

    def attempt() -> None:
        with home.views.current() as connection:
            raised = raised_at(_scope_of(home, connection, table, id_))
        alarm = load_alarm(home.journal, id_)
        if first := alarm.proposal(key):
            require_same_content(home, first.made.reason, words, first.made.by == by)
            return
        proposal = alarm.propose(AlarmClosingProposed(by, now(), key, words.hash, raised))
        if len(raised) > shown:
            raise InputError("More tests have an alarm now. Look at them first.")
        free_text.keep(home.private, words, ())
        home.journal.save(*proposal)

    retry_if_stale(attempt)


def approve_closing(home: Home, table: int, id_: str, key: str, by: str) -> bool:
    """Close an alarm, as the proposal with this key asks. Return False if that was done already."""

    def attempt() -> bool:
        with home.views.current() as connection:
            scope, seen = _scope_of(home, connection, table, id_), position_of(connection)
            tests = alarming_tests(connection, scope)
        closed = AlarmClosed(
            by=by,
            at=now(),
            book=scope.book,
            source=scope.source,
            table=scope.table,
            ruleset=scope.digest,
            number=scope.number,
            tested_to=seen,
            rounds=scope.results.rounds,
            tests=tests,
        )
        alarm = load_alarm(home.journal, id_)
        closing = alarm.approve(key, closed, raised_at(scope))
        require_two_people(home, alarm.proposals[-1].made.by, by)
        home.journal.save(*closing, after=seen, conflicts_with=_RENUMBERING)
        return bool(closing)

    return retry_if_stale(attempt)


def decline_closing(home: Home, id_: str, key: str, reason: str, by: str) -> None:
    """Decline a proposal. A retry by the same person with the same reason does nothing."""
    words = read_free_text(reason, "The reason")

    def attempt() -> None:
        alarm = load_alarm(home.journal, id_)
        answer = proposal.answer if (proposal := alarm.proposal(key)) else None
        if (
            isinstance(answer, AlarmClosingDeclined)
            and answer.by == by
            and is_same_text(home, answer.reason, words)
        ):
            return
        declined = alarm.decline(key, AlarmClosingDeclined(by, now(), words.hash))
        free_text.keep(home.private, words, ())
        home.journal.save(*declined)

    retry_if_stale(attempt)


def _scope_of(home: Home, connection: Connection, table: int, id_: str) -> FairnessScope:
    """Return the table's tests, if the id is that of one of its alarms."""
    scope = scope_by_id(connection, home.journal, table)
    if id_ not in alarm_ids(scope):
        raise UnknownError(f"This table has no alarm {id_!r:.40}.")
    return scope


def _case_stream(home: Home, table: int, id_: str) -> str:
    """Return the stream of the owner and the notes of an alarm that is open or closed."""
    with home.views.current() as connection:
        scope = _scope_of(home, connection, table, id_)
    if id_ == alarm_ids(scope)[-1] and not raised_at(scope):
        raise InputError("The table has no alarm now.")
    return case_stream("alarm", id_)

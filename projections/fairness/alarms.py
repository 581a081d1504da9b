"""Read a table's alarms as cases: the one that is open, and those that were closed.

A closed alarm comes from its event alone, so no correction or later release changes it.
"""

import hashlib
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from domain.casework.alarm import Alarm, alarm_from
from domain.casework.events import AlarmClosingProposed, TestedAlarm
from domain.streams import alarm_stream
from domain.times import format_time
from journal.reader import Reader
from projections.db.columns import as_json
from projections.fairness import queries
from projections.fairness.queries import FairnessScope
from replay.fairness.advice import what_to_check
from replay.fairness.catalogue import IMPOSSIBLE


class AlarmRecord(NamedTuple):
    """One alarm of a table: all the tests that alarmed between two restarts."""

    scope: FairnessScope
    alarm: Alarm
    rounds: int  # That its tests have taken.
    tests: tuple[TestedAlarm, ...]

    @property
    def proposed(self) -> AlarmClosingProposed | None:
        """The proposal that was approved, or that waits for approval."""
        alarm = self.alarm
        return alarm.proposals[-1].made if alarm.closed else alarm.waiting(raised_at(self.scope))

    @property
    def state(self) -> Literal["open", "proposed", "closed"]:
        return "closed" if self.alarm.closed else "proposed" if self.proposed else "open"

    @property
    def check_next(self) -> list[str]:
        return [] if self.alarm.closed else what_to_check(each.test for each in self.tests)


def alarm_ids(scope: FairnessScope) -> list[str]:
    """Return the ids of a table's closed alarms in order, and then that of its next or open one."""
    subject = scope.book, scope.source, scope.table, scope.digest
    names = (as_json((*subject, closed)).encode() for closed in range(len(scope.closings) + 1))
    return [f"AL-{hashlib.sha256(name).hexdigest()[:16]}" for name in names]


def load_alarm(journal: Reader, id_: str) -> Alarm:
    return alarm_from(id_, journal.read(alarm_stream(id_)))


def raised_at(scope: FairnessScope) -> dict[str, str]:
    """Return by test with an alarm the round at which it first had one."""
    first = scope.results.first_impossible
    return scope.results.raised | ({} if first is None else {IMPOSSIBLE: first})


def alarming_tests(connection: Connection, scope: FairnessScope) -> tuple[TestedAlarm, ...]:
    """Return the tests that have an alarm now, as a closing records them."""
    return tuple(
        TestedAlarm(
            test=result.count.test,
            title=result.title,
            p=result.p or 0.0,
            message=result.message(),
            first_round=result.first_round,
            last_round=result.episode.last.round if result.episode else None,
        )
        for result in queries.alarms(connection, scope)
    )


def alarm_records(
    connection: Connection, journal: Reader, scope: FairnessScope
) -> list[AlarmRecord]:
    """Return a table's alarms, the latest first."""
    *closed_ids, open_id = alarm_ids(scope)
    tests, records = alarming_tests(connection, scope), []
    for id_ in [open_id] * bool(tests) + closed_ids[::-1]:
        alarm = load_alarm(journal, id_)
        if closed := alarm.closed:
            records.append(AlarmRecord(scope, alarm, closed.rounds, closed.tests))
        else:
            records.append(AlarmRecord(scope, alarm, scope.results.rounds, tests))
    return records


def alarm_json(record: AlarmRecord) -> dict[str, Any]:
    """Return what the journal holds of an alarm. That leaves out free text, which can be erased."""
    proposed, closed = record.proposed, record.alarm.closed
    return {
        "id": record.alarm.id,
        "state": record.state,
        **queries.scope_json(record.scope),
        "rounds": record.rounds,
        "tests": [_test_json(each) for each in record.tests],
        "check_next": record.check_next,
        "proposed_by": proposed and proposed.by,
        "proposed_at": proposed and format_time(proposed.at),
        "closed_by": closed and closed.by,
        "closed_at": closed and format_time(closed.at),
    }


def _test_json(tested: TestedAlarm) -> dict[str, Any]:
    return {
        "test": tested.test,
        "p": tested.p,
        "message": tested.message,
        "first_round": tested.first_round,
        "last_round": tested.last_round,
    }

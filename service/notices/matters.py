"""Work out what is worth a notice in a home now. Each such thing is a *matter*, with a stable key.

No line may hold a player's id or words, a file's name, or the text of a problem, which can quote
all of those. Whatever comes from a file goes through `plain`.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from sqlalchemy import Connection

from domain.errors import UnavailableError
from domain.times import time_in_words
from domain.words import counted, first_few
from projections.adjustments.queries import waiting_adjustments
from projections.cases.queries import latest_write_offs
from projections.disputes.queries import near_their_deadline
from projections.fairness import queries as fairness
from projections.queries.unresolved_incidents import UnresolvedIncident, unresolved_incidents
from projections.rounds.counts import rounds_by
from service.casework.incident_cases import waiting_cases
from service.core.home import Home, open_home
from service.feeds.checks import feed_checks
from service.integrity.last_check import Checks
from service.notices.addresses import Kind
from service.reports.overview import NEAR_ACKNOWLEDGEMENT, NEAR_DECISION

UNPAID_TOO_LONG = timedelta(days=3)  # Time for a payment, and for the statement that shows it.
MAX_NAME_LENGTH = 60

_FEED_FAILURES = {
    "totals": "the supplier's totals differ from our records",
    "sequence": "round numbers or nonces are missing",
    "balance": "a running balance differs from the statement's rows",
    "overdrawn": "a bet was larger than the balance before it",
    "arrival": "a file that was due has not come",
    "rejected": "a file or some rows could not be read",
}
_ONE_MARK = frozenset({""})
# Letters and digits, and signs that no service reads as markup, a mention or a link.
_NOT_PLAIN = re.compile(r"(?!\w|[ ,'+%()/·-]|(?<=\d):\d).|(?<![^\W_])_|_(?![^\W_])", re.DOTALL)


class Matter(NamedTuple):
    kind: Kind
    key: str  # The same for as long as it is the same matter.
    line: str
    page: str  # Its path in the dashboard.
    marks: frozenset[str] = _ONE_MARK  # One for each of its problems. A new one is told again.
    is_play: bool = False


@dataclass
class Survey:
    """What a home holds at one moment."""

    at: datetime
    checks: Checks
    matters: list[Matter] = field(default_factory=list)
    error: Exception | None = None  # What kept the home from being read, and matters from showing.
    is_sandbox: bool = False
    play_matters: int = 0  # Those of play money, which get no notice outside a sandbox.
    verdicts: Counter[str] = field(default_factory=Counter)  # Of the real-money rounds.
    checkpoint: str | None = None  # None unless the home can be read, and has failed no check.

    @property
    def is_unavailable(self) -> bool:
        """Whether a store was only locked or out of reach, which says nothing about the home."""
        return isinstance(self.error, UnavailableError)


def survey(home_path: Path, checks: Checks, at: datetime) -> Survey:
    """Look at a home. One that cannot be opened or read is itself a matter."""
    found = Survey(at, checks)
    if failed := checks.failed:
        line = (
            f"The home is NOT intact: verify failed at {time_in_words(failed.at)}. "
            "Run cutcard verify to see why."
        )
        found.matters.append(Matter("verify", "verify", line, "/", _marks(failed.problems)))
    try:
        with open_home(home_path) as home:
            _read_home(home, found)
    except Exception as error:  # Damage can take any form, and the failed check must be told.
        found.error = error
        if not (found.is_unavailable or failed):
            line = (
                "The journal or its views cannot be read, so other notices may be missing. "
                "Run cutcard verify to see whether the home is damaged."
            )
            found.matters.append(Matter("verify", "unreadable", line, "/"))
    return found


def plain(text: str, most: int = MAX_NAME_LENGTH) -> str:
    """Return a name in a form that cannot be markup, a mention, a link or a second line."""
    shown = _NOT_PLAIN.sub("?", text[:most].replace(".", "·"))
    return shown + "…" * (len(text) > most)


def _read_home(home: Home, found: Survey) -> None:
    found.is_sandbox = home.is_sandbox
    with home.views.current() as connection:
        for matter in (
            *_deadlines(connection, found.at),
            *_regulator_deadlines(home, connection, found.at),
            *_alarms(home, connection),
            *_failed_feeds(home, connection, found.at),
            *map(_incident, unresolved_incidents(connection)),
            *_adjustments(connection, found.at),
            *_write_offs(connection),
        ):
            if matter.is_play and not found.is_sandbox:
                found.play_matters += 1
            else:
                found.matters.append(matter)
        found.verdicts = rounds_by(connection, "verdict", book="real")
    if not found.checks.failed:
        found.checkpoint = home.journal.seal().signed


def _deadlines(connection: Connection, at: datetime) -> Iterator[Matter]:
    acknowledge_by, decide_by = at + NEAR_ACKNOWLEDGEMENT, at + NEAR_DECISION
    for dispute in near_their_deadline(connection, acknowledge_by, decide_by):
        near = {}
        if dispute.status == "new" and dispute.acknowledge_by <= acknowledge_by:
            near["acknowledged"] = dispute.acknowledge_by
        if dispute.decide_by <= decide_by:
            near["decided"] = dispute.decide_by
        page = f"/disputes/{quote(dispute.id, safe='')}"
        for step, deadline in near.items():
            stage = "is overdue: it had to be" if deadline <= at else "has to be"
            line = f"Dispute {plain(dispute.id)} {stage} {step} by {time_in_words(deadline)}."
            yield Matter("deadline", f"deadline/{step}/{dispute.id}", line, page, _marks([line]))


def _regulator_deadlines(home: Home, connection: Connection, at: datetime) -> Iterator[Matter]:
    for case, notification in waiting_cases(home.journal, connection, at, only_near=True):
        number, deadline = notification.number, notification.deadline
        stage = "is overdue: the regulator had" if deadline < at else "is due: the regulator has"
        of_what = " of its further findings" if number > 1 else ""
        line = f"Incident {case.id} {stage} to be told{of_what} by {time_in_words(deadline)}."
        key = f"deadline/regulator/{case.id}/{number}"
        yield Matter("deadline", key, line, f"/incidents/{case.id}", _marks([line]))


def _alarms(home: Home, connection: Connection) -> Iterator[Matter]:
    """Yield a matter for each table and ruleset with an alarm, with a mark for each test."""
    for scope in fairness.scopes(connection, home.journal, only_alarms=True):
        alarms = fairness.alarms(connection, scope)
        is_play = scope.book == "play"
        where = _place(scope.source, scope.table, scope.rules.name, is_play)
        line = (
            f"Fairness alarm ({where}): {first_few([plain(alarm.title) for alarm in alarms], 3)}. "
            "It is evidence to look into, and not a finding."
        )
        key = f"fairness/{_digest(repr((scope.book, scope.source, scope.table, scope.digest)))}"
        if scope.closings:  # An alarm after a closing is another matter.
            key += f"/{len(scope.closings)}"
        marks = _marks(alarm.count.test for alarm in alarms)
        yield Matter("fairness", key, line, f"/fairness/{scope.id}", marks, is_play)


def _failed_feeds(home: Home, connection: Connection, at: datetime) -> Iterator[Matter]:
    for check in feed_checks(home, connection, at):
        if check.fails:
            count = "over " * check.has_more + counted(len(check.problems), "open problem")
            meaning = _FEED_FAILURES["overdrawn" if check.state == "overdrawn" else check.check]
            line = (
                f"Feed check failed (source {plain(check.source)}, {check.check}): "
                f"{meaning}, with {count}. "
                "The Import page and cutcard feeds have the details."
            )
            key = f"feed/{check.check}/{check.state}/{check.source}"
            marks = _marks(problem.id for problem in check.problems)
            yield Matter("feed", key, line, "/imports#feeds", marks)


def _incident(incident: UnresolvedIncident) -> Matter:
    is_play = incident.book == "play"
    where = _place(incident.source, None, incident.ruleset, is_play)
    owed = [
        f"{currency.format(amount)} {plain(currency.code)}" for currency, amount in incident.owed
    ]
    line = (
        f"Incident {incident.id} ({where}): {plain(incident.title, 2 * MAX_NAME_LENGTH)}. "
        f"{counted(incident.findings, 'unresolved finding')} so far"
        f"{f', with {first_few(owed, 3)} underpaid' if owed else ''}."
    )
    page = f"/incidents/{incident.id}"
    return Matter("incident", f"incident/{incident.id}", line, page, is_play=is_play)


def _adjustments(connection: Connection, at: datetime) -> Iterator[Matter]:
    for id_, lines, approved_at in waiting_adjustments(connection, at - UNPAID_TOO_LONG):
        waits = "waits for approval"
        if approved_at:
            waits = f"waits for the wallet, though it was approved at {time_in_words(approved_at)}"
        line = f"Adjustment {plain(id_)}, of {counted(lines, 'line')}, {waits}."
        page = f"/adjustments/{quote(id_, safe='')}"
        yield Matter("adjustment", f"adjustment/{id_}", line, page, _marks([waits]))


def _write_offs(connection: Connection) -> Iterator[Matter]:
    for write_off in reversed(latest_write_offs(connection, None, state="proposed")):
        id_, findings = write_off.id, counted(write_off.findings, "finding")
        line = f"Write-off {plain(id_)}, of {findings}, waits for approval."
        yield Matter("adjustment", f"write-off/{id_}", line, f"/write-offs/{quote(id_, safe='')}")


def _place(source: str, table: str | None, ruleset: str | None, is_play: bool) -> str:
    named = {"source": source, "table": table, "ruleset": ruleset}
    words = [f"{noun} {plain(name)}" for noun, name in named.items() if name]
    return ", ".join(words + ["play money"] * is_play)


def _marks(problems: Iterable[str]) -> frozenset[str]:
    return frozenset(map(_digest, problems))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:12]

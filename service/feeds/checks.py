"""Run the feed checks, and set aside the problems that have been accepted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, select

from domain.feeds.events import FeedCheckName
from domain.times import format_time, from_microseconds
from projections.feeds.tables import ACCEPTED
from service.core.home import Home
from service.feeds import arrival, balance, rejected, sequence, totals
from service.feeds.problems import Compared, Context, Failure, Problem, problem_id
from service.sources.saved import saved_sources

MAX_PROBLEMS = 10_000  # Open ones, in one check of one source. The search stops there.

CHECKS: dict[FeedCheckName, Callable[[Context], Iterator[Compared]]] = {
    "totals": totals.compare,
    "sequence": sequence.compare,
    "balance": balance.compare,
    "arrival": arrival.compare,
    "rejected": rejected.compare,
}


class Acceptance(NamedTuple):
    by: str
    at: datetime
    reason: str


@dataclass
class FeedCheck:
    """One check of one source. A check that fails in two ways is listed once for each."""

    source: str
    check: FeedCheckName
    state: Failure | Literal["agrees", "accepted"]
    compared: str  # In words.
    problems: list[Problem] = field(default_factory=list)  # The open ones.
    has_more: bool = False  # Problems than `MAX_PROBLEMS`.
    accepted: list[tuple[Problem, Acceptance]] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        return bool(self.problems)

    @property
    def digest(self) -> str:
        """Changes with the open problems, so that a form can say which ones its user saw."""
        return problem_id([problem.id for problem in self.problems])


def feed_checks(
    home: Home, connection: Connection, at: datetime, only: FeedCheckName | None = None
) -> list[FeedCheck]:
    """Return the checks by source. One that has nothing to compare is left out."""
    accepted = _acceptances(connection)
    context = Context(home, connection, at, saved_sources(home), accepted)
    found = [
        check
        for name in ([only] if only else CHECKS)
        for compared in CHECKS[name](context)
        for check in _by_state(name, compared, accepted)
    ]
    return sorted(found, key=lambda check: check.source)


def not_checked(checks: list[FeedCheck]) -> dict[str, list[FeedCheckName]]:
    """Return, by source, the checks that had nothing to compare."""
    made = {(check.source, check.check) for check in checks}
    sources = dict.fromkeys(check.source for check in checks)
    left_out = {
        source: [name for name in CHECKS if (source, name) not in made] for source in sources
    }
    return {source: names for source, names in left_out.items() if names}


def feed_check_json(check: FeedCheck) -> dict[str, Any]:
    return {
        "source": check.source,
        "check": check.check,
        "state": check.state,
        "fails": check.fails,
        "compared": check.compared,
        "problems": list(map(_problem_json, check.problems)),
        "has_more": check.has_more,
        "accepted": [
            _problem_json(problem)
            | {"accepted": {"by": by, "at": format_time(at), "reason": reason}}
            for problem, (by, at, reason) in check.accepted
        ],
    }


def problem_rows(checks: list[FeedCheck]) -> Iterator[tuple[str, ...]]:
    """Yield a sheet of the open and the accepted problems, with its header."""
    yield "source", "check", "state", "problem", "id", "accepted_by", "accepted_at", "reason"
    for check in checks:
        for problem in check.problems:
            yield check.source, check.check, problem.state, problem.words, problem.id, "", "", ""
        for problem, (by, at, reason) in check.accepted:
            acceptance = by, format_time(at), reason
            yield check.source, check.check, "accepted", problem.words, problem.id, *acceptance


def _problem_json(problem: Problem) -> dict[str, Any]:
    return {"id": problem.id, "message": problem.words, **problem.facts}


def _by_state(
    name: FeedCheckName, compared: Compared, acceptances: Mapping[str, Acceptance]
) -> list[FeedCheck]:
    failing: dict[Failure, FeedCheck] = {}
    accepted, count = [], 0
    for problem in compared.problems:
        if problem.id in acceptances:
            accepted.append((problem, acceptances[problem.id]))
            continue
        if problem.state not in failing:
            failing[problem.state] = FeedCheck(compared.source, name, problem.state, compared.what)
        if (count := count + 1) > MAX_PROBLEMS and failing[problem.state].problems:
            for check in failing.values():
                check.has_more = True
            break
        failing[problem.state].problems.append(problem)
    checks = [failing[state] for state in sorted(failing)] or [
        FeedCheck(compared.source, name, "accepted" if accepted else "agrees", compared.what)
    ]
    checks[0].accepted = accepted
    return checks


def _acceptances(connection: Connection) -> dict[str, Acceptance]:
    """Return each accepted problem's acceptance, by its id."""
    found: dict[str, Acceptance] = {}
    for row in connection.execute(select(ACCEPTED).order_by(ACCEPTED.c.position)):
        acceptance = Acceptance(row.by, from_microseconds(row.at_us), row.reason)
        found |= dict.fromkeys(row.problems.split(), acceptance)
    return found

"""Run the feed checks, and set aside the problems that have been accepted."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection

from domain.feeds.events import FeedCheckName
from domain.times import format_time
from projections.feeds.queries import Acceptance, acceptances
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


@dataclass
class FeedCheck:
    """One check of one source. A check that fails in two ways is listed once for each."""

    source: str
    check: FeedCheckName
    state: Failure | Literal["agrees", "accepted"]
    compared: str  # What was compared, in words.
    problems: list[Problem] = field(default_factory=list)  # The open ones.
    has_more: bool = False  # Whether the search stopped at `MAX_PROBLEMS`.
    accepted: list[tuple[Problem, Acceptance]] = field(default_factory=list)

    @property
    def fails(self) -> bool:
        """Whether it has an open problem."""
        return bool(self.problems)

    @property
    def digest(self) -> str:
        """A digest of the open problems, by which a form says which ones its user saw."""
        return problem_id([problem.id for problem in self.problems])


def feed_checks(
    home: Home, connection: Connection, at: datetime, only: FeedCheckName | None = None
) -> list[FeedCheck]:
    """Return the checks by source. One that has nothing to compare is left out."""
    accepted = acceptances(connection)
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
    """Return a check as `feeds --json` prints it."""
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
    name: FeedCheckName, compared: Compared, acceptance_of: Mapping[str, Acceptance]
) -> list[FeedCheck]:
    """Return a check for each way in which it fails, or else one that passes.

    The accepted problems are listed with the first.
    """
    failing: dict[Failure, FeedCheck] = {}
    accepted, count = [], 0
    for problem in compared.problems:
        if problem.id in acceptance_of:
            accepted.append((problem, acceptance_of[problem.id]))
            continue
        if problem.state not in failing:
            failing[problem.state] = FeedCheck(compared.source, name, problem.state, compared.what)
        count += 1
        # Even past the limit a new state gets its first problem, or its check would not fail.
        if count > MAX_PROBLEMS and failing[problem.state].problems:
            for check in failing.values():
                check.has_more = True
            break
        failing[problem.state].problems.append(problem)
    checks = [failing[state] for state in sorted(failing)] or [
        FeedCheck(compared.source, name, "accepted" if accepted else "agrees", compared.what)
    ]
    checks[0].accepted = accepted
    return checks

"""Accept the problems of a feed check, with a reason, so that they no longer fail it."""

from collections.abc import Collection

from domain.errors import InputError
from domain.feeds.events import FeedCheckName, FeedProblemsAccepted
from domain.streams import Entry, feed_check_stream
from service.core.home import Home, now
from service.core.reasons import read_reason
from service.core.retry import retry_if_stale
from service.feeds.checks import feed_checks
from service.feeds.problems import Problem


def accept(
    home: Home,
    source: str,
    check: FeedCheckName,
    reason: str,
    by: str,
    *,
    ids: Collection[str] = (),
    digest: str | None = None,
) -> list[Problem]:
    """Accept a check's open problems, and return them. Raises InputError.

    `ids` picks some of them. `digest` picks all in one `FeedCheck`, unless they have changed.
    """
    reason, stream = read_reason(reason, "Accepting a problem"), feed_check_stream(source, check)

    def attempt() -> list[Problem]:
        version = home.journal.version_of(stream)
        with home.views.current() as connection:
            checks = feed_checks(home, connection, now(), only=check)
        failing = [each for each in checks if each.source == source and each.fails]
        if not failing:
            raise InputError(f"The {check} check of {source!r:.100} has no open problem.")
        chosen = [each for each in failing if digest in (None, each.digest)]
        if not chosen:
            raise InputError("The problems have changed since the page was loaded. Look again.")
        problems = {problem.id: problem for each in chosen for problem in each.problems}
        if unknown := sorted(set(ids) - problems.keys()):
            raise InputError(f"The {check} check has no open problem {unknown[0]!r:.40}.")
        accepted = tuple(dict.fromkeys(ids or problems))
        event = FeedProblemsAccepted(by, now(), source, check, reason, accepted)
        home.journal.append([Entry(stream, version + 1, event)])
        return [problems[id_] for id_ in accepted]

    problems = retry_if_stale(attempt)
    home.views.catch_up()
    return problems

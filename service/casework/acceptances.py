"""Accept findings with a reason, and take one up again. Neither changes a verdict."""

from collections.abc import Callable, Iterable
from itertools import islice

from sqlalchemy import Connection

from domain.casework import events as d
from domain.errors import InputError, UnknownError
from domain.streams import Entry, acceptance_stream, entries
from journal import free_text
from projections.findings import queries as finding_queries
from projections.findings.queries import Standing
from projections.runner.views import position_of
from service.casework.adjustments import DECISIVE, MAX_LINES
from service.core.free_text import read_id, read_words, require_a_retry
from service.core.home import Home, now
from service.core.plans import until_it_commits


def accept_finding(home: Home, id_: str, finding: str, reason: str, by: str) -> None:
    def find(connection: Connection) -> list[Standing]:
        found = _finding(connection, finding)
        if found.state != "open":
            raise InputError(f"Cannot accept the finding: it is {found.state} already.")
        return [found]

    _accept(home, id_, None, find, reason, by)


def accept_incident(
    home: Home, id_: str, incident: str, shown: int, even_if_owed: bool, reason: str, by: str
) -> None:
    """`shown` is how many open findings the page showed: nobody accepts what he has not seen."""

    def find(connection: Connection) -> Iterable[Standing]:
        if finding_queries.count_open(connection, incident) > shown:
            raise InputError("More findings have joined the incident. Look at it again first.")
        found = finding_queries.listed(connection, incident, state="open")
        return (x for x in found if even_if_owed or not x.may_be_owed)

    _accept(home, id_, incident, find, reason, by)


def reopen(home: Home, finding: str, by: str) -> None:
    def attempt() -> None:
        with home.views.current() as connection:
            accepted, seen = _finding(connection, finding).accepted, position_of(connection)
        if accepted and (last := home.journal.last_entry(acceptance_stream(accepted.acceptance))):
            event = d.FindingReopened(by, now(), finding)
            entry = Entry(last.originator_id, last.originator_version + 1, event)
            home.journal.append([entry], seen, DECISIVE)

    until_it_commits(attempt)


def _finding(connection: Connection, id_: str) -> Standing:
    if found := finding_queries.named(connection, [id_]).get(id_):
        return found
    raise UnknownError(f"Unknown finding {id_!r:.40}. It may have cleared, or been retracted.")


def _accept(
    home: Home,
    id_: str,
    incident: str | None,
    find: Callable[[Connection], Iterable[Standing]],
    reason: str,
    by: str,
) -> None:
    stream, words = acceptance_stream(read_id(id_, "C")), read_words(reason, "The reason")

    def attempt() -> None:
        with home.views.current() as connection:
            first, seen = home.journal.first_entry(stream), position_of(connection)
            if first and isinstance(made := first.event, d.AcceptanceMade):
                require_a_retry(
                    home, made.reason, words, (made.by, made.incident) == (by, incident)
                )
                return
            found = list(islice(find(connection), MAX_LINES))
        if not found:
            raise InputError(
                "There is nothing to accept: on every open finding, a player may be owed."
            )
        players = {share.player for x in found for share in x.shares}
        free_text.keep(home.private, words, players if len(players) == 1 or not incident else ())
        events = [
            d.AcceptanceMade(by, now(), words.hash, len(found), incident),
            *(d.FindingAccepted(x.source, x.round, x.finding.id, x.facts) for x in found),
        ]
        home.journal.append(entries(stream, events), seen, DECISIVE)

    until_it_commits(attempt)

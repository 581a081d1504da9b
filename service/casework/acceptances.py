"""Accept findings with a reason, and reopen them. Neither changes a verdict.

If the home's setting asks for two people, accepting a debt to a player only proposes a write-off.
"""

from collections.abc import Callable, Iterable

from sqlalchemy import Connection

from domain.casework.events import (
    AcceptanceMade,
    FindingAccepted,
    FindingReopened,
    SettingChanged,
    WriteOffProposed,
)
from domain.errors import InputError, UnknownError
from domain.events import Event
from domain.streams import Entry, acceptance_stream, entries, write_off_stream
from journal import free_text
from projections.findings.queries import (
    TrackedFinding,
    count_open_findings,
    findings_by_id,
    list_findings,
)
from projections.runner.views import position_of
from service.casework.adjustments import DECISIVE, MAX_LINES
from service.casework.write_offs import proposal_of
from service.core.free_text import read_free_text, read_id, require_same_content
from service.core.home import Home, now
from service.core.retry import retry_if_stale
from service.core.settings import settings_of

_CONFLICTS = (*DECISIVE, WriteOffProposed, SettingChanged)


def accept_finding(home: Home, id_: str, finding: str, reason: str, by: str) -> bool:
    """Accept a finding. Return False if that is only proposed, as the write-off `id_`."""

    def find(connection: Connection) -> list[TrackedFinding]:
        found = _finding(connection, finding)
        if found.state != "open":
            raise InputError(f"Cannot accept the finding: it is {found.state} already.")
        return [found]

    return _accept(home, id_, find, incident=None, reason=reason, by=by)


def accept_incident(
    home: Home, id_: str, incident: str, shown: int, even_if_owed: bool, reason: str, by: str
) -> bool:
    """Accept an incident's open findings. Those that may leave a debt need `even_if_owed`.

    `shown` is how many the page showed, so that nobody accepts what they have not seen. Returns
    False if it is only proposed, as the write-off `id_`.
    """

    def find(connection: Connection) -> Iterable[TrackedFinding]:
        if count_open_findings(connection, incident) > shown:
            raise InputError("More findings have joined the incident. Look at it again first.")
        findings = list_findings(connection, incident, state="open")
        return (found for found in findings if even_if_owed or not found.may_be_owed)

    return _accept(home, id_, find, incident=incident, reason=reason, by=by)


def reopen(home: Home, finding: str, by: str) -> None:
    """Withdraw the acceptance of a finding, if it has one."""

    def attempt() -> None:
        with home.views.current() as connection:
            accepted, seen = _finding(connection, finding).accepted, position_of(connection)
        if accepted and (last := home.journal.last_entry(acceptance_stream(accepted.acceptance))):
            event = FindingReopened(by, now(), finding)
            entry = Entry(last.originator_id, last.originator_version + 1, event)
            home.journal.save(entry, after=seen, conflicts_with=DECISIVE)

    retry_if_stale(attempt)


def _finding(connection: Connection, id_: str) -> TrackedFinding:
    if found := findings_by_id(connection, [id_]).get(id_):
        return found
    raise UnknownError(f"Unknown finding {id_!r:.40}. It may have cleared, or been retracted.")


def _accept(
    home: Home,
    id_: str,
    find: Callable[[Connection], Iterable[TrackedFinding]],
    *,
    incident: str | None,
    reason: str,
    by: str,
) -> bool:
    """Accept what `find` returns, or propose to. If the id is taken, it must be a retry."""
    stream, words = acceptance_stream(read_id(id_, "C")), read_free_text(reason, "The reason")

    def attempt() -> bool:
        with home.views.current() as connection:
            first, seen = home.journal.first_entry(stream), position_of(connection)
            proposal = home.journal.first_entry(write_off_stream(id_))
            if proposal and isinstance(proposed := proposal.event, WriteOffProposed):
                is_same = proposed.by == by and incident in (None, proposed.incident)
                require_same_content(home, proposed.reason, words, is_same)
                return False
            if first and isinstance(made := first.event, AcceptanceMade):
                is_same = (made.by, made.incident) == (by, incident)
                require_same_content(home, made.reason, words, is_same)
                return True
            takes_two = settings_of(home).two_person_write_off
            findings = _choose(find(connection), takes_two)
        players = {share.player for found in findings for share in found.shares}
        # A reason for an incident with many players is about the fault, and is nobody's to erase.
        free_text.keep(home.private, words, players if len(players) == 1 or not incident else ())
        if takes_two and any(found.is_a_debt for found in findings):
            proposing = proposal_of(id_, findings, words.hash, by)
            home.journal.save(*proposing, after=seen, conflicts_with=_CONFLICTS)
            return False
        events: list[Event] = [AcceptanceMade(by, now(), words.hash, len(findings), incident)]
        events += [
            FindingAccepted(found.source, found.round, found.finding.id, found.facts)
            for found in findings
        ]
        home.journal.save(*entries(stream, events), after=seen, conflicts_with=_CONFLICTS)
        return True

    return retry_if_stale(attempt)


def _choose(findings: Iterable[TrackedFinding], takes_two: bool) -> list[TrackedFinding]:
    """Return up to `MAX_LINES` of the findings, without those that wait in a write-off."""
    chosen: list[TrackedFinding] = []
    waits_in = None
    for found in findings:
        if takes_two and found.write_off:
            waits_in = found.write_off
        elif len(chosen) < MAX_LINES:
            chosen.append(found)
        else:
            break
    if chosen:
        return chosen
    if waits_in:
        raise InputError(f"There is nothing more to accept: write-off {waits_in} awaits approval.")
    raise InputError("On every open finding, a player may be owed. Tick the box to write them off.")

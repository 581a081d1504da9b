"""Gather what an incident's page and its printable report say: its history and its money."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import Connection

from domain.casework import events
from domain.events import Event
from domain.money import Currency
from domain.streams import case_stream
from domain.times import time_in_words
from domain.words import counted, join_with_and
from journal.reader import Reader
from projections.adjustments.queries import ListedAdjustment, adjustment
from projections.adjustments.totals import Flows
from projections.cases.queries import ListedWriteOff, latest_write_offs
from projections.findings.incidents import Incident, Owing
from projections.findings.redress import Redress, acceptances_in, adjustments_in, redress_in
from service.casework.incident_cases import IncidentCase

MAX_OF_A_KIND = 200  # Of adjustments, write-offs and acceptances in a timeline: the latest.


class TimelineEntry(NamedTuple):
    at: datetime
    by: str | None  # None if it is no act of staff.
    what: str
    text: str | None = None  # The hash of its free text.


class Timeline(NamedTuple):
    moments: list[TimelineEntry]  # The earliest first.
    is_cut_short: bool


class IncidentMoney(NamedTuple):
    """An incident's money in one currency."""

    found: Owing
    unpaid: Flows  # Approved, and waiting for the wallet.
    redress: Redress


def history_of(journal: Reader, id_: str) -> list[TimelineEntry]:
    """Return what staff have recorded in an incident's case, the earliest first."""
    return [
        TimelineEntry(event.at, event.by, *described)
        for event in journal.read(case_stream("incident", id_))
        if isinstance(event, events.StaffEvent) and (described := _describe(event))
    ]


def timeline_of(
    journal: Reader, connection: Connection, case: IncidentCase, incident: Incident | None
) -> Timeline:
    """Return the case's history, with the play, the detection and what was done about the money."""
    id_, most = case.id, MAX_OF_A_KIND
    moments = [*_course_of(case, incident), *history_of(journal, id_)]
    adjustments = adjustments_in(connection, id_, most + 1)
    write_offs = latest_write_offs(connection, most + 1, incident=id_)
    acceptances = acceptances_in(connection, id_, most + 1)
    for listed in (adjustment(connection, name) for name in adjustments[:most]):
        name = f"{'reversal' if listed.reverses else 'adjustment'} {listed.id}"
        moments += _proposal_and_answer(listed, name, counted(listed.lines, "line"))
    for write_off in write_offs[:most]:
        size = counted(write_off.findings, "finding")
        moments += _proposal_and_answer(write_off, f"write-off {write_off.id}", size)
    moments += (
        TimelineEntry(
            each.at, each.by, f"accepted {counted(each.findings, 'finding')}", each.reason
        )
        for each in acceptances[:most]
    )
    is_cut_short = max(len(adjustments), len(write_offs), len(acceptances)) > most
    return Timeline(sorted(moments, key=attrgetter("at")), is_cut_short)


def money_of(connection: Connection, id_: str, incident: Incident | None) -> list[IncidentMoney]:
    owings = {owing.currency: owing for owing in incident.owings} if incident else {}
    unpaid: dict[Currency, Flows] = incident.unpaid if incident else {}
    redress = redress_in(connection, id_)
    return [
        IncidentMoney(
            owings.get(currency, Owing(currency)),
            unpaid.get(currency, Flows()),
            redress.get(currency, Redress()),
        )
        for currency in sorted(owings.keys() | unpaid.keys() | redress.keys())
    ]


def _proposal_and_answer(
    proposal: ListedAdjustment | ListedWriteOff, name: str, size: str
) -> Iterator[TimelineEntry]:
    yield TimelineEntry(proposal.proposed_at, proposal.proposed_by, f"proposed {name}, of {size}")
    if proposal.answered_at:
        yield TimelineEntry(proposal.answered_at, proposal.answered_by, f"{proposal.state} {name}")


def _course_of(case: IncidentCase, incident: Incident | None) -> Iterator[TimelineEntry]:
    if incident and incident.is_timed:
        yield TimelineEntry(incident.first, None, "The first round was played")
        if incident.last > incident.first:
            yield TimelineEntry(incident.last, None, "The last round so far was played")
    if not case.notifications:
        yield TimelineEntry(case.found_at, None, "Cutcard detected the first finding")
    for each in case.notifications:
        which = "the first finding" if each.number == 1 else "further findings"
        if each.detected_at < each.found_at:
            yield TimelineEntry(each.detected_at, None, "Staff knew of it, by their own account")
        yield TimelineEntry(each.found_at, None, f"Cutcard detected {which}")
        if each.told:
            yield TimelineEntry(
                each.told.told_at, None, "The regulator was told, according to staff"
            )


def _describe(event: Event) -> tuple[str, str | None] | None:
    """Return what an event of a case did, and the hash of its free text."""
    match event:
        case events.CaseAssigned():
            return f"made {event.owner} the owner", None
        case events.CaseNoted():
            return "noted", event.note
        case events.IncidentRescheduled():
            times = {"the detection": event.detected_at, "the deadline": event.deadline}
            changes = [f"{name} to {time_in_words(at)}" for name, at in times.items() if at]
            return f"set {join_with_and(changes or ['the dates back to the usual'])}", None
        case events.RegulatorTold():
            told = f"the regulator was told at {time_in_words(event.told_at)}"
            return f"recorded that {told}, under the reference {event.reference}", None
        case events.RegulatorNotTold():
            return "recorded that the regulator need not be told", event.reason
    return None

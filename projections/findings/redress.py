"""Read what has been done about an incident's money: what was repaid, and what was written off."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, func, select

from domain.money import Currency
from domain.times import from_microseconds
from projections.adjustments.tables import ADJUSTMENTS, LINES
from projections.db.reading import join_parts, sum_in_parts
from projections.findings.tables import ACCEPTED, CLAIMS, FINDINGS, LINE_INCIDENTS


class Redress(NamedTuple):
    """Money in one currency. Underpayments and overpayments are never netted."""

    repaid: int = 0  # This and the next are what wallet statements show, less any reversals.
    taken_back: int = 0
    written_off: int = 0  # Owed to players, on accepted findings.
    let_go: int = 0  # Overpaid, on accepted findings.
    unknown_accepted: int = 0  # How many amounts on accepted findings cannot be known.


class Acceptance(NamedTuple):
    id: str
    by: str
    at: datetime
    reason: str  # Its hash.
    findings: int  # Of those that the incident has now.


def redress_in(connection: Connection, incident: str) -> dict[Currency, Redress]:
    lines, claims = LINES.c, CLAIMS.c
    is_repayment = (lines.amount > 0) == lines.reverses.is_(None)
    moved = select(lines.currency, lines.digits, *_sums_by(is_repayment, lines.moved))
    moved = moved.where(_is_line_of(incident)).group_by(lines.currency, lines.digits)
    found = {
        Currency(code, digits): Redress(*join_parts(parts))
        for code, digits, *parts in connection.execute(moved)
    }
    left, unknown = func.coalesce(claims.remaining, 0), func.count() - func.count(claims.remaining)
    its_finding = (FINDINGS.c.position == claims.position) & (FINDINGS.c.number == claims.number)
    accepted = (
        select(claims.currency, claims.digits, unknown, *_sums_by(left > 0, left))
        .join_from(FINDINGS, CLAIMS, its_finding)
        .where(FINDINGS.c.incident == incident, FINDINGS.c.state == "accepted")
        .group_by(claims.currency, claims.digits)
    )
    for code, digits, count, *parts in connection.execute(accepted):
        repaid, taken_back, *_ = found.get(currency := Currency(code, digits), Redress())
        written_off, let_go = join_parts(parts)
        found[currency] = Redress(repaid, taken_back, written_off, let_go, count)
    return found


def adjustments_in(connection: Connection, incident: str, limit: int) -> list[str]:
    """Return the ids of the latest adjustments for an incident, or for any of its findings."""
    its_findings = select(FINDINGS.c.id).filter_by(incident=incident)
    has_a_line = select(LINES.c.adjustment).where(
        _is_line_of(incident) | LINES.c.finding.in_(its_findings)
    )
    adjustments = ADJUSTMENTS.c
    query = select(adjustments.id).order_by(adjustments.position.desc()).limit(limit)
    is_for_it = (adjustments.incident == incident) | adjustments.id.in_(has_a_line)
    return list(connection.scalars(query.where(is_for_it)))


def acceptances_in(connection: Connection, incident: str, limit: int) -> list[Acceptance]:
    """Return the latest acceptances of the incident's findings that are accepted now."""
    keys = ACCEPTED.c.acceptance, ACCEPTED.c.by, ACCEPTED.c.at_us, ACCEPTED.c.reason
    query = (
        select(*keys, func.count())
        .join_from(FINDINGS, ACCEPTED, ACCEPTED.c.finding == FINDINGS.c.id)
        .where(FINDINGS.c.incident == incident, FINDINGS.c.state == "accepted")
        .group_by(*keys)
        .order_by(ACCEPTED.c.at_us.desc(), ACCEPTED.c.acceptance)
    )
    return [
        Acceptance(id_, by, from_microseconds(at_us), reason, count)
        for id_, by, at_us, reason, count in connection.execute(query.limit(limit))
    ]


def _is_line_of(incident: str) -> ColumnElement[bool]:
    return LINES.c.position.in_(select(LINE_INCIDENTS.c.line).filter_by(incident=incident))


def _sums_by(
    is_for_players: ColumnElement[bool], amount: ColumnElement[int]
) -> list[ColumnElement[int]]:
    """Return the sums of the amounts that are for players, and of the others negated."""
    sides = case((is_for_players, amount), else_=0), case((is_for_players, 0), else_=-amount)
    return sum_in_parts(*sides)

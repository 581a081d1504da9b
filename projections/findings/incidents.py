"""Read incidents: findings grouped by their cause, with the rounds, players and money affected."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, distinct, exists, func, select, tuple_

from domain.errors import UnknownError
from domain.events import Book
from domain.money import Currency
from domain.tags import NO_TAGS, Tags
from domain.times import format_time, from_microseconds
from domain.words import counted, join_with_and
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.adjustments.totals import Flows, unpaid_totals
from projections.db.columns import AnyRow
from projections.db.rollups import Period, Totals, totals, totals_in
from projections.db.tags import has_tags
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import (
    CLEARED,
    FINDINGS,
    INCIDENT_COUNTS,
    INCIDENT_OWED_TOTALS,
    INCIDENT_PLAYERS,
    LINE_INCIDENTS,
    OWED_TOTALS,
)

_TABLES_NAMED = 5  # An explanation counts the tables if there are more.


class Owing(NamedTuple):
    """Money under- and overpaid, which is never netted from one round or player to another."""

    currency: Currency
    underpaid: int = 0
    overpaid: int = 0
    open_underpaid: int = 0  # This and those below are of findings that are not resolved.
    open_overpaid: int = 0
    unknown: int = 0  # How many amounts cannot be known.
    unknown_overpaid: int = 0  # How many of those are overpayments, whatever their size.

    @property
    def unknown_owed(self) -> int:
        """How many of the amounts that cannot be known may be owed to a player."""
        return self.unknown - self.unknown_overpaid


class Explanation(NamedTuple):
    """A sentence on an incident's cause, in parts so that the setting can be shown as code."""

    before: str
    setting: str
    after: str


@dataclass
class Incident:
    id: str
    title: str
    setting: str | None  # A ruleset setting that would explain the findings.
    book: Book
    source: str
    ruleset: str | None
    is_of_wallets: bool
    is_timed: bool  # If not, the first or last time is only when it was recorded.
    first: datetime
    last: datetime
    rounds: int
    players: int
    tables: list[str]
    states: Counter[str]  # Of its findings.
    owings: list[Owing]
    has_other_tables: bool  # Some of its rounds name none.
    unpaid: dict[Currency, Flows]  # Approved, and in no wallet statement yet.
    # Whether the list of rounds finds them all. It has no unrecorded round, nor a cleared finding.
    rounds_are_listed: bool

    @property
    def unresolved(self) -> int:
        return sum(self.states[state] for state in UNRESOLVED)

    @property
    def status(self) -> str:
        return "open" if self.unresolved else "unpaid" if self.unpaid else "closed"

    def explanation(self, zone: tzinfo = UTC) -> Explanation | None:
        if self.setting is None:
            return None
        before = "This round fits " if self.rounds == 1 else f"These {self.rounds:,} rounds fit "
        after = ""
        if self.tables:
            are_many = len(self.tables) > _TABLES_NAMED
            tables = counted(len(self.tables), "table") if are_many else join_with_and(self.tables)
            after += f", some on {tables}" if self.has_other_tables else f", on {tables}"
        first = self.first.astimezone(zone)
        if self.is_timed:
            after += f", {'at' if self.rounds == 1 else 'from'} {first.day} {first:%B %Y %H:%M %Z}"
        return Explanation(before, self.setting, f"{after}.")


def incident_ids(connection: Connection, only_open: bool) -> list[str]:
    """Return all incidents, or those not closed, with the most unresolved findings first."""
    findings: Counter[str] = Counter()
    unresolved: Counter[str] = Counter()
    for (id_, state), (count, _) in totals(connection, INCIDENT_COUNTS, "incident state").items():
        findings[id_] += count
        if state in UNRESOLVED:
            unresolved[id_] += count
    with_a_line = select(LINE_INCIDENTS.c.incident).where(LINE_INCIDENTS.c.line == LINES.c.position)
    unpaid = set(connection.scalars(with_a_line.where(IS_UNPAID).distinct()))
    ids = [id_ for id_ in findings if unresolved[id_] or id_ in unpaid or not only_open]
    return sorted(ids, key=lambda id_: (unresolved[id_], findings[id_]), reverse=True)


def incident(connection: Connection, id_: str) -> Incident:
    current, cleared = (_first_and_last(connection, table, id_) for table in (FINDINGS, CLEARED))
    if not current + cleared:
        raise UnknownError(
            f"No finding is in an incident {id_!r:.40}. If there was one, its findings have "
            "cleared or been retracted."
        )
    first, *_, last = sorted(current + cleared, key=attrgetter("at_us", "position", "number"))
    counts = _totals_of(connection, INCIDENT_COUNTS, id_, by="table_name state")
    tables = dict.fromkeys(table for table, _ in counts)
    states: Counter[str] = Counter()
    for (_, state), (findings, _) in counts.items():
        states[state] += findings
    owed = _totals_of(connection, INCIDENT_OWED_TOTALS, id_, by="currency digits")
    players = select(func.count(distinct(INCIDENT_PLAYERS.c.player))).filter_by(incident=id_)
    has_unmatched = exists().where(FINDINGS.c.is_unmatched, FINDINGS.c.incident == id_)
    its_lines = select(LINE_INCIDENTS.c.line).filter_by(incident=id_)
    return Incident(
        id=id_,
        title=first.title,
        setting=first.setting,
        book=first.book,
        source=first.source,
        ruleset=first.ruleset,
        is_of_wallets=first.kind == "wallet",
        is_timed=first.is_timed and last.is_timed,
        first=from_microseconds(first.at_us),
        last=from_microseconds(last.at_us),
        rounds=sum(rounds for _, rounds in counts.values()),
        players=connection.scalar(players) or 0,
        tables=[table for table in tables if table],
        states=states,
        owings=_owings(owed),
        has_other_tables=not all(tables),
        unpaid=unpaid_totals(connection, LINES.c.position.in_(its_lines)),
        rounds_are_listed=not cleared and not connection.scalar(select(has_unmatched)),
    )


def players_in(
    connection: Connection, id_: str, limit: int, after: tuple[str, str, int] | None = None
) -> list[tuple[str, Owing]]:
    """Return a page of an incident's players. `after` is the last player, currency and digits."""
    columns = INCIDENT_PLAYERS.c
    where = [columns.incident == id_]
    if after:
        where.append(tuple_(columns.player, columns.currency, columns.digits) > after)
    owed = totals(connection, INCIDENT_PLAYERS, "player currency digits", *where, limit=limit)
    return list(zip((player for player, _, _ in owed), _owings(owed), strict=True))


def owings_in(
    connection: Connection, period: Period, book: str, tags: Tags = NO_TAGS
) -> list[Owing]:
    """Return what all the findings of a period come to, in each currency."""
    where = OWED_TOTALS.c.book == book, has_tags(OWED_TOTALS.c.tags, tags)
    return _owings(totals_in(connection, OWED_TOTALS, period, "currency digits", *where))


def incident_json(incident: Incident) -> dict[str, Any]:
    names = "id", "title", "setting", "book", "source", "ruleset", "rounds", "players", "tables"
    explanation = incident.explanation()
    return {name: getattr(incident, name) for name in names} | {
        "explanation": explanation and "".join(explanation),
        "first": format_time(incident.first),
        "last": format_time(incident.last),
        "findings": incident.states.total(),
        "unresolved": incident.unresolved,
        "status": incident.status,
        "money": [
            _owing_json(owing, incident.unpaid.get(owing.currency, Flows()))
            for owing in incident.owings
        ],
    }


def _owing_json(owing: Owing, unpaid: Flows) -> dict[str, Any]:
    money = owing.currency.format
    return {
        "currency": owing.currency.code,
        "unknown": owing.unknown,
        "underpaid": money(owing.underpaid),
        "overpaid": money(owing.overpaid),
        "open_underpaid": money(owing.open_underpaid),
        "open_overpaid": money(owing.open_overpaid),
        "unpaid": money(unpaid.to_players),
        "to_take_back": money(unpaid.from_players),
    }


def _first_and_last(connection: Connection, table: Table, id_: str) -> list[AnyRow]:
    """Return an incident's earliest and latest finding in a table, or nothing if it has none."""
    query = select(table).filter_by(incident=id_).limit(1)
    first = query.order_by(table.c.at_us, table.c.position, table.c.number)
    last = query.order_by(table.c.at_us.desc(), table.c.position.desc())
    return [*connection.execute(first), *connection.execute(last)]


def _totals_of(connection: Connection, rollup: Table, id_: str, by: str) -> Totals:
    return totals(connection, rollup, by, rollup.c.incident == id_)


def _owings(owed: Totals) -> list[Owing]:
    """Read totals whose keys end with a currency and its digits."""
    return [Owing(Currency(code, digits), *sums) for (*_, code, digits), (_, *sums) in owed.items()]

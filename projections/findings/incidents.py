"""Findings grouped by their cause, with how far each group reaches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, distinct, exists, func, select, tuple_

from domain.errors import UnknownError
from domain.money import Currency
from domain.times import format_time, from_microseconds
from domain.words import counted, in_a_row
from projections.adjustments.queries import unpaid_totals
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.columns import AnyRow
from projections.db.rollups import Period, Totals, totals, totals_in
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import (
    CLEARED,
    FINDINGS,
    INCIDENT_COUNTS,
    INCIDENT_OWED_TOTALS,
    INCIDENT_PLAYERS,
    OWED_TOTALS,
)

_TABLES_NAMED = 5


class Owing(NamedTuple):
    """Money under- and overpaid is never netted from one round or player to another."""

    currency: Currency
    underpaid: int
    overpaid: int
    open_underpaid: int  # This and the next two are of findings that are not resolved.
    open_overpaid: int
    unknown: int  # How many amounts cannot be known.


@dataclass
class Incident:
    id: str
    title: str
    setting: str | None
    book: str
    source: str
    ruleset: str | None
    is_of_wallets: bool
    is_timed: bool  # Or the first or last time is only when it was recorded.
    first: datetime
    last: datetime
    rounds: int
    players: int
    tables: list[str]
    states: Counter[str]  # Of its findings.
    owings: list[Owing]
    has_other_tables: bool  # Some of its rounds name none.
    unpaid: dict[Currency, tuple[int, int]]  # Approved, to players and from them.
    # Whether the list of rounds finds them all. It has no unrecorded round, nor a cleared finding.
    rounds_are_listed: bool

    @property
    def unresolved(self) -> int:
        return sum(self.states[state] for state in UNRESOLVED)

    @property
    def status(self) -> str:
        return "open" if self.unresolved else "unpaid" if self.unpaid else "closed"

    def explanation(self, zone: tzinfo = UTC) -> tuple[str, str, str] | None:
        """A sentence, in parts around the setting. None where no setting fits."""
        if self.setting is None:
            return None
        these = "This round fits" if self.rounds == 1 else f"These {self.rounds:,} rounds fit"
        many = len(self.tables) > _TABLES_NAMED
        tables = counted(len(self.tables), "table") if many else in_a_row(self.tables)
        first = self.first.astimezone(zone)
        since = f"{'at' if self.rounds == 1 else 'from'} {first.day} {first:%B %Y %H:%M %Z}"
        where = f", {'some ' * self.has_other_tables}on {tables}" if tables else ""
        return f"{these} ", self.setting, f"{where}{f', {since}' * self.is_timed}."


def incident_ids(connection: Connection, only_open: bool) -> list[str]:
    """Those with the most findings still to resolve come first. Open is whatever is not closed."""
    sizes: dict[str, list[int]] = {}
    for (id_, state), (found, _) in totals(connection, INCIDENT_COUNTS, "incident state").items():
        size = sizes.setdefault(id_, [0, 0])
        size[0] += found * (state in UNRESOLVED)
        size[1] += found
    unpaid = set(connection.scalars(select(LINES.c.incident).distinct().where(IS_UNPAID)))
    listed = [id_ for id_, size in sizes.items() if size[0] or id_ in unpaid or not only_open]
    return sorted(listed, key=lambda id_: sizes[id_], reverse=True)


def incident(connection: Connection, id_: str) -> Incident:
    players = INCIDENT_PLAYERS.c
    standing, cleared = (_first_and_last(connection, table, id_) for table in (FINDINGS, CLEARED))
    if not standing + cleared:
        raise UnknownError(
            f"No finding is in an incident {id_!r:.40}. If there was one, its findings have "
            "cleared or been retracted."
        )
    first, *_, last = sorted(standing + cleared, key=attrgetter("at_us", "position", "number"))
    loose = exists().where(FINDINGS.c.is_unmatched, FINDINGS.c.incident == id_)
    of_it = INCIDENT_COUNTS.c.incident == id_
    counts = totals(connection, INCIDENT_COUNTS, "table_name state", of_it)
    states: Counter[str] = Counter()
    for (_, state), (found, _) in counts.items():
        states[state] += found
    money = totals(
        connection, INCIDENT_OWED_TOTALS, "currency digits", INCIDENT_OWED_TOTALS.c.incident == id_
    )
    reached = select(func.count(distinct(players.player))).where(players.incident == id_)
    return Incident(
        *(id_, first.title, first.setting, first.book, first.source, first.ruleset),
        *(first.kind == "wallet", first.is_timed and last.is_timed),
        *(from_microseconds(first.at_us), from_microseconds(last.at_us)),
        sum(rounds for _, rounds in counts.values()),
        connection.scalar(reached) or 0,
        [table for table in dict.fromkeys(table for table, _ in counts) if table],
        states,
        list(_owings(money)),
        any(not table for table, _ in counts),
        unpaid_totals(connection, id_),
        rounds_are_listed=not cleared and not connection.scalar(select(loose)),
    )


def _first_and_last(connection: Connection, table: Table, id_: str) -> list[AnyRow]:
    its, c = select(table).filter_by(incident=id_).limit(1), table.c
    orders = (c.at_us, c.position, c.number), (c.at_us.desc(), c.position.desc())
    return [row for order in orders for row in connection.execute(its.order_by(*order))]


def players_in(
    connection: Connection, id_: str, limit: int, after: tuple[str, str, int] | None = None
) -> list[tuple[str, Owing]]:
    c = INCIDENT_PLAYERS.c
    where = [
        c.incident == id_,
        *([tuple_(c.player, c.currency, c.digits) > after] if after else []),
    ]
    found = totals(connection, INCIDENT_PLAYERS, "player currency digits", *where, limit=limit)
    return list(zip((key[0] for key in found), _owings(found), strict=True))


def owings_in(connection: Connection, period: Period, book: str) -> list[Owing]:
    of_book = OWED_TOTALS.c.book == book
    return list(_owings(totals_in(connection, OWED_TOTALS, period, "currency digits", of_book)))


def incident_json(x: Incident) -> dict[str, Any]:
    explanation = x.explanation()
    return {
        **{name: getattr(x, name) for name in ("id", "title", "setting", "book", "source")},
        **{name: getattr(x, name) for name in ("ruleset", "rounds", "players", "tables")},
        "explanation": explanation and "".join(explanation),
        "first": format_time(x.first),
        "last": format_time(x.last),
        "findings": x.states.total(),
        "unresolved": x.unresolved,
        "status": x.status,
        "money": [
            {"currency": owing.currency.code, "unknown": owing.unknown}
            | {name: owing.currency.format(getattr(owing, name)) for name in Owing._fields[1:-1]}
            | {"unpaid": owing.currency.format(x.unpaid.get(owing.currency, (0, 0))[0])}
            for owing in x.owings
        ],
    }


def _owings(found: Totals) -> Iterator[Owing]:
    return (Owing(Currency(*key[-2:]), *sums[1:]) for key, sums in found.items())

"""Read findings with their state: what is still owed on each, and who has accepted it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import merge
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    exists,
    func,
    literal,
    select,
    tuple_,
)

from domain.money import Currency
from domain.tags import NO_TAGS, Tags
from domain.times import from_microseconds
from projections.cases.tables import WRITE_OFF_LINES, WRITE_OFFS
from projections.db.bulk import is_empty, rows_where
from projections.db.columns import AnyRow
from projections.db.reading import currency_of, within
from projections.db.rollups import ALL_TIME, Period, totals_in
from projections.db.tags import has_tags
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import (
    ACCEPTED,
    CLAIMS,
    CLEARED,
    FINDING_COUNTS,
    FINDINGS,
    INCIDENT_COUNTS,
)
from projections.rounds.tables import ROUNDS
from projections.rounds.tags import round_has_tags
from replay.findings.claims import facts_digest, is_overpayment
from replay.verdict import Finding
from replay.wallet.reconcile import CONTESTED

Cursor = tuple[int, int, int]  # A finding's time, position and number.

_finding, _claim = FINDINGS.c, CLAIMS.c
_FINDINGS_PER_READ = 200


class Share(NamedTuple):
    """What a finding means for one player in one currency. None cannot be known."""

    player: str
    currency: Currency
    owed: int | None  # As found. Below zero is overpaid.
    remaining: int | None  # After the adjustments approved.
    wallet_net: int | None
    bounds: tuple[int, int] | None  # If `owed` is not known: the least and most for the round.

    @property
    def may_be_owed(self) -> bool:
        return not is_overpayment(self.bounds) if self.remaining is None else self.remaining > 0


class Accepted(NamedTuple):
    acceptance: str
    by: str
    at: datetime
    reason: str  # Its hash.


@dataclass
class TrackedFinding:
    """A finding with its round, its incident and what has been done about it."""

    cursor: Cursor
    source: str
    round: str | None
    book: str
    table: str | None
    at: datetime
    is_timed: bool  # If not, `at` is only when it was recorded.
    is_open: bool  # Whether its round is, and so cannot be adjusted yet.
    cards: str  # A digest.
    incident: str
    state: str
    finding: Finding
    shares: list[Share] = field(default_factory=list)
    accepted: Accepted | None = None
    write_off: str | None = None  # The one that it waits in, or that it was accepted by.

    @property
    def position(self) -> int:
        return self.cursor[1]

    @property
    def is_resolved(self) -> bool:
        return self.state not in UNRESOLVED

    @property
    def facts(self) -> str:
        """A digest of the cards and amounts. An acceptance holds only while it stays the same."""
        amounts = (
            (share.player, share.currency, share.remaining, share.wallet_net)
            for share in self.shares
        )
        return facts_digest(self.cards, amounts)

    @property
    def may_be_owed(self) -> bool:
        return any(share.may_be_owed for share in self.shares)

    @property
    def is_a_debt(self) -> bool:
        """Whether accepting it would write off real money that a player is owed, or may be."""
        return self.book == "real" and self.may_be_owed


def findings_of_round(connection: Connection, source: str, round_id: str) -> list[TrackedFinding]:
    """Return a round's findings, whether it is recorded or only named by wallet rows."""
    key = {"source": source, "round": round_id}
    recorded = select(ROUNDS.c.position).filter_by(**key)
    unmatched = select(_finding.position).where(_finding.is_unmatched).filter_by(**key)
    return list(_read(connection, FINDINGS, _finding.position.in_(recorded.union(unmatched))))


def findings_by_id(connection: Connection, ids: Sequence[str]) -> dict[str, TrackedFinding]:
    """Return the findings that have these ids, by id."""
    rows = sorted(rows_where(connection, select(FINDINGS), _finding.id, ids), key=lambda r: r[:2])
    return {tracked.finding.id: tracked for tracked in _with_details(connection, rows)}


def of_player(
    connection: Connection, player: str, period: Period, limit: int
) -> list[TrackedFinding]:
    """Return the findings that concern a player in a period, the latest first."""
    is_not_cleared = exists().where(
        _finding.position == _claim.position, _finding.number == _claim.number
    )
    latest = (
        select(_claim.position, _claim.number)
        .where(is_not_cleared, _claim.player == player, within(_claim.at_us, period))
        .order_by(_claim.at_us.desc(), _claim.position.desc(), _claim.number.desc())
        .limit(limit)
    )
    is_among_them = tuple_(_finding.position, _finding.number).in_(latest)
    return list(_read(connection, FINDINGS, is_among_them))[::-1]


def all_of_player(connection: Connection, player: str) -> Iterator[TrackedFinding]:
    """Yield all the findings that concern a player, with those that the wallet has put right."""
    theirs = select(_claim.position, _claim.number).filter_by(player=player)
    return _read_with_cleared(
        connection, lambda table: [tuple_(table.c.position, table.c.number).in_(theirs)]
    )


def list_findings(
    connection: Connection,
    incident: str | None = None,
    kind: str | None = None,
    state: str | None = None,
    after: Cursor | None = None,
) -> Iterator[TrackedFinding]:
    """Yield the findings that match, by the time played."""
    filters = {"incident": incident, "kind": kind}
    where = [_finding[name] == value for name, value in filters.items() if value]
    if state:
        where.append(has_state(state))
    return _read(connection, FINDINGS, *where, *_later_than(FINDINGS, after))


def has_state(state: str) -> ColumnElement[bool]:
    """Return the condition that a finding is in a state, which may also be "unresolved"."""
    return _finding.state.in_(UNRESOLVED if state == "unresolved" else [state])


def of_incident(
    connection: Connection, incident: str, after: Cursor | None = None
) -> Iterator[TrackedFinding]:
    """Yield an incident's findings by the time played, with those that the wallet has put right."""
    return _read_with_cleared(
        connection, lambda table: [table.c.incident == incident, *_later_than(table, after)]
    )


def findings_played_in(
    connection: Connection, period: Period, book: str, tags: Tags = NO_TAGS
) -> Iterator[TrackedFinding]:
    """Yield a period's findings, with those that the wallet has put right.

    Each has only the shares of the players whose tags match.
    """

    def where(table: Table) -> list[ColumnElement[bool]]:
        row = table.c
        return [within(row.at_us, period), row.book == book, round_has_tags(row.tags, tags)]

    return _read_with_cleared(connection, where, tags)


def count_open_findings(connection: Connection, incident: str) -> int:
    query = select(func.sum(INCIDENT_COUNTS.c.entries)).filter_by(incident=incident, state="open")
    return connection.scalar(query) or 0


def count_by_state(
    connection: Connection, period: Period, book: str, tags: Tags = NO_TAGS
) -> dict[str, int]:
    where = FINDING_COUNTS.c.book == book, round_has_tags(FINDING_COUNTS.c.tags, tags)
    counts = totals_in(connection, FINDING_COUNTS, period, "state", *where)
    return {state: findings for (state,), (findings,) in counts.items()}


def count_unresolved(connection: Connection, book: str) -> int:
    counts = count_by_state(connection, ALL_TIME, book)
    return sum(int(counts.get(state, 0)) for state in UNRESOLVED)


def count_contested(connection: Connection) -> int:
    """Count the conflicts between wallet rows that nobody has accepted."""
    where = _finding.kind == "conflict", _finding.title == CONTESTED, _finding.state == "open"
    return connection.scalar(select(func.count()).where(*where)) or 0


def finding_of(row: AnyRow) -> Finding:
    """Turn a row of `FINDINGS` or `CLEARED` back into a finding."""
    return Finding(
        kind=row.kind,
        rule=row.rule,
        message=row.message,
        player=row.player,
        box=row.box,
        hand=row.hand,
        bet=row.bet,
        currency=currency_of(row) if row.currency else None,
        due=row.due,
        paid=row.paid,
        id=row.id,
        clause=row.clause,
        name=row.name,
    )


def _cursor_columns(table: Table) -> list[ColumnElement[int]]:
    return [table.c.at_us, table.c.position, table.c.number]


def _later_than(table: Table, cursor: Cursor | None) -> list[ColumnElement[bool]]:
    if cursor is None:
        return []
    bound = tuple_(*(literal(part, BigInteger) for part in cursor))
    return [table.c.at_us >= cursor[0], tuple_(*_cursor_columns(table)) > bound]


def _read_with_cleared(
    connection: Connection,
    where: Callable[[Table], list[ColumnElement[bool]]],
    tags: Tags = NO_TAGS,
) -> Iterator[TrackedFinding]:
    of_each = (_read(connection, table, *where(table), tags=tags) for table in (FINDINGS, CLEARED))
    return merge(*of_each, key=attrgetter("cursor"))


def _read(
    connection: Connection, table: Table, *where: ColumnElement[bool], tags: Tags = NO_TAGS
) -> Iterator[TrackedFinding]:
    query = select(table).where(*where).order_by(*_cursor_columns(table))
    yield from _with_details(connection, connection.execute(query), tags)


def bounds_of(claim: AnyRow) -> tuple[int, int] | None:
    return None if claim.most_owed is None else (claim.least_owed, claim.most_owed)


def _with_details(
    connection: Connection, rows: Iterable[AnyRow], tags: Tags = NO_TAGS
) -> Iterator[TrackedFinding]:
    """Yield each row's finding with its shares and acceptance, which are read a chunk at a time."""
    rows = iter(rows)
    while chunk := list(islice(rows, _FINDINGS_PER_READ)):
        findings = {(row.position, row.number): _without_details(row) for row in chunk}
        # A round can have thousands of findings, so leave out the claims of its other chunks.
        numbers = [number for _, number in findings]
        is_near = _claim.number.between(min(numbers), max(numbers))
        claims = (
            select(CLAIMS).where(is_near, has_tags(_claim.tags, tags)).order_by(*CLAIMS.primary_key)
        )
        positions = {position for position, _ in findings}
        for row in rows_where(connection, claims, _claim.position, positions):
            if tracked := findings.get((row.position, row.number)):
                amounts = row.owed, row.remaining, row.wallet_net, bounds_of(row)
                tracked.shares.append(Share(row.player, currency_of(row), *amounts))
        _add_acceptances(connection, findings.values())
        _add_write_offs(connection, findings.values())
        yield from findings.values()


def _without_details(row: AnyRow) -> TrackedFinding:
    return TrackedFinding(
        cursor=(row.at_us, row.position, row.number),
        source=row.source,
        round=row.round,
        book=row.book,
        table=row.table_name,
        at=from_microseconds(row.at_us),
        is_timed=row.is_timed,
        is_open=row.is_open,
        cards=row.cards,
        incident=row.incident,
        state=row.state,
        finding=finding_of(row),
    )


def _add_acceptances(connection: Connection, findings: Iterable[TrackedFinding]) -> None:
    """Give each accepted finding the latest acceptance that was made of its present facts."""
    by_id = {tracked.finding.id: tracked for tracked in findings if tracked.state == "accepted"}
    query = select(ACCEPTED).order_by(ACCEPTED.c.position)
    for row in rows_where(connection, query, ACCEPTED.c.finding, by_id):
        if row.facts == by_id[row.finding].facts:
            at = from_microseconds(row.at_us)
            by_id[row.finding].accepted = Accepted(row.acceptance, row.by, at, row.reason)


def _add_write_offs(connection: Connection, findings: Iterable[TrackedFinding]) -> None:
    if is_empty(connection, WRITE_OFFS):
        return
    lines, by_id = WRITE_OFF_LINES.c, {tracked.finding.id: tracked for tracked in findings}
    query = select(lines.finding, WRITE_OFFS.c.id, WRITE_OFFS.c.state).order_by(lines.position)
    query = query.join_from(WRITE_OFF_LINES, WRITE_OFFS, WRITE_OFFS.c.id == lines.write_off)
    for finding, id_, state in rows_where(connection, query, lines.finding, by_id):
        tracked = by_id[finding]
        if tracked.accepted.acceptance == id_ if tracked.accepted else state == "proposed":
            tracked.write_off = id_

"""Lists as rows of a sheet, each under its header."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from decimal import Decimal

from domain.money import Currency
from domain.times import format_time, from_microseconds
from importers.reading import Cell
from projections.activity import queries as activity_queries
from projections.adjustments import queries as adjustment_queries
from projections.db.rollups import ALL_TIME, Period
from projections.disputes import queries as dispute_queries
from projections.findings import incidents
from projections.findings import queries as finding_queries
from projections.imports import queries as import_queries
from projections.imports.tables import COUNTS
from projections.queries import accounts, search
from replay.verdict import Debt
from service.core.periods import clock

Row = Sequence[Cell]

FINDING_COLUMNS = (
    *("played", "source", "round", "finding", "kind", "incident", "state"),
    *("player", "currency", "owed", "unresolved", "message"),
)


def rounds(listed: Iterable[search.Listed], player: str | None, zone: tzinfo) -> Iterator[Row]:
    """A row for each player and currency of a round, so that amounts can be added up."""
    yield (
        *("source", "round", "time", "table", "ruleset", "book", "status", "verdict", "findings"),
        *("unchecked", "player", "currency", "staked", "paid", "owed", "wallet_owes"),
        *("still_owed", "unpaid"),
    )
    for x in listed:
        what = x.source, x.round, clock(x.played_at, zone), x.table or "", x.ruleset, x.book
        judged = x.status, x.verdict, " ".join(x.kinds), " ".join(x.unchecked)
        for (whose, currency), money in x.money.items():
            if whose == player or player not in x.players:
                found = (_owed(debts, whose, currency) for debts in (x.debts, x.wallet_debts))
                amounts = *map(currency.to_major, money), *found, *_still_owed(x, whose, currency)
                yield *what, *judged, whose, currency.code, *amounts


def _owed(debts: Iterable[Debt], player: str, currency: Currency) -> Cell:
    """A wallet may keep finer digits than the round, so only the currency's code is compared."""
    for debt in debts:
        if (debt.player, debt.currency.code) == (player, currency.code):
            return _known(debt.currency, debt.amount)
    return currency.to_major(0)


def _still_owed(listed: search.Listed, player: str, currency: Currency) -> Row:
    for left in listed.outstanding:
        if (left.player, left.currency.code) == (player, currency.code):
            return _known(left.currency, left.total), left.currency.to_major(left.unpaid)
    return currency.to_major(0), currency.to_major(0)


def findings(listed: Iterable[finding_queries.Standing], zone: tzinfo) -> Iterator[Row]:
    yield FINDING_COLUMNS
    yield from finding_rows(listed, zone)


def finding_rows(listed: Iterable[finding_queries.Standing], zone: tzinfo) -> Iterator[Row]:
    """A row for each player that a finding concerns."""
    for x in listed:
        what = clock(x.at, zone), x.source, x.round or "", x.finding.id, x.finding.kind, x.incident
        if not x.shares:
            yield *what, x.state, "", "", "", "", x.finding.message
        for player, currency, owed, remaining, _ in x.shares:
            amounts = (_known(currency, y) for y in (owed, 0 if x.is_resolved else remaining))
            yield *what, x.state, player, currency.code, *amounts, x.finding.message


def statement(
    account: accounts.Account,
    lines: Iterable[accounts.Line],
    moved: accounts.Movements,
    zone: tzinfo,
    period: Period,
) -> Iterator[Row]:
    """Every row ends with the period, which takes in its start and not its end."""
    yield (
        *("player", "currency", "time", "kind", "source", "reference"),
        *("staked", "paid", "change", "balance", "period_from", "period_to"),
    )
    whose, major = (account.player, account.currency.code), account.currency.to_major
    start, end = period
    edges = (
        "the start" if start == ALL_TIME[0] else clock(from_microseconds(start), zone),
        "the latest entry" if end == ALL_TIME[1] else clock(from_microseconds(end), zone),
    )
    yield *whose, "", "closing balance", *[""] * 5, major(moved.closing), *edges
    for line in lines:
        what = clock(line.at, zone), line.kind, line.source, line.reference or ""
        money = line.staked, line.paid, line.change, line.balance
        yield *whose, *what, *map(major, money), *edges
    yield *whose, "", "opening balance", *[""] * 5, major(moved.opening), *edges


def for_the_wallet(lines: Iterable[adjustment_queries.Line]) -> Iterator[Row]:
    """In a statement's columns, but with no time: it cannot be imported as if it had been paid."""
    yield (
        *("transaction", "player", "type", "amount", "currency", "round", "source", "adjustment"),
        *("approved_by", "approved_on"),
    )
    for x in lines:
        money = x.currency.to_major(x.unpaid), x.currency.code
        who = x.answered_by or "", format_time(x.answered_at) if x.answered_at else ""
        yield x.transaction, x.player, "adjustment", *money, x.round, x.source, x.adjustment, *who


def adjustment_lines(lines: Iterable[adjustment_queries.Line]) -> Iterator[Row]:
    yield (
        *("adjustment", "source", "round", "finding", "corrects", "player", "currency", "amount"),
        *("status", "moved", "unpaid"),
    )
    for line in lines:
        what = line.adjustment, line.source, line.round, line.finding, line.corrects, line.player
        amount, moved, unpaid = map(line.currency.to_major, (line.amount, line.moved, line.unpaid))
        yield *what, line.currency.code, amount, line.status, moved, unpaid


def adjustment_list(listed: Iterable[adjustment_queries.Listed], zone: tzinfo) -> Iterator[Row]:
    yield (
        *("adjustment", "status", "proposed_by", "proposed", "answered_by", "answered"),
        *("currency", "to_players", "from_players", "moved_to_players", "moved_from_players"),
    )
    for x in listed:
        who = (
            x.proposed_by,
            clock(x.proposed_at, zone),
            x.answered_by or "",
            clock(x.answered_at, zone),
        )
        for currency, to, back in x.totals:
            amounts = to, back, *x.moved.get(currency, (0, 0))
            yield x.id, x.status, *who, currency.code, *map(currency.to_major, amounts)


def incident_list(listed: Iterable[incidents.Incident], zone: tzinfo) -> Iterator[Row]:
    yield (
        *("incident", "title", "setting", "source", "first", "last", "tables", "rounds", "players"),
        *("unresolved", *incidents.Owing._fields, "state"),
    )
    for x in listed:
        what = x.id, x.title, x.setting or "", x.source, clock(x.first, zone), clock(x.last, zone)
        reach: Row = " ".join(x.tables), *map(Decimal, (x.rounds, x.players, x.unresolved))
        for money in list(map(_owing, x.owings)) or [[""] * len(incidents.Owing._fields)]:
            yield *what, *reach, *money, x.status


def incident_players(listed: Iterable[tuple[str, incidents.Owing]]) -> Iterator[Row]:
    yield "player", *incidents.Owing._fields
    yield from ((player, *_owing(owing)) for player, owing in listed)


def dispute_list(listed: Iterable[dispute_queries.Listed], zone: tzinfo) -> Iterator[Row]:
    yield "dispute", "player", "owner", "status", "rounds", "received", "next_deadline"
    for x in listed:
        times = clock(x.received_at, zone), clock(x.next_deadline, zone)
        yield x.id, x.player, x.owner, x.status, Decimal(x.rounds), *times


def import_list(listed: Iterable[import_queries.Import], zone: tzinfo) -> Iterator[Row]:
    yield (
        *("import", "time", "by", "file", "sha256", "holds", *COUNTS),
        *("retracted", "reason", "retracted_by"),
    )
    for x in listed:
        counts = (Decimal(x.counts[name]) if x.counts else "" for name in COUNTS)
        what = x.id, clock(x.at, zone), x.by or "", x.file, x.sha256, x.holds
        yield *what, *counts, clock(x.retracted_at, zone), x.reason or "", x.retracted_by or ""


def activity_list(listed: Iterable[activity_queries.Activity], zone: tzinfo) -> Iterator[Row]:
    yield "position", "time", "by", "action", "subject", "detail"
    for x in listed:
        yield (
            Decimal(x.position),
            clock(x.at, zone),
            x.by,
            x.action,
            x.subject or "",
            x.detail or "",
        )


def _owing(x: incidents.Owing) -> Row:
    return x.currency.code, *map(x.currency.to_major, x[1:-1]), Decimal(x.unknown)


def _known(currency: Currency, amount: int | None) -> Cell:
    return "not known" if amount is None else currency.to_major(amount)

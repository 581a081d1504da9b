"""Where the wallet and the rounds disagree, and how much was held against the wallet at all."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, exists, func, select

from projections import tables as t
from projections.selection import in_scope
from projections.verdicts import finding_of
from projections.wallet import names_the_round, wallet_of
from replay.citing import cite
from replay.verdict import Finding, finding_json
from replay.wallet import hold


class Found(NamedTuple):
    source: str
    round: str | None  # None for a conflict over a deposit or withdrawal.
    finding: Finding


class Extent(NamedTuple):
    rows: int
    rounds: int  # Imported ones.
    unchecked: int
    lacking_a_row: int  # Of the unchecked.


def without_a_round(connection: Connection, selected: bool = False) -> Iterator[Found]:
    """The findings on wallet rows that have no recorded round to be listed under."""
    rows = t.transactions
    for where in rows.c.unmatched, rows.c.round.is_(None) & rows.c.contests.is_not(None):
        query = select(rows).where(where, in_scope(selected, rows))
        found = connection.execute(query.order_by(rows.c.source, rows.c.round, rows.c.position))
        for (source, round_id), group in groupby(found, lambda row: (row.source, row.round)):
            findings = hold(None, wallet_of(group)).findings
            cite(findings, source, round_id)
            yield from (Found(source, round_id, finding) for finding in findings)


def disagreements(connection: Connection) -> Iterator[Found]:
    """One for each round and player: recorded rounds in their order, then the others."""
    query = (
        select(t.rounds.c.source, t.rounds.c.round, t.findings)
        .join(t.findings, t.findings.c.position == t.rounds.c.position)
        .where(t.findings.c.kind == "wallet")
    )
    for row in connection.execute(query.order_by(*t.findings.primary_key)):
        yield Found(row.source, row.round, finding_of(row))
    yield from (x for x in without_a_round(connection) if x.finding.kind == "wallet")


def disagreement_json(found: Found) -> dict[str, Any]:
    finding = finding_json(found.finding)
    return {
        "round": found.round,
        "source": found.source,
        "kind": finding["rule"],
        **{key: finding[key] for key in ("player", "owed", "currency", "id", "message")},
        "unmatched": finding["paid"] if finding["rule"] == "no-round" else None,
    }


def extent(connection: Connection) -> Extent:
    imported = select(func.count()).where(t.rounds.c.book == "real")
    unchecked = imported.where(t.rounds.c.unchecked.contains("wallet"))
    lacking = unchecked.where(exists().where(names_the_round(t.rejected)))
    queries = (
        select(func.count()).where(t.transactions.c.contests.is_(None)),
        imported,
        unchecked,
        lacking,
    )
    return Extent(*(connection.scalar(query) or 0 for query in queries))


def any_unmatched(connection: Connection) -> bool:
    return bool(connection.scalar(select(exists().where(t.transactions.c.unmatched))))


def count_contested(connection: Connection) -> int:
    return (
        connection.scalar(select(func.count()).where(t.transactions.c.contests.is_not(None))) or 0
    )


def count_twins(connection: Connection, import_id: str) -> int:
    """This import's deposits and withdrawals that another source has as well."""
    own, other = t.transactions, t.transactions.alias()
    same = (own.c[name] == other.c[name] for name in ("id", "type", "player", "amount"))
    twin = exists().where(other.c.round.is_(None), other.c.source != own.c.source, *same)
    query = select(func.count()).where(own.c.import_id == import_id, own.c.round.is_(None), twin)
    return connection.scalar(query) or 0


def has_rounds_from(connection: Connection, source: str | None = None) -> bool:
    query = select(t.rounds.c.position).filter_by(book="real")
    query = query if source is None else query.filter_by(source=source)
    return connection.scalar(query.limit(1)) is not None

"""Where the wallet and the rounds disagree, and how much was held against the wallet at all."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, exists, func, select

from domain.money import Currency
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.columns import AnyRow
from projections.findings.rows import finding_of
from projections.findings.tables import FINDINGS
from projections.queries.selection import findings_in_scope
from projections.rounds.tables import ROUNDS
from projections.wallet.queries import names_the_round
from projections.wallet.tables import REJECTED, TRANSACTIONS
from replay.verdict import Finding, finding_json
from replay.wallet.reconcile import CONTESTED


class Found(NamedTuple):
    source: str
    round: str | None  # None for a conflict over a deposit or withdrawal.
    finding: Finding
    state: str
    incident: str | None = None


class Extent(NamedTuple):
    rows: int
    rounds: int  # Imported ones.
    unchecked: int
    lacking_a_row: int  # Of the unchecked.


def without_a_round(connection: Connection, selected: bool = False) -> Iterator[Found]:
    """The findings on wallet rows that have no recorded round to be listed under."""
    c = FINDINGS.c
    query = select(FINDINGS).where(c.is_unmatched, findings_in_scope(selected))
    order = c.round.is_(None), c.source, c.round, c.position, c.number
    return map(found_of, connection.execute(query.order_by(*order)))


def all_findings(connection: Connection) -> Iterator[Found]:
    """Recorded rounds in their order, then the others."""
    query = select(FINDINGS).where(~FINDINGS.c.is_unmatched).order_by(*FINDINGS.primary_key)
    yield from map(found_of, connection.execute(query))
    yield from without_a_round(connection)


def disagreements(connection: Connection) -> Iterator[Found]:
    """One for each round and player: wallet findings, then adjustments that wait for the wallet."""
    c, lines = FINDINGS.c, LINES.c
    waits = (lines.corrects == "settlement") & IS_UNPAID
    its_lines = and_(*(lines[name] == c[name] for name in ("round", "source", "player")))
    waiting = select(func.sum(lines.unpaid)).where(waits, its_lines, lines.currency == c.currency)
    query = select(FINDINGS, waiting.scalar_subquery().label("waiting"))
    query = query.where(c.kind == "wallet", ~c.is_unmatched).order_by(*FINDINGS.primary_key)
    for row in connection.execute(query):
        found = found_of(row)
        if row.waiting and found.finding.due is not None:
            found.finding.due += row.waiting
            found.finding.message += f" {_waits(row, row.waiting)}"
            found = found._replace(state="adjusted" if row.state == "accepted" else row.state)
        yield found
    yield from (x for x in without_a_round(connection) if x.finding.kind == "wallet")
    rows = TRANSACTIONS.c
    its_play = (rows[name] == lines[name] for name in ("round", "source", "player"))
    whose = lines.source, lines.round, lines.player, lines.currency, lines.digits
    is_listed = exists().where(
        ROUNDS.c.round == lines.round, c.position == ROUNDS.c.position, c.kind == "wallet"
    )
    query = select(*whose, func.sum(lines.unpaid)).where(
        waits, exists().where(rows.type != "adjustment", *its_play), ~is_listed.where(its_lines)
    )
    for row in connection.execute(query.group_by(*whose).order_by(*whose)):
        finding = Finding("wallet", "amounts-differ", _waits(row, row[-1]), row.player)
        finding.currency, finding.due, finding.paid = Currency(*row[3:5]), row[-1], 0
        yield Found(row.source, row.round, finding, "adjusted")


def _waits(row: AnyRow, amount: int) -> str:
    money = Currency(row.currency, row.digits).format(amount)
    return f"An approved adjustment of {money} {row.currency} is in no statement yet."


def found_of(row: AnyRow) -> Found:
    return Found(row.source, row.round, finding_of(row), row.state, row.incident)


def found_json(found: Found) -> dict[str, Any]:
    whose = {"round": found.round, "source": found.source}
    return whose | finding_json(found.finding) | {"state": found.state, "incident": found.incident}


def disagreement_json(found: Found) -> dict[str, Any]:
    finding = finding_json(found.finding)
    return {
        "round": found.round,
        "source": found.source,
        "kind": finding["rule"],
        **{key: finding[key] for key in ("player", "owed", "currency", "message")},
        "id": finding["id"] or None,
        "state": found.state,
        "unmatched": finding["paid"] if finding["rule"] == "no-round" else None,
    }


def extent(connection: Connection) -> Extent:
    imported = select(func.count()).where(ROUNDS.c.book == "real")
    unchecked = imported.where(ROUNDS.c.unchecked.contains("wallet"))
    lacking = unchecked.where(exists().where(names_the_round(REJECTED)))
    queries = (
        select(func.count()).where(TRANSACTIONS.c.contests.is_(None)),
        imported,
        unchecked,
        lacking,
    )
    return Extent(*(connection.scalar(query) or 0 for query in queries))


def count_contested(connection: Connection) -> int:
    """The conflicts between wallet rows that nobody has accepted."""
    c = FINDINGS.c
    query = select(func.count()).where(
        c.kind == "conflict", c.title == CONTESTED, c.state == "open"
    )
    return connection.scalar(query) or 0


def count_twins(connection: Connection, import_id: str) -> int:
    """This import's deposits and withdrawals that another source has as well."""
    own, other = TRANSACTIONS, TRANSACTIONS.alias()
    same = (own.c[name] == other.c[name] for name in ("id", "type", "player", "amount"))
    twin = exists().where(other.c.round.is_(None), other.c.source != own.c.source, *same)
    query = select(func.count()).where(own.c.import_id == import_id, own.c.round.is_(None), twin)
    return connection.scalar(query) or 0

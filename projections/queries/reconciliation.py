"""Report where the wallet and the rounds disagree, and how much of them was compared."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, and_, exists, func, select

from domain.money import Currency, rescale
from domain.wallet import BONUS_TYPES, PLAY_TYPES
from projections.adjustments.tables import IS_UNPAID, LINES
from projections.db.reading import currency_of
from projections.findings.tables import FINDINGS
from projections.queries.findings import ListedFinding, listed_finding_of, unmatched_findings
from projections.rounds.tables import ROUNDS
from projections.wallet.queries import names_the_round
from projections.wallet.tables import REJECTED, TRANSACTIONS
from replay.verdict import Finding, finding_json

_finding, _line = FINDINGS.c, LINES.c
_IS_UNPAID_SETTLEMENT = (_line.corrects == "settlement") & IS_UNPAID


class Extent(NamedTuple):
    """How much there was to reconcile."""

    rows: int  # Of wallet statements.
    rounds: int  # Imported ones.
    unchecked: int  # Rounds that were not compared with the wallet.
    with_a_bonus: int  # Those of them that a bonus row names.
    lacking_a_row: int  # Those of the rest with a wallet row that could not be read.


def disagreements(connection: Connection) -> Iterator[ListedFinding]:
    """Yield the wallet findings, then the adjustments that wait for the wallet.

    Each round and player is listed once.
    """
    yield from _wallet_findings(connection)
    yield from (found for found in unmatched_findings(connection) if found.finding.kind == "wallet")
    yield from _unpaid_without_a_finding(connection)


def _wallet_findings(connection: Connection) -> Iterator[ListedFinding]:
    """Yield the wallet findings on recorded rounds, with unpaid adjustments counted as due."""
    its_lines = and_(
        _IS_UNPAID_SETTLEMENT, _same_round_and_player(FINDINGS), _line.currency == _finding.currency
    )
    query = select(FINDINGS, _line.unpaid, _line.digits.label("line_digits"))
    query = query.outerjoin_from(FINDINGS, LINES, its_lines).order_by(*FINDINGS.primary_key)
    query = query.where(_finding.kind == "wallet", ~_finding.is_unmatched)
    for _, group in groupby(connection.execute(query), lambda row: (row.position, row.number)):
        rows = list(group)
        found = listed_finding_of(rows[0])
        # The wallet may keep more decimals than the adjustment, and the finding then has those.
        unpaid = sum(
            rescale(row.unpaid, Currency(row.currency, row.line_digits), currency_of(row))
            for row in rows
            if row.unpaid
        )
        if unpaid and found.finding.due is not None:
            found.finding.due += unpaid
            found.finding.message += f" {_unpaid_message(currency_of(rows[0]), unpaid)}"
            found = found._replace(state="adjusted" if found.state == "accepted" else found.state)
        yield found


def _unpaid_without_a_finding(connection: Connection) -> Iterator[ListedFinding]:
    """Yield a finding for each unpaid adjustment whose round otherwise agrees with the wallet."""
    is_in_a_statement = exists().where(
        TRANSACTIONS.c.type.in_(PLAY_TYPES), _same_round_and_player(TRANSACTIONS)
    )
    has_a_finding = exists().where(
        ROUNDS.c.round == _line.round,
        _finding.position == ROUNDS.c.position,
        _finding.kind == "wallet",
        _same_round_and_player(FINDINGS),
    )
    keys = _line.source, _line.round, _line.player, _line.currency, _line.digits
    query = select(*keys, func.sum(_line.unpaid)).group_by(*keys).order_by(*keys)
    query = query.where(_IS_UNPAID_SETTLEMENT, is_in_a_statement, ~has_a_finding)
    for source, round_id, player, code, digits, unpaid in connection.execute(query):
        currency = Currency(code, digits)
        message = _unpaid_message(currency, unpaid)
        finding = Finding(
            "wallet", "amounts-differ", message, player, currency=currency, due=unpaid, paid=0
        )
        yield ListedFinding(source, round_id, finding, "adjusted")


def _same_round_and_player(table: Table) -> ColumnElement[bool]:
    """Return the condition that joins a table's rows to the lines of adjustments."""
    return and_(*(_line[name] == table.c[name] for name in ("round", "source", "player")))


def _unpaid_message(currency: Currency, amount: int) -> str:
    money = f"{currency.format(amount)} {currency.code}"
    return f"An approved adjustment of {money} is in no statement yet."


def disagreement_json(found: ListedFinding) -> dict[str, Any]:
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
    rows = select(func.count()).where(TRANSACTIONS.c.contests.is_(None))
    rounds = select(func.count()).where(ROUNDS.c.book == "real")
    unchecked = rounds.where(ROUNDS.c.unchecked.contains("wallet"))
    has_a_bonus = exists().where(
        names_the_round(TRANSACTIONS), TRANSACTIONS.c.type.in_(BONUS_TYPES)
    )
    lacking = unchecked.where(exists().where(names_the_round(REJECTED)), ~has_a_bonus)
    queries = rows, rounds, unchecked, unchecked.where(has_a_bonus), lacking
    return Extent(*(connection.scalar(query) or 0 for query in queries))

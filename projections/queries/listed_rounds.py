"""Read rounds as lists show them: with their money, kinds of finding and debts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Table, exists, false, func, select

from domain.money import Currency
from domain.postings import NOT_BETS
from domain.times import from_microseconds
from projections.db.columns import AnyRow, unindexed
from projections.db.reading import currency_of, reasons_of
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import CLAIMS, FINDINGS
from projections.ledger.tables import LEDGER
from projections.queries.outstanding import Outstanding, outstanding_in
from projections.rounds.tables import DEBTS, ROUNDS
from replay.reasons import Reason
from replay.verdict import Debt

Cursor = tuple[int, int]  # A round's time and position.

ENTRIES_PER_READ = 30_000  # Of the ledger, which has one for each player and kind of bet.


class Turnover(NamedTuple):
    staked: int = 0
    paid: int = 0

    def plus(self, staked: int, paid: int) -> "Turnover":
        return Turnover(self.staked + staked, self.paid + paid)


_NO_TURNOVER = Turnover()


@dataclass
class ListedRound:
    """A round as a list shows it."""

    cursor: Cursor
    stream: str
    source: str
    round: str
    book: str
    table: str | None
    ruleset: str
    played_at: datetime | None
    recorded_at: datetime | None  # Only where the time played is not known.
    status: str
    verdict: str
    unchecked: list[str]
    reasons: list[Reason]
    events: int
    money: dict[tuple[str, Currency], Turnover] = field(default_factory=dict)  # By player.
    kinds: dict[str, None] = field(default_factory=dict)  # Of its findings, as an ordered set.
    # The kinds that concern only other players than the one asked for.
    kinds_of_others: list[str] = field(default_factory=list)
    states: set[str] = field(default_factory=set)  # Of its findings.
    debts: list[Debt] = field(default_factory=list)  # This and the next are as found.
    wallet_debts: list[Debt] = field(default_factory=list)
    outstanding: list[Outstanding] = field(default_factory=list)

    @property
    def players(self) -> list[str]:
        return list(dict.fromkeys(player for player, _ in self.money))

    @property
    def is_resolved(self) -> bool:
        return bool(self.states) and self.states.isdisjoint(UNRESOLVED)

    def totals(self, player: str | None = None) -> dict[Currency, Turnover]:
        """Return that player's turnover if they were in the round, or else everyone's."""
        totals: dict[Currency, Turnover] = {}
        is_in_round = player in self.players
        for (bettor, currency), (staked, paid) in self.money.items():
            if bettor == player or not is_in_round:
                totals[currency] = totals.get(currency, _NO_TURNOVER).plus(staked, paid)
        return totals


def read_rounds(
    connection: Connection, cursors: Sequence[Cursor], player: str | None = None
) -> Iterator[list[ListedRound]]:
    """Yield these rounds in order, in batches that end when they have `ENTRIES_PER_READ`.

    Of a round that `player` was in, only their money and debts are read.
    """
    entries = select(func.count()).where(LEDGER.c.position == ROUNDS.c.position)
    is_theirs = exists().where(
        LEDGER.c.position == ROUNDS.c.position, unindexed(LEDGER.c.player) == (player or "")
    )
    query = select(
        ROUNDS,
        entries.scalar_subquery().label("entries"),
        (is_theirs if player else false()).label("is_theirs"),
    )
    positions = [position for _, position in cursors]
    found = connection.execute(query.where(ROUNDS.c.position.in_(positions)))
    rows = {row.position: row for row in found}
    batch, size = [], 0
    for position in positions:
        batch.append(row := rows[position])
        size += 1 if row.is_theirs else row.entries or 1
        if size >= ENTRIES_PER_READ or position == positions[-1]:
            yield _with_details(connection, batch, player)
            batch, size = [], 0


def _with_details(
    connection: Connection, rows: Sequence[AnyRow], player: str | None
) -> list[ListedRound]:
    rounds = {row.position: _round_of(row) for row in rows}
    keys = FINDINGS.c.position, FINDINGS.c.kind, FINDINGS.c.state
    kinds = select(*keys).where(FINDINGS.c.position.in_(rounds)).group_by(*keys)
    for position, kind, state in connection.execute(kinds.order_by(func.min(FINDINGS.c.number))):
        rounds[position].kinds[kind] = None
        rounds[position].states.add(state)
    theirs = {row.position for row in rows if row.is_theirs}
    if player and (at_fault := [position for position in theirs if rounds[position].kinds]):
        own = _kinds_concerning(connection, at_fault, player)
        for position in at_fault:
            listed = rounds[position]
            listed.kinds_of_others = [kind for kind in listed.kinds if (position, kind) not in own]
    for positions, whose in (theirs, player), (rounds.keys() - theirs, None):
        if positions:
            _add_money(connection, {position: rounds[position] for position in positions}, whose)
    return list(rounds.values())


def _kinds_concerning(
    connection: Connection, positions: list[int], player: str
) -> set[tuple[int, str]]:
    """Return the round's position and the kind of each finding that concerns the player."""
    finding, claim = FINDINGS.c, CLAIMS.c
    has_a_claim = exists().where(
        claim.position == finding.position,
        claim.number == finding.number,
        unindexed(claim.player) == player,
    )
    query = select(finding.position, finding.kind).where(
        finding.position.in_(positions), (finding.player == player) | has_a_claim
    )
    return {(row.position, row.kind) for row in connection.execute(query)}


def _add_money(connection: Connection, rounds: dict[int, ListedRound], player: str | None) -> None:
    """Give the rounds the turnover and the debts of one player, or else of all."""

    def rows_of(table: Table, query: Select[*tuple[Any, ...]]) -> Sequence[AnyRow]:
        of_player = [unindexed(table.c.player) == player] if player else []
        query = query.where(table.c.position.in_(rounds), *of_player)
        return connection.execute(query.order_by(*table.primary_key)).all()

    entry, finding = LEDGER.c, FINDINGS.c
    holder = entry.player, entry.currency, entry.digits
    bets = select(entry.position, *holder, entry.to_player, entry.paid).where(
        entry.kind.not_in(NOT_BETS)
    )
    for position, bettor, code, digits, change, paid in rows_of(LEDGER, bets):
        money, key = rounds[position].money, (bettor, Currency(code, digits))
        money[key] = money.get(key, _NO_TURNOVER).plus(paid - change, paid)
    is_of_wallet = unindexed(finding.kind) == "wallet", finding.due.is_not(None)
    for row in rows_of(FINDINGS, select(FINDINGS).where(*is_of_wallet)):
        debt = Debt(row.player, currency_of(row), row.due - row.paid)
        rounds[row.position].wallet_debts.append(debt)
    for row in rows_of(DEBTS, select(DEBTS)):
        rounds[row.position].debts.append(Debt(row.player, currency_of(row), row.amount))
    for position, outstanding in outstanding_in(connection, rounds, player).items():
        rounds[position].outstanding = outstanding


def _round_of(row: AnyRow) -> ListedRound:
    at = from_microseconds(row.at_us)
    is_timed = row.played_us is not None
    return ListedRound(
        cursor=(row.at_us, row.position),
        stream=row.stream,
        source=row.source,
        round=row.round,
        book=row.book,
        table=row.table_name,
        ruleset=row.ruleset,
        played_at=at if is_timed else None,
        recorded_at=None if is_timed else at,
        status=row.status,
        verdict=row.verdict,
        unchecked=row.unchecked.split(),
        events=row.events,
        reasons=reasons_of(row),
    )

"""Search the rounds by any mix of filters, a page at a time, the last played first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import chain
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    and_,
    case,
    exists,
    false,
    func,
    select,
    true,
    tuple_,
)

from domain.money import MAX_DIGITS
from domain.tags import Tags
from domain.times import to_microseconds
from projections.db.columns import unindexed
from projections.db.rollups import ALL_TIME, DAY, Period, totals
from projections.db.tags import has_tags
from projections.findings.queries import has_state
from projections.findings.tables import CLAIMS, FINDINGS
from projections.judging.tables import TOUCHED
from projections.ledger.tables import LEDGER, PLAYER_TOTALS
from projections.queries.listed_rounds import Cursor, ListedRound, read_rounds
from projections.rounds.lookup import locate
from projections.rounds.tables import (
    FILTER_CHOICES,
    IS_UNSETTLED,
    MAX_STAKED,
    ROUND_COUNTS,
    ROUND_REASONS,
    ROUNDS,
)
from projections.rounds.tags import round_has_tags

Conditions = list[ColumnElement[bool]]

OWED = ("underpaid", "overpaid", "unknown")

_round, _entry = ROUNDS.c, LEDGER.c
# Past this many entries, a player is in so many rounds that the other filters find theirs faster.
_MANY_ENTRIES = 150_000
_ROUNDS_PER_READ = 500
_DIGITS = tuple(dict.fromkeys((2, 0, 8, 9, *range(MAX_DIGITS + 1))))  # The commonest first.


@dataclass(frozen=True)
class Filters:
    """What a round must match. None matches any."""

    q: str | None = None  # A whole round id, SOURCE/ID or player id.
    player: str | None = None
    start: datetime | None = None
    end: datetime | None = None  # Not included.
    table: str | None = None
    source: str | None = None
    ruleset: str | None = None
    verdict: str | None = None
    status: str | None = None
    book: str | None = None
    import_id: str | None = None
    unchecked: str | None = None  # A check that was not made.
    reason: str | None = None  # Why it is not verified, as KIND or KIND:WORD.
    tag: Tags | None = None  # Of the player asked for, or else of any player.
    currency: str | None = None
    min_stake: Decimal | None = None
    max_stake: Decimal | None = None
    kind: str | None = None  # This and the rest are of any one of its findings.
    incident: str | None = None
    state: str | None = None
    owed: str | None = None  # One of OWED.


def list_rounds(
    connection: Connection, filters: Filters, limit: int, before: Cursor | None = None
) -> list[ListedRound]:
    """Return the first rounds that match. `before` is the last cursor already seen."""
    batches = read_rounds(connection, _matching(connection, filters, limit, before))
    return list(chain.from_iterable(batches))


def page_of_rounds(
    connection: Connection,
    filters: Filters,
    limit: int,
    before: Cursor | None,
    player: str | None = None,
) -> tuple[list[ListedRound], Cursor | None]:
    """Return a page of rounds, and the cursor to go on from if there are more.

    The page ends early if its rounds have very many players. `player` is as for `read_rounds`.
    """
    cursors = _matching(connection, filters, limit + 1, before)
    rounds = next(read_rounds(connection, cursors[:limit], player), [])
    return rounds, rounds[-1].cursor if len(rounds) < len(cursors) else None


def every_round(
    connection: Connection, filters: Filters, player: str | None = None
) -> Iterator[ListedRound]:
    """Yield all the rounds that match. `player` is as for `read_rounds`."""
    before = None
    while cursors := _matching(connection, filters, _ROUNDS_PER_READ, before):
        yield from chain.from_iterable(read_rounds(connection, cursors, player))
        before = cursors[-1]


def _matching(
    connection: Connection, filters: Filters, limit: int, before: Cursor | None
) -> list[Cursor]:
    if filters.q is None:
        return _find(connection, filters, limit, before)
    source, slash, round_id = filters.q.partition("/")
    named = locate(connection, filters.q) + (locate(connection, round_id, source) if slash else [])
    positions = [located.position for located in named]
    cursors = _find(connection, filters, limit, before, positions) if positions else []
    if filters.player in (None, filters.q):
        cursors += _find(connection, replace(filters, player=filters.q), limit, before)
    return sorted(set(cursors), reverse=True)[:limit]


def _find(
    connection: Connection,
    filters: Filters,
    limit: int,
    before: Cursor | None,
    positions: Sequence[int] = (),
) -> list[Cursor]:
    """Return the cursors of the rounds that match, out of all or out of those at `positions`.

    The driving table's index gives the order. The other tables are probed for each of its rows.
    """
    if (days := _days_to_search(connection, filters)) is None:
        return []
    conditions = {
        ROUNDS: _round_conditions(filters),
        FINDINGS: _finding_conditions(filters),
        LEDGER: [_entry.player == filters.player] if filters.player else [],
        ROUND_REASONS: _equal_to_filters(ROUND_REASONS, filters, "reason"),
    }
    if filters.tag and filters.player:
        conditions[LEDGER].append(has_tags(_entry.tags, filters.tag))
    elif filters.tag:
        conditions[ROUNDS].append(round_has_tags(_round.tags, filters.tag))
    if positions:
        conditions[ROUNDS].append(_round.position.in_(positions))
    driver = ROUNDS if positions else _driving_table(connection, filters, conditions)
    at_us, position = driver.c.at_us, driver.c.position
    where = conditions.pop(driver)
    if driver is LEDGER:
        # Only a bet is of a round, and the opening bet has the round's own time.
        conditions[ROUNDS].append(unindexed(_round.at_us) == _entry.at_us)
    elif driver is FINDINGS:
        # An unmatched finding has no round.
        conditions[ROUNDS].append(_round.position.is_not(None))
    for table, of_table in conditions.items():
        if of_table:
            probe = exists().where(table.c.position == position, *map(_without_index, of_table))
            where.append(probe)
    start = max(days[0], to_microseconds(filters.start)) if filters.start else days[0]
    end = min(days[1], to_microseconds(filters.end)) if filters.end else days[1]
    if start > ALL_TIME[0]:
        where.append(at_us >= start)
    # One upper bound, or SQLite may start from the wrong one.
    where.append(tuple_(at_us, position) < before if before and before[0] < end else at_us < end)
    query = select(at_us, position).distinct().where(*where).order_by(at_us.desc(), position.desc())
    return [(row.at_us, row.position) for row in connection.execute(query.limit(limit))]


def _driving_table(
    connection: Connection, filters: Filters, conditions: dict[Table, Conditions]
) -> Table:
    """Choose the table that is likely to have the fewest rows to go through."""
    if filters.player:
        of_player = PLAYER_TOTALS.c.player == filters.player, PLAYER_TOTALS.c.span == DAY
        entries, *_ = totals(connection, PLAYER_TOTALS, "", *of_player).get((), [0])
        if entries < _MANY_ENTRIES:
            return LEDGER
    return next((table for table in (FINDINGS, ROUND_REASONS) if conditions[table]), ROUNDS)


def _without_index(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Keep the database from using an index for a condition. A probe is quicker by position."""
    return case((condition, True), else_=False) == True  # noqa: E712


def _days_to_search(connection: Connection, filters: Filters) -> Period | None:
    """Return the days that may have a match, or None. The rollups save a pass over every round."""
    wanted = {"source": filters.source, "table_name": filters.table, "ruleset": filters.ruleset}
    choice = FILTER_CHOICES.c
    is_wanted = [choice[name] == value for name, value in wanted.items() if value is not None]
    if is_wanted and not connection.scalar(select(exists().where(*is_wanted, choice.entries > 0))):
        return None
    of_day = _equal_to_filters(ROUND_COUNTS, filters, "book", "source", "verdict", "status")
    if not of_day:
        return ALL_TIME
    days = totals(connection, ROUND_COUNTS, "start_us", ROUND_COUNTS.c.span == DAY, *of_day)
    return (min(days)[0], max(days)[0] + DAY) if days else None


def _equal_to_filters(table: Table, filters: Filters, *names: str) -> Conditions:
    return [table.c[name] == value for name in names if (value := getattr(filters, name))]


def _round_conditions(filters: Filters) -> Conditions:
    values = {
        _round.source: filters.source,
        _round.ruleset: filters.ruleset,
        _round.verdict: filters.verdict,
        _round.status: filters.status,
        _round.table_name: filters.table,
        _round.book: filters.book,
    }
    where = [unindexed(column) == value for column, value in values.items() if value is not None]
    if filters.import_id is not None:
        added_to = select(TOUCHED.c.position).filter_by(import_id=filters.import_id)
        is_its_own = unindexed(_round.import_id) == filters.import_id
        where.append(is_its_own | unindexed(_round.position).in_(added_to))
    if filters.unchecked:
        where.append(_round.unchecked.contains(filters.unchecked, autoescape=True))
    if filters.status not in (None, "settled"):
        where.append(IS_UNSETTLED)
    if filters.currency or (filters.min_stake, filters.max_stake) != (None, None):
        where += _stake_conditions(filters)
    return where


def _stake_conditions(filters: Filters) -> Conditions:
    """Match on the round's own stake. The ledger has each player's and currency's part."""
    entry = LEDGER.alias().c
    entries = select(entry.currency).where(entry.position == _round.position)
    if filters.player:
        entries = entries.where(unindexed(entry.player) == filters.player)
    matches = _stake_matches(filters, entry, func.sum(entry.paid - entry.to_player), false())
    matches_in_ledger = entries.group_by(entry.currency, entry.digits).having(matches).exists()
    if not filters.player:
        return [_stake_matches(filters, _round, _round.staked, matches_in_ledger)]
    # A player's own stake is never more than the round's, so that rules most rounds out first.
    may_match = _stake_matches(replace(filters, max_stake=None), _round, _round.staked, true())
    return [may_match, matches_in_ledger]


def _stake_matches(
    filters: Filters, columns: Any, staked: ColumnElement[int], if_several: ColumnElement[bool]
) -> ColumnElement[bool]:
    """Return the condition on currency and stake, or `if_several` for a row with no one currency.

    The bounds depend on the row's digits. It is one CASE, since it may be asked of every round.
    """

    def to_minor(amount: Decimal, digits: int, rounding: str) -> int:
        return min(int(amount.scaleb(digits).to_integral(rounding)), MAX_STAKED)

    def matches(digits: int) -> ColumnElement[bool]:
        where = [columns.currency == filters.currency] if filters.currency else []
        if filters.max_stake is not None:
            where.append(staked <= to_minor(filters.max_stake, digits, ROUND_FLOOR))
        if filters.min_stake is not None:
            where.append(staked >= to_minor(filters.min_stake, digits, ROUND_CEILING))
        return case((and_(True, *where), true()), else_=false())

    by_digits = {digits: matches(digits) for digits in _DIGITS}
    return case(by_digits, value=columns.digits, else_=if_several)


def _finding_conditions(filters: Filters) -> Conditions:
    where = _equal_to_filters(FINDINGS, filters, "kind", "incident")
    if filters.state:
        where.append(has_state(filters.state))
    if filters.owed:
        claim = CLAIMS.c
        is_owed = {
            "underpaid": claim.remaining > 0,
            "overpaid": claim.remaining < 0,
            "unknown": claim.remaining.is_(None),
        }
        of_finding = claim.position == FINDINGS.c.position, claim.number == FINDINGS.c.number
        has_claim = exists().where(*of_finding, is_owed[filters.owed])
        if filters.currency:
            has_claim = has_claim.where(claim.currency == filters.currency)
        if filters.player:
            has_claim = has_claim.where(unindexed(claim.player) == filters.player)
        where += [has_state("unresolved"), has_claim]
    return where

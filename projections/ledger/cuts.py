"""Cut the books by tags, and set the money of test accounts apart from the rest."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, func, select, true

from domain.tags import NO_TAGS, Tags
from domain.times import from_microseconds
from projections.db.columns import unindexed
from projections.db.reading import join_parts, sum_in_parts, within
from projections.db.rollups import Period, Totals, add_to, totals_in
from projections.db.tags import has_tags
from projections.ledger.tables import LEDGER, REVENUE, TEST_ACCOUNTS

_entry = LEDGER.c
_MARKED = select(TEST_ACCOUNTS.c.player)


class Cut(NamedTuple):
    """A part of the books. With the defaults it is all of them."""

    tags: Tags = NO_TAGS
    test_accounts: Literal["with", "without", "only"] = "with"

    def takes_player(self, player: ColumnElement[str]) -> ColumnElement[bool]:
        if self.test_accounts == "with":
            return true()
        return player.in_(_MARKED) if self.test_accounts == "only" else player.not_in(_MARKED)

    def takes_row(self, table: Table) -> ColumnElement[bool]:
        """Return the condition on a table with `player` and `tags`, to be checked row by row."""
        return has_tags(table.c.tags, self.tags) & self.takes_player(unindexed(table.c.player))


WHOLE = Cut()


class Mark(NamedTuple):
    """Who marked a player as a test account, and when."""

    player: str
    by: str
    at: datetime
    reason: str  # Its hash.


def marks(connection: Connection) -> list[Mark]:
    """Return the marks in force, by player."""
    return _read_marks(connection, select(TEST_ACCOUNTS))


def marks_with_entries(
    connection: Connection, book: str, tags: Tags, entries: ColumnElement[bool]
) -> list[Mark]:
    """Return the marks of the accounts that have a ledger entry that meets a condition."""
    has_one = exists().where(_entry.player == TEST_ACCOUNTS.c.player, entries)
    has_one = has_one.where(_entry.book == book, has_tags(_entry.tags, tags))
    return _read_marks(connection, select(TEST_ACCOUNTS).where(has_one))


def _read_marks(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Mark]:
    rows = connection.execute(query.order_by(TEST_ACCOUNTS.c.player))
    return [Mark(row.player, row.by, from_microseconds(row.at_us), row.reason) for row in rows]


def totals_of_cut(connection: Connection, period: Period, book: str, by: str, cut: Cut) -> Totals:
    """Return a period's totals as `REVENUE` has them, by the columns named between spaces.

    The running totals know nothing of test accounts, so that a mark changes none of them. Those
    few accounts' own entries are added up here.
    """
    found: Totals = {}
    if cut.test_accounts != "only":
        where = REVENUE.c.book == book, has_tags(REVENUE.c.tags, cut.tags)
        found = totals_in(connection, REVENUE, period, by, *where)
    if cut.test_accounts == "with":
        return found
    keys = [_entry[name] for name in by.split()]
    query = select(*keys, func.count(), *sum_in_parts(_entry.to_player, _entry.house, _entry.paid))
    query = query.where(_entry.player.in_(_MARKED), within(_entry.at_us, period))
    query = query.where(_entry.book == book, has_tags(_entry.tags, cut.tags))
    sign = 1 if cut.test_accounts == "only" else -1
    for row in connection.execute(query.group_by(*keys)):
        entries, *parts = row[len(keys) :]
        add_to(found, row[: len(keys)], [sign * each for each in (entries, *join_parts(parts))])
    return {key: amounts for key, amounts in sorted(found.items()) if amounts[0]}

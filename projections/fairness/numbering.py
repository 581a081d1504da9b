"""Number the fairness monitors. A monitor's number sets its share of the risk of a false alarm.

The number is its rank among the monitors that have rounds, so a table that was retracted leaves no
share unused. A number that raised an alarm which was closed is spent: the ranks pass over it for
good, and its monitor goes to the end of the line. So a closing changes no other monitor's number.
"""

from collections.abc import Collection, Iterator
from itertools import count
from typing import get_args

from sqlalchemy import Connection, func, select

from domain.events import Book
from journal.reader import Reader
from projections.db.bulk import rows_where
from projections.fairness.monitors import closings_of, last_restart, results_of, update
from projections.fairness.tables import (
    MONITORS,
)
from replay.fairness.monitor import would_alarm

_monitor = MONITORS.c
_CLOSED = select(_monitor.book, _monitor.closings).where(_monitor.closings > "")  # By its index.


def number_by_rank(connection: Connection) -> Collection[int]:
    """Number the monitors that have begun. Return the ids of those whose number has changed."""
    is_emptied = _monitor.began_at.is_(None), _monitor.number.is_not(None)
    connection.execute(MONITORS.update().where(*is_emptied).values(number=None))
    begun = select(_monitor.id, _monitor.number).where(_monitor.began_at.is_not(None))
    numbers = {}
    for book in get_args(Book):
        in_order = begun.filter_by(book=book).order_by(_monitor.began_at)
        unspent = _unspent_numbers(connection, book, after=0)
        for (id_, number), due in zip(connection.execute(in_order).all(), unspent, strict=False):
            if number != due:
                numbers[id_] = due
    update(connection, [{"monitor": id_, "number": number} for id_, number in numbers.items()])
    return numbers


def renumber(connection: Connection, journal: Reader) -> dict[str, int]:
    """Number the monitors again. Return by key, for those whose alarms may change, since where."""
    changed = {}
    query = select(*_monitor["key", "book", "number", "ruleset", "closings", "results"])
    for row in rows_where(connection, query, _monitor.id, number_by_rank(connection)):
        results, rules = results_of(row), journal.ruleset(row.ruleset)
        if results.alarms or would_alarm(results, row.book, row.number, rules):
            changed[row.key] = last_restart(row)
    return changed


def unused_numbers(connection: Connection, book: Book) -> Iterator[int]:
    """Yield the numbers for a book's next new monitors."""
    last = connection.scalar(select(func.max(_monitor.number)).filter_by(book=book))
    yield from _unspent_numbers(connection, book, after=last or 0)


def _unspent_numbers(connection: Connection, book: Book, after: int) -> Iterator[int]:
    """Count on from a number, passing over those that raised an alarm which was closed."""
    rows = connection.execute(_CLOSED)
    spent = {closing.number for row in rows if row.book == book for closing in closings_of(row)}
    return (number for number in count(after + 1) if number not in spent)

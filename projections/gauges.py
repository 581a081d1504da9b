"""Read the views as they stand, for monitoring. Nothing here catches them up, or reads a round."""

from sqlalchemy import Connection, func, inspect, select

from domain.errors import DamagedViewsError
from domain.events import Book
from journal.reader import Reader
from projections import tables as t
from projections.counts import findings_by_state
from projections.resolution import UNRESOLVED
from projections.tally import ALL_TIME
from projections.views import ForeignViewsError


def position_reached(connection: Connection, journal: Reader) -> int | None:
    """None for views that are missing or outdated, which the next reader will build afresh."""
    if not inspect(connection).has_table(t.progress.name):
        return None
    if connection.scalar(select(t.progress.c.version)) != t.VIEWS_VERSION:
        return None
    (_, position, fingerprint), *more = connection.execute(select(t.progress))
    if more or type(position) is not int or position < 0 or (position and not fingerprint):
        raise DamagedViewsError("they do not say how far they have read")
    if fingerprint != journal.fingerprint(position):
        raise ForeignViewsError(position)
    return position


def unresolved_findings(connection: Connection, book: Book) -> int:
    states = findings_by_state(connection, ALL_TIME, book)
    return sum(int(states.get(state, 0)) for state in UNRESOLVED)


def fairness_alarms(connection: Connection, book: Book) -> int:
    alarms = select(func.sum(t.watches.c.alarms)).where(t.watches.c.alarms > 0)
    return int(connection.scalar(alarms.where(t.watches.c.book == book)) or 0)

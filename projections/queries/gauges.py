"""Read the views as they stand, for monitoring. Nothing here catches them up, or reads a round."""

from sqlalchemy import Connection, func, select

from domain.events import Book
from projections.db.rollups import ALL_TIME
from projections.fairness.tables import MONITORS
from projections.findings.resolution import UNRESOLVED
from projections.rounds.counts import findings_by_state


def unresolved_findings(connection: Connection, book: Book) -> int:
    states = findings_by_state(connection, ALL_TIME, book)
    return sum(int(states.get(state, 0)) for state in UNRESOLVED)


def fairness_alarms(connection: Connection, book: Book) -> int:
    alarms = select(func.sum(MONITORS.c.alarms)).where(MONITORS.c.alarms > 0)
    return int(connection.scalar(alarms.where(MONITORS.c.book == book)) or 0)

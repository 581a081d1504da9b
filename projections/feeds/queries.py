"""Look up the control totals, the files that were received, and the problems that were accepted."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.times import from_microseconds
from projections.db.columns import AnyRow
from projections.feeds.tables import ACCEPTED, CONTROL_TOTALS, FILES


class Acceptance(NamedTuple):
    by: str
    at: datetime
    reason: str


def control_totals_by_source(connection: Connection) -> dict[str, list[AnyRow]]:
    """Return each source's control totals by period. One that was replaced precedes the new one."""
    query = select(CONTROL_TOTALS).order_by(*CONTROL_TOTALS.c["start_us", "end_us", "position"])
    by_source = defaultdict(list)
    for row in connection.execute(query):
        by_source[row.source].append(row)
    return by_source


def files_with_own_totals(connection: Connection) -> list[AnyRow]:
    """Return the files that have a row of totals, oldest first, each as it was last read."""
    query = select(FILES).where(FILES.c.own_totals.is_not(None)).order_by(FILES.c.position)
    return list({row.sha256: row for row in connection.execute(query)}.values())


def files_due_from(connection: Connection, saved_source: str) -> Sequence[AnyRow]:
    """Return the files that may meet a saved source's due times, oldest first."""
    query = select(*FILES.c["sha256", "holds", "at_us", "first_us", "last_us"])
    query = query.filter_by(due_from=saved_source).order_by(FILES.c.position)
    return connection.execute(query).all()


def acceptances(connection: Connection) -> dict[str, Acceptance]:
    """Return the acceptance of each accepted problem, by the problem's id."""
    found: dict[str, Acceptance] = {}
    for row in connection.execute(select(ACCEPTED).order_by(ACCEPTED.c.position)):
        acceptance = Acceptance(row.by, from_microseconds(row.at_us), row.reason)
        found |= dict.fromkeys(row.problems.split(), acceptance)
    return found

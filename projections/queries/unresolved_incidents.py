"""List the incidents that have unresolved findings, in brief and at a small cost for each."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from domain.money import Currency
from projections.db.rollups import totals
from projections.findings.incidents import Owing
from projections.findings.resolution import UNRESOLVED
from projections.findings.tables import FINDINGS, INCIDENT_COUNTS, INCIDENT_OWED_TOTALS

_ABOUT = (
    select(*FINDINGS.c["title", "book", "source", "ruleset"])
    .where(FINDINGS.c.incident == bindparam("id"))
    .order_by(FINDINGS.c.at_us, FINDINGS.c.position)
    .limit(1)
)


class UnresolvedIncident(NamedTuple):
    id: str
    title: str
    book: str
    source: str
    ruleset: str | None
    findings: int  # The unresolved ones.
    owed: list[tuple[Currency, int]]  # What those have underpaid, as far as it is known.


def unresolved_incidents(connection: Connection) -> Iterator[UnresolvedIncident]:
    """Yield the incidents, with the most unresolved findings first."""
    is_unresolved = INCIDENT_COUNTS.c.state.in_(UNRESOLVED)
    counts = totals(connection, INCIDENT_COUNTS, "incident", is_unresolved)
    owed = defaultdict(list)
    sums = totals(connection, INCIDENT_OWED_TOTALS, "incident currency digits")
    for (id_, code, digits), (_, *amounts) in sums.items():
        owing = Owing(Currency(code, digits), *amounts)
        if owing.open_underpaid:
            owed[id_].append((owing.currency, owing.open_underpaid))
    for (id_,), (findings, _) in sorted(counts.items(), key=lambda item: -item[1][0]):
        title, book, source, ruleset = connection.execute(_ABOUT, {"id": id_}).one()
        yield UnresolvedIncident(id_, title, book, source, ruleset, findings, owed[id_])

"""Every table of the views."""

from projections.activity import tables as activity
from projections.adjustments import tables as adjustments
from projections.disputes import tables as disputes
from projections.fairness import tables as fairness
from projections.findings import tables as findings
from projections.imports import tables as imports
from projections.judging import tables as judging
from projections.ledger import tables as ledger
from projections.rounds import tables as rounds
from projections.runner import tables as runner
from projections.wallet import tables as wallet

VIEWS_VERSION = 13
_PACKAGES = (
    ledger,
    imports,
    activity,
    disputes,
    adjustments,
    wallet,
    rounds,
    findings,
    fairness,
    judging,
    runner,
)
ALL = [table for package in _PACKAGES for table in package.METADATA.tables.values()]
DERIVED = [table for table in ALL if table is not runner.PROGRESS]

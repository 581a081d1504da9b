"""The list of projections."""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Table

from projections.activity.projection import ActivityProjection
from projections.adjustments.projection import AdjustmentsProjection
from projections.bonuses.projection import BonusesProjection
from projections.cases.projection import CasesProjection
from projections.disputes.projection import DisputesProjection
from projections.fairness.projection import FairnessProjection
from projections.feeds.projection import FeedsProjection
from projections.findings.projection import FindingsProjection
from projections.imports.projection import ImportsProjection
from projections.judging.planner import Planner
from projections.ledger.projection import LedgerProjection
from projections.projection import Projection
from projections.rounds.projection import RoundsProjection
from projections.wallet.projection import WalletProjection

Projections = Sequence[type[Projection]]

# They run in this order. The planner is first, to see the views as they were before the step.
PROJECTIONS: Projections = [
    Planner,
    ActivityProjection,
    ImportsProjection,
    DisputesProjection,
    CasesProjection,
    FeedsProjection,
    RoundsProjection,
    LedgerProjection,
    FairnessProjection,
    WalletProjection,
    BonusesProjection,
    AdjustmentsProjection,
    FindingsProjection,
]

# The planner, and the projections whose tables it reads.
_NEEDED_TO_JUDGE = {Planner, RoundsProjection, WalletProjection, AdjustmentsProjection}


def with_dependencies(wanted: Collection[type[Projection]], among: Projections) -> Projections:
    """Return these projections with those that they cannot be derived without, in running order."""
    needs_judging = any(kind is Planner or kind.takes_results() for kind in wanted)
    return [
        kind for kind in among if kind in wanted or (needs_judging and kind in _NEEDED_TO_JUDGE)
    ]


def tables_of(projections: Iterable[type[Projection]]) -> list[Table]:
    return [table for kind in projections for table in kind.metadata.tables.values()]

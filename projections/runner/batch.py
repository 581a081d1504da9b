"""Apply one batch of events to the views.

The rows must not depend on where batches happen to end, or a rebuild would give other rows. So
an event that changes what earlier ones mean is applied by itself, after all that came before it.
"""

from collections.abc import Sequence
from itertools import groupby

from sqlalchemy import Connection

from domain import events as e
from domain.errors import DamagedJournalError
from domain.postings import cashier_postings
from domain.streams import (
    ACCEPTANCE_PREFIX,
    ADJUSTMENT_PREFIX,
    DISPUTE_PREFIX,
    ROUND_PREFIX,
    SEED_PREFIX,
    SHOE_PREFIX,
    Placed,
)
from journal.reader import Reader, Run
from projections.activity import queries as activity_queries
from projections.adjustments import projection
from projections.disputes import queries as dispute_queries
from projections.fairness.projection import Watcher
from projections.imports import queries as import_queries
from projections.judging import seeds
from projections.judging.queue import Docket
from projections.judging.rejudge import Revision
from projections.wallet import queries as wallet_queries
from projections.wallet.unmatched import find_cashier_conflicts

_REVISING = frozenset((e.ImportRetracted, e.VersionAccepted, e.VersionReplaced, e.TimeCovered))


def apply_batch(
    connection: Connection, journal: Reader, runs: Sequence[Run], watcher: Watcher
) -> None:
    try:
        activity_queries.note(connection, runs)
        for revises, group in groupby(runs, _revises):
            if not revises:
                _add(connection, journal, list(group), watcher)
                continue
            for run in group:
                _revise(connection, journal, run, watcher)
    except OverflowError:
        raise DamagedJournalError(
            f"An event from position {runs[0].position} to {runs[-1].end} holds a number "
            "that is beyond every limit."
        ) from None


def _revises(run: Run) -> bool:
    if run.stream.startswith((ADJUSTMENT_PREFIX, ACCEPTANCE_PREFIX)):
        return True
    return not _REVISING.isdisjoint(map(type, run.events))


def _add(connection: Connection, journal: Reader, runs: Sequence[Run], watcher: Watcher) -> None:
    docket = Docket(connection, journal, runs[-1].end, watcher)
    docket.add([run for run in runs if run.stream.startswith(ROUND_PREFIX)])
    changed_shoes, of_wallets, reveals = set(), [], []
    for run in runs:
        if run.stream.startswith(SHOE_PREFIX):
            changed_shoes.add(run.stream.removeprefix(SHOE_PREFIX))
        elif run.stream.startswith(SEED_PREFIX):
            reveals.append(run)
        elif run.stream.startswith(DISPUTE_PREFIX):
            dispute_queries.note(connection, journal, run)
        elif not run.stream.startswith(ROUND_PREFIX):
            for position, event in enumerate(run.events, run.position):
                if isinstance(event, e.TransactionRecorded | e.TransactionRejected):
                    of_wallets.append(Placed(position, event))
                elif isinstance(event, e.CashierEvent):
                    docket.books.post(position, cashier_postings(event))
                elif isinstance(event, e.ImportStarted | e.ImportFinished):
                    import_queries.note(connection, run.stream, position, event)
    named = wallet_queries.add_rows(connection, journal, docket.books, of_wallets)
    if of_wallets:
        find_cashier_conflicts(connection, of_wallets[0].position, of_wallets[-1].position)
    commitments = seeds.note_reveals(connection, reveals)
    nonce_keys = docket.write(changed_shoes, named)
    if commitments or nonce_keys:
        revision = Revision(connection, journal, runs[-1].end, watcher)
        revision.check_seeds_again(commitments, nonce_keys, runs[0].position)


def _revise(connection: Connection, journal: Reader, run: Run, watcher: Watcher) -> None:
    revision = Revision(connection, journal, run.end, watcher)
    if run.stream.startswith(ROUND_PREFIX):
        revision.change_version(run.stream)
    elif run.stream.startswith(ADJUSTMENT_PREFIX):
        revision.judge_again(projection.note_adjustment(connection, journal, run))
    elif run.stream.startswith(ACCEPTANCE_PREFIX):
        projection.note_acceptance(connection, run)
    for position, event in enumerate(run.events, run.position):
        if isinstance(event, e.TimeCovered):
            revision.cover(position, event)
        elif isinstance(event, e.ImportRetracted):
            import_queries.note(connection, run.stream, position, event)
            revision.retract(event.import_id)

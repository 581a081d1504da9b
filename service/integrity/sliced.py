"""Derive a home's views in slices, on workers, for `verify` and `rebuild`.

This only ever passes a home that is sound. At the first thing that is wrong it raises, and the
caller goes through the journal in order (`service.integrity.derive`) to find out what and where.
So what is said of a damaged home does not depend on the workers.
"""

from collections.abc import Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from domain.events import KeyReplaced
from domain.progress import Progress
from journal.audit import Audit, miscount, unsound_database
from journal.seal import definition_problem, signed_head
from projections.db.sqlite import ViewsFile
from projections.runner.views import Views, position_of
from projections.slices.derivation import Derivation
from projections.slices.jobs import Tasks
from projections.slices.reading import NeedsOrderError
from projections.slices.since import Increment, TooManyTiesError, increment_since
from projections.slices.spans import Scope
from service.core.cluster import ClusterError, cluster_workers
from service.core.executors import Workers, local_workers
from service.core.home import Address, Home
from service.core.logs import error_fields, report
from service.integrity.derive import scratch_views_file
from service.integrity.seal import SealCheck, check_seal_by, replaced_keys_in
from service.integrity.shared_journal import share_journal
from service.integrity.stored_views import StoredViews, storage_is_sound
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedInputs

EVENTS_WORTH_A_PROCESS = 100_000

T = TypeVar("T")


class Crew(NamedTuple):
    """Who is to do the work."""

    workers: int | None = None  # Local processes. They alone read the views and check indexes.
    cluster: Workers | None = None  # If given, it takes the slices.


class Checked(NamedTuple):
    """The outcome of a check of a home."""

    seal: SealCheck
    views: Views  # They may have no row for a round that is verified, and no ledger.
    replaced_keys: Sequence[KeyReplaced] = ()
    since: int | None = None  # The size of the checkpoint, if older events were left out.
    problems: Sequence[str] = ()


@contextmanager
def crew_of(workers: int | None, cluster: str | None) -> Iterator[Crew]:
    """Connect to a cluster's scheduler for the block, if one is named."""
    with cluster_workers(cluster) if cluster else nullcontext() as connected:
        yield Crew(workers, connected)


@contextmanager
def check_in_slices(
    home: Home, trusted: TrustedInputs, crew: Crew, progress: Progress | None, since: int | None
) -> Iterator[Checked]:
    """Check the journal and the stored views, or only what is tied to the events after `since`."""
    if home.views.are_missing():  # As in an auditor's copy. There is then nothing to compare.
        with rebuild_in_slices(home, crew, progress, trusted) as checked:
            yield checked
        return
    with scratch_views_file(home) as file:
        with (
            _local_workers(crew, home.journal.last_position() - (since or 0)) as local,
            home.views.current() as kept,
        ):
            run = _Run(home, file, local, crew.cluster, progress)
            seal, replaced_keys = run.check_head(trusted)
            _require((seal.trusted_size or 0) <= position_of(kept) <= seal.sound)
            increment = None if since is None else run.increment(kept, since)
            if increment:
                _require(not definition_problem(home.journal.recorder.tables))
                checks = []
            else:
                tasks = _journal_is_sound, storage_is_sound
                checks = [local.executor.submit(task, home.address) for task in tasks]
            run.compare(kept, increment)
            _require(all(check.result() for check in checks))
        yield Checked(seal, Views(file, home.journal), replaced_keys, since if increment else None)


@contextmanager
def rebuild_in_slices(
    home: Home, crew: Crew, progress: Progress | None, trusted: TrustedInputs = NO_TRUSTED_INPUTS
) -> Iterator[Checked]:
    """Check the journal, derive all of the views, and put them in place of the home's."""
    with scratch_views_file(home) as file:
        with _local_workers(crew, home.journal.last_position()) as local:
            run = _Run(home, file, local, crew.cluster, progress)
            seal, replaced_keys = run.check_head(trusted)
            check = local.executor.submit(_journal_is_sound, home.address)
            run.derive(seal.sound)
            _require(check.result())
        home.views.replace_with(file.path)
        yield Checked(seal, Views(file, home.journal), replaced_keys)


def try_slices(stack: ExitStack, work: AbstractContextManager[T]) -> T | Exception:
    """Enter `check_in_slices` or `rebuild_in_slices`. Return any error but the cluster's."""
    try:
        return stack.enter_context(work)
    except ClusterError:
        raise
    except Exception as error:  # An event or a view that was tampered with can raise anything.
        return error


def warn_of_detour(error: BaseException) -> None:
    """Say that slices failed on a home which was then found to be sound."""
    summary = "the work could not be shared out, so one process did it all in order."
    report("warning", "slices-failed", summary, **error_fields(error))


class _Run:
    """One derivation into a scratch file, from the journal as it is now."""

    def __init__(
        self,
        home: Home,
        file: ViewsFile,
        local: Workers,
        cluster: Workers | None,
        progress: Progress | None,
    ) -> None:
        self._home = home
        self._file = file
        self._local = local
        self._progress = progress
        self._journal = share_journal(home)
        executor, count = cluster or local
        shared = self._journal.for_a_cluster() if cluster else self._journal
        self._tasks = Tasks(executor, 2 * count, shared)

    def check_head(self, trusted: TrustedInputs) -> tuple[SealCheck, list[KeyReplaced]]:
        """Check the checkpoints against the very head that the slices prove their events by."""
        with self._journal.open() as journal:
            seal = journal.seal()

            def from_stored_hashes(sizes: set[int]) -> Audit:
                roots = {size: seal.root_at(size) for size in sizes if size <= seal.size}
                return Audit(seal.checkpoint, sound=seal.size, roots=roots)

            check = check_seal_by(from_stored_hashes, self._home, trusted)
            check.require_sound()
            return check, replaced_keys_in(journal)

    def increment(self, kept: Connection, since: int) -> Increment | None:
        """Return what to check since a checkpoint, or None if it may as well be everything."""
        with self._journal.open() as journal, suppress(TooManyTiesError):
            return increment_since(kept, journal, self._tasks, since, position_of(kept))
        return None

    def derive(self, stop: int) -> None:
        with self._surveyed(Scope.whole(stop), keeps_every_row=True) as (derivation, progress):
            derivation.feeds.start_monitors(derivation.subjects())
            derivation.finish(progress)

    def compare(self, kept: Connection, increment: Increment | None) -> None:
        """Derive views up to the position of the `kept` ones, and raise unless the two agree."""
        scope = increment.scope if increment else Scope.whole(position_of(kept))
        stored = StoredViews(kept, self._home.address, self._local.executor)
        with self._surveyed(scope, keeps_every_row=False) as (derivation, progress):
            if increment:
                derivation.feeds.resume_monitors(kept, increment.monitors)
            else:
                derivation.feeds.start_monitors(derivation.subjects())
            derivation.finish(progress, stored.digest_jobs(derivation.slices))
        stored.require_digests(derivation.slices, derivation.digests)
        if increment:
            slices = list(derivation.slices.values())
            stored.require_the_rest_of(self._file, slices, derivation.feeds.first_blocks)
        else:
            stored.require_the_rest(self._file, derivation.digests.values())

    @contextmanager
    def _surveyed(
        self, scope: Scope, keeps_every_row: bool
    ) -> Iterator[tuple[Derivation, Progress]]:
        """Yield a derivation that has been surveyed, and the callback for the rest of its work."""
        with self._journal.open() as journal:
            Views(self._file, journal).start_at(scope.stop)
            with self._file.connect() as connection:
                folder = self._file.path.parent
                derivation = Derivation(
                    connection, folder, journal, self._tasks, scope, keeps_every_row
                )
                surveyed = round(scope.stop * derivation.share_of_survey)
                derivation.survey(self._progress_between(0, surveyed, scope.stop))
                yield derivation, self._progress_between(surveyed, scope.stop, scope.stop)

    def _progress_between(self, start: int, end: int, whole: int) -> Progress:
        def report_share(done: int, total: int) -> None:
            if self._progress:
                self._progress(start + (end - start) * done // total, whole)

        return report_share


def _local_workers(crew: Crew, events: int) -> AbstractContextManager[Workers]:
    return local_workers(crew.workers, is_long=events > EVENTS_WORTH_A_PROCESS)


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise NeedsOrderError("A database is damaged, or changed as it was opened.")


def _journal_is_sound(address: Address) -> bool:
    """A local worker's task: check all of the journal's database that proofs do not cover."""
    with closing(address.stores()) as opened:
        tables = opened.journal.tables
        head = tables.head(count=True)
        size = signed_head(head, address.keys.verifier()).size
        return not (miscount(head, size) or unsound_database(tables))

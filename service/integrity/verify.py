"""Check the seal, derive everything again from the events, and compare the views with that."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from domain.errors import CutcardError, DamagedJournalError, DamagedViewsError, UnavailableError
from domain.events import KeyReplaced
from domain.progress import Progress
from projections.queries.summary import count_unresolved
from projections.runner.compare import differences
from projections.runner.views import ForeignViewsError, Views, position_of
from proofs.notes import Verifier
from service.core.home import Home
from service.core.stores import driver_message, is_transient
from service.integrity.derive import derive_in_order
from service.integrity.last_check import Checks, last_checks, record_check
from service.integrity.seal import SealCheck, replaced_keys_in
from service.integrity.sliced import Checked, Crew, check_in_slices, try_slices, warn_of_detour
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedCheckpoint, TrustedInputs


@dataclass
class Verification:
    """What `verify` found."""

    seal: SealCheck
    events: int  # How many were judged, which is fewer than all when the journal is damaged.
    problems: list[str]
    derived: Connection  # Enough of the views, as the journal gives them, for a summary.
    replaced_keys: Sequence[KeyReplaced]
    since: int | None  # The size of the checkpoint, if older events were left out.
    follows_a_gap: bool = False  # The home's earlier checks have not passed all of those.
    unresolved_elsewhere: int = 0  # Findings that the stored views have on what was left out.

    @property
    def intact(self) -> bool:
        return not self.problems


@contextmanager
def verify(
    home: Home,
    trusted: TrustedInputs = NO_TRUSTED_INPUTS,
    progress: Progress | None = None,
    crew: Crew | None = None,
    since: TrustedCheckpoint | None = None,
) -> Iterator[Verification]:
    """Verify a home, or what it has had `since` a checkpoint, and all of it if that fails.

    The derived views can be read until the end of the block. Raises FailedProofError, and records
    no check, if no key signed `since`.
    """
    size, earlier = None, Checks(None, None)
    if since:
        trusted = TrustedInputs(trusted.keys or _own_keys(home), [*trusted.checkpoints, since])
        checkpoint = since.opened_with(trusted.keys)
        with suppress(CutcardError):  # An auditor may not read the private store.
            earlier = last_checks(home)
        if checkpoint.size and not earlier.failed:  # Only a whole check can clear a failure.
            size = checkpoint.size
    with ExitStack() as stack:
        checked = try_slices(stack, check_in_slices(home, trusted, crew or Crew(), progress, size))
        if isinstance(checked, Exception):
            failure = checked
            checked = stack.enter_context(_verify_in_order(home, trusted, progress))
            if not checked.problems:
                warn_of_detour(failure)
        seal, views, replaced, size, problems = checked
        derived = stack.enter_context(views.connect())
        result = Verification(seal, position_of(derived), list(problems), derived, replaced, size)
        if size:
            result.follows_a_gap = size > earlier.events_passed
            with home.views.current() as kept:
                result.unresolved_elsewhere = count_unresolved(kept) - count_unresolved(derived)
        record_check(home, result.events, result.problems, size)
        yield result


def _own_keys(home: Home) -> list[Verifier]:
    """Return the keys that the home has had, the current one last."""
    earlier: list[Verifier] = []
    with suppress(DamagedJournalError):  # The check will say what is wrong.
        earlier = [Verifier.parse(replaced.old_key) for replaced in replaced_keys_in(home.journal)]
    return [*earlier, home.journal.keys.verifier()]


@contextmanager
def _verify_in_order(
    home: Home, trusted: TrustedInputs, progress: Progress | None
) -> Iterator[Checked]:
    """Yield the check of the seal, views of the sound events, and all that is wrong."""
    with derive_in_order(home, trusted, progress) as result:
        seal, fresh, replaced = result.seal, result.views, []
        problems = seal.problems.copy()
        if seal.hashes_are_damaged:
            problems.append(
                "Every event is as sealed, but the stored hashes that proofs are made from are "
                "damaged. `cutcard rebuild` restores them."
            )
        try:
            fresh.catch_up(progress, stop=seal.sound)
            if not problems:
                problems += _compare_views(home, fresh)
                replaced = replaced_keys_in(home.journal)
        except DamagedJournalError as error:
            problems.append(str(error))
            # The batch that failed was undone. Go as near to the damage as can be.
            with suppress(DamagedJournalError):
                fresh.catch_up(stop=seal.sound, batch=1)
        yield Checked(seal, fresh, replaced, problems=problems)


def _compare_views(home: Home, fresh: Views) -> list[str]:
    """Return what is wrong with the home's own views."""
    try:
        with home.views.current() as kept:
            if damage := home.views.store.find_damage(kept):
                raise DamagedViewsError(damage)
            # Others may be recording meanwhile, so both copies are taken to the same event.
            fresh.catch_up(stop=position_of(kept))
            with fresh.connect() as derived:
                found = differences(kept, derived)
    except (ForeignViewsError, DamagedViewsError) as error:
        return [str(error)]
    except DatabaseError as error:
        if is_transient(error):
            raise UnavailableError(
                f"Cannot use the views of {home.path}: {driver_message(error)}."
            ) from None
        return [f"The views cannot be read: {driver_message(error)}. Run `cutcard rebuild`."]
    if not found:
        return []
    return [
        f"The views differ from what the sealed events give: {'; '.join(found)}. "
        "`cutcard rebuild` derives them again."
    ]

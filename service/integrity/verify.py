"""Check the seal, derive everything again from the events, and compare the views with that."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from domain.errors import DamagedJournalError, DamagedViewsError, UnavailableError
from domain.events import KeyReplaced
from domain.progress import Progress
from domain.streams import HOME_STREAM
from projections.runner.compare import differences
from projections.runner.views import ForeignViewsError, Views, position_of
from service.core.home import Home
from service.core.stores import driver_message, is_transient
from service.integrity.derive import derive
from service.integrity.last_check import record_check
from service.integrity.seal import SealCheck
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS, TrustedInputs


@dataclass
class Verification:
    """What `verify` found."""

    seal: SealCheck
    events: int  # How many were judged, which is fewer than all when the journal is damaged.
    problems: list[str]
    derived: Connection  # The views as the journal gives them.
    replaced_keys: Sequence[KeyReplaced]

    @property
    def intact(self) -> bool:
        return not self.problems


@contextmanager
def verify(
    home: Home,
    trusted: TrustedInputs = NO_TRUSTED_INPUTS,
    progress: Progress | None = None,
    workers: int | None = None,
) -> Iterator[Verification]:
    """Verify a home. The derived views can be read until the end of the block."""
    with derive(home, trusted, workers, progress) as result:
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
                events = home.journal.read(HOME_STREAM)
                replaced = [event for event in events if isinstance(event, KeyReplaced)]
        except DamagedJournalError as error:
            problems.append(str(error))
            # The batch that failed was undone. Go as near to the damage as can be.
            with suppress(DamagedJournalError):
                fresh.catch_up(stop=seal.sound, batch=1)
        with fresh.connect() as derived:
            record_check(home, position_of(derived), problems)
            yield Verification(seal, position_of(derived), problems, derived, replaced)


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

"""Derive everything again from the journal alone, and hold the views against the result."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError, OperationalError

from domain.errors import CutcardError, DamagedJournalError
from projections.compare import differences
from projections.views import ForeignViewsError, Progress, Views, position_of
from service.home import Home
from service.rebuilding import scratch_views


@dataclass
class Verification:
    events: int  # How many were read, which is fewer than all when the journal is damaged.
    problems: list[str]
    derived: Connection  # The views as the journal gives them.

    @property
    def intact(self) -> bool:
        return not self.problems


@contextmanager
def verify(home: Home, progress: Progress | None = None) -> Iterator[Verification]:
    with scratch_views(home) as fresh:
        problems: list[str] = []
        try:
            fresh.catch_up(progress)
            problems += _hold_against(home, fresh)
        except DamagedJournalError as error:
            problems.append(f"{error} Rounds from about there on were not judged.")
            # The batch that failed was undone. Go as near to the damage as can be.
            with suppress(DamagedJournalError):
                fresh.catch_up(batch=1)
        with fresh.connect() as derived:
            yield Verification(position_of(derived), problems, derived)


def _hold_against(home: Home, fresh: Views) -> list[str]:
    try:
        with home.views.current() as kept:
            # Others may be recording meanwhile, so both copies are taken to the same event.
            fresh.catch_up(stop=position_of(kept))
            with fresh.connect() as derived:
                found = differences(kept, derived)
    except ForeignViewsError as error:
        return [str(error)]
    except DatabaseError as error:
        if isinstance(error, OperationalError) and "no such" not in str(error.orig):
            # Locked or read-only, which says nothing of what is in them.
            raise CutcardError(f"Cannot use the views of {home.path}: {error.orig}.") from None
        return [f"The views cannot be read: {error.orig}. Run `cutcard rebuild`."]
    if not found:
        return []
    return [
        f"The views differ from what the journal gives: {'; '.join(found)}. One of the two has "
        "been changed. Once you know which, `cutcard rebuild` derives the views again."
    ]

"""Derive everything again from the journal alone, and hold the views against the result."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError, OperationalError

from domain.errors import DamagedJournalError
from projections.compare import differences
from projections.views import ForeignViewsError, Progress, Views, position_of
from service.home import VIEWS_FILE, Home, scratch_folder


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
    with scratch_folder() as folder, closing(Views(folder / VIEWS_FILE, home.journal)) as fresh:
        problems: list[str] = []
        fresh.catch_up(stop=0)
        try:
            fresh.catch_up(progress)
            problems += _hold_against(home, fresh)
        except DamagedJournalError as error:
            problems.append(f"{error} Rounds from about there on were not judged.")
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
            raise
        return [f"The views cannot be read: {error.orig}. Run `cutcard rebuild`."]
    if not found:
        return []
    return [
        f"The views differ from what the journal gives: {'; '.join(found)}. One of the two has "
        "been changed. Once you know which, `cutcard rebuild` derives the views again."
    ]

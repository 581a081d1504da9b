"""Check the seal, derive everything again from the events, and hold the views against that."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from domain.errors import CutcardError, DamagedJournalError, DamagedViewsError, UnavailableError
from domain.events import KeyReplaced
from domain.progress import Progress
from domain.streams import HOME_STREAM
from domain.times import format_time
from projections.runner.compare import differences
from projections.runner.views import ForeignViewsError, Views, position_of
from service.core.home import Home, now
from service.core.stores import cause_of, is_passing
from service.integrity.derive import derive
from service.integrity.seal import SealCheck
from service.integrity.trusted_inputs import NOTHING_HELD, Held

_LAST_CHECK = "last-check"


@dataclass
class Verification:
    seal: SealCheck
    events: int  # How many were judged, which is fewer than all when the journal is damaged.
    problems: list[str]
    derived: Connection  # The views as the journal gives them.
    replaced_keys: Sequence[KeyReplaced]

    @property
    def intact(self) -> bool:
        return not self.problems


class Check(Struct):
    at: datetime
    events: int
    problems: list[str]


def last_check(home: Home) -> Check | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(home.private.setting(_LAST_CHECK) or "", type=Check)
    return None


def note_check(home: Home, events: int, problems: list[str]) -> None:
    """Not as an event: a broken journal takes none. An auditor's copy has nowhere to note it."""
    if home.private.exists():
        with suppress(CutcardError):
            check = json.dumps({"at": format_time(now()), "events": events, "problems": problems})
            home.private.keep_setting(_LAST_CHECK, check)


@contextmanager
def verify(
    home: Home,
    held: Held = NOTHING_HELD,
    progress: Progress | None = None,
    workers: int | None = None,
) -> Iterator[Verification]:
    with derive(home, held, workers, progress) as made:
        seal, fresh, replaced = made.seal, made.views, []
        problems = seal.problems.copy()
        if seal.hashes_are_damaged:
            problems.append(
                "Every event is as sealed, but the stored hashes that proofs are made from are "
                "damaged. `cutcard rebuild` restores them."
            )
        try:
            fresh.catch_up(progress, stop=seal.sound)
            if not problems:
                problems += _hold_against(home, fresh)
                replaced = [x for x in home.journal.read(HOME_STREAM) if isinstance(x, KeyReplaced)]
        except DamagedJournalError as error:
            problems.append(str(error))
            # The batch that failed was undone. Go as near to the damage as can be.
            with suppress(DamagedJournalError):
                fresh.catch_up(stop=seal.sound, batch=1)
        with fresh.connect() as derived:
            note_check(home, position_of(derived), problems)
            yield Verification(seal, position_of(derived), problems, derived, replaced)


def _hold_against(home: Home, fresh: Views) -> list[str]:
    try:
        with home.views.current() as kept:
            if damage := home.views.store.damage(kept):
                raise DamagedViewsError(damage)
            # Others may be recording meanwhile, so both copies are taken to the same event.
            fresh.catch_up(stop=position_of(kept))
            with fresh.connect() as derived:
                found = differences(kept, derived)
    except (ForeignViewsError, DamagedViewsError) as error:
        return [str(error)]
    except DatabaseError as error:
        if is_passing(error):
            raise UnavailableError(
                f"Cannot use the views of {home.path}: {cause_of(error)}."
            ) from None
        return [f"The views cannot be read: {cause_of(error)}. Run `cutcard rebuild`."]
    if not found:
        return []
    return [
        f"The views differ from what the sealed events give: {'; '.join(found)}. "
        "`cutcard rebuild` derives them again."
    ]

"""Decide what an address is due, and when. These are pure functions of its state and a survey."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from service.notices.addresses import DAY, Failure, NoticeAddress, Told
from service.notices.matters import Matter, Survey

CLAIM_LASTS = timedelta(seconds=60)  # Twice as long as a delivery may take.
FIRST_RETRY = timedelta(seconds=30)
LONGEST_RETRY = timedelta(minutes=30)
NIGHTLY_LEEWAY = timedelta(hours=3)  # How much later than last night a nightly job may end.


class Limit(NamedTuple):
    """Lets a few notices through at once, and spaces out any more."""

    burst: int
    window: timedelta
    gap: timedelta

    def allows(self, times: Sequence[datetime], at: datetime) -> bool:
        recent = self.recent(times, at)
        return len(recent) < self.burst or abs(at - recent[-1]) >= self.gap

    def recent(self, times: Sequence[datetime], at: datetime) -> tuple[datetime, ...]:
        return tuple(time for time in times if abs(at - time) < self.window)

    def adding(self, times: Sequence[datetime], at: datetime) -> tuple[datetime, ...]:
        return (*times, at)[-self.burst :]


FOR_A_MATTER = Limit(3, DAY, gap=timedelta(hours=6))
FOR_AN_ADDRESS = Limit(10, timedelta(hours=1), gap=timedelta(minutes=5))


def is_claimed(address: NoticeAddress, at: datetime) -> bool:
    """Say whether a process is sending to it. A clock that was set back prolongs no claim."""
    return address.claimed_at is not None and abs(at - address.claimed_at) < CLAIM_LASTS


def is_resting(address: NoticeAddress, at: datetime) -> bool:
    """Say whether it has failed too lately to be tried again. The wait doubles each time."""
    if (failure := address.failure) is None:
        return False
    wait = FIRST_RETRY * (1 << min(failure.attempts - 1, 16))
    return abs(at - failure.last) < min(wait, LONGEST_RETRY)


def is_due_a_digest(address: NoticeAddress, at: datetime) -> bool:
    return "digest" in address.kinds and address.digest_due <= at


def untold(address: NoticeAddress, survey: Survey) -> list[Matter]:
    """Return the matters that the address wants, and has not been told as they are now."""
    return [
        matter
        for matter in survey.matters
        if matter.kind in address.kinds
        and not (matter.key in address.told and matter.marks <= address.told[matter.key].marks)
    ]


def within_limits(address: NoticeAddress, matters: list[Matter], at: datetime) -> list[Matter]:
    """Return those of the matters that may be told now. The others stay untold until they may."""
    if not FOR_AN_ADDRESS.allows(address.deliveries, at):
        return []
    return [matter for matter in matters if FOR_A_MATTER.allows(_times(address, matter), at)]


def without_cleared(address: NoticeAddress, survey: Survey) -> NoticeAddress:
    """Forget the matters and marks that have gone, so that they are told if they come back."""
    if survey.error:  # What could not be seen has not cleared.
        return address
    marks = {matter.key: matter.marks for matter in survey.matters}
    told = {
        key: Told(before.marks & marks.get(key, frozenset()), before.times)
        for key, before in address.told.items()
        if key in marks or FOR_A_MATTER.recent(before.times, survey.at)
    }
    return replace(address, told=told)


def after_notice(address: NoticeAddress, matters: list[Matter], at: datetime) -> NoticeAddress:
    told = {
        matter.key: Told(matter.marks, FOR_A_MATTER.adding(_times(address, matter), at))
        for matter in matters
    }
    return replace(_delivered(address, at), told=address.told | told)


def after_digest(address: NoticeAddress, at: datetime, was_asked_for: bool) -> NoticeAddress:
    """Set the next digest for the same time of day, or else leave it to the next nightly job."""
    if was_asked_for:
        due = at + DAY + NIGHTLY_LEEWAY
    else:
        due = address.digest_due + DAY * ((at - address.digest_due) // DAY + 1)
    return replace(_delivered(address, at), digest_due=due)


def after_failure(address: NoticeAddress, cause: str, at: datetime) -> NoticeAddress:
    before = address.failure or Failure(at, at, 0, cause)
    return replace(address, failure=Failure(before.since, at, before.attempts + 1, cause))


def _delivered(address: NoticeAddress, at: datetime) -> NoticeAddress:
    return replace(address, deliveries=FOR_AN_ADDRESS.adding(address.deliveries, at), failure=None)


def _times(address: NoticeAddress, matter: Matter) -> tuple[datetime, ...]:
    return address.told[matter.key].times if matter.key in address.told else ()

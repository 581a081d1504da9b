"""Send each address what it is due, so that of several processes only one does.

A process reads the addresses, surveys the home, and then claims an address by swapping its row.
The swap fails if another process has changed the row since it was read. So nobody acts on a survey
that is older than what an address has been told. No lock is held while a message is on its way.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Thread

from msgspec.structs import replace

from journal.private.store import PrivateStore
from service.core.home import now
from service.core.stores import Stores
from service.integrity.checkpoints import note_checkpoint
from service.integrity.last_check import last_checks
from service.notices import messages, schedule
from service.notices.addresses import NoticeAddress, addresses, swap
from service.notices.matters import Survey, survey
from service.notices.messages import Message, Origin

_POLL_SECONDS = 0.5


@dataclass
class Outcome:
    """What one pass did for one address."""

    name: str
    told: int = 0  # Matters.
    held_back: int = 0  # Matters that wait, so that the address is not flooded.
    has_digest: bool = False
    has_checkpoint: bool = False
    failure: str | None = None
    is_busy: bool = False  # Another process was at it.


@dataclass
class Pass:
    outcomes: list[Outcome] = field(default_factory=list)
    error: Exception | None = None  # What kept the home from being read or written.


@dataclass(frozen=True)
class Sender:
    """Sends a home's notices. It needs only the private store, so a damaged home can be told."""

    home_path: Path
    stores: Stores
    url: str | None  # Of the dashboard.

    def send_now(self, digest: bool = False) -> Pass:
        """Try every address, even one that has just failed, and wait for one that is claimed."""
        done: dict[str, Outcome] = {}
        error = None
        give_up_at = time.monotonic() + 2 * schedule.CLAIM_LASTS.total_seconds()
        while left := [one for one in addresses(self.stores.private) if one.name not in done]:
            if time.monotonic() > give_up_at:
                cause = "another process kept it busy"
                done |= {one.name: Outcome(one.name, failure=cause) for one in left}
            elif free := [one for one in left if not schedule.is_claimed(one, now())]:
                result = self.send_to(free, digest)
                done |= {
                    outcome.name: outcome for outcome in result.outcomes if not outcome.is_busy
                }
                error = result.error
            else:
                time.sleep(_POLL_SECONDS)
        return Pass([done[name] for name in sorted(done)], error)

    def send_to(self, unclaimed: Sequence[NoticeAddress], digest: bool = False) -> Pass:
        """Survey the home once, and serve these addresses side by side."""
        found = survey(self.home_path, last_checks(self.stores), now())
        result = Pass([Outcome(address.name) for address in unclaimed], found.error)

        def serve(address: NoticeAddress, outcome: Outcome) -> None:
            try:
                _Turn(self, address, found, outcome).take(digest)
            except Exception as error:
                result.error, outcome.failure = error, "what was sent could not be noted"

        # Not an Executor, whose threads would keep a server from stopping.
        pairs = zip(unclaimed, result.outcomes, strict=True)
        threads = [Thread(target=serve, args=pair, daemon=True) for pair in pairs]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return result


def send_trial(private: PrivateStore, address: NoticeAddress, origin: Origin) -> str | None:
    """Send a test message, and return the cause if that fails. A success ends a run of failures."""
    from service.notices.delivery import deliver

    failure = deliver(address.url, messages.trial(origin)).failure
    if address.failure and not failure and not schedule.is_claimed(address, now()):
        swap(private, address, replace(address, failure=None))
    return failure


@dataclass
class _Turn:
    """One address's part of a pass."""

    sender: Sender
    stored: NoticeAddress  # As this process last read or wrote it.
    found: Survey
    outcome: Outcome

    def take(self, wants_digest: bool) -> None:
        found, outcome = self.found, self.outcome
        origin = Origin.of(self.sender.home_path, self.sender.url)
        address = schedule.without_cleared(self.stored, found)
        if wants_digest:  # So that it stays due if this attempt fails.
            address = replace(address, digest_due=min(address.digest_due, found.at))
        untold = schedule.untold(address, found)
        matters = schedule.within_limits(address, untold, found.at)
        outcome.held_back = len(untold) - len(matters)
        needs_digest = schedule.is_due_a_digest(address, found.at) and not found.is_unavailable
        if not self._store(address, claim=bool(matters) or needs_digest):
            outcome.is_busy = True
            return
        if matters:
            after = partial(schedule.after_notice, matters=matters)
            if not self._send(messages.notice(found, matters, origin), after, needs_digest):
                return
            outcome.told = len(matters)
        if needs_digest and self.stored.claimed_at:
            after = partial(schedule.after_digest, was_asked_for=wants_digest)
            outcome.has_digest = self._send(messages.digest(found, origin), after, False)

    def _send(self, message: Message, after: Callable[..., NoticeAddress], is_more: bool) -> bool:
        """Deliver a message, store what came of it, and return whether it arrived."""
        from service.notices.delivery import deliver

        receipt = deliver(self.stored.url, message)
        at = now()
        if receipt.failure:
            self.outcome.failure = receipt.failure
            self._store(schedule.after_failure(self.stored, receipt.failure, at), claim=False)
            return False
        if not self._store(after(self.stored, at=at), claim=is_more):
            self.stored = replace(self.stored, claimed_at=None)  # It was removed, or taken over.
        if receipt.has_checkpoint and message.checkpoint:
            self.outcome.has_checkpoint = True
            note_checkpoint(self.sender.stores, message.checkpoint)
        return True

    def _store(self, address: NoticeAddress, claim: bool) -> bool:
        """Store the address's new state, unless another process has changed it."""
        new = replace(address, claimed_at=now() if claim else None)
        if new != self.stored and not swap(self.sender.stores.private, self.stored, new):
            return False
        self.stored = new
        return True

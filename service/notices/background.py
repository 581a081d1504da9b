"""Send notices from a thread of a server or a watcher, at next to no cost while nothing happens."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from domain.errors import CutcardError
from service.core.home import Home, now
from service.core.logs import log
from service.core.stores import storage_errors
from service.integrity.last_check import last_checks
from service.notices import schedule
from service.notices.addresses import addresses
from service.notices.messages import Origin
from service.notices.sending import Pass, Sender

PASS_EVERY_SECONDS = 10.0
IDLE_SURVEY_EVERY = timedelta(minutes=5)  # Deadlines and late files come with no event.
_REST_AFTER_ERROR_SECONDS = 60.0
_REST_FOR_EACH_SECOND_OF_WORK = 20  # So that surveys of a busy home take a twentieth of a core.
_LONGEST_REST_SECONDS = 120.0
_STOP_WAIT_SECONDS = 3.0


def sender_of(home: Home, url: str | None) -> Sender:
    """Return a sender for a home that is open already. `url` is its dashboard's."""

    @contextmanager
    def lend() -> Iterator[Home]:
        with storage_errors(home.path):
            yield home

    return Sender(home, lend, Origin.of(home.path, url))


class Lookout:
    """Makes a pass only if something has changed since the last one, or time has gone by."""

    def __init__(self, home: Home, url: str | None) -> None:
        self._home = home
        self._sender = sender_of(home, url)
        self._last: tuple[object, datetime] | None = None  # What the last pass saw, and when.

    def look(self) -> Pass:
        at = now()
        ready = [
            address
            for address in addresses(self._home.private)
            if not (schedule.is_claimed(address, at) or schedule.is_resting(address, at))
        ]
        if not ready:
            return Pass()
        seen = ready, last_checks(self._home), self._position()
        if self._last and self._last[0] == seen and abs(at - self._last[1]) < IDLE_SURVEY_EVERY:
            return Pass()
        result = self._sender.send_to(ready)
        self._last = None if result.error else (seen, at)
        return result

    def _position(self) -> int | None:
        with suppress(CutcardError), storage_errors(self._home.path):  # The survey will meet it.
            return self._home.journal.last_position()
        return None


def log_pass(result: Pass) -> None:
    if result.error:
        log("error", "notices-stalled", result.error)
    for outcome in result.outcomes:
        if outcome.told or outcome.has_digest:
            fields = {"to": outcome.name, "matters": outcome.told, "digest": outcome.has_digest}
            log("info", "notice-sent", None, **fields)
        if outcome.failure:
            log("warning", "notice-failed", to=outcome.name, why=outcome.failure)


@contextmanager
def sending_notices(
    home: Home, url: str | None, report: Callable[[Pass], None] = log_pass
) -> Iterator[None]:
    """Send the home's notices in the background, until the end of the block."""
    lookout, stopping = Lookout(home, url), threading.Event()

    def run() -> None:
        while not stopping.is_set():
            began = time.thread_time()
            try:
                result = lookout.look()
            except Exception as error:
                result = Pass(error=error)
            report(result)
            work_seconds = time.thread_time() - began
            rest = min(work_seconds * _REST_FOR_EACH_SECOND_OF_WORK, _LONGEST_REST_SECONDS)
            least = _REST_AFTER_ERROR_SECONDS if result.error else PASS_EVERY_SECONDS
            stopping.wait(max(rest, least))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_WAIT_SECONDS)  # So that a message on its way is noted, and not repeated.

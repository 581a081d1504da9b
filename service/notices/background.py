"""Send notices from a thread of a server or a watcher, at next to no cost while nothing happens."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from domain.errors import CutcardError
from service.core.home import now, open_stores
from service.core.logs import log
from service.core.stores import storage_errors
from service.integrity.last_check import last_checks
from service.notices import schedule
from service.notices.addresses import addresses
from service.notices.sending import Pass, Sender

PASS_EVERY_SECONDS = 10.0
IDLE_SURVEY_EVERY = timedelta(minutes=5)  # Deadlines and late files come with no event.
_REST_AFTER_ERROR_SECONDS = 60.0
_REST_FOR_EACH_SECOND_OF_WORK = 20  # So that surveys of a busy home take a twentieth of a core.
_LONGEST_REST_SECONDS = 120.0
_STOP_WAIT_SECONDS = 3.0


class Lookout:
    """Makes a pass only if something has changed since the last one, or time has gone by."""

    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._stores = sender.stores
        self._last: tuple[object, datetime] | None = None  # What the last pass saw, and when.

    def look(self) -> Pass:
        at = now()
        ready = [
            address
            for address in addresses(self._stores.private)
            if not (schedule.is_claimed(address, at) or schedule.is_resting(address, at))
        ]
        if not ready:
            return Pass()
        seen = ready, last_checks(self._stores), self._head()
        if self._last and self._last[0] == seen and abs(at - self._last[1]) < IDLE_SURVEY_EVERY:
            return Pass()
        result = self._sender.send_to(ready)
        self._last = None if result.error else (seen, at)
        return result

    def _head(self) -> object:
        """Return the journal's head, which changes with each write. A survey meets any damage."""
        with suppress(CutcardError), storage_errors(self._sender.home_path):
            return self._stores.journal.tables.head()
        return None


@contextmanager
def sending_notices(home_path: Path, url: str | None) -> Iterator[None]:
    """Send a home's notices in the background during the block. `url` is its dashboard's."""
    stopping = threading.Event()
    thread = threading.Thread(target=_keep_sending, args=[home_path, url, stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_WAIT_SECONDS)  # So that a message on its way is noted, and not repeated.


def _keep_sending(home_path: Path, url: str | None, stopping: threading.Event) -> None:
    """Make passes until told to stop. It outlasts a home that is down, or is not there yet."""
    while not stopping.is_set():
        try:
            with open_stores(home_path) as stores:
                lookout = Lookout(Sender(home_path, stores, url))
                while not stopping.is_set():
                    stopping.wait(_make_a_pass(lookout))
        except Exception as error:
            log("error", "notices-stalled", error)
            stopping.wait(_REST_AFTER_ERROR_SECONDS)


def _make_a_pass(lookout: Lookout) -> float:
    """Send what is due and log it. Return how many seconds to rest."""
    began = time.thread_time()
    result = lookout.look()
    for outcome in result.outcomes:
        if outcome.told or outcome.has_digest:
            fields = {"to": outcome.name, "matters": outcome.told, "digest": outcome.has_digest}
            log("info", "notice-sent", None, **fields)
        if outcome.failure:
            log("warning", "notice-failed", to=outcome.name, why=outcome.failure)
    if result.error:
        log("error", "notices-stalled", result.error)
        return _REST_AFTER_ERROR_SECONDS
    rest = (time.thread_time() - began) * _REST_FOR_EACH_SECOND_OF_WORK
    return min(max(rest, PASS_EVERY_SECONDS), _LONGEST_REST_SECONDS)

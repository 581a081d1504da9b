"""Check that a server can use its journal, its views and its private store."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from domain.errors import CutcardError
from service.auth.sessions import COOKIE_SECRET
from service.core.home import Home
from service.core.logs import log
from service.core.stores import storage_errors

TIMEOUT_SECONDS = 2.0


@dataclass
class _Probe:
    """One attempt to use each store in turn."""

    store: str = ""  # The one being tried, and so the one to blame.
    succeeded: bool = False
    error: Exception | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Health:
    """Probes the stores from another thread, since a locked or distant one can take a minute."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._latest: _Probe | None = None

    def is_healthy(self) -> bool:
        """Say whether every store answered in time, and log the one that did not."""
        with self._lock:
            # Callers share a probe that is under way, so that stuck ones do not pile up.
            if self._latest is None or self._latest.ended.is_set():
                self._latest = _Probe()
                threading.Thread(target=self._run, args=[self._latest], daemon=True).start()
            probe = self._latest
        has_ended = probe.ended.wait(TIMEOUT_SECONDS)
        if has_ended and probe.succeeded:
            return True
        log("error", "unhealthy", probe.error, store=probe.store, timed_out=not has_ended)
        return False

    def _run(self, probe: _Probe) -> None:
        try:
            with storage_errors(self._home.path):
                for store, check in _CHECKS.items():
                    probe.store = store
                    check(self._home)
            probe.succeeded = True
        except Exception as error:
            probe.error = error
        finally:
            probe.ended.set()


def _check_journal(home: Home) -> None:
    home.journal.seal()
    home.journal.keys.signer()  # Without it nothing can be recorded, not even a sign-in.


def _check_views(home: Home) -> None:
    with home.views.connect() as connection:
        home.views.position_reached(connection)


def _check_private(home: Home) -> None:
    if home.private.setting(COOKIE_SECRET) is None:  # Each server sets it as it starts.
        raise CutcardError("The private store has been removed or replaced under the server.")


_CHECKS: dict[str, Callable[[Home], None]] = {
    "journal": _check_journal,
    "views": _check_views,
    "private": _check_private,
}

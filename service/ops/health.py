"""Can a server use its journal, its views and its private store?"""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from domain.errors import CutcardError
from service.auth.sessions import COOKIE_SECRET
from service.core.home import Home
from service.core.logs import log
from service.core.stores import storage_errors

PATIENCE_SECONDS = 2.0


@dataclass
class _Look:
    store: str = ""  # The one being tried, and so the one to blame.
    is_well: bool = False
    error: Exception | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Health:
    """Looks from another thread, since a locked or distant store can keep it for a minute."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._latest: _Look | None = None

    def is_well(self) -> bool:
        with self._lock:
            # Callers share a look that is under way, so that stuck ones do not pile up.
            if self._latest is None or self._latest.ended.is_set():
                self._latest = _Look()
                threading.Thread(target=self._take, args=[self._latest], daemon=True).start()
            look = self._latest
        has_ended = look.ended.wait(PATIENCE_SECONDS)
        if has_ended and look.is_well:
            return True
        log("error", "unhealthy", look.error, store=look.store, timed_out=not has_ended)
        return False

    def _take(self, look: _Look) -> None:
        try:
            with storage_errors(self._home.path):
                for store, try_it in _TRIALS.items():
                    look.store = store
                    try_it(self._home)
            look.is_well = True
        except Exception as error:
            look.error = error
        finally:
            look.ended.set()


def _try_journal(home: Home) -> None:
    home.journal.seal()
    home.journal.keys.signer()  # Without it nothing can be recorded, not even a sign-in.


def _try_views(home: Home) -> None:
    with home.views.connect() as connection:
        home.views.position_reached(connection)


def _try_private(home: Home) -> None:
    if home.private.setting(COOKIE_SECRET) is None:  # Each server sets it as it starts.
        raise CutcardError("The private store has been removed or replaced under the server.")


_TRIALS: dict[str, Callable[[Home], None]] = {
    "journal": _try_journal,
    "views": _try_views,
    "private": _try_private,
}

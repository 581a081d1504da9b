"""Catch a server's views up in the background, so that a page need not wait for a long job."""

import threading
import time
from dataclasses import dataclass, field

from service.core.home import Home
from service.core.logs import log

PATIENCE_SECONDS = 2.0


@dataclass
class _Job:
    is_long_after: float  # By `time.monotonic`.
    has_failed: bool = False
    ended: threading.Event = field(default_factory=threading.Event)


class BackgroundCatchUp:
    """Runs one catch-up at a time in a thread, which every caller shares."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._job: _Job | None = None

    def lag_events(self) -> int:
        """Return how many events the views lack, if a catch-up has run too long to wait for.

        Returns 0 when the caller should go on as usual, and wait if it must: the views have caught
        up, there are none to show yet, or the catch-up has failed.
        """
        views, stop = self._home.views, self._home.journal.last_position()
        while True:
            with views.connect() as connection:
                position = views.position_reached(connection)
            if position is None or position >= stop:
                return 0
            job = self._running_job()
            if not job.ended.wait(max(job.is_long_after - time.monotonic(), 0)):
                return stop - position
            if job.has_failed:
                return 0

    def _running_job(self) -> _Job:
        with self._lock:
            if self._job is None or self._job.ended.is_set():
                self._job = _Job(time.monotonic() + PATIENCE_SECONDS)
                threading.Thread(target=self._run, args=[self._job], daemon=True).start()
            return self._job

    def _run(self, job: _Job) -> None:
        try:
            self._home.views.catch_up()
        except Exception as error:
            job.has_failed = True
            log("warning", "catch-up-failed", error)
        finally:
            job.ended.set()

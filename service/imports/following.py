"""Catch the views up during an import: after each batch, or in a worker if the import is long."""

from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress

from domain.streams import RoundKey
from projections.runner.views import Views
from service.core.home import Home
from service.core.workers import Worker, WorkerFailedError, workers_for

BATCHES_WORTH_A_PROCESS = 5


class Follower(ExitStack):
    """Catches the views up after each batch of one file. Leaving its block ends any worker."""

    def __init__(self, home: Home, workers: int | None) -> None:
        super().__init__()
        self._home = home
        self._workers = workers
        self._batches = 0
        self._last_rounds: set[RoundKey] = set()
        self._worker: Worker | None = None

    def follow(self, share: float, rounds: set[RoundKey]) -> None:
        """Follow one more batch, which names `rounds`. `share` is how much of the file is read."""
        # A crowded round's wallet rows fill many batches. It is not judged again after each.
        if rounds and rounds <= self._last_rounds:
            return
        self._last_rounds = rounds
        self._batches += 1
        is_long = share < 1 / BATCHES_WORTH_A_PROCESS
        try:
            if self._batches == 1 and workers_for(self._workers, is_long) > 1:
                self._worker = self.enter_context(Worker(self._home.address, _views_of))
            # A catch-up that has yet to start will take this batch too.
            if self._worker and self._worker.count_pending() < 2:
                self._worker.submit(Views.catch_up)
        except WorkerFailedError:
            self._worker = None
        if self._worker is None:
            self._home.views.catch_up()

    def finish(self) -> None:
        """Wait until the views have all that was recorded."""
        if self._worker:
            with suppress(WorkerFailedError):
                self._worker.call(Views.catch_up)
        self._home.views.catch_up()


def _views_of(home: Home) -> AbstractContextManager[Views]:
    return nullcontext(home.views)

"""Keep the views up with an import: in turn with it, or from a second process if it is long."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from projections.runner.views import Views
from service.core.home import Home
from service.core.workers import Second, SecondFailedError, workers_for

BATCHES_WORTH_A_PROCESS = 5


class Follower(ExitStack):
    def __init__(self, home: Home, workers: int | None) -> None:
        super().__init__()
        self._home = home
        self._workers = workers
        self._batches = 0
        self._second: Second | None = None

    def follow(self, share: float) -> None:
        """After each batch, with how much of the file has been read."""
        self._batches += 1
        is_long = share < 1 / BATCHES_WORTH_A_PROCESS
        if self._batches == 1 and workers_for(self._workers, is_long) > 1:
            with suppress(OSError, SecondFailedError):
                self._second = self.enter_context(Second(self._home.address, _its_views))
        if not self._by_the_second():
            self._home.views.catch_up()

    def finish(self) -> None:
        if self._second:
            with suppress(SecondFailedError):
                self._second.ask("catch_up")
        self._home.views.catch_up()

    def _by_the_second(self) -> bool:
        try:
            if self._second:
                self._second.tell("catch_up")
        except SecondFailedError:
            self._second = None
        return self._second is not None


@contextmanager
def _its_views(home: Home) -> Iterator[Views]:
    yield home.views

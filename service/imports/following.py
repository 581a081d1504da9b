"""Catch the views up during an import: after each batch, or in a worker if the import is long.

The worker is sent the rows that this process has sealed and committed. They never came back out
of the database, so they need no proof, and reading and proving would be a quarter of its work.
It reads and proves any others, such as those of another writer.
"""

import sys
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from operator import itemgetter

import msgspec

from domain.streams import RoundKey
from journal.tables import Row
from projections.runner import views
from service.core.executors import workers_for
from service.core.home import Home
from service.core.processes import WorkerFailedError
from service.core.workers import Worker

BATCHES_WORTH_A_PROCESS = 5

# How long a thread waits for its turn. The one that sends the worker its next task needs several
# turns, and at Python's usual 5 ms the worker would spend a tenth of its time waiting for it.
_SWITCH_INTERVAL_SECONDS = 0.0005


class Follower(ExitStack):
    """Catches the views up after each batch of one file. Leaving its block ends any worker.

    No other thread may append to `home` meanwhile, or the worker could get rows out of order.
    """

    def __init__(self, home: Home, workers: int | None) -> None:
        super().__init__()
        self._home = home
        self._workers = workers
        self._is_first_batch = True
        self._last_rounds: set[RoundKey] = set()
        self._worker: Worker | None = None
        self._unsent: list[Row] = []

    def follow(self, share: float, rounds: set[RoundKey]) -> None:
        """Follow one more batch, which names `rounds`. `share` is how much of the file is read."""
        is_long = share < 1 / BATCHES_WORTH_A_PROCESS
        if self._is_first_batch and workers_for(self._workers, is_long) > 1:
            self._start_worker()
        # A crowded round's wallet rows fill many batches. It is not judged again after each.
        is_due = not (rounds and rounds <= self._last_rounds)
        if is_due:
            self._last_rounds = rounds
        with self._outliving_the_worker():
            # While the worker has a task waiting, the next one grows: large ones cost it less.
            is_full = len(self._unsent) >= views.EVENTS_PER_BATCH
            if self._worker and (is_full or (is_due and self._worker.count_pending() < 2)):
                self._worker.submit(_WorkersViews.catch_up, *self._take_unsent())
        if is_due and self._worker is None:
            self._home.views.catch_up()
        self._is_first_batch = False

    def finish(self) -> None:
        """Wait until the views have all that was recorded."""
        with self._outliving_the_worker():
            if self._worker:
                self._worker.call(_WorkersViews.catch_up, *self._take_unsent())
        self._home.views.catch_up()

    def _start_worker(self) -> None:
        self._worker = self.enter_context(Worker(self._home.address, _set_up))
        self.enter_context(self._home.journal.watching_appends(self._unsent.extend))
        self.callback(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)

    def _take_unsent(self) -> tuple[int, bytes]:
        """Return the position to catch up to, and the rows that were appended since last time."""
        packed = msgspec.msgpack.encode(self._unsent)  # Several times as fast as pickle.
        self._unsent.clear()
        return self._home.journal.last_position(), packed

    @contextmanager
    def _outliving_the_worker(self) -> Iterator[None]:
        try:
            yield
        except WorkerFailedError:
            self._worker = None
            self.close()


class _WorkersViews:
    """The home's views, which take the rows that were sent in place of reading them."""

    def __init__(self, home: Home) -> None:
        self._journal = home.journal
        self._sent: list[Row] = []
        self._views = views.Views(
            home.views.store, home.journal.reader_following(self._rows_between)
        )

    def catch_up(self, stop: int, packed: bytes) -> None:
        self._sent = msgspec.msgpack.decode(packed, type=list[Row])
        # A little over one batch is taken whole, since each transaction has a cost of its own.
        is_whole = views.EVENTS_PER_BATCH < len(self._sent) < 2 * views.EVENTS_PER_BATCH
        self._views.catch_up(stop=stop, batch=len(self._sent) if is_whole else 0)

    def _rows_between(self, after: int, stop: int) -> list[Row]:
        start, end = (bisect_right(self._sent, at, key=itemgetter(0)) for at in (after, stop))
        if end - start == stop - after:
            return self._sent[start:end]
        return self._journal.log_rows(after, stop - after)


def _set_up(home: Home) -> AbstractContextManager[_WorkersViews]:
    return nullcontext(_WorkersViews(home))

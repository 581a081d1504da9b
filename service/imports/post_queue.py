"""Record the batches that are posted at the same time in one commit, and judge them in one go.

A commit and a catch-up of the views cost about as much for ten rounds as for one. So one request's
thread at a time records all the posts that are waiting, as a *group*. It never waits for more.

Each post is planned by itself, against the journal alone. That is right as long as the posts of a
group have no stream or round in common, so one that has starts the next group. Writers in other
processes are caught as ever, by the versions of the streams.
"""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from domain.errors import UnavailableError
from importers.history.posted import RoundsReader
from service.auth.tokens import Token
from service.core.home import Home
from service.core.retry import retry_if_stale
from service.core.stores import storage_errors
from service.imports.api_batches import Batch, PlannedBatch, Receipt, add_verdicts
from service.imports.held_writes import HeldWrites

MAX_GROUP_BYTES = 1_000_000  # Of the posts' bodies. A larger post is a group by itself.


@dataclass(eq=False)
class _Post:
    batch: Batch
    token: Token
    reply: Future[Receipt] = field(default_factory=Future)


_Group = dict[_Post, PlannedBatch]


class PostQueue:
    """The posts to one server, which are recorded in the order of their arrival."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._reader = RoundsReader()
        self._waiting: list[_Post] = []  # Each stays here until it has its reply.
        self._is_recording = False
        self._turn = threading.Condition()
        self._checked_head: str | None = None  # The last at which the views were seen to fit.
        self._adopted: set[str] = set()  # Rulesets in the journal that has that head.

    def __len__(self) -> int:
        return len(self._waiting)

    def submit(self, batch: Batch, token: Token) -> Receipt:
        """Import the batch in the token's name. Return once it is on disk and has its verdicts."""
        post = _Post(batch, token)
        with self._turn:
            self._waiting.append(post)
        while self._wait_for_turn(post):
            try:
                self._answer_next_group()
            finally:
                self._end_turn()
        return post.reply.result()

    def _wait_for_turn(self, post: _Post) -> bool:
        """Return True when this thread has to record a group, or False once it has its reply."""
        with self._turn:
            self._turn.wait_for(lambda: post.reply.done() or not self._is_recording)
            if post.reply.done():
                return False
            self._is_recording = True
            return True

    def _end_turn(self) -> None:
        with self._turn:
            self._waiting = [post for post in self._waiting if not post.reply.done()]
            self._is_recording = False
            self._turn.notify_all()

    def _answer_next_group(self) -> None:
        views, group = self._home.views, _Group()
        try:
            with views.putting_off():
                first, held = list(self._waiting), HeldWrites(self._home.journal, self._adopted)
                if held.start.signed != self._checked_head:
                    self._adopted.clear()
                    views.catch_up()  # Refuses a journal that was cut short, before it grows again.
                posts = chain(first, self._latecomers(held, len(first)))
                group = self._commit_or_split(held, self._plan(held, posts))
                is_new = any(planned.receipt.import_id for planned in group.values())
                with views.after_write() if is_new else views.current() as connection:
                    add_verdicts(connection, group.values())
                self._checked_head = self._home.journal.seal().signed
        except Exception as error:
            self._checked_head = None
            # The home has failed, not a post. If each tried in turn, each could wait for a lock.
            for post in list(group or self._waiting):
                if not post.reply.done():
                    post.reply.set_exception(error)
        else:
            for post, planned in group.items():
                post.reply.set_result(planned.receipt)

    def _latecomers(self, held: HeldWrites, seen: int) -> Iterator[_Post]:
        """Yield the posts that arrive while the first `seen` are planned, and so on."""
        while late := self._waiting[seen:]:
            held.look_again()  # A post is planned on all that was recorded before it was sent.
            yield from late
            seen += len(late)

    def _commit_or_split(self, held: HeldWrites, group: _Group) -> _Group:
        """Commit the group, or if that is refused, each post alone. Return those committed."""
        try:
            with storage_errors(self._home.path):
                held.commit()
        except UnavailableError:
            raise
        except Exception:
            committed = _Group()
            for post in group:
                try:
                    committed |= retry_if_stale(partial(self._commit_alone, post))
                except Exception as error:
                    post.reply.set_exception(error)
            return committed
        return group

    def _commit_alone(self, post: _Post) -> _Group:
        held = HeldWrites(self._home.journal, set())
        group = self._plan(held, [post])
        held.commit()
        return group

    def _plan(self, held: HeldWrites, posts: Iterable[_Post]) -> _Group:
        """Plan the first posts that can share a commit. One that fails is answered at once."""
        group, size_bytes = _Group(), 0
        taken: set[object] = set()  # Rounds and streams.
        for post in posts:
            size_bytes += post.batch.size_bytes
            if group and size_bytes > MAX_GROUP_BYTES:
                break
            try:
                planned = PlannedBatch(post.batch, post.token, held, self._reader)
            except Exception as error:
                held.drop()
                post.reply.set_exception(error)
                continue
            touched = {*planned.rounds, *(entry.originator_id for entry in held.pending)}
            if not taken.isdisjoint(touched):
                break
            held.keep()
            taken |= touched
            group[post] = planned
        return group

"""Record the batches that are posted at the same time together, and judge them in one go.

A commit and a catch-up of the views cost about as much for ten rounds as for one. So one request's
thread at a time records all the posts that are waiting, as a *group*. It never waits for more.

Each post is planned by itself, against the journal alone. That is right as long as the posts of a
group have no stream or round in common, so one that has starts the next group. Writers in other
processes are caught as ever, by the versions of the streams.
"""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from domain.errors import UnavailableError
from importers.posted import RoundsReader
from service.auth.tokens import Token
from service.core.home import Home
from service.core.retry import retry_if_stale
from service.core.stores import storage_errors
from service.imports.api_batches import Batch, PlannedBatch, Receipt, add_verdicts
from service.imports.held_writes import HeldWrites
from service.imports.receipts import FeedLookups

MAX_GROUP_BYTES = 1_000_000  # Of the posts' bodies. A larger post is a group by itself.
# A busy server does not check again that the views fit a head that they have just fitted. After a
# pause it must: another process may have written, and the journal been put back to that head.
CHECK_LASTS_SECONDS = 1.0


@dataclass(eq=False)
class _Post:
    batch: Batch
    token: Token
    reply: Future[Receipt] = field(default_factory=Future)


_Plans = dict[_Post, PlannedBatch]


@dataclass
class _Group:
    """The posts that share a catch-up of the views."""

    committed: _Plans = field(default_factory=dict)
    seen: int = 0  # How many of the queue's posts it has tried to plan.
    size_bytes: int = 0
    taken: set[object] = field(default_factory=set)  # Its posts' rounds and streams.
    is_closed: bool = False  # The next post has no room in it, and none may overtake that one.


class PostQueue:
    """The posts to one server, which are recorded in the order of their arrival."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._reader = RoundsReader()
        self._waiting: list[_Post] = []  # Each stays here until it has its reply.
        self._is_recording = False
        self._turn = threading.Condition()
        self._checked_head: str | None = None  # The last at which the views were seen to fit.
        self._checked_at = 0.0  # By `time.monotonic`.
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
        with views.putting_off():
            try:
                self._record(group)
                # Posts that came during that commit need another, but can share the catch-up.
                if not group.is_closed and len(self._waiting) > group.seen:
                    self._record(group)
            except Exception as error:
                # The home has failed, not a post. If each tried in turn, each could wait as long.
                _fail([post for post in self._waiting if post not in group.committed], error)
            try:
                self._give_verdicts(group.committed)
            except Exception as error:
                self._checked_head = None
                _fail(group.committed, error)

    def _give_verdicts(self, plans: _Plans) -> None:
        if not plans:
            return
        views = self._home.views
        is_new = any(planned.receipt.import_id for planned in plans.values())
        with views.after_write() if is_new else views.current() as connection:
            add_verdicts(connection, plans.values())
        self._checked_head, self._checked_at = self._home.journal.seal().signed, time.monotonic()
        for post, planned in plans.items():
            post.reply.set_result(planned.receipt)

    def _record(self, group: _Group) -> None:
        """Plan the next posts that fit in the group, and commit them together."""
        posts, held = self._waiting[group.seen :], HeldWrites(self._home.journal, self._adopted)
        if not group.seen:
            self._require_views_to_fit(held.start.signed)
        plans = self._plan(group, held, posts)
        while not group.is_closed and (posts := self._waiting[group.seen :]):
            held.look_again()  # A post is planned on all that was recorded before it was sent.
            plans |= self._plan(group, held, posts)
        try:
            with storage_errors(self._home.path):
                held.commit()
        except UnavailableError:
            raise
        except Exception:  # Another process got there first, or one post cannot be stored.
            for post in plans:
                try:
                    group.committed |= retry_if_stale(partial(self._record_alone, post))
                except Exception as error:
                    post.reply.set_exception(error)
        else:
            group.committed |= plans

    def _require_views_to_fit(self, head: str) -> None:
        """Refuse a journal that was cut short, before it grows."""
        if head != self._checked_head or time.monotonic() - self._checked_at >= CHECK_LASTS_SECONDS:
            self._checked_head = None
            self._adopted.clear()
            self._home.views.catch_up()

    def _record_alone(self, post: _Post) -> _Plans:
        held = HeldWrites(self._home.journal, set())
        plans = self._plan(_Group(), held, [post])
        held.commit()
        return plans

    def _plan(self, group: _Group, held: HeldWrites, posts: Iterable[_Post]) -> _Plans:
        """Plan posts until one does not fit in the group. One that fails gets its error."""
        plans, lookups = _Plans(), FeedLookups(self._home)
        for post in posts:
            group.size_bytes += post.batch.size_bytes
            if group.seen and group.size_bytes > MAX_GROUP_BYTES:
                group.is_closed = True
                break
            group.seen += 1
            try:
                planned = PlannedBatch(post.batch, post.token, held, self._reader, lookups)
            except Exception as error:
                held.drop()
                post.reply.set_exception(error)
                continue
            touched = {*planned.rounds, *(entry.originator_id for entry in held.pending)}
            if not group.taken.isdisjoint(touched):
                group.is_closed = True
                break
            held.keep()
            group.taken |= touched
            plans[post] = planned
        return plans


def _fail(posts: Iterable[_Post], error: Exception) -> None:
    for post in posts:
        if not post.reply.done():
            post.reply.set_exception(error)

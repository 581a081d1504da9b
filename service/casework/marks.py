"""Mark a player as a test account, whose money reports set apart, and take the mark off again."""

from domain.casework.events import AccountMarked, AccountUnmarked
from domain.errors import InputError
from domain.streams import Entry, mark_stream
from journal import free_text
from journal.reader import Reader
from projections.ledger.cuts import marks
from projections.runner.views import position_of
from service.core.free_text import read_free_text
from service.core.home import Home, now
from service.core.retry import retry_if_stale

MAX_TEST_ACCOUNTS = 1000


def last_mark_event(journal: Reader, player: str) -> AccountMarked | AccountUnmarked | None:
    """Return the event that marked or unmarked a player last, if there is one."""
    last = journal.last_entry(mark_stream(player))
    return last.event if last and isinstance(last.event, AccountMarked | AccountUnmarked) else None


def set_mark(home: Home, player: str, is_test: bool, reason: str, by: str) -> bool:
    """Mark or unmark a player. Return False if they already were as asked. Raises InputError."""
    words, stream = read_free_text(reason, "The reason"), mark_stream(player)

    def attempt() -> bool:
        version = home.journal.version_of(stream)
        with home.views.current() as connection:
            marked, seen = {mark.player for mark in marks(connection)}, position_of(connection)
        if (player in marked) == is_test:
            return False
        if is_test and len(marked) >= MAX_TEST_ACCOUNTS:
            raise InputError(f"A home can have at most {MAX_TEST_ACCOUNTS:,} test accounts.")
        free_text.keep(home.private, words, [player])
        event = (AccountMarked if is_test else AccountUnmarked)(by, now(), player, words.hash)
        home.journal.append([Entry(stream, version + 1, event)], seen, [AccountMarked])
        return True

    return retry_if_stale(attempt)

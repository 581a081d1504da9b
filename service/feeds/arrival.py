"""The `arrival` check: when a saved source's files were due, against when they came."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection

from domain.feeds.due_times import due_between, due_time_in_words
from domain.feeds.events import SourceSaved
from domain.times import format_time, from_microseconds, time_in_words
from importers.parsing.times import read_zone
from projections.feeds.queries import files_due_from
from service.feeds.problems import Compared, Context, Problem, problem_id
from service.sources.saved import Change, changes_of, names_ever_saved

_LOOK_AHEAD = timedelta(days=8)  # Far enough to find the next due time, even a weekly one.
_HOLDS_BY_RANK = ("rounds", "transactions", "totals")


class _Arrival(NamedTuple):
    at: datetime
    is_for_the_past: bool  # An earlier file had later rows.


def compare(context: Context) -> Iterator[Compared]:
    """Yield the check of each source that sends files by due times, or has one that is unmet."""
    for name in names_ever_saved(context.home):
        changes = changes_of(context.home, name)
        due = list(_due_times(changes, until=context.at + _LOOK_AHEAD))
        if not due:
            continue
        arrivals = _arrivals(context.connection, name)
        accepted = {at for at in due if _id_of(name, at) in context.accepted}
        unmet = [at for at in _unmet(due, arrivals, accepted) if at < context.at]
        saved = context.saved.get(name)
        schedule = ", ".join(map(due_time_in_words, saved.settings.due)) if saved else ""
        # Until a file has come or been due, there is nothing to compare.
        if unmet or (schedule and arrivals):
            zone = saved.settings.timezone if saved else None
            what = f"Due {schedule} ({zone or 'UTC'})." if schedule else "No more files are due."
            last = "None has come."
            if arrivals:
                last = f"The last came at {time_in_words(arrivals[-1].at)}."
            yield Compared(name, f"{what} {last}", [_problem(name, at) for at in unmet])


def _unmet(
    due: Sequence[datetime], arrivals: Iterable[_Arrival], accepted: set[datetime]
) -> list[datetime]:
    """Return the due times that no file has met. Both sequences are in order.

    A file meets the next due time, or the latest overdue one if it seems to be late (docs/feeds.md
    says when). No file is spent on a time whose problem was accepted.
    """
    met: set[datetime] = set()
    overdue: list[datetime] = []
    passed = 0  # How many of the due times came before the file.
    missed = None  # The last of those, if its file had not come by then.
    for at, is_for_the_past in arrivals:
        while passed < len(due) and due[passed] < at:
            missed = None if due[passed] in met or due[passed] in accepted else due[passed]
            if missed:
                overdue.append(missed)
            passed += 1
        coming = due[passed] if passed < len(due) else None
        if coming and coming not in met and coming not in accepted and not is_for_the_past:
            is_catching_up = overdue and missed and at - missed < coming - at
            met.add(overdue.pop() if is_catching_up else coming)
        elif overdue:
            met.add(overdue.pop())
    return [at for at in due if at not in met]


def _due_times(changes: Sequence[Change], until: datetime) -> Iterator[datetime]:
    """Yield the times at which a file was or will be due, under the settings of each time."""
    ends = [*(change.at for change in changes[1:]), until]
    for change, end in zip(changes, ends, strict=True):
        if isinstance(change, SourceSaved):
            settings = change.settings
            zone = read_zone(settings.timezone) if settings.timezone else UTC
            yield from due_between(settings.due, zone, change.at, end)


def _arrivals(connection: Connection, name: str) -> list[_Arrival]:
    """Return when each file came that can meet a due time, in order.

    Once a source has sent rounds, its statements and totals do not stand in for them. Nor does a
    file count whose times lie within an earlier one's, such as a correction or the same day again.
    """
    rows = files_due_from(connection, name)
    kind = min({row.holds for row in rows}, key=_HOLDS_BY_RANK.index, default="")
    contents: set[str] = set()
    periods: list[tuple[int, int]] = []
    arrivals = []
    for row in rows:
        if row.holds != kind or row.sha256 in contents:
            continue
        contents.add(row.sha256)
        has_times = row.first_us is not None
        if has_times and not _add_if_not_covered(periods, row.first_us, row.last_us):
            continue
        is_for_the_past = has_times and row.last_us < periods[-1][1]
        arrivals.append(_Arrival(from_microseconds(row.at_us), is_for_the_past))
    return sorted(arrivals)


def _add_if_not_covered(periods: list[tuple[int, int]], first: int, last: int) -> bool:
    """Add a period unless it lies within one of the others, and return whether it was added.

    It replaces those that lie within it. So the periods are in order by both of their ends.
    """
    starting_no_later = bisect_right(periods, first, key=itemgetter(0))
    if starting_no_later and last <= periods[starting_no_later - 1][1]:
        return False
    starting_earlier = bisect_left(periods, first, key=itemgetter(0))
    ending_no_later = bisect_right(periods, last, key=itemgetter(1))
    periods[starting_earlier:ending_no_later] = [(first, last)]
    return True


def _id_of(name: str, due: datetime) -> str:
    return problem_id("arrival", name, due)


def _problem(name: str, due: datetime) -> Problem:
    words = f"The file that was due at {time_in_words(due)} has not come."
    return Problem(_id_of(name, due), "late", words, {"due": format_time(due)})

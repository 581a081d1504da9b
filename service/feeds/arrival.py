"""The `arrival` check: when a saved source's files were due, against when they came."""

from bisect import bisect_right, insort
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from domain.feeds.due_times import due_between, due_time_in_words
from domain.feeds.events import SourceSaved
from domain.times import format_time, from_microseconds, time_in_words
from importers.parsing.times import read_zone
from projections.feeds.tables import FILES
from service.feeds.problems import Compared, Context, Problem, problem_id
from service.sources.saved import Change, changes_of, names_ever_saved

_TO_THE_NEXT_DUE_TIME = timedelta(days=8)  # At most.


class _Arrival(NamedTuple):
    at: datetime
    is_for_the_past: bool  # An earlier file had later rows.


def compare(context: Context) -> Iterator[Compared]:
    for name in names_ever_saved(context.home):
        changes = changes_of(context.home, name)
        due = list(_due_times(changes, until=context.at + _TO_THE_NEXT_DUE_TIME))
        if not due:
            continue
        arrivals = _arrivals(context.connection, name)
        written_off = {at for at in due if _id_of(name, at) in context.accepted}
        unmet = [at for at in _unmet(due, arrivals, written_off) if at < context.at]
        saved = context.saved.get(name)
        schedule = ", ".join(map(due_time_in_words, saved.settings.due)) if saved else ""
        if schedule or unmet:
            zone = saved.settings.timezone if saved else None
            what = f"Due {schedule} ({zone or 'UTC'})." if schedule else "No more files are due."
            last = (
                f"The last came at {time_in_words(arrivals[-1].at)}."
                if arrivals
                else "None has come."
            )
            yield Compared(name, f"{what} {last}", [_problem(name, at) for at in unmet])


def _unmet(
    due: Sequence[datetime], arrivals: Iterable[_Arrival], written_off: set[datetime]
) -> list[datetime]:
    """Return the due times that no file has met. Both sequences are in order.

    A file meets the next due time, unless it is a late one. Then it meets the latest that is
    overdue. None is spent on a time that was written off.
    """
    met: set[datetime] = set()
    overdue: list[datetime] = []
    passed = 0  # How many of the due times came before the file.
    missed = None  # The last of those, if its file had not come by then.
    for at, is_for_the_past in arrivals:
        while passed < len(due) and due[passed] < at:
            missed = None if due[passed] in met or due[passed] in written_off else due[passed]
            overdue += [missed] if missed else []
            passed += 1
        coming = due[passed] if passed < len(due) else None
        if coming and coming not in met and coming not in written_off and not is_for_the_past:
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
    files = FILES.c
    query = select(files.sha256, files.holds, files.at_us, files.first_us, files.last_us)
    rows = connection.execute(query.filter_by(due_from=name).order_by(files.position)).all()
    kind = min(
        {row.holds for row in rows}, key=("rounds", "transactions", "totals").index, default=""
    )
    contents: set[str] = set()
    periods: list[tuple[int, int]] = []
    arrivals, newest = [], 0
    for sha256, holds, at_us, first, last in rows:
        if holds != kind or sha256 in contents:
            continue
        contents.add(sha256)
        if first is not None:
            before = bisect_right(periods, first, key=lambda period: period[0])
            if before and last <= periods[before - 1][1]:
                continue
            insort(periods, (first, last))
            newest = max(newest, last)
        arrivals.append(_Arrival(from_microseconds(at_us), first is not None and last < newest))
    return sorted(arrivals)


def _id_of(name: str, due: datetime) -> str:
    return problem_id("arrival", name, due)


def _problem(name: str, due: datetime) -> Problem:
    words = f"The file that was due at {time_in_words(due)} has not come."
    return Problem(_id_of(name, due), "late", words, {"due": format_time(due)})

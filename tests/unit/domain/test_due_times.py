"""The times at which files are due."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from domain.feeds.due_times import due_between, read_due_time


@pytest.mark.parametrize(
    ("written", "hours", "expected"),
    [
        (["06:00"], 60, ["28 05:00", "29 04:00", "30 04:00"]),  # The clocks change on the 29th.
        (["Sun-Mon  2:30"], 72, ["29 01:30", "30 00:30"]),
        (["sat :15", "sat 01:15"], 2, ["28 00:15", "28 01:15"]),
        (["fri 06:00"], 100, []),
    ],
)
def test_due_times_are_local_and_come_once_each(written, hours, expected):
    start = datetime(2026, 3, 28, tzinfo=UTC)
    end = datetime.fromtimestamp(start.timestamp() + 3600 * hours, UTC)
    due = due_between(map(read_due_time, written), ZoneInfo("Europe/Malta"), start, end)
    assert [f"{at:%d %H:%M}" for at in due] == expected

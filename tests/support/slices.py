"""Hold the views that slices derive to those that the runner keeps."""

import pytest

from projections.db.columns import Position
from projections.fairness.tables import METADATA as FAIRNESS
from projections.runner.registry import PROJECTIONS, tables_of
from service.core.home import open_home
from service.integrity import sliced
from service.integrity.trusted_inputs import NO_TRUSTED_INPUTS
from tests.support.views import rows

BY_POSITION = [
    table.name
    for table in tables_of(PROJECTIONS)
    if table.primary_key.columns[0].type is Position
    and table.metadata is not FAIRNESS
    and not table.info.get("is_running")  # Only a whole check compares those.
]


def check(home, since=None):
    """Raise unless slices agree with the stored views."""
    with (
        open_home(home) as opened,
        sliced.check_in_slices(opened, NO_TRUSTED_INPUTS, sliced.Crew(1), None, since) as checked,
    ):
        assert checked.since == since


def in_small_slices(patch, events):
    patch.setattr("projections.slices.spans.EVENTS_PER_SLICE", events)
    patch.setattr("projections.slices.reading.EVENTS_PER_PORTION", 15)
    patch.setattr("projections.slices.fairness.ROUNDS_PER_TASK", 7)


def snapshot(home):
    """The journal's size, and the rows of the views at it."""
    with open_home(home) as opened:
        opened.views.catch_up()
        return opened.journal.last_position(), rows(home)


def check_since(home, before):
    """A check since a `snapshot` passes, and takes in every row that has changed since."""
    (size, old), (_, new), found = before, snapshot(home), []
    search = sliced.increment_since
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sliced, "increment_since", lambda *x: found.append(search(*x)) or found[0])
        check(home, size)
    ((scope, monitors),) = found
    for name in BY_POSITION:
        for position, *_ in set(old[name]) ^ set(new[name]):
            assert any(a < position <= b for a, b in scope.spans), f"{name} {position} is left out"
    # A monitor's number and its alarms also go by the other tables.
    had_rounds = {row[1]: row[-2] for row in old["monitors"] if row[3]}
    has_rounds = {row[1]: row[-2] for row in new["monitors"] if row[3]}
    assert {key for key, _ in had_rounds.items() ^ has_rounds.items()} <= monitors.keys()
    return scope

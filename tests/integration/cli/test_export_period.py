"""`export` takes a period."""

import pytest

from service.rounds import export
from tests.support.rounds import win

TIMES = {"c": "03-02T00:00:00", "a": "02-28T23:59:59", "b": "03-01T00:00:00", "d": "03-01T23:59:59"}


@pytest.fixture
def exported(cutcard, history):
    cutcard("import", history(*(win(name, time=f"2020-{time}Z") for name, time in TIMES.items())))
    cutcard("import", history(win("u")))  # It has no time, and so counts as of today.
    return lambda options: "".join(x["round"] for x in cutcard("export", *options.split()).lines)


def test_a_period_is_whole_days_in_a_zone_and_may_lack_an_end(exported):
    assert exported("--from 2020-03-01 --to 2020-03-01") == "bd"
    assert exported("--from 2020-03-01 --to 2020-03-01 --timezone Europe/Malta") == "b"
    assert exported("--to 2020-03-02") == "cabd"
    assert exported("--from 2020-03-02") == "cu"
    assert exported("--from 0001-01-01 --to 9999-12-31 --timezone +14:00") == "cabdu"
    assert exported("--to 2020-03-02 --book play") == ""


def test_a_conflicting_version_counts_by_its_own_time(exported, cutcard, history):
    cutcard("import", history(win("a", time="2020-03-01T12:00:00Z"), win("u", paid=0)))
    assert exported("--conflicts --from 2020-03-01 --to 2020-03-01") == "a"
    assert exported("--conflicts --from 2020-03-02") == "u"
    assert exported("--from 2020-03-01 --to 2020-03-01") == "bd"


def test_only_the_periods_rounds_are_read(exported, cutcard, monkeypatch):
    read, read_versions = [], export.read_round_versions
    monkeypatch.setattr(
        export, "read_round_versions", lambda *given: read.extend(given[1]) or read_versions(*given)
    )
    _, row = cutcard("export", "--to=2020-02-29", "--format=csv").out.splitlines()
    assert (row[:2], read) == ("a,", ["round/default/1/a"])


def test_a_period_that_ends_before_it_begins_is_refused(cutcard):
    told = cutcard("export", "--from=2020-03-02", "--to=2020-03-01")
    assert (told.status, "before it begins" in told.err) == (2, True)

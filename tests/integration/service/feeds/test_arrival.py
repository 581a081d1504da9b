"""When files were due, against when they came."""

from datetime import datetime
from pathlib import Path

import pytest

from domain.errors import CutcardError
from tests.support.feeds import MARCH_1, line, problems, sheet, state, totals
from tests.support.rounds import win
from tests.support.sheets import saved

MODULES = (
    "cli.commands.feeds service.feeds.accepting service.imports.receipts service.sources.changes"
)


@pytest.fixture
def on(monkeypatch):
    """Sets the clock to a day of March 2026 and a time. The 2nd is a Monday."""

    def set_clock(day, time):
        for module in MODULES.split():
            moment = datetime.fromisoformat(f"2026-03-{day:02}T{time}Z")
            monkeypatch.setattr(f"{module}.now", lambda moment=moment: moment)

    return set_clock


@pytest.fixture
def send(cutcard, on):
    on(1, "12:00")
    cutcard("source", "add", "a", "--due", "06:00")
    return lambda file, *more: cutcard("import", file, "--source", "a", *more)


def late_days(cutcard):
    return [int(due[8:10]) for (due,) in problems(cutcard, "arrival", "due")]


def test_a_file_is_late_until_it_comes_and_does_not_stand_for_the_next(cutcard, on, send):
    on(2, "05:59")
    assert state(cutcard, "arrival") == ""
    on(2, "06:01")
    assert state(cutcard, "arrival") == "late"
    send(file := sheet(1))
    assert state(cutcard, "arrival") == "agrees"
    on(3, "06:01")
    assert late_days(cutcard) == [3]
    cutcard("retract", file.name, "--reason", "x")
    assert late_days(cutcard) == [2, 3]


def test_the_next_days_file_does_not_hide_a_day_that_never_came(cutcard, on, send):
    for day in 3, 4:
        on(day, "05:00")
        send(sheet(day))
    on(4, "07:00")
    assert late_days(cutcard) == [2]
    send(sheet(2))
    assert late_days(cutcard) == []


def test_only_a_file_with_a_new_period_of_rounds_counts(cutcard, on, send):
    on(2, "05:00")
    send(first := sheet(1, 5, line(9, "ZZ")), "--rejects", "rejects.csv")
    on(3, "05:00")
    saved(Path("rejects.csv").read_text().replace("ZZ", "KH QD"), "mended.csv")
    for again in first, sheet(1, 5), sheet(3), "mended.csv", totals(f"{MARCH_1},EUR,4,40,80"):
        send(again)
    send(sheet(line(2000, "ZZ")))
    on(3, "07:00")
    assert late_days(cutcard) == [3]


def test_a_file_within_any_earlier_one_does_not_count(cutcard, on, send):
    for day, file in (2, sheet(3, 4)), (3, sheet(1, 9)):
        on(day, "05:00")
        send(file)
    on(4, "07:00")
    send(sheet(5, 6))
    assert late_days(cutcard) == [4]


def test_rounds_that_are_sent_again_count_only_as_the_end_of_an_interrupted_import(
    cutcard, on, monkeypatch
):
    def stop(*_):
        raise CutcardError("Stopped.")

    on(1, "12:00")
    cutcard("import", sheet(1, 2), "--source", "a")
    cutcard("source", "add", "a", "--due", "06:00")
    on(2, "07:00")
    cutcard("import", sheet(2, 1), "--source", "a")
    with monkeypatch.context() as patch:
        patch.setattr("service.imports.receipts.FileReceipt.entries", stop)
        cutcard("import", file := sheet(3), "--source", "a")
    assert late_days(cutcard) == [2]
    assert cutcard("import", file, "--source", "a", "--json").json["recorded"] == 0
    assert state(cutcard, "arrival") == "agrees"


def test_an_accepted_day_uses_up_no_later_file(cutcard, on, send):
    on(2, "07:00")
    assert cutcard("feeds", "accept", "a", "arrival", "--reason", "closed that day").status == 0
    send(sheet(1))
    on(3, "07:00")
    assert state(cutcard, "arrival") == "accepted"


def test_what_was_late_stays_so_when_the_times_change_or_the_source_goes(cutcard, on, send):
    on(2, "07:00")
    cutcard("source", "add", "a", "--due", "sat-sun 06:00", "--timezone", "Europe/Malta")
    on(8, "04:00")
    cutcard("source", "remove", "a")
    on(20, "00:00")
    assert problems(cutcard, "arrival", "due") == [
        ("2026-03-02T06:00:00Z",),
        ("2026-03-07T05:00:00Z",),
    ]


def test_a_posted_batch_or_a_file_that_names_its_source_counts(
    cutcard, on, send, dashboard, history
):
    on(3, "07:00")
    dashboard.token("post", "a").client.post("/api/v1/rounds", json=[win("1")])
    cutcard("import", history(win("2", source="a")))
    assert late_days(cutcard) == []


def test_a_file_from_before_any_was_due_does_not_count_when_it_comes_again(cutcard, on):
    on(1, "12:00")
    cutcard("import", old := sheet(1), "--source", "a")
    cutcard("source", "add", "a", "--due", "06:00")
    on(2, "07:00")
    cutcard("import", old, "--source", "a")
    assert late_days(cutcard) == [2]

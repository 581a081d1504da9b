import os
from pathlib import Path

import pytest

from tests.support.rounds import hand, round_
from tests.support.sample_files import SCHEDULE
from tests.support.sheets import saved


@pytest.fixture
def schedule():
    Path("approved").mkdir()
    saved('extends = "five-box"\nblackjack_pays = "6:5"', "approved/six-to-five.toml")
    return saved(SCHEDULE, "approved/schedule.toml")


def six_to_five(**more):
    return round_("9S 8H", hand("AS KH", "", 22), ruleset="Their Classic", **more)


@pytest.mark.parametrize(
    ("table", "time", "zone", "rules"),
    [
        ("t1", "2026-03-20T00:00:00Z", "UTC", "five-box"),
        ("t2", "2026-03-03T13:59:59Z", "UTC", "five-box"),
        ("t2", "2026-03-03T14:00:00Z", "UTC", "six-to-five"),
        ("T2", "2026-03-03T13:00:00Z", "Europe/Malta", "six-to-five"),
        ("t2", "2026-04-01T00:00:00Z", "UTC", "five-box"),
    ],
)
def test_each_round_meets_the_rules_approved_for_it(
    cutcard, history, schedule, table, time, zone, rules
):
    file = history(six_to_five(table=table, time=time))
    verdict = cutcard("check", file, "--ruleset", schedule, "--timezone", zone, "--json").json
    assert (verdict["ruleset"], verdict["owed"]) == (
        rules,
        {"p": "3.00"} if rules == "five-box" else {},
    )


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ({"table": "t2"}, "time: is missing, and schedule.toml goes by time"),
        ({"time": "2026-03-04"}, "table: is missing, and schedule.toml goes by table"),
        ({"table": "t2", "time": "2025-12-31"}, "no rules for table t2 at 2025-12-31T00:00:00Z"),
    ],
)
def test_a_round_that_the_schedule_does_not_place_is_rejected(
    cutcard, history, schedule, known, cause
):
    checked = cutcard("check", history(six_to_five(**known)), "--ruleset", schedule, "--json")
    assert (checked.status, checked.out) == (2, "")
    assert cause in checked.err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SCHEDULE.replace("start", "from", 1), "schedule[0].from is not table, start or ruleset"),
        (SCHEDULE.replace("2026-01-01", '"03/04/2026"'), "schedule[0].start"),
        (SCHEDULE.replace("2026-01-01", "12:00:00"), "is not a time"),
        (SCHEDULE.replace("04-01T00", "03-03T14"), "t2 has two entries with one start"),
        (SCHEDULE.replace("six-to-five", "schedule"), "is a schedule, and one ruleset is needed"),
        (SCHEDULE.replace("six-to-five", "nowhere"), "Unknown ruleset"),
        ("decks = 6\n" + SCHEDULE, "decks is not part of a schedule"),
        ("schedule = []", "schedule is empty"),
        (SCHEDULE.replace("schedule", "rules"), "each entry is headed [[schedule]]"),
    ],
)
def test_a_schedule_that_is_wrong_is_refused_by_name(cutcard, history, schedule, text, cause):
    refused = cutcard("check", history(six_to_five()), "--ruleset", saved(text, schedule))
    assert (refused.status, refused.out) == (2, "")
    assert cause in refused.err


def test_a_table_that_no_round_was_played_at_is_warned_of(cutcard, history, schedule):
    file = history(six_to_five(table="t22", time="2026-03-04"))
    assert "entries of schedule.toml for t2" in cutcard("check", file, "--ruleset", schedule).err


def test_a_ruleset_is_read_once_so_it_can_come_from_a_pipe(cutcard, history):
    reading, writing = os.pipe()
    os.write(writing, b'extends = "five-box"\nblackjack_pays = "6:5"')
    os.close(writing)
    checked = cutcard("check", history(six_to_five()), "--ruleset", f"/dev/fd/{reading}")
    os.close(reading)
    assert (checked.status, checked.err) == (0, "")

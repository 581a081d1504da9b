"""Gaps in round numbers and in nonces."""

import json
from random import Random

from tests.support.feeds import checks, problems, state
from tests.support.rounds import win
from tests.support.sheets import saved
from tests.support.supplier_files import liqd_bet, liqd_capture, stake_bet


def gaps(cutcard):
    return problems(cutcard, "sequence", "first", "last")


def test_round_numbers_are_checked_once_the_source_says_that_they_count_up(cutcard, history):
    ids = "n-78 n-79 n-83 s-0008 s-0010 s-0011 7 007 8 x"
    cutcard("import", history(*map(win, ids.split())), "--source", "a")
    assert state(cutcard, "sequence") == ""
    cutcard("source", "add", "a", "--round-numbers", "count-up")
    assert gaps(cutcard) == [("n-80", "n-82"), ("s-0009", "s-0009")]
    assert "1 round with no number" in checks(cutcard, "sequence")[0]["compared"]
    late = history(*map(win, ("n-80", "n-81", "n-82", "s-0009")))
    cutcard("import", late, "--source", "a")
    assert state(cutcard, "sequence") == "agrees"
    cutcard("retract", late.name, "--reason", "x")
    assert len(gaps(cutcard)) == 2
    assert cutcard("verify").status == 0


def test_every_missing_number_is_found_however_the_rounds_come(cutcard, history):
    numbers = Random(1).sample(range(1, 330), 250)
    cutcard("source", "add", "a", "--round-numbers", "count-up")
    for some in numbers[:100], numbers[80:]:
        cutcard("import", history(*(win(str(number)) for number in some)), "--source", "a")
    found = {n for first, last in gaps(cutcard) for n in range(int(first), int(last) + 1)}
    assert found == set(range(min(numbers), max(numbers))) - set(numbers)


def test_ids_without_numbers_are_not_shown_as_agreeing(cutcard, history):
    cutcard("source", "add", "a", "--round-numbers", "count-up")
    cutcard("import", history(win("x"), win("0a1b2c3d-0000-4000-8000-123456789012")), "--source=a")
    assert state(cutcard, "sequence") == ""
    cutcard("import", history(win("1001-1"), win("1003-1")), "--source=a")
    cutcard("import", saved(json.dumps(liqd_capture([liqd_bet(5)]))))
    assert state(cutcard, "sequence") == ""  # Nor are those that are alone in their series.
    assert "Not checked, with nothing to compare: totals, sequence" in cutcard("feeds").out


def test_nonces_are_checked_only_where_no_other_game_uses_them(cutcard):
    cutcard("import", saved(json.dumps([stake_bet(1), stake_bet(4)])))
    cutcard("import", saved(json.dumps(liqd_capture(map(liqd_bet, (3, 4, 6))))))
    assert [row["source"] for row in checks(cutcard, "sequence")] == ["liqd"]
    assert gaps(cutcard) == [("5", "5")]
    cutcard("import", saved(json.dumps(liqd_capture([liqd_bet(5)]))))
    assert state(cutcard, "sequence") == "agrees"
    cutcard("source", "add", "liqd", "--nonces", "shared")
    cutcard("source", "add", "stake", "--nonces", "own")
    cutcard("import", saved(json.dumps([stake_bet(1) | {"iid": "house:again"}, stake_bet(2)])))
    assert gaps(cutcard) == [("3", "3")]  # A nonce that is used twice fills no gap.


def test_accepting_a_gap_does_not_cover_the_same_nonces_of_another_client_seed(cutcard):
    cutcard("import", saved(json.dumps(liqd_capture(map(liqd_bet, (1, 3))))))
    cutcard("feeds", "accept", "liqd", "sequence", "--reason", "known")
    others = [liqd_bet(nonce) | {"id": f"other-{nonce}", "clientSeed": "new"} for nonce in (1, 3)]
    cutcard("import", saved(json.dumps(liqd_capture(others, seed=None))))
    assert gaps(cutcard) == [("2", "2")]

"""A capture of LIQD's blackjack is read with no option and no conversion."""

from decimal import Decimal

import pytest

from tests.support.supplier_files import (
    as_file,
    count_verdicts,
    liqd_bet,
    liqd_capture,
)


def test_an_honest_liqd_capture_verifies_with_side_bets_and_shuffles(cutcard):
    bets = list(map(liqd_bet, range(400)))
    splits = [bet for bet in bets if "split" in bet["actions"]]
    assert any("double" in bet["actions"] for bet in splits)
    assert any("hit" in bet["actions"] for bet in splits)
    checked = cutcard("check", as_file(liqd_capture(bets)), "--json")
    assert (count_verdicts(checked), checked.status, checked.err) == ({"verified": 400}, 0, "")
    doubled = ["double" in bet["actions"] for bet in bets]
    assert [line["unchecked"] for line in checked.lines] == [
        ["stakes"] * flag + ["wallet"] for flag in doubled
    ]


def liqd_split(main, second, actions, paid):
    bet = liqd_bet(0) | {
        "hashedServerSeed": None,
        "sideBets": {},
        "dealerHand": ["CLUB:9", "CLUB:9"],
    }
    hands = [
        {"cards": [f"SPADE:{rank}" for rank in ranks], "betAmount": "1", "winningAmount": won}
        for ranks, won in (main, second)
    ]
    return bet | {
        "playerHands": hands,
        "actions": ["split", *actions.split()],
        "winningAmount": paid,
    }


@pytest.mark.parametrize(
    "bet",
    [
        liqd_split(([13, 9], 2), ([12, 1, 9], 2), "double stand", 6),  # A 21 doubles.
        liqd_split(([13, 1, 5, 3], 2), ([12, 1, 10], 2), "hit hit hit stand", 4),  # And hits.
        liqd_split(([8, 3, 9], 2), ([8, 5, 10], 0), "hit double", 4),
        liqd_split(([1, 9], 2), ([1, 2], 0), "", 2),
    ],
)
def test_after_a_liqd_split_the_second_hand_plays_first(cutcard, bet):
    checked = cutcard("check", as_file(liqd_capture([bet])), "--json")
    assert (checked.json["verdict"], checked.err) == ("verified", "")


def test_liqds_total_is_what_was_paid(cutcard):
    bets = [bet for bet in map(liqd_bet, range(30)) if bet["playerHands"][0]["winningAmount"]]
    short = [bet | {"winningAmount": bet["winningAmount"] - 0.01} for bet in bets]
    checked = cutcard("check", as_file(liqd_capture(short)), "--json")
    assert {Decimal(line["owed"]["player"]) for line in checked.lines} == {Decimal("0.01")}
    assert checked.err.count("The total is what is judged") == len(bets)


def test_a_liqd_side_bet_that_is_not_known_is_unchecked(cutcard):
    bet = liqd_bet(1)
    bet["sideBets"]["luckyLadies"] = {"betAmount": "1", "winningAmount": "0"}
    found = cutcard("check", as_file(liqd_capture([bet])), "--json").json
    assert (found["verdict"], "other_bets" in found["unchecked"]) == ("unverifiable", True)


@pytest.mark.parametrize(
    ("meta", "status", "cause"),
    [
        ({"payout": {"blackjack": "6:5"}}, 0, "lists other odds than the ruleset liqd"),
        ({"decks": 6}, 2, "known only for 8"),
        ({"currency": None}, 2, "meta.currency is not a code"),
        ({"schema": "v2"}, 2, "it has the keys bets, seeds, meta. Such JSON takes a --mapping"),
    ],
)
def test_a_capture_that_says_it_is_another_game_is_not_taken_on_trust(cutcard, meta, status, cause):
    capture = liqd_capture([liqd_bet(1)])
    capture["meta"] |= meta
    checked = cutcard("check", as_file(capture))
    assert (checked.status, cause in checked.err) == (status, True)

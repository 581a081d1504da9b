"""Suppliers' own files, read with no option and no conversion."""

import json
import re
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.homes import select
from tests.support.rounds import win
from tests.support.sheets import saved
from tests.support.supplier_files import (
    STAKE_SEED,
    as_file,
    liqd_bet,
    liqd_capture,
    stake_bet,
    stake_bet_where,
)

OTHER_GAMES = [
    {"iid": "house:1", "type": "casino", "gameName": "limbo", "amount": 1, "stateLimbo": {}},
    {"iid": "casino:2", "type": "evolution", "gameName": "blackjack", "sessionId": "s3ssion"},
    {"iid": "sport:3", "type": "sportsbook", "outcomes": []},
]


def wrapped(bet):
    return {"id": "not the bet's", "store_id": "st0re", "user_id": "u", "data": bet}


def verdicts(result):
    return Counter(line["verdict"] for line in result.lines)


def test_an_honest_stake_archive_verifies_with_its_shuffles(cutcard):
    stakes = [("0.00012345", "btc"), ("0.1", "ltc"), ("0", "eth"), ("7.3", "usdt"), ("25", "doge")]
    bets = [stake_bet(nonce, *stakes[nonce % 5]) for nonce in range(500)]
    words = {word for x in bets for y in x["stateBlackjack"]["player"] for word in y["actions"]}
    assert words >= {"split", "double", "insurance", "noInsurance", "blackjack", "full", "bust"}
    checked = cutcard("check", as_file(bets), "--seeds", saved(STAKE_SEED), "--json")
    assert (verdicts(checked), checked.status, checked.err) == ({"verified": 500}, 0, "")
    assert {tuple(x["unchecked"]) for x in checked.lines} == {("wallet",), ("stakes", "wallet")}
    assert {(x["source"], x["ruleset"]) for x in checked.lines} == {("stake", "stake")}


def test_a_stake_is_unchecked_just_where_it_was_worked_out(cutcard):
    plain = stake_bet_where(lambda state: state["player"][0]["actions"] == ["deal", "stand"])
    doubled = stake_bet_where(lambda state: "double" in state["player"][0]["actions"])
    lines = cutcard("check", as_file([plain, doubled]), "--json").lines
    assert ["stakes" in line["unchecked"] for line in lines] == [False, True]


def test_any_stake_payout_that_is_a_unit_short_is_found(cutcard):
    bets = [bet for bet in map(stake_bet, range(150)) if bet["payout"]]
    short = [bet | {"payout": bet["payout"] - 1e-9} for bet in bets]
    owed = [list(x["owed"].values()) for x in cutcard("check", as_file(short), "--json").lines]
    assert owed == [["0.000000001"]] * len(bets)


def test_other_games_are_skipped_and_counted(cutcard):
    checked = cutcard("check", as_file([*OTHER_GAMES * 10, wrapped(stake_bet(1))]))
    assert "1 round: 1 verified" in checked.out
    assert "30 rows skipped" in checked.out
    none_of_ours = as_file(list(map(wrapped, OTHER_GAMES)))
    assert cutcard("check", none_of_ours).status == 0
    imported = cutcard("import", none_of_ours, "--json")
    assert (imported.json["skipped"], imported.json["imports"], imported.status) == (3, [], 0)


def test_an_archive_is_recognised_however_it_starts(cutcard):
    live = {"type": "evolution", "roundId": "r", "debits": [], "credits": [], "payout": 0}
    unknown = [{"type": "new-product"}] * 50
    for rows, skipped in ([*unknown, stake_bet(1)], 50), ([live], 1), ([wrapped({"type": "x"})], 1):
        assert cutcard("import", as_file(rows), "--json").json["skipped"] == skipped


def test_a_bet_in_either_form_is_one_round_and_no_personal_data_is_kept(cutcard, home):
    cutcard("import", as_file([wrapped(stake_bet(1)), *OTHER_GAMES]))
    assert cutcard("import", as_file([stake_bet(1)]), "--json").json["duplicates"] == 1
    journal = b" ".join(bytes(row[-1]) for row in select(home))
    assert b"house:700000000001" in journal
    assert [word for word in (b"203.0.113", b"st0re", b"s3ssion") if word in journal] == []


def test_options_go_before_a_suppliers_defaults(cutcard):
    natural = stake_bet_where(lambda state: "blackjack" in state["player"][0]["actions"])
    ruleset = saved('extends = "stake"\nblackjack_pays = "2:1"')
    found = cutcard("check", as_file([natural]), "--source=s", "--ruleset", ruleset, "--json").json
    assert (found["source"], found["verdict"]) == ("s", "fault")


def test_an_active_bet_is_open_until_a_later_archive_ends_it(cutcard):
    bet = stake_bet_where(lambda state: state["player"][0]["actions"] == ["deal", "double"])
    state = bet["stateBlackjack"]
    dealt = {"player": [{"cards": state["player"][0]["cards"][:2], "actions": ["deal"]}]}
    dealt["dealer"] = [{"cards": state["dealer"][0]["cards"][:1]}]
    active = bet | {
        "active": True,
        "amount": bet["amount"] / 2,
        "payout": 0,
        "stateBlackjack": dealt,
    }
    cutcard("import", as_file([active]))
    assert cutcard("replay", bet["iid"], "--json").json["status"] == "open"
    assert cutcard("import", as_file([bet]), "--json").json["recorded"] == 1
    assert cutcard("replay", bet["iid"], "--json").json["verdict"] == "verified"


INSURED = stake_bet_where(lambda state: state.get("insurance") and state["dealer"][0]["cards"][1:])


def with_state(**changes):
    return INSURED | {"stateBlackjack": INSURED["stateBlackjack"] | changes}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (INSURED | {"amount": 0.000000004}, "is not .* and a half times an opening bet"),
        (INSURED | {"amount": "lots"}, "amount: 'lots' is not an amount"),
        (INSURED | {"payout": 1e300}, "over the limit"),
        (INSURED | {"type": None}, "type: is null"),
        (INSURED | {"stateBlackjack": None}, "stateBlackjack: is null"),
        (with_state(insurance=False), "insurance: does not agree with the actions"),
        (
            with_state(_hole=(INSURED["stateBlackjack"]["_hole"] + 1) % 52),
            "not the dealer's second",
        ),
        (with_state(player=[{"cards": [1, 52], "actions": []}]), "unknown card 52"),
        (with_state(player=[{"cards": [1, 2], "actions": ["zap"]}]), "unknown action 'zap'"),
        (7, "must be a JSON object"),
    ],
)
def test_a_stake_row_that_is_not_understood_is_rejected_and_never_accused(cutcard, row, cause):
    checked = cutcard("check", as_file([stake_bet(1), row]), "--json")
    assert (verdicts(checked), checked.status) == ({"verified": 1}, 2)
    assert re.search(f"item 2: .*{cause}", checked.err)


def test_an_honest_liqd_capture_verifies_with_side_bets_and_shuffles(cutcard):
    bets = list(map(liqd_bet, range(400)))
    splits = [bet for bet in bets if "split" in bet["actions"]]
    assert any("double" in bet["actions"] for bet in splits)
    assert any("hit" in bet["actions"] for bet in splits)
    checked = cutcard("check", as_file(liqd_capture(bets)), "--json")
    assert (verdicts(checked), checked.status, checked.err) == ({"verified": 400}, 0, "")
    doubled = ["double" in bet["actions"] for bet in bets]
    assert [x["unchecked"] for x in checked.lines] == [["stakes"] * n + ["wallet"] for n in doubled]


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
    ("meta", "status", "told"),
    [
        ({"payout": {"blackjack": "6:5"}}, 0, "lists other odds than the ruleset liqd"),
        ({"decks": 6}, 2, "known only for 8"),
        ({"currency": None}, 2, "meta.currency is not a code"),
        ({"schema": "v2"}, 2, "it has the keys bets, seeds, meta. Such JSON takes a --mapping"),
    ],
)
def test_a_capture_that_says_it_is_another_game_is_not_taken_on_trust(cutcard, meta, status, told):
    capture = liqd_capture([liqd_bet(1)])
    capture["meta"] |= meta
    checked = cutcard("check", as_file(capture))
    assert (checked.status, told in checked.err) == (status, True)


@pytest.mark.parametrize(
    ("content", "good", "bad"),
    [
        ([stake_bet(1), stake_bet(2)], '"nonce": 2,', '"nonce": -2,'),
        (liqd_capture([liqd_bet(1), liqd_bet(2)]), '"nonce": 2,', '"nonce": -2,'),
    ],
)
def test_a_suppliers_rejects_are_mended_and_sent_again(cutcard, content, good, bad):
    broken = saved(json.dumps(content, indent=1).replace(good, bad))
    assert cutcard("import", broken, "--rejects", "rejects", "--json").json["rejected"] == 1
    mended = saved(Path("rejects").read_text().replace(bad, good))
    assert cutcard("import", mended, "--json").json["recorded"] == 1
    assert cutcard("import", as_file(content), "--json").json["duplicates"] == 2


def test_a_users_own_ruleset_may_have_a_suppliers_name(cutcard):
    ruleset = saved('extends = "five-box"', "stake.toml")
    cutcard("import", as_file([win()]), "--ruleset", ruleset)
    cutcard("export", "--output", "out")
    again = cutcard("import", "out", "--json")
    assert (again.json["duplicates"], "under other rules" in again.err) == (1, False)

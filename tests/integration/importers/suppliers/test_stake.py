"""Stake's bet archive is read with no option and no conversion."""

import re

import pytest

from tests.support.homes import select
from tests.support.sheets import saved
from tests.support.supplier_files import (
    STAKE_SEED,
    as_file,
    count_verdicts,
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


def test_an_honest_stake_archive_verifies_with_its_shuffles(cutcard):
    stakes = [("0.00012345", "btc"), ("0.1", "ltc"), ("0", "eth"), ("7.3", "usdt"), ("25", "doge")]
    bets = [stake_bet(nonce, *stakes[nonce % 5]) for nonce in range(500)]
    hands = [hand for bet in bets for hand in bet["stateBlackjack"]["player"]]
    words = {word for hand in hands for word in hand["actions"]}
    assert words >= {"split", "double", "insurance", "noInsurance", "blackjack", "full", "bust"}
    checked = cutcard("check", as_file(bets), "--seeds", saved(STAKE_SEED), "--json")
    assert (count_verdicts(checked), checked.status, checked.err) == ({"verified": 500}, 0, "")
    assert {tuple(line["unchecked"]) for line in checked.lines} == {
        ("wallet",),
        ("stakes", "wallet"),
    }
    assert {(line["source"], line["ruleset"]) for line in checked.lines} == {("stake", "stake")}


def test_a_stake_is_unchecked_just_where_it_was_worked_out(cutcard):
    plain = stake_bet_where(lambda state: state["player"][0]["actions"] == ["deal", "stand"])
    doubled = stake_bet_where(lambda state: "double" in state["player"][0]["actions"])
    lines = cutcard("check", as_file([plain, doubled]), "--json").lines
    assert ["stakes" in line["unchecked"] for line in lines] == [False, True]


def test_any_stake_payout_that_is_a_unit_short_is_found(cutcard):
    bets = [bet for bet in map(stake_bet, range(150)) if bet["payout"]]
    short = [bet | {"payout": bet["payout"] - 1e-9} for bet in bets]
    owed = [
        list(line["owed"].values()) for line in cutcard("check", as_file(short), "--json").lines
    ]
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
        (7, "must be a JSON object"),
    ],
)
def test_a_stake_row_that_is_not_understood_is_rejected_and_never_accused(cutcard, row, cause):
    checked = cutcard("check", as_file([stake_bet(1), row]), "--json")
    assert (count_verdicts(checked), checked.status) == ({"verified": 1}, 2)
    assert re.search(f"item 2: .*{cause}", checked.err)

"""A round is never verified without money that came under a misspelt name."""

import json

import pytest

from tests.support.rounds import bet, box, hand, round_, win
from tests.support.sheets import saved

LOST = bet(5, 0)
HEADER = "round,ruleset,currency,dealer,box,player,bet,cards,actions,stake,paid"
ROW = "five-box,EUR,AS 7H,1,p,10,KH QD,stand,10,20"
MAPPING = """
[constants]
ruleset = "five-box"
currency = "EUR"
player = "p"
[round]
round = "id"
dealer = "dealer"
[box]
bet = "wager"
insurance_stake = "insurance.stake"
insurance_paid = "insurance.won"
pairs_stake = "side1"
pairs_paid = "side1won"
[hand]
cards = "cards"
stake = "wager"
paid = "won"
"""


def with_keys(on_box=(), on_hand=(), on_round=()):
    won = hand("KH QD", paid=20) | dict(on_hand)
    return round_("AS 7H", box(won) | dict(on_box)) | dict(on_round)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (with_keys({"insurence": LOST}), "insurance"),
        (with_keys({"Insurance": LOST}), "insurance"),
        (with_keys({"ensurence": 5}), "insurance"),
        (with_keys({"insurance_stake": "5.00"}), "insurance"),
        (with_keys({"insuranceBet": 5}), "insurance"),
        (with_keys({"pair": LOST}), "pairs"),
        (with_keys({"otherBets": [bet(1, 0, name="x")]}), "other_bets"),
        (with_keys({"other_bet": bet(1, 0, name="x")}), "other_bets"),
        (with_keys({"perfect_pairs": LOST}), "pairs"),
        (with_keys({"side_bets": [bet(1, 0, name="x")]}), "other_bets"),
        (with_keys({"piad": 25}), "paid"),
        (with_keys({"paid": 20}, {"paid": None, "payd": 25}), "paid"),
        (with_keys({"pairs": {"stake": 1, "payd": 6}}, on_round={"status": "open"}), "paid"),
        (with_keys({"stakes_derived": True}, {"stake": None, "stkae": 20}), "stake"),
        (with_keys(on_hand={"insurance": LOST}), "insurance"),
        (with_keys(on_round={"insurance": LOST}), "insurance"),
    ],
)
def test_an_amount_under_a_misspelt_key_rejects_its_round_alone(cutcard, history, written, meant):
    checked = cutcard("check", history(written, win("other")), "--json")
    assert (checked.status, checked.json["round"]) == (2, "other")
    assert f"`{meant}`, which is missing" in checked.err


def test_other_unknown_keys_only_warn(cutcard, history):
    rounds = [
        with_keys({"insurence": bet(0, 0), "pair": True, "piad": None}),
        with_keys({"insurance": LOST, "insurence": LOST}, {"insurance": 5}, {"insurance": 5}),
        with_keys({"pid": 17, "paid_at": 1773519300, "bet_id": 4, "stake": 10, "bets": 1}),
        with_keys({"insurance_id": 4, "insurance_at": 1773519300, "insurance_odds": 2, "tip": 1}),
        with_keys({"insurance_state": 2, "insurance_min": 1, "pairs_id": 3, "other": 1}),
        with_keys({"bet": None, "staked": 10, "net": 10}, {"stake": None, "state": 3}),
    ]
    file = history(*(written | {"round": str(n)} for n, written in enumerate(rounds)))
    checked = cutcard("check", file, "--json")
    assert [line["verdict"] for line in checked.lines] == ["verified"] * len(rounds)
    assert "unknown key 'insurence'" in checked.err


def test_the_api_rejects_a_misspelt_amount(dashboard):
    batch = [with_keys({"insurence": LOST})]
    reply = dashboard.token("post").client.post("/api/v1/rounds", json=batch)
    assert "`insurance`, which is missing" in reply.text
    assert not reply.json["verdicts"]


@pytest.mark.parametrize(
    "heading", ["insurence_stake", "Insurance", "Pair Bet", "Box Payd", "Side Bet Stake"]
)
def test_a_misspelt_column_rejects_the_rounds_with_an_amount_in_it(cutcard, heading):
    file = saved(f"{HEADER},{heading}\na,{ROW},5.00\nb,{ROW},\nc,{ROW},0.00\n")
    checked = cutcard("check", file, "--json")
    assert [line["round"] for line in checked.lines] == ["b", "c"]
    assert f"line 2: the unknown column '{heading}' holds an amount" in checked.err


def test_a_mapping_says_that_a_column_is_not_the_amount_that_it_looks_like(cutcard):
    file = saved(f"{HEADER},Pair\na,{ROW},1\n")
    mapping = saved("[columns]\npairs_stake = false\npairs_paid = false\n")
    assert cutcard("check", file, "--mapping", mapping, "--json").json["verdict"] == "verified"


def test_a_mapped_side_bet_under_a_misspelt_key_rejects_its_round(cutcard):
    row = {"dealer": "AS 7H", "cards": "KH QD", "wager": 10, "won": 20}
    rows = [
        row | {"id": "misspelt", "insurence": {"stake": 5, "won": 0}},
        row | {"id": "insured", "insurance": {"stake": 5, "won": 0}},
        row | {"id": "plain", "side2": 1},
    ]
    checked = cutcard("check", saved(json.dumps(rows)), "--mapping", saved(MAPPING), "--json")
    assert [line["round"] for line in checked.lines] == ["insured", "plain"]
    assert "finds no `insurance`, and 'insurence' holds an amount" in checked.err

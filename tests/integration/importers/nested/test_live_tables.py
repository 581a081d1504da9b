"""Bets behind, boxes without a player and partial rounds, in a supplier's JSON or XML."""

import json

import pytest

from tests.support.live import FREE_BET, LIVE, LIVE_FILE, behind, cards_only
from tests.support.live_files import money_of, read_items, records, verdict_on, worked
from tests.support.rounds import box, hand, outcome, read, round_
from tests.support.sheets import saved

ROUND = """
[round]
round = "round"
currency = "currency"
dealer = "dealer"
partial = "partial"
boxes = "boxes"

[hand]
cards = "cards"
actions = "actions"
stake = "stake"
paid = "paid"
"""
BETTOR = """
player = "player"
bet = "bet"
hands = "hands"
insurance_stake = "insurance.stake"
insurance_paid = "insurance.paid"
"""
BEHIND = f'[behind]{BETTOR}[behind_hand]\nstake = "stake"\npaid = "paid"\n'
NESTED = f'{ROUND}[box]\nbox = "box"\nbehind = "behind"{BETTOR}{BEHIND}'
FLAT = f'{ROUND}[box]\nbox = "box"\nbet_type = "kind"{BETTOR}[values.bet_type]\nB = "behind"\n'


def lines(rounds):
    return "\n".join(map(json.dumps, rounds))


def in_one_currency(rounds):
    return [written for written in rounds if json.dumps(written).count('"currency"') == 1]


def flattened(written, kind="B"):
    """With each bet behind as an entry of its own that repeats the cards, and no other seats."""
    entries = []
    for seat in written["boxes"]:
        for bet in seat.get("behind", ()):
            hands = [own | money for own, money in zip(seat["hands"], bet["hands"], strict=True)]
            entries.append(bet | {"box": seat["box"], "kind": kind, "hands": hands})
        if "player" in seat or not seat.get("behind"):
            entries.append(seat)
    return written | {"boxes": entries}


@pytest.mark.parametrize(("mapping", "lay_out"), [(NESTED, dict), (FLAT, flattened)], ids="ab")
def test_the_worked_rounds_get_the_same_verdicts_through_a_mapping(mapping, lay_out):
    rounds = [written | {"partial": "yes"} for written in in_one_currency(worked("live"))]
    found = records(lines(map(lay_out, rounds)), LIVE, mapping)
    assert len(found) == len(rounds) > 10
    for record, written in zip(found, rounds, strict=True):
        expected, _ = read(written | {"partial": True}, LIVE)
        assert (record.is_partial, record.boxes) == (True, expected.boxes)


def test_a_bet_behind_in_xml_has_its_own_currency_or_else_its_boxs():
    xml = """<?xml version="1.0"?><all><game round="r" currency="EUR" dealer="TS 7H">
      <boxes box="3"><hands cards="KH QD" actions="stand"/>
        <behind player="b" bet="2" ccy="SEK"><hands stake="2" paid="3"/></behind>
      </boxes></game></all>"""
    mapping = 'rounds = "all.game"' + NESTED
    for path, code in ("", "EUR"), ('\ncurrency = "ccy"', "SEK"):
        (record,) = records(xml, LIVE, mapping.replace("[behind]", f"[behind]{path}"))
        assert [(bettor.player, bettor.currency.code) for bettor in record.bettors] == [("b", code)]
        assert outcome(verdict_on(record, LIVE))[1] == {"b": "1.00"}


def test_a_file_may_have_only_bets_behind():
    written = round_("TS 7H", cards_only(hand("KH QD"), behind=[behind((2, 4))]))
    head = ROUND.replace('stake = "stake"\npaid = "paid"\n', "")
    mapping = f'{head}[box]\nhands = "hands"\nbehind = "behind"\n{BEHIND}'
    (record,) = records(lines([written]), LIVE, mapping)
    assert verdict_on(record, LIVE)["verdict"] == "verified"


def test_a_shared_hand_needs_no_box_numbers():
    boxes = [box(hand("KH QD", paid=20), player=f"p{number}") for number in range(50)]
    (record,) = records(lines([round_("TS 7H", *boxes)]), FREE_BET, f"{ROUND}[box]{BETTOR}")
    assert (record.player_count, verdict_on(record, FREE_BET)["verdict"]) == (50, "verified")


def test_parts_without_box_numbers_get_a_warning_unless_the_hand_is_shared():
    part = lines([round_("TS 7H", hand("KH QD"), partial=True)])
    for rules, is_warned in (LIVE, True), (FREE_BET, False):
        _, warnings = read_items(part, rules, f"{ROUND}[box]{BETTOR}")
        assert any("has no `box`" in warning for warning in warnings) == is_warned


def test_an_entry_of_an_unknown_type_keeps_its_money_and_accuses_nobody():
    for written in in_one_currency(worked("live")):
        expected, _ = read(written, LIVE)
        (record,) = records(lines([flattened(written, "Shadow")]), LIVE, FLAT)
        assert money_of(record) == money_of(expected)
        if (
            any(seat.behind for seat in expected.boxes)
            and not verdict_on(expected, LIVE)["findings"]
        ):
            assert "Shadow" in [reason["word"] for reason in verdict_on(record, LIVE)["reasons"]]


def test_money_without_a_player_is_not_taken_for_a_box_with_cards_only():
    rounds = [round_("TS 7H", box(hand("KH QD"), player=player)) for player in ("p", None)]
    (_, rejection), _ = read_items(lines(rounds), LIVE, NESTED)
    assert "player: the path `player` finds nothing" in str(rejection)


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        (NESTED.replace('behind = "behind"', ""), "a path or a constant for behind, under [box]"),
        (NESTED.replace("[behind_hand]\nstake", "[behind_hand]\n#"), "stake, under [behind_hand]"),
        (
            NESTED.replace('= "p', '= "x').replace('"bet"', '"x"').replace('"stake"', '"x"'),
            "not fit",
        ),
    ],
    ids="abc",
)
def test_a_mapping_that_would_lose_money_is_refused(cutcard, mapping, cause):
    file = saved(lines([round_("TS 7H", hand("KH QD"))]))
    refused = cutcard("check", file, "--mapping", saved(mapping), "--ruleset", LIVE_FILE)
    assert (refused.status, cause in refused.err) == (2, True)

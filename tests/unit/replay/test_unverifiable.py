"""What is not understood, or only assumed, is never a finding. The verdict says why."""

import pytest

from tests.support.live import FREE_BET, LIVE, behind, cards_only, verdict_under
from tests.support.rounds import OPEN, bet, box, hand, outcome, round_

UNDERPAID = hand("KH QD", paid=13)
BUY = [{"what": "decision", "word": "BuyTo18"}]


def reasons(verdict):
    assert outcome(verdict) == ("unverifiable", {})
    return [(reason["kind"], reason["word"]) for reason in verdict["reasons"]]


def test_under_unknown_rules_no_play_or_payment_is_a_finding():
    lawless = round_("TS 8H 2C", box(hand("KH QD 5C", "double hit", 70, 3), number=9))
    verdict = verdict_under(LIVE, lawless, unknown_rules="multipliers")
    assert reasons(verdict) == [("unknown-rules", "multipliers")]


def test_under_unknown_rules_the_cards_are_still_counted():
    verdict = verdict_under(LIVE, round_("KH KH", UNDERPAID), unknown_rules="x", decks=1)
    assert outcome(verdict) == ("cards/decks", {})


def test_an_unknown_decision_leaves_its_box_and_the_bets_behind_it_unjudged():
    written = round_("TS 4H", box(UNDERPAID, unknown=BUY, behind=[behind((2, 1))]))
    verdict = verdict_under(LIVE, written)
    assert reasons(verdict) == [("decision", "BuyTo18")]
    assert "`BuyTo18`" in verdict["reasons"][0]["message"]


def test_an_unknown_decision_hides_no_fault_on_another_box():
    other = box(hand("KS QC", paid=10), number=2, player="q")
    verdict = verdict_under(LIVE, round_("TS 7H", box(UNDERPAID, unknown=BUY), other))
    assert (outcome(verdict), verdict["reasons"]) == (("payout/payout", {"q": "10.00"}), [])


def test_an_unknown_word_on_a_bet_behind_leaves_the_box_judged():
    odd = behind((2, 1), unknown=[{"what": "bet", "word": "Follow"}])
    verdict = verdict_under(LIVE, round_("TS 7H", box(UNDERPAID, behind=[odd])))
    assert outcome(verdict) == ("payout/payout", {"p": "7.00"})


def test_an_unknown_word_on_a_box_without_money_is_still_not_verified():
    verdict = verdict_under(LIVE, round_("TS 7H", cards_only(UNDERPAID, unknown=BUY)))
    assert reasons(verdict) == [("decision", "BuyTo18")]


@pytest.mark.parametrize("rules", [LIVE, FREE_BET])
def test_in_an_unknown_game_boxes_may_share_cards_or_not(rules):
    boxes = [box(UNDERPAID, number=number, player=f"p{number}") for number in range(2, 20)]
    game = [{"what": "game", "word": "switch"}]
    written = round_("TS 7H", box(hand("2H 3H")), *boxes, unknown=game)
    assert reasons(verdict_under(rules, written)) == [("game", "switch")]


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        (OPEN, ("open", None)),
        (round_("TS 4H", hand("KH 6C", "cash-out", 4)), ("cash-out", None)),
        (round_("TS 4H", hand("KH 6C", None, 4)), ("actions", None)),
        (round_("AS", hand("AH KC", "", 25)), ("cards", None)),
        (round_("TS 7H", box(hand("KH QD", paid=20), other_bets=[bet(1, 0, name="jackpot")])), ("no-rules", "jackpot")),
    ],
)  # fmt: skip
def test_every_unverifiable_round_has_its_reason(written, reason):
    assert reasons(verdict_under(LIVE, written)) == [reason]


DOUBLE_AFTER_SPLIT = hand("8H 3D KC", "split double", 40, 20), hand("8S KD", paid=20)
THREE_ACES = [hand("AH 9D", "split split", 20), hand("AS 9C", "", 20), hand("AD 9H", "", 20)]


@pytest.mark.parametrize(
    ("written", "settings"),
    [
        (round_("6S AH 3C", hand("KH 9D", paid=0)), ['dealer = "hit-soft-17"']),
        (round_("TS 7H", *DOUBLE_AFTER_SPLIT), ["double_after_split = true"]),
        (round_("6S AH KC", *DOUBLE_AFTER_SPLIT), ["double_after_split = true", 'dealer = "hit-soft-17"']),
        (round_("TS 7H", *THREE_ACES), ["max_hands = 3", "resplit_aces = true"]),
        (round_("TS 7H", hand("KH 6D", "surrender", 5)), ['surrender = "late"']),
        (round_("TS 7H", hand("KH AD", "", 22)), ['blackjack_pays = "6:5"']),
        (round_("AS KH", hand("KH 2D 5C", "hit stand", 0)), ['peek = "never"']),
        (round_("KS AH", hand("5H 6C 9D", "double", 10, 20)), ['dealer_blackjack_takes = "opening-bet"']),
        (round_("TS 7H", box(hand("KH AD", "", "0.13", "0.05"), bet="0.05")), ['rounding = "half-up"']),
    ],
)  # fmt: skip
def test_a_breach_of_assumed_rules_that_other_tables_allow_names_the_setting(written, settings):
    assert verdict_under(LIVE, written)["verdict"] == "fault"
    verdict = verdict_under(LIVE, written, assumed=True)
    assert reasons(verdict) == [("setting", setting) for setting in settings]


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (round_("TS 7H", hand("KH QD", paid=20)), "verified", {}),
        (round_("TS 7H", UNDERPAID), "payout/payout", {"p": "7.00"}),
        (round_("TS QH", hand("KH QD", paid=0)), "payout/payout", {"p": "10.00"}),
        (round_("TS 7H", hand("KH AD", "", 20)), "payout/payout", {"p": "5.00"}),
        (round_("TS 7H 2C", hand("KH QD", paid=20)), "dealer/dealer", {}),
        (round_("6S AH 4C", hand("KH QD", paid=20)), "payout/payout", {"p": None}),
        (round_("TS 6H", hand("KH QD", paid=20)), "dealer/dealer", {"p": None}),
        (round_("TS 7H", DOUBLE_AFTER_SPLIT[0], hand("8S KD", paid=0)), "payout/payout", {"p": "20.00"}),
    ],
)  # fmt: skip
def test_what_no_table_allows_is_a_fault_under_assumed_rules_too(written, found, owed):
    assert outcome(verdict_under(LIVE, written, assumed=True)) == (found, owed)

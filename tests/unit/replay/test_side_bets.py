"""Each kind of side bet, and the one mechanism that settles them all."""

import pytest

from domain.rules import side_bets_of
from domain.side_bets import all_kinds, win_on
from domain.side_bets.kind import Deal
from domain.side_bets.returns import exact_return
from tests.support.online import (
    ONLINE,
    online,
    outcome_under,
    verdict_under,
    with_side_bet,
)
from tests.support.rounds import bet, box, hand, round_


@pytest.mark.parametrize(
    ("kind", "cards", "made"),
    [
        ("pair", "KH KH", "perfect"),
        ("pair", "KH KD", "coloured"),
        ("pair", "KH KS", "mixed"),
        ("pair", "KH QH", ""),
        ("poker", "7S 7S 7S", "suited_trips trips flush"),
        ("poker", "9D JD TD", "straight_flush straight flush"),
        ("poker", "7S 7H 7S", "trips"),
        ("poker", "3S AH 2S", "straight"),
        ("poker", "AS QH KS", "straight"),
        ("poker", "KS AH 2S", ""),
        ("poker", "KS AS 2S", "flush"),
        ("poker", "5S 5H 6S", ""),
        ("three-card-total", "7H 7H 7H", "suited_sevens sevens suited_21 total_21"),
        ("three-card-total", "8C 6C 7C", "suited_678 any_678 suited_21 total_21"),
        ("three-card-total", "7H 7S 7H", "sevens total_21"),
        ("three-card-total", "KH QC AS", "total_21"),
        ("three-card-total", "AH AS 8D", "total_20"),
        ("three-card-total", "9H 8H 2H", "total_19"),
        ("three-card-total", "9H 9S 4H", ""),
        ("twenty", "QH QH", "queens_of_hearts matched suited any"),
        ("twenty", "QD QD", "matched suited any"),
        ("twenty", "AS 9S", "suited any"),
        ("twenty", "KS TH", "any"),
        ("twenty", "AS KS", ""),
    ],
)
def test_the_outcomes_that_cards_make(kind, cards, made):
    assert set(all_kinds()[kind].outcomes_made(Deal(tuple(cards.split())))) == set(made.split())


@pytest.mark.parametrize(
    ("name", "deal", "odds"),
    [
        ("lucky-ladies", Deal(("QH", "QH"), dealer_blackjack=True), "1000:1"),
        ("lucky-ladies", Deal(("QD", "QD"), dealer_blackjack=True), "19:1"),
        ("hot-3", Deal(("6C", "7C", "8C")), "20:1"),  # Its paytable has no 6-7-8.
        ("bust-it", Deal(("2S", "3S"), dealer_bust_with=3), "1:1"),
        ("bust-it", Deal(("2S", "3S"), dealer_bust_with=9), "250:1"),
    ],
)
def test_a_bet_wins_the_best_odds_that_its_paytable_lists(name, deal, odds):
    assert win_on(side_bets_of(ONLINE)[name], deal)[1] == odds


def test_the_best_odds_win_even_where_a_paytable_is_upside_down():
    upside_down = {"x": {"kind": "poker", "pays": {"flush": 50, "straight_flush": 2}}}
    written = with_side_bet("X", 51, "9H JH", "TH 9S")
    assert outcome_under(written, side_bets=upside_down) == ("verified", {})


def test_a_bust_bet_returns_less_without_the_push():
    pays = dict(side_bets_of(ONLINE)["bust-it"].pays)
    rules = online(side_bets={"x": {"kind": "dealer-bust", "pays": pays}})
    assert exact_return(rules.side_bets[0], rules).mean == pytest.approx(0.9382, abs=0.00005)


def test_infinite_decks_have_fixed_chances():
    rules = online(decks="infinite")
    pair = exact_return(side_bets_of(rules)["any-pair"], rules)
    assert pair.mean == pytest.approx((26 + 3 * 9) / 52)


@pytest.mark.parametrize("kind", all_kinds().values(), ids=all_kinds())
@pytest.mark.parametrize("decks", [1, "infinite"])
def test_the_chances_of_every_kind_add_up_to_one(kind, decks):
    assert sum(chance for _, chance in kind.chances(online(decks=decks))) == pytest.approx(1)


BUST_HAND = {"cards": "KH 6C 9S", "main": 0, "actions": "hit"}
BLACKJACK = {"cards": "KH AC", "main": 25, "actions": ""}
SPLIT = [hand("8H 2C", "split stand"), hand("8H 3C")]


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (with_side_bet("21+3", 6), "verified", None),
        (with_side_bet("Hot-3", 0), "verified", None),
        (with_side_bet("21+3", 5), "payout/side_bets.21+3", "1.00"),
        (with_side_bet("jackpot", 99), "unverifiable", None),
        (with_side_bet("pairs", 0), "unverifiable", None),
        # The first two cards as dealt, whatever becomes of the hand.
        (round_("8H TS", box(*SPLIT, other_bets=[bet(1, 101, name="21+3")])), "verified", None),
        # Without suits, any payment that some suits would explain.
        (with_side_bet("21+3", 6, "K 9", "T 9"), "unverifiable", None),
        (with_side_bet("21+3", 0, "K 9", "T 9"), "unverifiable", None),
        (with_side_bet("21+3", 11, "K 9", "T 9"), "payout/side_bets.21+3", "unknown"),
        (with_side_bet("lucky-lucky", 0, "K 9", "T 9"), "verified", None),
        # The dealer has to play out for a live bet, and it is settled where he should have stood.
        (with_side_bet("bust-it", 2, dealer="6S 9D KS", **BUST_HAND), "verified", None),
        (with_side_bet("bust-it", 0, dealer="6S 9D", **BUST_HAND), "dealer/dealer", "unknown"),
        (with_side_bet("bust-it", 0, dealer="8S 9D KS", **BUST_HAND), "dealer/dealer", None),
        (with_side_bet("bust-it", 1, dealer="6S 9D", **BLACKJACK), "verified", None),
        (
            with_side_bet("bust-it", 0, dealer="6S 9D", **BLACKJACK),
            "payout/side_bets.bust-it",
            "1.00",
        ),
    ],
)
def test_a_side_bet_is_judged(written, found, owed):
    owed = {} if owed is None else {"p": None if owed == "unknown" else owed}
    assert outcome_under(written) == (found, owed)


@pytest.mark.parametrize(
    ("name", "paid", "cards", "found"),
    [
        ("any-pair", 9, "KH KS", "verified"),
        ("any-pair", 1, "KH KS", "payout/side_bets.any-pair"),
        ("21+3", 1, "KH", "verified"),
        ("21+3", 6, "KH 9H", "unverifiable"),
        ("21+3", 1, "KH 9H", "unverifiable"),
        ("21+3", 0, "KH 9H", "payout/void"),
        ("bust-it", 1, "KH 9H", "verified"),
    ],
)
def test_a_void_round_settles_pairs_and_may_settle_what_else_is_decided(name, paid, cards, found):
    written = with_side_bet(name, paid, cards, "TH", actions="", status="void", reason="x")
    assert outcome_under(written)[0] == found


def test_an_open_round_does_not_give_its_hole_card_away_through_a_side_bet():
    def told(hole):
        written = with_side_bet("lucky-ladies", 126, "QH QH", f"TS {hole}", None, "", status="open")
        return verdict_under(written)

    assert told("AS") == told("5S")


def test_two_wrong_side_bets_on_a_box_are_two_findings_with_names():
    bets = [bet(1, 5, name="21+3"), bet(1, 5, name="HOT-3")]
    found = verdict_under(round_("TH 9S", box(hand("KH 9H", paid=10), other_bets=bets)))["findings"]
    assert [(finding["bet"], finding["name"], finding["owed"]) for finding in found] == [
        ("other", "21+3", "1.00"),
        ("other", "hot-3", "-5.00"),
    ]
    assert found[0]["id"] != found[1]["id"]
    assert "5:1 for a flush" in found[0]["clause"]

"""Each case is a round, the settings that differ from `five-box`, and the verdict in brief."""

from fractions import Fraction

import pytest

from domain.cards import DECK
from domain.scoring import total_in_words
from tests.support.rounds import bet, box, hand, judged, outcome, round_, win

VERIFIED, UNVERIFIABLE = ("verified", {}), ("unverifiable", {})
UNKNOWN = {"p": None}
PEEK = {"peek": "ace-or-ten"}
LATE = PEEK | {"surrender": "late"}
CHIPS = {"base": "chips", "min_bet": False}
OPENING_BET = {"dealer_blackjack_takes": "opening-bet"}
VOID = {"status": "void", "reason": "the server stopped"}


def cases(**named):
    values = [case if len(case) == 3 else (case[0], {}, case[1]) for case in named.values()]
    return pytest.mark.parametrize(("written", "settings", "expected"), values, ids=list(named))


def illegal(rule):
    return f"play/{rule}", UNKNOWN


# fmt: off
@cases(
    hit_on_21=(round_("TS 8H", hand("5S 6H KD 2C", "hit hit")), illegal("turn")),
    hit_on_blackjack=(round_("TS 8H", hand("AS KH 9D", "hit", 20)), illegal("turn")),
    hit_after_standing=(round_("TS 8H", hand("5S 6H 2C", "stand hit")), illegal("turn")),
    stood_twice=(round_("TS 8H", hand("5S 6H", "stand stand")), illegal("turn")),
    card_without_a_hit=(round_("TS 8H", hand("5S 6H 2C")), illegal("turn")),
    hit_without_a_card=(round_("TS 8H", hand("5S 6H", "hit")), illegal("turn")),
    hits_without_cards=(round_("TS 8H", hand("5S 6H", "hit hit stand")), illegal("turn")),
    one_card=(round_("TS 8H", hand("5S", "")), illegal("deal")),
    double_on_three_cards=(round_("TS 8H", hand("2S 3H 4C 5D", "hit double", 0, 20)), illegal("double")),
    hit_after_doubling=(round_("TS 8H", hand("2S 3H 4C 5D", "double hit", 0, 20)), illegal("double")),
    double_not_offered=(round_("TS 8H", hand("5S 6H 2C", "double", 0, 20)), {"double": "none"}, illegal("double")),
    double_on_9_of_10_11=(round_("TS 8H", hand("5S 4H 2C", "double", 0, 20)), {"double": "10-11"}, illegal("double")),
    double_on_9_of_9_11=(round_("TS 8H", hand("5S 4H 2C", "double", 0, 20)), {"double": "9-11"}, VERIFIED),
    double_on_12_of_9_11=(round_("TS 8H", hand("5S 7H 2C", "double", 0, 20)), {"double": "9-11"}, illegal("double")),
    soft_19_is_not_hard_9=(round_("TS 8H", hand("AS 8H 5C", "double", 0, 20)), {"double": "9-11"}, illegal("double")),
    double_after_split=(round_("TS 9H", hand("8S 3H 2C", "split double", 0, 20), hand("8D 9C")), {"double_after_split": False}, illegal("double")),
    split_unlike_cards=(round_("TS 9H", hand("8S 3H", "split stand"), hand("7D 9C")), illegal("split")),
    split_by_rank=(round_("TS 9H", hand("KS 3H", "split stand"), hand("QD 4C")), {"split": "rank"}, illegal("split")),
    fourth_hand=(round_("TS 9H", hand("8S 3H", "split split split"), *[hand("8D 4C")] * 3), illegal("split")),
    aces_split_twice=(round_("TS 9H", hand("AS 3H", "split split"), *[hand("AD 4C", "")] * 2), illegal("split")),
    aces_resplit_if_allowed=(round_("TS 9H", hand("AS 3H", "split split"), *[hand("AD 4C", "")] * 2), {"resplit_aces": True}, VERIFIED),
    double_on_a_split_ace=(round_("TS 9H", hand("AS 3H 2D", "split double", 0, 20), hand("AD 4C")), illegal("split")),
    hand_without_a_split=(round_("TS 9H", hand("8S 3H"), hand("8D 4C")), illegal("split")),
    hand_that_splits_itself_off=(round_("TS 9H", hand("8S 3H"), hand("8D 4C", "split")), illegal("split")),
    split_without_a_hand=(round_("TS 9H", hand("8S 8H", "split stand")), illegal("split")),
    split_after_a_hit=(round_("TS 9H", hand("8S 3H 2C", "hit split"), hand("8D 4C")), illegal("split")),
    split_hand_without_cards=(round_("TS 9H", hand("8S 3H", "split"), hand("", "")), ("play/split play/deal", UNKNOWN)),
    surrender_not_offered=(round_("TS 9H", hand("TS 6H", "surrender", 5)), illegal("surrender")),
    surrender_after_a_hit=(round_("TS 9H", hand("TS 2H 4D", "hit surrender", 5)), LATE, illegal("surrender")),
    surrender_after_a_split=(round_("TS 9H", hand("8S 8H", "split surrender", 5), hand("8D 4C")), LATE, illegal("surrender")),
    hit_after_the_dealer_found_blackjack=(round_("TS AH", hand("5S 6H 2C", "hit")), PEEK, illegal("peek")),
    split_after_the_dealer_found_blackjack=(round_("TS AH", hand("8S 6H", "split"), hand("8D 4C")), PEEK, illegal("peek")),
    no_look_under_a_ten=(round_("TS AH", hand("5S 6H 2C", "hit")), {"peek": "ace"}, VERIFIED),
    no_look_without_insurance=(round_("AS KH", hand("5S 6H 2C", "hit")), CHIPS, VERIFIED),
    stand_logged_at_21=(round_("TS 8H", hand("5S 6H KD", "hit stand", 20)), VERIFIED),
    stand_logged_after_a_double=(round_("TS 8H", hand("5S 6H 2D", "double stand", 0, 20)), VERIFIED),
    stand_logged_after_a_bust=(round_("TS 8H", hand("TS 6H KD", "hit stand")), VERIFIED),
    last_stand_left_out=(round_("TS 8H", hand("5S 4H KD", "hit", 20)), VERIFIED),
    soft_20_is_not_hard_10=(round_("TS 8H", hand("AS 9H 5C", "double", 0, 20)), {"double": "10-11"}, illegal("double")),
    double_on_11_of_10_11=(round_("TS 8H", hand("5S 6H 2C", "double", 0, 20)), {"double": "10-11"}, VERIFIED),
    king_and_ten_split_by_value=(round_("TS 9H", hand("KS 3H", "split stand"), hand("TD 4C")), VERIFIED),
    split_aces_hit_if_allowed=(round_("TS 9H", hand("AS 3H 2D", "split hit"), hand("AD 4C")), {"hit_split_aces": True}, VERIFIED),
    split_still_waiting_in_a_settled_round=(round_("TS 9H", hand("8S 8H", "split")), illegal("split")),
    second_hand_splits_to_nowhere=(round_("TS 9H", hand("8S 3H", None), hand("8D 4C", "split stand")), illegal("split")),
    hit_after_the_look_under_an_ace=(round_("AS KH", hand("5S 6H 2C", "hit")), {"peek": "ace"}, illegal("peek")),
    no_look_in_five_box=(round_("AS KH", hand("5S 6H 2C", "hit")), VERIFIED),
    box_that_does_not_exist=(round_("TS 8H", box(hand("KH QD", paid=20), number=6)), ("play/boxes", {})),
)
def test_decisions_must_be_on_offer_and_explain_the_cards(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected


@cases(
    hits=(round_("TS 8H", hand("5S 4H KD", None, 20)), VERIFIED),
    a_double=(round_("TS 8H", hand("5S 4H KD", None, 40, 20)), VERIFIED),
    resplits=(round_("TS 9H", *[hand("8D 4C", None)] * 3), VERIFIED),
    a_card_past_21=(round_("TS 8H", hand("5S 6H KD 2C", None)), illegal("turn")),
    a_hit_on_a_split_ace=(round_("TS 9H", hand("AS 3H 2D", None), hand("AD 4C", None)), illegal("split")),
    a_double_with_two_more_cards=(round_("TS 9H", hand("2S 3H 2D 4C", None, 0, 20)), ("stake/double", {})),
    a_wrong_payout=(round_("TS 8H", hand("KS KH", None, 10)), ("payout/payout", {"p": "10.00"})),
    a_charged_free_split=(round_("7S TH 9D", hand("8S TD", None, 20), hand("8H 4C 6D", None, 20)), CHIPS, ("stake/split", {})),
    half_back_where_there_is_no_surrender=(round_("TS 9H", hand("TS 6D", None, 5)), ("payout/payout", {"p": "-5.00"})),
    half_back_after_a_hit=(round_("TS 9H", hand("TS 2D 4C", None, 5)), LATE, ("payout/payout", {"p": "-5.00"})),
    half_back_after_a_split=(round_("TS 9H", hand("8S 2D", None, 5), hand("8D 2C", None)), LATE, ("payout/payout", {"p": "-5.00"})),
    half_back_on_blackjack=(round_("TS 9H", hand("AS KD", None, 5)), LATE, ("payout/payout", {"p": "20.00"})),
    half_back_against_blackjack=(round_("TS AH", hand("TS 6D", None, 5)), LATE, ("payout/payout", {"p": "-5.00"})),
    a_plain_loss_where_there_is_surrender=(round_("TS 9H", hand("TS 6D", None)), LATE, VERIFIED),
    a_doubled_stake_without_a_card=(round_("TS 9H", hand("TS 6D", None, 0, 20)), ("stake/double", {})),
    half_back_may_be_a_surrender=(round_("TS 6H", hand("TS 6D", None, 5)), LATE, UNVERIFIABLE),
)
def test_a_hand_without_decisions_is_judged_by_its_cards(written, settings, expected):
    verdict = judged(written, **settings)
    assert outcome(verdict) == expected
    assert "actions" in verdict["unchecked"]


@cases(
    over_the_limit=(win(), {"max_bet": "9.99"}, ("stake/limits", {})),
    under_the_limit=(win(), {"min_bet": "10.01"}, ("stake/limits", {})),
    on_both_limits=(win(), {"min_bet": 10, "max_bet": 10}, VERIFIED),
    no_bet=(round_("TS 8H", box(hand("KH QD", stake=0), bet=0)), ("stake/limits", {})),
    double_not_charged=(round_("TS 8H", hand("5S 6H 9D", "double", 20)), ("stake/double", {})),
    split_overcharged=(round_("TS 9H", hand("8S 3H", "split"), hand("8D 4C", stake=20)), ("stake/split", {})),
    free_split_charged=(round_("TS 9H 5D", hand("8S 3H", "split", 20), hand("8D KC 2S", "hit", 20)), CHIPS, ("stake/split", {})),
    free_split_half_charged=(round_("TS 9H 5D", hand("8S 3H", "split", 20), hand("8D KC 2S", "hit", 20, 5)), CHIPS, ("stake/split", {})),
    free_split_doubled_for_nothing=(round_("TS 9H 5D", hand("8S 3H", "split", 20), hand("8D KC 2S", "double", 20, 0)), CHIPS | {"double_after_split": True}, VERIFIED),
    insurance_added_where_it_comes_from_the_bet=(round_("AS 9H", box(hand("TS 9D"), insurance=bet(5, 0))), CHIPS, ("stake/insurance", {})),
    double_after_insurance_from_the_bet=(round_("AS 5H KD 9C", box(hand("6S 5D 9D", "double", 20), insurance=bet(5, 0))), CHIPS, VERIFIED),
    payout_follows_the_stake_as_recorded=(round_("TS 8H", hand("KH QD", paid=20, stake=15)), ("stake/double payout/payout", {"p": "10.00"})),
)
def test_stakes_must_match_the_bet(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected


@cases(
    must_hit_soft_17=(round_("AS 6H", hand("KH QD", paid=20)), {"dealer": "hit-soft-17"}, ("dealer/dealer", UNKNOWN)),
    stands_on_hard_17_with_an_ace=(round_("TS 6H AD", hand("KH QD", paid=20)), {"dealer": "hit-soft-17"}, VERIFIED),
    overdraw_that_changes_nothing=(round_("TS 7H 2D", hand("KH QD", paid=20)), ("dealer/dealer", {})),
    overdraw_that_busts_him=(round_("TS 7H KD", hand("KH 5D", paid=20)), ("dealer/dealer payout/payout", {"p": "-20.00"})),
    overdraw_with_no_hand_left=(round_("TS 7H 2D", hand("KH 5D QS", "hit")), ("dealer/dealer", {})),
    plays_on_and_stops_short_with_no_hand_left=(round_("2S 3H 4D", hand("KH 5D QS", "hit")), VERIFIED),
    no_hole_card_with_no_hand_left=(round_("TS", hand("KH 5D QS", "hit")), VERIFIED),
    no_hole_card_that_could_not_tie=(round_("9S", hand("KH AD", "", 25)), VERIFIED),
    no_hole_card_that_could_tie=(round_("TS", hand("KH AD", "", 25)), UNVERIFIABLE),
    no_hole_card_and_paid_neither=(round_("TS", hand("KH AD", "", 22)), ("payout/payout", UNKNOWN)),
    no_hole_card_against_a_standing_hand=(round_("TS", hand("KH QD", paid=20)), ("dealer/dealer", UNKNOWN)),
    no_cards=(round_("", hand("KH 5D QS", "hit")), ("dealer/deal", {})),
    stopping_short_hides_only_the_dues_that_needed_him=(
        round_("TS 6H", box(hand("KH QD")), box(hand("AH QS", "", 22), number=2, player="q")),
        ("dealer/dealer payout/payout", {"p": None, "q": "3.00"})),
    chases_the_best_hand=(round_("TS 7H", hand("8S 7D", "split"), hand("8D KC", paid=20, stake=0)), CHIPS, ("dealer/dealer", UNKNOWN)),
    stops_once_he_ties=(round_("TS 3H 5D", hand("KH 3D")), CHIPS, ("dealer/dealer", {})),
    has_nothing_to_chase=(round_("TS 3H 5D", hand("KH 5S QS", "hit")), CHIPS, ("dealer/dealer", {})),
)
def test_the_dealer_keeps_to_his_rule(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected


@cases(
    six_to_five=(round_("9S 8H", hand("AS KH", "", 22)), {"blackjack_pays": "6:5"}, VERIFIED),
    half_rounds_up=(round_("9S 8H", box(hand("AS KH", "", "0.13", "0.05"), bet="0.05")), {"rounding": "half-up"}, VERIFIED),
    a_fifth_rounds_down=(round_("9S 8H", box(hand("AS KH", "", "0.13", "0.06"), bet="0.06")), {"rounding": "half-up", "blackjack_pays": "6:5"}, VERIFIED),
    a_fifth_rounds_up=(round_("9S 8H", box(hand("AS KH", "", "0.14", "0.06"), bet="0.06")), {"rounding": "up", "blackjack_pays": "6:5"}, VERIFIED),
    bust_loses_to_a_bust_dealer=(round_("TS 6H KD", hand("KH 5D QS", "hit", 10)), ("payout/payout", {"p": "-10.00"})),
    dealer_blackjack_beats_21=(round_("TS AH", hand("5S 6H KD", "hit", 10)), ("payout/payout", {"p": "-10.00"})),
    surrender=(round_("TS 6H", hand("TS 6D", "surrender", 0)), LATE, ("payout/surrender", {"p": "5.00"})),
    opening_bet_only=(round_("TS AH", hand("8S 3H 2C", "split double", 10, 20), hand("8D 9C", paid=10)), OPENING_BET, VERIFIED),
    opening_bet_taken_from_the_other_hand=(round_("TS AH", hand("8S 9H", "split", 10), hand("8D 9C")), OPENING_BET, VERIFIED),
    opening_bet_taken_from_both_hands=(round_("TS AH", hand("8S 9H", "split"), hand("8D 9C")), OPENING_BET, ("payout/dealer_blackjack_takes", {"p": "10.00"})),
    a_whole_amount_does_not_round_up=(round_("9S 8H", hand("AS KH", "", 25)), {"rounding": "up"}, VERIFIED),
    opening_bet_and_bust_hands=(round_("TS AH", hand("8S 9H", "split"), hand("8D 9C KS", "hit")), OPENING_BET, VERIFIED),
    opening_bet_but_all_was_taken=(round_("TS AH", hand("8S 3H 2C", "double", 0, 20)), OPENING_BET, ("payout/dealer_blackjack_takes", {"p": "10.00"})),
    box_paid_as_a_whole=(round_("TS 8H", box(hand("9S KH", "split", None), hand("9D 9C", paid=None), paid="30")), VERIFIED),
    box_paid_short=(round_("TS 8H", box(hand("9S KH", "split", None), hand("9D 9C", paid=None), paid="20")), ("payout/payout", {"p": "10.00"})),
    errors_that_cancel_are_still_findings=(round_("TS 8H", hand("9S KH", "split", 10), hand("9D 9C", paid=20)), ("payout/payout payout/payout", {})),
)
def test_each_hand_is_paid_its_due(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected


def lost(cards, dealer="TS AH", **bets):
    return round_(dealer, box(hand(cards), **bets))


@cases(
    pairs_not_offered=(lost("8S 7S", pairs=bet(2, 0)), {"pairs": False}, ("play/pairs payout/pairs", {"p": "2.00"})),
    pairs_not_offered_and_returned=(lost("8S 8S", pairs=bet(2, 2)), {"pairs": False}, ("play/pairs", {})),
    zeroes_are_no_bet=(lost("8S 7S", pairs=bet(0, 0), insurance=bet(0, 0)), {"pairs": False}, VERIFIED),
    pair_without_suits=(lost("8 8", pairs=bet(2, 22)), UNVERIFIABLE),
    pair_without_suits_paid_at_no_tier=(lost("8 8", pairs=bet(2, 0)), ("payout/pairs", UNKNOWN)),
    one_deck_has_no_perfect_pair=(lost("8 8", pairs=bet(2, 62)), {"decks": 1}, ("payout/pairs", UNKNOWN)),
    no_pair_needs_no_suits=(lost("8 7", pairs=bet(2, 0)), VERIFIED),
    tens_of_unknown_rank=(lost("XS KS", pairs=bet(2, 0)), UNVERIFIABLE),
    insurance_under_a_ten=(lost("8S 7S", insurance=bet(5, 15)), ("play/insurance payout/insurance", {"p": "-10.00"})),
    insurance_not_offered=(lost("8S 7S", "AS 9H", insurance=bet(5, 0)), {"insurance": "none"}, ("play/insurance payout/insurance", {"p": "5.00"})),
    insured_blackjack_if_allowed=(round_("AS 9H", box(hand("AD KC", "", 25), insurance=bet(5, 0))), {"insure_blackjack": True}, VERIFIED),
    insurance_without_a_hole_card=(round_("AS", box(hand("KH 5D QS", "hit"), insurance=bet(5, 0))), UNVERIFIABLE),
    other_bets=(lost("8S 7S", other_bets=[bet(1, 10, name="21+3")]), UNVERIFIABLE),
    other_bets_do_not_hide_a_fault=(round_("TS 8H", box(hand("KH QD"), other_bets=[bet(1, 10, name="21+3")])), ("payout/payout", {"p": "20.00"})),
)
def test_side_bets(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected


@cases(
    stake_returned=(round_("TS", hand("KH 5D", "", 10), **VOID), VERIFIED),
    stake_kept=(round_("TS", hand("KH 5D", "", 0), **VOID), ("payout/void", {"p": "10.00"})),
    before_the_deal=(round_("", box(hand("", "", 10), pairs=bet(2, 2)), **VOID), VERIFIED),
    bust_stays_lost=(round_("TS", hand("KH 5D QS", "hit", 10), **VOID), ("payout/payout", {"p": "-10.00"})),
    pair_stays_won=(round_("TS", box(hand("5H 5D", "", 10), pairs=bet(2, 2)), **VOID), ("payout/pairs", {"p": "20.00"})),
    waiting_for_a_card=(round_("TS", hand("6H 5D", "double", 20, 20), **VOID), VERIFIED),
    waiting_for_a_split=(round_("TS", hand("6H 6D", "split", 10), **VOID), VERIFIED),
    waiting_for_an_illegal_split=(round_("TS", hand("6H 7D", "split", 10), **VOID), illegal("split")),
    waiting_for_a_fourth_hand=(round_("TS", hand("6H 6D", "split split split", 10), *[hand("6S", "", 10)] * 2, **VOID), illegal("split")),
    insurance_once_the_dealer_draws=(round_("AS 2H 2D", box(hand("KH 9D", paid=10), insurance=bet(5, 0)), **VOID), VERIFIED),
    insurance_returned_though_he_drew=(round_("AS 2H 2D", box(hand("KH 9D", paid=10), insurance=bet(5, 5)), **VOID), ("payout/insurance", {"p": "-5.00"})),
    insurance_when_all_hands_are_played=(round_("AS KH", box(hand("KH 9D", paid=10), insurance=bet(5, 15)), **VOID), UNVERIFIABLE),
    insurance_where_the_source_says_he_looked=(round_("AS KH", box(hand("KH 9D", paid=10), insurance=bet(5, 15)), dealer_looked=True, **VOID), VERIFIED),
    the_cards_outweigh_what_the_source_says=(round_("AS 2H 2D", box(hand("KH 9D", paid=10), insurance=bet(5, 5)), dealer_looked=False, **VOID), ("payout/insurance", {"p": "-5.00"})),
    insurance_before_the_look=(round_("AS KH", box(hand("KH 5D", "", 10), insurance=bet(5, 5)), **VOID), VERIFIED),
    insurance_after_the_look=(round_("AS 9H", box(hand("KH 5D 2C", "hit", 10), insurance=bet(5, 5)), **VOID), PEEK, ("payout/insurance", {"p": "-5.00"})),
    insurance_with_a_box_yet_to_answer=(round_("AS 9H", box(hand("KH 5D", "", 10), insurance=bet(5, 5)), box(hand("KH 5D", "", 10), number=2), **VOID), PEEK, UNVERIFIABLE),
    open=(round_("TS 9H", hand("KH 5D", "", None), status="open"), UNVERIFIABLE),
    open_with_zero_paid=(round_("9S", hand("KH AD", "", 0), status="open"), UNVERIFIABLE),
    open_with_a_wrong_pair=(round_("TS", box(hand("5H 5D", "", None), pairs=bet(2, 12)), status="open"), ("payout/pairs", {"p": "10.00"})),
    open_does_not_count_its_hole_card=(round_("TS 5D", hand("KH 5D", "", None), status="open"), {"decks": 1}, UNVERIFIABLE),
)
def test_unfinished_rounds(written, settings, expected):
    assert outcome(judged(written, **settings)) == expected
# fmt: on


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ("2S 2S 3D", "The round has 2 copies of the two of spades, and one deck holds 1."),
        ("2 2 2H 2D 2", "The round has 5 twos, and one deck holds 4."),
    ],
)
def test_a_round_cannot_hold_more_of_a_card_than_the_decks(cards, message):
    verdict = judged(round_("TS 8H", hand(cards, None)), decks=1)
    assert [finding["message"] for finding in verdict["findings"]] == [message]


def test_what_the_record_leaves_out_is_named_as_unchecked():
    assert judged(win())["unchecked"] == ["shoe", "shuffle", "wallet"]
    sparse = round_("X 8", box(hand("K 5", None), other_bets=[bet(1, 0, name="lucky")]))
    everything = ["actions", "ranks", "suits", "shoe", "shuffle", "wallet", "other_bets"]
    assert judged(sparse)["unchecked"] == everything


def test_a_finding_gives_the_clause_and_the_arithmetic_of_the_rules_in_force():
    (finding,) = judged(round_("9S 8H", hand("AS KH", "", 20)), blackjack_pays="7:5")["findings"]
    assert finding["message"] == (
        "Blackjack pays 7:5: 24.00 was due on a stake of 10.00, and 20.00 was paid."
    )
    assert "a blackjack 7:5" in finding["clause"]
    where = [finding[key] for key in ("player", "box", "hand", "bet", "due", "paid")]
    assert where == ["p", 1, 1, "main", "24.00", "20.00"]


def test_debts_in_two_currencies_are_never_added():
    in_yen = box(hand("KH QD", paid=15), number=2, currency="JPY")
    verdict = judged(round_("TS 8H", box(hand("KH QD", paid=19)), in_yen))
    assert verdict["owed"] == {"p": None}
    assert [(d["currency"], d["owed"]) for d in verdict["debts"]] == [("EUR", "1.00"), ("JPY", "5")]


@pytest.mark.parametrize(("decks", "edge"), [(6, Fraction(18, 311)), (8, Fraction(14, 415))])
def test_perfect_pairs_has_its_known_house_edge(decks, edge):
    returned = 0
    for second in DECK:
        verdict = judged(lost(f"8S {second}", pairs=bet(1, 0)), decks=decks)
        returned += Fraction(verdict["owed"].get("p", 0)) * (decks - (second == "8S"))
    assert 1 - returned / (52 * decks - 1) == edge


def test_play_that_rests_on_an_unseen_hole_card_says_so():
    surrendered = round_("AS", hand("TS 6H", "surrender", 5))
    assert "ranks" in judged(surrendered, **LATE)["unchecked"]


@pytest.mark.parametrize(
    ("cards", "split", "words"),
    [
        ("AS KH", False, "blackjack"),
        ("AS KH", True, "21"),
        ("AS 6H", False, "soft 17"),
        ("AS 6H KD", False, "17"),
        ("KS 6H 6D", False, "22, bust"),
    ],
)
def test_totals_in_words(cards, split, words):
    assert total_in_words(cards.split(), split) == words

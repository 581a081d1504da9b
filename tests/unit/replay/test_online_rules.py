"""The rules of online games: how they are declared, and how a round is judged under them."""

import json

import pytest

from domain.errors import CutcardError
from domain.rules import digest_of
from importers.rulesets.loading import load_ruleset, settings_of
from tests.support.online import (
    FIVE_CARDS,
    HITS,
    ONLINE,
    ONLINE_FILE,
    SPLIT_21,
    insured,
    online,
    outcome_under,
)
from tests.support.rounds import box, hand, judged, outcome, round_, rules
from tests.support.sheets import saved

LOSES_TO_BLACKJACK = {"peek": "never", "charlie": {"cards": 5, "pays": 2, "beats_blackjack": False}}


@pytest.mark.parametrize(
    ("written", "settings", "found", "owed"),
    [
        (round_("KS QD", hand(FIVE_CARDS, HITS, 20)), {}, "verified", None),
        (round_("KS QD", hand(FIVE_CARDS, None, 0)), {}, "payout/charlie", "20.00"),
        (round_("KS 4D", hand(FIVE_CARDS, f"{HITS} stand", 20)), {}, "verified", None),
        (round_("KS AD", hand(FIVE_CARDS, HITS, 20)), {}, "verified", None),
        (round_("KS AD", hand(FIVE_CARDS, HITS, 0)), LOSES_TO_BLACKJACK, "verified", None),
        (round_("KS", hand(FIVE_CARDS, HITS, 0)), LOSES_TO_BLACKJACK, "unverifiable", None),
        (round_("KS 9D", hand(FIVE_CARDS, HITS, 20)), LOSES_TO_BLACKJACK, "payout/charlie", "10.00"),
        (round_("KS QD", hand("2H 3D 4C 9S 5H", HITS, 0)), {}, "verified", None),
        (round_("AS KD", hand("AH QC", "even-money", 20)), {}, "verified", None),
        (round_("AS 5D", hand("AH QC", "even-money", 25)), {}, "payout/even_money", "-5.00"),
        (round_("AS 8D", hand("AH QC", None, 20)), {}, "unverifiable", None),
        (round_("AS 8D", hand("AH QC", None, 25)), {}, "verified", None),
        (round_("AS 8D", hand("AH QC", None, 20)), {"even_money": False}, "payout/payout", "5.00"),
        (round_("AS 8D", hand("KH QC", "even-money", 20)), {}, "play/even_money", "unknown"),
        (round_("AS 8D", hand("AH QC", "even-money", 20)), {"even_money": False}, "play/even_money", "unknown"),
        (round_("TS 8D", hand("5H 6C 9D", "double", 26, 13)), {}, "verified", None),
        (round_("TS 8D", hand("5H 6C 9D", None, 26, 13)), {}, "verified", None),
        (round_("TS 8D", hand("5H 6C 9D", "double", 20, 10)), {}, "stake/double", None),
        (round_("TS 8D", hand("5H 6C 9D", "double", 26, 13)), {"double_for_less": False}, "stake/double", None),
        (round_("TS 8D", hand("9H 6C 5D", "double", 40, 20)), {"double": "9-15"}, "verified", None),
        (round_("TS 8D", hand("AH 4C 5D", "double", 40, 20)), {"double": "9-15"}, "play/double", "unknown"),
        (round_("TS 8D", hand("4H 4C AD", "double", 40, 20)), {"double": "9-15"}, "play/double", "unknown"),
        (insured(2, 6, "AS KD", 0), {}, "verified", None),
        (insured(6, 0), {}, "stake/insurance", None),
        (insured(2, 0), {"insure_for_less": False}, "stake/insurance", None),
        (round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0)), {"zero_bets": True, "min_bet": 1}, "verified", None),
        (round_("TS 8D", box(hand("KH QC", paid=2, stake=0), bet=0)), {"zero_bets": True}, "payout/payout", "-2.00"),
        (round_("TS 8D", box(hand("KH QC", paid=0, stake=0), bet=0)), {}, "stake/limits", None),
        (round_("TS 8D", *SPLIT_21), {"play_split_21": True}, "verified", None),
        (round_("TS 8D", *SPLIT_21), {}, "play/turn", "unknown"),
    ],
)  # fmt: skip
def test_a_round_is_judged(written, settings, found, owed):
    owed = {} if owed is None else {"p": None if owed == "unknown" else owed}
    assert outcome_under(written, **settings) == (found, owed)


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (insured(5, 0, insurance_declined=True), "stake/insurance payout/insurance", {"p": "5.00"}),
        (insured(5, 15, "AS KD", 0, insurance_declined=True), "stake/insurance payout/insurance", {"p": "-10.00"}),
        (insured(5, 5, insurance_declined=True), "stake/insurance", {}),
    ],
)  # fmt: skip
def test_under_any_rules_declined_insurance_is_due_its_stake(written, found, owed):
    assert outcome(judged(written)) == (found, owed)


def test_settings_at_their_defaults_leave_a_digest_as_it_was():
    defaults = {"even_money": False, "charlie": False, "side_bets": {}}
    assert digest_of(rules(**defaults)) == digest_of(rules())


def test_a_ruleset_changes_one_inherited_payout_or_takes_a_bet_away():
    changes = 'side_bets."21+3".pays = { flush = 4, trips = false }\nside_bets.hot-3 = false'
    file = saved(f"extends = {json.dumps(str(ONLINE_FILE))}\ncharlie.cards = 6\n{changes}")
    settings = settings_of(load_ruleset(str(file)))
    assert settings["charlie"] == {"cards": 6, "pays": "1:1", "beats_blackjack": True}
    assert "hot-3" not in settings["side_bets"]
    pays = settings["side_bets"]["21+3"]["pays"]
    assert (pays["flush"], pays["straight"], "trips" in pays) == ("4:1", "10:1", False)


def test_the_digest_does_not_follow_the_order_or_the_case_of_side_bets():
    bets = settings_of(ONLINE)["side_bets"]
    assert online(side_bets={name.upper(): bets[name] for name in reversed(bets)}) == ONLINE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('decks = "many"', 'decks must be a whole number from 1 to 8, not \'many\', or else "infinite"'),
        ('double = "15-9"', "double must be any-two, none or a range"),
        ("charlie = true", "charlie must be a table"),
        ("charlie = { cards = 2, pays = 1, beats_blackjack = true }", "charlie.cards must be"),
        ("charlie = { cards = 5 }", "missing charlie.pays, charlie.beats_blackjack"),
        ("side_bets = 3", "side_bets must be a table"),
        ('side_bets.x = { kind = "keno", pays = { a = 1 } }', "x.kind must be one of .*dealer-bust, "),
        ('side_bets.x = { kind = "poker", pays = { flsh = 1 } }', "x.pays.flsh .* mean flush"),
        ('side_bets.x = { kind = "poker", pays = {} }', "x.pays is empty"),
        ('side_bets.x = { kind = "poker", pays = { flush = 0 } }', "x.pays.flush must be odds"),
        ('side_bets.x = { kind = "pair", pays = { mixed = 1 }, blackjack_pushes = true }', "only for"),
        ('side_bets.Main = { kind = "pair", pays = { mixed = 1 } }', "needs another name"),
        ('boxes = 1\ndealer = "match-best-hand"\nside_bets.x = { kind = "dealer-bust", pays = { cards_3 = 1 } }', "needs a 17 rule"),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_refused_by_name(text, cause):
    with pytest.raises(CutcardError, match=cause):
        load_ruleset(str(saved(f'extends = "five-box"\n{text}')))

"""Leaving out the trials that stand no chance changes no cause and no verdict."""

import json
from decimal import Decimal
from itertools import chain
from random import Random
from typing import get_args
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from msgspec.structs import replace

from domain.rounds.fold import fold
from domain.rules import OPTIONS, BlackjackTakes, Charlie, FreeBets, Rounding, Ties
from importers.rulesets.loading import load_ruleset
from replay.arithmetic import payout_at
from replay.findings import trials
from replay.findings.causes import causes_of
from replay.referee import assumed
from replay.referee.bearing import can_bear_on
from replay.referee.play import review_play
from replay.referee.referee import judge
from tests.support.paths import CASES
from tests.support.rounds import bet, box, hand, imported, read, round_, rules
from tests.support.strategies import NONSENSE, SEEDS
from tests.support.tables import play_at_random, round_events, rulesets

ODDS = ["3:2", "6:5", "1:1", "2:1", "9:4"]
SKIPPABLE = {
    "ties": get_args(Ties),
    "dealer_blackjack_takes": get_args(BlackjackTakes),
    "blackjack_pays": ODDS,
    "rounding": get_args(Rounding),
    "charlie": [None, Charlie(6, "3:2", False)],
}
SETTINGS = SKIPPABLE | {
    "charlie": [None, Charlie(3, "1:1", True), Charlie(4, "3:2", False)],
    "insurance_pays": ODDS,
    "dealer": ["stand-17", "hit-soft-17", "match-best-hand"],
    "max_hands": [1, 2, 3, 4],
    "min_bet": [None, Decimal(20)],
    "surrender": ["none", "late"],
    "free_split": [True, False],
    "free_bets": [None, FreeBets("any-two", "all")],
    **{option: [True, False] for option in OPTIONS},
}
ONLY_PLAY = "payout", "stake", "play", "dealer"


class EveryTrial:
    """Judges the whole round under every candidate."""

    def __init__(self, events, _rules, _record, breaches):
        self.events, self.breaches, self.cleared = events, breaches, {}

    def cleared_by(self, candidate, *_):
        if candidate.setting not in self.cleared and len(self.cleared) < trials.MAX_SETTINGS_TRIED:
            found = judge(self.events, candidate.rules).verdict.findings
            left = {trials.key_of(finding) for finding in found if finding.kind in ONLY_PLAY}
            is_better = left < self.breaches
            self.cleared[candidate.setting] = self.breaches - left if is_better else set()
        return self.cleared.get(candidate.setting, set())


def explained(events, ruleset):
    judgement = judge(events, ruleset)
    return judgement, causes_of(events, ruleset, judgement.record, judgement.verdict)


def explained_exhaustively(events, ruleset):
    with (
        patch("replay.findings.causes.Trials", EveryTrial),
        patch.object(assumed, "can_bear_on", lambda *_: True),
    ):
        return explained(events, ruleset)


def misrecord(record, ruleset, random):
    """Pay some bets at other odds or a unit off, and leave some detail out."""
    for bettor in record.boxes:
        for wager in filter(None, (*bettor.hands, bettor.insurance, bettor.pairs)):
            if wager.paid is not None and random.random() < 0.2:
                at_other_odds = payout_at(ruleset, wager.stake, random.choice(ODDS))
                wager.paid = random.choice([0, wager.stake, wager.paid + 1, at_other_odds])
        if random.random() < 0.2:
            for played in bettor.hands:
                played.decisions = None
        if record.status == "settled" and bettor.insurance and random.random() < 0.3:
            bettor.paid, bettor.paid_includes_insurance = bettor.paid_in_all, True
            for wager in *bettor.hands, bettor.insurance:
                wager.paid = None
    if random.random() < 0.1:
        del record.dealer[1:]


def check(record, ruleset, random):
    """Judge the round under rules that are a few settings away."""
    changes = {name: random.choice(SETTINGS[name]) for name in random.sample(list(SETTINGS), 3)}
    declared = replace(ruleset, **changes | {"assumed": random.random() < 0.2})
    events = imported(record, ruleset)
    assert explained(events, declared) == explained_exhaustively(events, declared)

    def reviewed(**change):
        review, settlements = review_play(events, record, replace(declared, **change))
        return review.findings, review.unchecked, settlements

    for name, values in SKIPPABLE.items():
        if not can_bear_on(name, record, declared):
            assert all(reviewed(**{name: value}) == reviewed() for value in values)


@settings(max_examples=40)
@given(rulesets(), SEEDS)
def test_causes_are_those_that_trying_every_candidate_gives(ruleset, seed):
    random = Random(seed)
    for moves, _ in play_at_random(ruleset, seed, 6):
        record = fold(round_events(chain(*moves)))
        misrecord(record, ruleset, random)
        check(record, ruleset, random)


@settings(max_examples=40)
@given(NONSENSE, rulesets(), SEEDS)
def test_so_are_the_causes_in_rounds_that_make_no_sense(written, ruleset, seed):
    check(read(written, ruleset)[0], ruleset, Random(seed))


@pytest.mark.parametrize("game", ["online", "live", "free-bet"])
def test_so_are_the_causes_in_online_and_live_games(game):
    ruleset, random = load_ruleset(str(CASES / f"{game}.toml")), Random(game)
    for line in (CASES / f"{game}.rounds.jsonl").read_text().splitlines():
        check(read(json.loads(line), ruleset)[0], ruleset, random)


@pytest.mark.parametrize(("most", "setting"), [(2, None), (3, "pairs.mixed = 6:1")])
def test_a_trial_that_is_left_out_counts_towards_the_limit(monkeypatch, most, setting):
    monkeypatch.setattr(trials, "MAX_SETTINGS_TRIED", most)
    written = round_("TS 8H", box(hand("KH KS", paid=17), pairs=bet(1, 7)))
    events = imported(*read(written))
    assert explained(events, rules()) == explained_exhaustively(events, rules())
    assert [cause.setting for cause in explained(events, rules())[1]] == [None, setting]


@pytest.mark.parametrize(("cards", "paid", "count"), [("KH QD", 17, 0), ("AH KD", 26, 1)])
def test_a_wrong_amount_is_tried_only_under_a_setting_that_could_give_it(cards, paid, count):
    events = imported(*read(round_("TS 8H", hand(cards, "", paid))))
    with patch.object(trials, "review_under_fitting_rules", wraps=review_play) as tried:
        explained(events, rules())
    assert tried.call_count == count


CHARLIE = {"charlie": Charlie(4, "1:1", True)}
FOUR_CARDS = "8H 2C 3C 4C", "hit hit"
SPLIT_EIGHTS = hand("8S KH", "split stand", 20), hand("8D KD", paid=20)


@pytest.mark.parametrize(
    ("written", "changes", "setting"),
    [
        (round_("TS", hand("AS KH", "", 0)), {}, "ties = dealer"),
        (round_("TS 7H", *SPLIT_EIGHTS), {"max_hands": 1}, "max_hands = 2"),
        (round_("TS 8H", hand(*FOUR_CARDS, 25)), CHARLIE, "charlie.pays = 3:2"),
        (
            round_("TS 7H", SPLIT_EIGHTS[0], hand(*FOUR_CARDS, 25, stake=0)),
            CHARLIE | {"free_split": True},
            "charlie.pays = 3:2",
        ),
        (
            round_("TS 7H", SPLIT_EIGHTS[0], hand(*FOUR_CARDS, 15, stake=0)),
            CHARLIE | {"free_bets": FreeBets("none", "all")},
            "charlie.pays = 3:2",
        ),
        (
            round_("TS 8H", box(hand("KH 6D", None, "0.01", "0.01"), bet="0.01")),
            {"surrender": "late"},
            "rounding = up",
        ),
    ],
)
def test_a_cause_that_is_easy_to_rule_out_wrongly_is_found(written, changes, setting):
    declared = replace(rules(), **changes)
    events = imported(read(written, declared)[0], declared)
    assert explained(events, declared) == explained_exhaustively(events, declared)
    assert [cause.setting for cause in explained(events, declared)[1]][-1] == setting

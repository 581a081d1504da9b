"""The rules of live-dealer games: bets behind, cash-out, free bets and shared hands."""

import json

import pytest
from marshmallow import ValidationError

from domain.postings import PLAYER, round_postings
from domain.rounds.fold import fold
from importers.history.json_format import history_json
from importers.rulesets.loading import ruleset_from, settings_of
from tests.support.live import FREE_BET, LIVE, behind, cards_only, verdict_under
from tests.support.paths import CASES
from tests.support.rounds import as_labelled, bet, box, hand, imported, outcome, read, round_

TWENTY = hand("KH QD", paid=20)
DOUBLED = hand("5H 6C 9D", "double", 40, 20)
SPLIT = hand("8H QD", "split stand", 20), hand("8S KD", paid=20)
CASHED_OUT = hand("KH 6C", "cash-out", 4)


def cases(name):
    lines = (
        (CASES / f"{name}.{part}.jsonl").read_text().splitlines() for part in ("rounds", "expected")
    )
    return [(json.loads(written), json.loads(label)) for written, label in zip(*lines, strict=True)]  # fmt: skip


@pytest.mark.parametrize("rules", [LIVE, FREE_BET], ids=lambda rules: rules.name)
def test_the_worked_rounds_get_their_verdicts(rules):
    for written, label in cases(rules.name):
        label.pop("mistake", None)
        assert as_labelled(verdict_under(rules, written), label) == label


@pytest.mark.parametrize("rules", [LIVE, FREE_BET], ids=lambda rules: rules.name)
def test_the_worked_rounds_come_back_from_their_events_and_their_export(rules):
    for written, _ in cases(rules.name):
        record, _ = read(written, rules)
        events = imported(record, rules)
        assert fold(events) == record
        assert read(history_json(record, rules)) == (record, rules)
        net = sum(amounts[PLAYER] for amounts in round_postings(events, rules).values())
        assert net == sum(bettor.paid_in_all - bettor.staked_in_all for bettor in record.bettors)


def followed(*hands, by, dealer="TS 7H", **more):
    return round_(dealer, box(*hands, behind=[by], **more))


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (followed(TWENTY, by=behind((2, 4))), "verified", {}),
        (followed(TWENTY, by=behind((2, 2))), "payout/payout", {"b": "2.00"}),
        (followed(TWENTY, by=behind((4, 8))), "stake/double", {}),
        (followed(TWENTY, by=behind((0, 0))), "stake/double", {}),
        (followed(DOUBLED, by=behind((4, 8))), "verified", {}),
        (followed(DOUBLED, by=behind((2, 4))), "verified", {}),
        (followed(DOUBLED, by=behind((3, 6))), "stake/double", {}),
        (followed(*SPLIT, by=behind((2, 4), (0, 0))), "verified", {}),
        (followed(*SPLIT, by=behind((2, 4), (2, 4))), "verified", {}),
        (followed(*SPLIT, by=behind((2, 4), (0, 4))), "payout/payout", {"b": "-4.00"}),
        (followed(*SPLIT, by=behind((2, None), (2, None)) | {"hands": [{"stake": 2}] * 2, "paid": 8}), "verified", {}),
        (followed(hand("KH QD", "", 0), by=behind((2, 0), insurance=bet(1, 3)), dealer="AS KD"), "verified", {}),
        (followed(hand("KH QD", "", 0), by=behind((2, 0), insurance=bet(1, 2)), dealer="AS KD"), "payout/insurance", {"b": "1.00"}),
        (followed(hand("KH QD AS 2C", "hit hit", 0), by=behind((2, 0))), "play/turn", {"p": None, "b": None}),
        (followed(CASHED_OUT, by=behind((2, 1)), dealer="TS 4H"), "unverifiable", {}),
        (followed(CASHED_OUT, by=behind((2, 5)), dealer="TS 4H"), "payout/cash_out", {"b": None}),
        (round_("TS 7H", cards_only(TWENTY, behind=[behind((2, 0))])), "payout/payout", {"b": "4.00"}),
        (round_("TS 4H", cards_only(TWENTY), box(hand("KS 6D QC", "hit"), number=2)), "dealer/dealer", {}),
        (round_("TS 4H", cards_only(hand("KH 6C", None)), box(hand("KS 6D QC", "hit"), number=2)), "verified", {}),
        (round_("TS 7H", cards_only(hand("5H 6C 9D", None), behind=[behind((4, 8))])), "verified", {}),
    ],
)  # fmt: skip
def test_a_bet_behind_settles_as_its_hand_does_on_its_own_stake(written, found, owed):
    assert outcome(verdict_under(LIVE, written)) == (found, owed)


def test_a_tables_limits_are_not_those_of_a_bet_behind():
    written = followed(TWENTY, by=behind((2, 4)))
    assert outcome(verdict_under(LIVE, written, min_bet=10)) == ("verified", {})


def test_a_bet_behind_is_owed_in_its_own_currency():
    verdict = verdict_under(LIVE, followed(TWENTY, by=behind((2, 3), currency="SEK")))
    assert verdict["debts"] == [{"player": "b", "currency": "SEK", "owed": "1.00"}]
    assert verdict["findings"][0]["message"].startswith("On a bet behind.")


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (followed(*SPLIT, by=behind((2, 4))), "needs one for each of the box's 2"),
        (round_("TS 7H", box(TWENTY, behind=[behind((2, 4))] * 2)), "listed twice behind"),
        (round_("TS 7H", box(TWENTY, player=None)), "a box that has money needs one"),
        (round_("TS 7H", box(TWENTY, bets_behind=[behind((2, 4))])), "looks like the box's `behind`"),
        (followed(TWENTY, by=behind((2, 4), insurence=bet(1, 0))), "looks like the box's `insurance`"),
        (round_("TS", hand("KH 5D", "", None), status="open", partial=True), "has ended"),
        (round_("TS 7H", box(TWENTY, behind=[behind((2, 4), player=f"b{n}") for n in range(5000)])), "has 5001 players"),
    ],
)  # fmt: skip
def test_a_round_that_would_lose_money_is_rejected(written, cause):
    with pytest.raises(ValidationError, match=cause):
        read(written, LIVE)


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (round_("TS 4H", hand("KH 6C", "cash-out", 20)), "unverifiable", {}),
        (round_("TS 4H", hand("KH 6C", "cash-out", "20.01")), "payout/cash_out", {"p": None}),
        (round_("TS 4H", hand("KH 2C 3D", "hit cash-out", 4)), "unverifiable", {}),
        (round_("TS 7H", hand("8H 7D", "split cash-out", 4), SPLIT[1]), "unverifiable", {}),
        (round_("TS 7H", hand("8H 7D", "split cash-out", 4), hand("8S KD", paid=10)), "payout/payout", {"p": "10.00"}),
        (round_("TS 7H", box(hand("8H 7D", "split cash-out", None), hand("8S KD", paid=None), paid=19)), "payout/payout", {"p": None}),
        (round_("TS 4H", hand("KH 6C 5D", "hit cash-out", 4)), "play/turn", {"p": None}),
        (round_("TS 4H", hand("KH 6C 2D", "cash-out hit", 4)), "play/cash_out", {"p": None}),
        (round_("AS KH", CASHED_OUT), "play/peek", {"p": None}),
        (round_("TS 4H", hand("KH 6C", None, 4)), "unverifiable", {}),
        (round_("TS 7H", hand("KH 7C", None, 10)), "verified", {}),
        (round_("TS 7H", hand("KH 9C", None, 0)), "payout/payout", {"p": "20.00"}),
    ],
)  # fmt: skip
def test_a_cash_out_is_never_verified_and_never_more_than_a_win(written, found, owed):
    assert outcome(verdict_under(LIVE, written)) == (found, owed)


FREE_SPLIT = hand("8H QD", "split stand", 20)


@pytest.mark.parametrize(
    ("written", "found", "owed"),
    [
        (round_("TS 7H", hand("5H 6C 9D", "double", 30)), "verified", {}),
        (round_("TS QH", hand("5H 6C 9D", "double", 10)), "verified", {}),
        (round_("TS 7H", hand("5H 6C 9D", "double", 20)), "payout/payout", {"p": "10.00"}),
        (round_("TS 7H", hand("5H 6C 2D", "double", 0, 20)), "stake/free_bets payout/payout", {"p": "10.00"}),
        (round_("TS 7H", hand("AH 8C AD", "double", 40, 20)), "verified", {}),
        (round_("TS 7H", hand("5H 6C 9D", None, 30)), "unverifiable", {}),
        (round_("TS 7H", hand("5H 6C 9D", None, 20)), "unverifiable", {}),
        (round_("TS 7H", hand("5H 6C 2D", None, 0)), "verified", {}),
        (round_("TS 7H", FREE_SPLIT, hand("8S KD", paid=10, stake=0)), "verified", {}),
        (round_("TS 7H", FREE_SPLIT, hand("8S KD", paid=20)), "stake/free_bets", {}),
        (round_("TS 7H", FREE_SPLIT, hand("8S 3D KC", "double", 20, 0)), "verified", {}),
        (round_("TS 7H", FREE_SPLIT, hand("8S 4D 8C", "double", 30, 10)), "verified", {}),
        (round_("TS 7H", hand("KH QD", "split stand", 20), hand("KS QC", paid=10, stake=0)), "stake/split payout/payout", {"p": "-10.00"}),
        (round_("TS 2H KD", hand("KH QD", paid=10)), "verified", {}),
        (round_("TS 2H KD", hand("KH QD", paid=20)), "payout/dealer_22", {"p": "-10.00"}),
        (round_("TS 2H KD", hand("KH AD", "", 25)), "verified", {}),
        (round_("TS 2H KD", hand("KH 5D 9C", "hit", 0)), "verified", {}),
        (round_("TS 3H KD", hand("KH QD", paid=20)), "verified", {}),
        (followed(hand("5H 6C 9D", "double", 30), by=behind((2, 6))), "unverifiable", {}),
        (followed(hand("5H 6C 9D", "double", 30), by=behind((2, 5))), "payout/payout", {"b": None}),
    ],
)  # fmt: skip
def test_a_free_bet_wins_its_size_and_returns_nothing_else(written, found, owed):
    assert outcome(verdict_under(FREE_BET, written, double_after_split=True)) == (found, owed)


def test_stakes_are_worked_out_without_the_free_bets():
    hands = [{"cards": ["8H", "3D", "KC"], "actions": ["split", "double"], "paid": 30}]
    hands.append({"cards": ["8S", "KD"], "actions": ["stand"], "paid": 10})
    written = round_("TS 7H", {"box": 1, "player": "p", "staked": 10, "hands": hands})
    assert outcome(verdict_under(FREE_BET, written, double_after_split=True)) == ("verified", {})


def shared(*hands):
    boxes = (box(one, number=n, player=f"p{n}") for n, one in enumerate(hands, 1))
    return round_("TS 7H", *boxes)


def test_a_shared_hand_counts_once_against_the_decks():
    assert outcome(verdict_under(FREE_BET, shared(*[TWENTY] * 50), decks=1)) == ("verified", {})
    twice = shared(TWENTY, hand("KH QD KH", "hit"))
    assert outcome(verdict_under(FREE_BET, twice, decks=1))[0] == "cards/decks"


@pytest.mark.parametrize(("cards", "gap"), [("K Q", "suits"), ("XH XD", "ranks")])
def test_a_box_with_less_detail_still_has_the_shared_cards(cards, gap):
    verdict = verdict_under(FREE_BET, shared(TWENTY, TWENTY, hand(cards, paid=20)))
    assert (verdict["verdict"], gap in verdict["unchecked"]) == ("verified", True)


def test_the_box_that_leaves_the_common_row_is_the_one_blamed():
    odd, usual = hand("KH 2D 9C", "hit", 20), hand("KH 2D 8C", "hit stand", 20)
    (finding,) = verdict_under(FREE_BET, shared(odd, usual, usual, hand("KH 2D")))["findings"]
    assert (finding["kind"], finding["player"]) == ("cards", "p1")
    assert finding["message"] == "The box was dealt KH 2D 9C, and 2 others had 8C in place of 9C."
    tied = verdict_under(FREE_BET, shared(odd, usual, hand("KH 2D")))["findings"]
    assert [finding["player"] for finding in tied] == ["p1", "p2"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"free_bets": {"double": "9-11", "splits": "all"}}, "is not one of double, split"),
        ({"free_bets": True}, "must be false, or a table"),
        ({"free_split": True}, "choose one"),
        ({"dealer_22": "wins"}, "busts"),
        ({"unknown_rules": True}, "must say what is not known"),
    ],
)
def test_a_setting_that_cannot_be_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ruleset_from(settings_of(FREE_BET) | settings)

"""Reduce a round to what the tests need. The result is small, however many players it has."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from domain.cards import Card
from domain.rounds.cards import cards_as_dealt, common_row, has_a_known_order, is_laid_out_plainly
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, Unknown
from domain.rules import Ruleset, side_bet_for
from domain.scoring import count
from replay.fairness.returns import main_result, money_in
from replay.fairness.sums import Sums


class Digest(Struct, gc=False, array_like=True):
    """A round with each of its cards once, and its money added up. The views store this."""

    round: str
    time: datetime | None
    shoe: str | None
    has_own_shuffle: bool
    is_settled: bool
    boxes: list[BoxRecord]  # With no bets behind. A shared hand is one box that never splits.
    dealer: list[Card]
    cards: list[Card]  # All that left the shoe, in no particular order.
    has_a_live_hand: bool
    may_hide_insurance: bool  # Someone may have insured whose bet is not in `boxes`.
    money: Sums
    main_result: tuple[int, int] | None  # As `returns.main_result` gives it.
    # The first word of each kind that was not understood.
    unknown: tuple[Unknown, ...]
    unknown_in_boxes: tuple[Unknown, ...]


def digest_of_round(record: RoundRecord, rules: Ruleset) -> Digest:
    money, boxes = money_in(record, rules), record.boxes
    unknown_in_boxes: tuple[Unknown, ...] = ()
    is_ordinary = not (rules.shared_hand or rules.unknown_rules or record.unknown)
    for box in boxes:
        if box.behind or box.unknown or not box.player:
            is_ordinary = False
    if not is_ordinary:
        boxes = _boxes_to_test(record, rules)
        unknown_in_boxes = _first_of_each_kind(word for box in record.boxes for word in box.unknown)
    cards = []
    for box in boxes:
        for hand in box.hands:
            cards += hand.cards
    return Digest(
        round=record.round,
        time=record.time,
        shoe=record.shoe,
        has_own_shuffle=record.has_own_shuffle(rules),
        is_settled=record.status == "settled",
        boxes=boxes,
        dealer=record.dealer,
        cards=cards + record.dealer,
        has_a_live_hand=_has_a_live_hand(record, rules),
        may_hide_insurance=record.is_partial or not is_ordinary,
        money=money,
        main_result=main_result(record, rules) if rules.expected_rtp else None,
        unknown=_first_of_each_kind(record.unknown) if record.unknown else (),
        unknown_in_boxes=unknown_in_boxes,
    )


def _first_of_each_kind(words: Iterable[Unknown]) -> tuple[Unknown, ...]:
    return tuple({word.what: word for word in sorted(words, reverse=True)}.values())


def _boxes_to_test(record: RoundRecord, rules: Ruleset) -> list[BoxRecord]:
    if rules.unknown_rules or not is_laid_out_plainly(record):
        return []
    boxes = [box for box in record.boxes if is_laid_out_plainly(box) and not _is_money_only(box)]
    if rules.shared_hand and boxes:
        return [_shared_box(boxes, rules)]
    return [replace(box, behind=[]) for box in boxes]


def _is_money_only(box: BoxRecord) -> bool:
    """Whether the box stands for a bet that its reader could not put with any cards."""
    return bool(box.unknown) and not box.first_two_cards


def _shared_box(boxes: list[BoxRecord], rules: Ruleset) -> BoxRecord:
    """Return a box that takes the whole common row as one hand, and has one bet of each name.

    The box that drew the most would not do: which one that is depends on the cards that it drew.
    """
    row = common_row(boxes)
    # Nor may a box be left out for having split again, though the order of its cards is not sure.
    unsure = (cards_as_dealt(box) for box in boxes if not has_a_known_order(box))
    if len(longest := max(unsure, key=len, default=[])) > len(row):
        row = row + list((Counter(longest) - Counter(row)).elements()) if row else longest
    is_doubled = any(len(box.hands) == 1 and box.hands[0].chose("double") for box in boxes)
    shared = BoxRecord.without_player(1, [HandRecord(row, [Decision("double")] * is_doubled, 0)])
    shared.pairs = next((box.pairs for box in boxes if box.pairs and box.pairs.stake), None)
    bets = {
        offer: bet
        for box in reversed(boxes)
        for bet in box.other_bets
        if bet.stake and (offer := side_bet_for(rules, bet.name))
    }
    shared.other_bets = list(bets.values())
    return shared


def _has_a_live_hand(record: RoundRecord, rules: Ruleset) -> bool:
    """Whether the dealer has some hand to play against, whatever the hole card is."""
    for box in record.boxes:
        # An unknown form may have come of winning, so it must not spare the dealer a test.
        if box.unknown and not is_laid_out_plainly(box):
            return True
        for hand in () if _is_money_only(box) else box.hands:
            total = count(hand.cards)[0]
            is_blackjack = total == 21 and len(hand.cards) == 2 and len(box.hands) == 1
            is_charlie = rules.charlie is not None and len(hand.cards) >= rules.charlie.cards
            if total <= 21 and not (
                is_blackjack or is_charlie or hand.chose("surrender") or hand.chose("cash-out")
            ):
                return True
    return False

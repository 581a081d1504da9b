"""Reduce a round to what the tests need. The result is small, however many players it has."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from msgspec import Struct, json

from domain.cards import EVERY_CARD
from domain.rounds.cards import (
    cards_as_dealt,
    common_row,
    has_a_known_order,
    is_laid_out_plainly,
    turns_after_a_split,
)
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, Unknown
from domain.rules import Ruleset, SideBet, side_bet_for
from domain.scoring import count
from replay.fairness.catalogue import MAIN_RETURN
from replay.fairness.e_values import bounds_of
from replay.fairness.money import Bet, bets_in, main_result
from replay.fairness.sums import UNIT

if TYPE_CHECKING:
    Card = str
else:
    Card = Literal[EVERY_CARD]  # This decodes far faster than the pattern in `domain.cards`.


class Turn(Struct, gc=False, array_like=True):
    """What one hand of a split box drew."""

    before_hits: list[Card]  # The cards that it split off, and then the second that it kept.
    cards: list[Card]  # The hand as it ended.
    is_double: bool


class Box(Struct, gc=False, array_like=True, omit_defaults=True):
    """A box's cards, with no player. A shared hand is one box that never splits."""

    cards: list[Card]  # Its hand. If it split, the two cards that it was dealt.
    is_double: bool = False
    pairs: tuple[int, int] | None = None  # Staked and paid.
    turns: tuple[Turn, ...] = ()  # If it split.


class NamedBet(Struct, gc=False, array_like=True):
    """The first side bet of its name in a round.

    Boxes share the dealer's cards, so bets of one name in one round are not independent trials.
    """

    name: str  # Its key in `side_bets_of`.
    box: int  # An index, from 0.
    stake: int
    paid: int


class Digest(Struct, gc=False, array_like=True, omit_defaults=True):
    """A round with each of its cards once, and its bets pooled. The views store this.

    It passes between processes for every round, so what most rounds lack comes last and is omitted.
    """

    round: str
    time: datetime | None
    shoe: str | None
    has_own_shuffle: bool
    is_settled: bool
    boxes: list[Box] | None  # None unless the round is settled, and was dealt in full.
    dealer: list[Card]
    cards: str  # All that left the shoe, in no particular order, with spaces between.
    has_a_live_hand: bool
    bets: list[Bet] | str  # As JSON if an amount is beyond 64 bits, which MessagePack refuses.
    main_return: int | None = None  # As `_main_return` gives it.
    is_insured: bool = False
    may_hide_insurance: bool = False  # Someone may have insured although `is_insured` is false.
    named_bets: tuple[NamedBet, ...] = ()
    # The first word of each kind that was not understood.
    unknown: tuple[Unknown, ...] = ()
    unknown_in_boxes: tuple[Unknown, ...] = ()


def digest_of_round(record: RoundRecord, rules: Ruleset) -> Digest:
    boxes, dealer, is_settled = record.boxes, record.dealer, record.status == "settled"
    unknown_in_boxes: tuple[Unknown, ...] = ()
    is_ordinary = not (rules.shared_hand or rules.unknown_rules or record.unknown)
    for box in boxes:
        if box.behind or box.unknown or not box.player:
            is_ordinary = False
    if not is_ordinary:
        boxes = _boxes_to_test(record, rules)
        unknown_in_boxes = _first_of_each_kind(word for box in record.boxes for word in box.unknown)
    cards, is_insured = [], False
    for box in boxes:
        if box.insurance:
            is_insured = True
        for hand in box.hands:
            cards += hand.cards
    cards += dealer
    return Digest(
        record.round,
        record.time,
        record.shoe,
        record.has_own_shuffle(rules),
        is_settled,
        _as_dealt(boxes) if is_settled and dealer else None,
        dealer,
        " ".join(cards),
        _has_a_live_hand(record, rules),
        _as_json_if_huge(bets_in(record, rules)),
        _main_return(record, rules) if rules.expected_rtp else None,
        is_insured,
        record.is_partial or not is_ordinary,
        _named_bets(boxes, rules) if rules.side_bets else (),
        _first_of_each_kind(record.unknown) if record.unknown else (),
        unknown_in_boxes,
    )


def bets_of(rounds: Iterable[Digest]) -> list[Bet]:
    """Return all the bets of these rounds."""
    bets = []
    for round_ in rounds:
        own = round_.bets
        bets += json.decode(own, type=list[Bet]) if isinstance(own, str) else own
    return bets


def _as_json_if_huge(bets: list[Bet]) -> list[Bet] | str:
    for bet in bets:
        if abs(bet.net) + sum(bet.stakes) + abs(bet.more_staked) + abs(bet.more_net) >= 2**63:
            return json.encode(bets).decode()
    return bets


def _main_return(record: RoundRecord, rules: Ruleset) -> int | None:
    """Return what the round's main bets returned for a stake of UNIT, within the test's bounds.

    Every round counts alike, or a card counter's larger bets would pass for a fault.
    """
    if not (rules.expected_rtp and (result := main_result(record, rules))):
        return None
    (staked, net), (below, above) = result, bounds_of(MAIN_RETURN, rules)
    returned, expected = UNIT + net * UNIT // staked, int(rules.expected_rtp * UNIT)
    return min(max(returned, expected - below * UNIT), expected + above * UNIT)


def _as_dealt(boxes: list[BoxRecord]) -> list[Box] | None:
    """Return each box's cards, or None if one of them lacks its first two."""
    dealt = []
    for box in boxes:
        bet = box.pairs
        pairs = (bet.stake, bet.paid) if bet and bet.stake and bet.paid is not None else None
        if len(box.hands) == 1:
            cards = box.hands[0].cards
            dealt.append(Box(cards, len(cards) > 2 and box.hands[0].chose("double"), pairs))
        else:
            cards = box.first_two_cards
            dealt.append(Box(cards, False, pairs, _turns(box.hands)))
        if len(cards) < 2:
            return None
    return dealt


def _turns(hands: list[HandRecord]) -> tuple[Turn, ...]:
    return tuple(
        Turn(split_off + hand.cards[1:2], hand.cards, hand.chose("double"))
        if hand
        else Turn(split_off, [], False)
        for split_off, hand in turns_after_a_split(hands)
    )


def _named_bets(boxes: list[BoxRecord], rules: Ruleset) -> tuple[NamedBet, ...]:
    firsts: dict[SideBet, NamedBet] = {}
    for index, box in enumerate(boxes):
        for bet in box.other_bets:
            if (offer := side_bet_for(rules, bet.name)) and offer not in firsts:
                firsts[offer] = NamedBet(offer.name, index, bet.stake, bet.paid or 0)
    return tuple(firsts.values())


def _first_of_each_kind(words: Iterable[Unknown]) -> tuple[Unknown, ...]:
    return tuple({word.what: word for word in sorted(words, reverse=True)}.values())


def _boxes_to_test(record: RoundRecord, rules: Ruleset) -> list[BoxRecord]:
    if rules.unknown_rules or not is_laid_out_plainly(record):
        return []
    boxes = [box for box in record.boxes if is_laid_out_plainly(box) and not _is_money_only(box)]
    if rules.shared_hand and boxes:
        return [_shared_box(boxes, rules)]
    return boxes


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
        if box.unknown:
            # An unknown form may have come of winning, so it must not spare the dealer a test.
            if not is_laid_out_plainly(box):
                return True
            if _is_money_only(box):
                continue
        for hand in box.hands:
            total = count(hand.cards)[0]
            if total > 21 or (total == 21 and len(hand.cards) == 2 and len(box.hands) == 1):
                continue
            if rules.charlie is not None and len(hand.cards) >= rules.charlie.cards:
                continue
            for decision in hand.decisions or ():
                if decision.action in ("surrender", "cash-out"):
                    break
            else:
                return True
    return False

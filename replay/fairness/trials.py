"""Turn a round into trials: go through its cards in the order dealt, each with its chances.

Whether a card is a trial depends on what came before it, never on the card or on what followed.
That is why no way of playing can move a test.
"""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from domain.cards import RED_SUITS, SUITS, UNKNOWN_TEN, Card
from domain.rounds.cards import turns_after_a_split
from domain.rounds.record import BoxRecord, HandRecord, SideBetRecord
from domain.rules import Ruleset, SideBet
from domain.scoring import count, is_two_card_21
from domain.side_bets import kind_of
from replay.arithmetic import payout_at
from replay.fairness.catalogue import (
    PAIR_TESTS,
    PAIRS_RETURN,
    SUIT_TESTS,
    TEN_TESTS,
    VALUE_TESTS,
    WINS_OF,
)
from replay.fairness.digest import Digest
from replay.fairness.side_bets import first_box_of_each, is_decided_by_the_deal, trial_of
from replay.fairness.sums import UNIT, Sums, add_to
from replay.fairness.unseen import ACE, SUIT_INDEX, TEN, TEN_INDEX, VALUE_INDEX, Unseen
from replay.fairness.vectors import Packed, element_at, mask_of, masked_sum, unpack

# In these tables, a value is given by its index.
_COMPLETES_BLACKJACK = {ACE: TEN, TEN: ACE}
_MAKES_17 = {  # By up card, the hole cards that make 17 or more.
    VALUE_INDEX[up]: {VALUE_INDEX[hole] for hole in "A23456789T" if count([up, hole])[0] >= 17}
    for up in "A23456789T"
}
_MASK_OF_17S = {up: mask_of(holes) for up, holes in _MAKES_17.items()}
_MASK_OF_BUSTS = {hard: mask_of(range(21 - hard, TEN + 1)) for hard in range(12, 21)}


def _suits_by_pair_tier(suit: str) -> list[int]:
    """Return the indexes of the suits that pair with this one: mixed twice, coloured, perfect."""
    is_red = suit in RED_SUITS
    ordered = sorted(SUITS, key=lambda other: ((other in RED_SUITS) == is_red, other == suit))
    return [SUITS.index(other) for other in ordered]


_PAIRING_SUITS = {card: _suits_by_pair_tier(card[1]) for card in SUIT_INDEX}
_MIXED, _COLOURED, _PERFECT = (PAIR_TESTS[tier] for tier in ("mixed", "coloured", "perfect"))


class TrialScope(NamedTuple):
    """Which of a round's cards make trials. The others only leave the shoe."""

    boxes: bool = True
    dealer: bool = True
    returns: bool = True
    # If the peek is not known, the hole card is taken to be looked at under every ace and ten.
    # That gives the right chances whether or not the dealer did look.
    knows_the_peek: bool = True
    peek: bool = True  # Whether a blackjack that a peek would find is sure to be in the record.


_EVERYTHING = TrialScope()


class Trials:
    """Collects the trials of many rounds, since adding them up in one go is far quicker."""

    def __init__(self) -> None:
        self._outcomes: Sums = defaultdict(lambda: [0, 0, 0])
        self._returns: Sums = {}
        # For the tests of values, tens and suits: the cards, and the sums of their chances.
        self.cards: list[Card] = []
        self.expected_values: Packed = 0
        self.expected_tens: Packed = 0
        self.expected_suits: Packed = 0

    def sums(self) -> Sums:
        """Return the sums of each test that has had a trial."""
        by_test = {test: list(sums) for test, sums in self._outcomes.items()} | self._returns
        copies = Counter(self.cards)
        for tests, index_of, chances in (
            (VALUE_TESTS, VALUE_INDEX, self.expected_values),
            (TEN_TESTS.values(), TEN_INDEX, self.expected_tens),
            (SUIT_TESTS.values(), SUIT_INDEX, self.expected_suits),
        ):
            counts = [0] * len(tests)
            for card in copies.keys() & index_of:
                counts[index_of[card]] += copies[card]
            if trials := sum(counts):
                expectations = unpack(chances, len(tests))
                for test, observed, expected in zip(tests, counts, expectations, strict=True):
                    by_test[test] = [trials, observed * UNIT, expected]
        return by_test

    def add_outcome(self, test: str, chance: int, occurred: bool) -> None:
        """Add one yes-or-no trial. An outcome that had no chance is no trial."""
        if chance:
            sums = self._outcomes[test]
            sums[0] += 1
            sums[2] += chance
            if occurred:
                sums[1] += UNIT

    def add_return(self, test: str, observed: int, expected: int) -> None:
        """Add one bet, with what it returned and was expected to return for a stake of UNIT."""
        add_to(self._returns, test, (1, observed, expected, (observed - expected) ** 2 // UNIT))


class RoundWalker:
    """Takes one round's cards out of `unseen`, and adds the trials that they make to `trials`."""

    def __init__(
        self, rules: Ruleset, unseen: Unseen, trials: Trials, scope: TrialScope = _EVERYTHING
    ) -> None:
        self._rules, self._unseen, self._trials, self._scope = rules, unseen, trials, scope
        self._hole_is_not: int | None = None  # The value that a peek has ruled out.

    def walk(self, round_: Digest) -> None:
        """Go through the round. Raise ImpossibleCardError at a card that the shoe cannot hold."""
        dealt, dealer, tests_dealer = _first_two_cards(round_), round_.dealer, self._scope.dealer
        if dealt is None:
            self._unseen.take_all(round_.cards)
            return
        of_dealer = self._trials
        self._trials = of_boxes = of_dealer if self._scope.boxes else Trials()
        for _, first, _ in dealt:
            self._draw(first)
        side_bets = first_box_of_each(round_.boxes, self._rules) if self._rules.side_bets else {}
        for index, (box, first, second) in enumerate(dealt):
            for bet in side_bets:
                if side_bets[bet] == index and not kind_of(bet).uses_up_card:
                    self._side_bet(bet, (first,), second)
            self._second_card(box, first, second)
        for bet, index in side_bets.items():
            if tests_dealer and kind_of(bet).uses_up_card:
                self._side_bet(bet, dealt[index][1:], dealer[0])

        self._trials = of_dealer
        if tests_dealer:
            self._draw(dealer[0])
        else:
            self._unseen.take(dealer[0])
        ended_at_peek = tests_dealer and self._must_peek(round_) and self._peek(dealer)

        self._trials = of_boxes
        for box in round_.boxes:
            if len(box.hands) > 1:
                self._split_hands(box.hands)
            elif len((hand := box.hands[0]).cards) > 2:
                self._hits(hand.cards, "player-busts", hand.chose("double"))

        self._trials = of_dealer
        if ended_at_peek:
            self._unseen.take_all(dealer[2:])
        elif tests_dealer and len(dealer) > 1 and round_.has_a_live_hand:
            self._hole_card(dealer[0], dealer[1])
            if len(dealer) > 2:
                self._hits(dealer, "dealer-busts")
        else:
            # Some sources log these only if they matter, so they are seen and never tested.
            self._unseen.take_all(dealer[1:])

    def _draw(self, card: Card, chances: Packed | None = None) -> Packed:
        """Add a card to the tests of values, tens and suits. Return the chance each value had."""
        if self._hole_is_not is not None:
            chances = self._unseen.chances_after_peek(self._hole_is_not)
        of_values, of_tens, of_suits = self._unseen.take(card)
        if chances is None:
            chances = of_values
        trials = self._trials
        trials.cards.append(card)
        trials.expected_values += chances
        if of_tens:
            trials.expected_tens += of_tens
        trials.expected_suits += of_suits
        return chances

    def _second_card(self, box: BoxRecord, first: Card, second: Card) -> None:
        """Draw a box's second card, which may make a pair or a blackjack."""
        # A ten-value card without its rank is still no pair to any other value.
        if first in SUIT_INDEX and (
            second in SUIT_INDEX or (second[0] == UNKNOWN_TEN and VALUE_INDEX[first] != TEN)
        ):
            by_suit = self._unseen.chances_of_rank(first[0])
            chances = self._draw(second)
            self._pair(box.pairs, first, second, by_suit)
        else:
            chances = self._draw(second)
        if (wanted := _COMPLETES_BLACKJACK.get(VALUE_INDEX[first])) is not None:
            chance = element_at(chances, wanted)
            self._trials.add_outcome("player-blackjacks", chance, VALUE_INDEX[second] == wanted)

    def _side_bet(self, bet: SideBet, before: tuple[Card, ...], card: Card) -> None:
        """Add whether the card that decides a side bet wins it. Call this before it is drawn."""
        if is_decided_by_the_deal(bet):
            chance, wins = trial_of(bet, before, card, self._unseen)
            self._trials.add_outcome(WINS_OF + bet.name, chance, wins)

    def _pair(
        self, bet: SideBetRecord | None, first: Card, second: Card, by_suit: tuple[int, ...]
    ) -> None:
        """Add a trial for each tier of pair, and the return of any Perfect Pairs bet.

        `by_suit` has the chances that the second card had the first's rank, in each suit.
        """
        mixed_1, mixed_2, same_colour, same_suit = _PAIRING_SUITS[first]
        mixed = by_suit[mixed_1] + by_suit[mixed_2]
        coloured, perfect = by_suit[same_colour], by_suit[same_suit]
        paired_suit = SUIT_INDEX[second] if first[0] == second[0] else None
        trials = self._trials
        trials.add_outcome(_MIXED, mixed, paired_suit in (mixed_1, mixed_2))
        trials.add_outcome(_COLOURED, coloured, paired_suit == same_colour)
        trials.add_outcome(_PERFECT, perfect, paired_suit == same_suit)
        if not (bet and bet.stake and bet.paid is not None and self._scope.returns):
            return
        if pays := _pair_payments(self._rules, bet.stake):
            expected = (mixed * pays[0] + coloured * pays[1] + perfect * pays[2]) // bet.stake
            paid = min(max(bet.paid, 0), max(pays))  # The referee reports a payment beyond these.
            trials.add_return(PAIRS_RETURN, paid * UNIT // bet.stake, expected)

    def _must_peek(self, round_: Digest) -> bool:
        up_value = VALUE_INDEX[round_.dealer[0]]
        peek = self._rules.peek if self._scope.knows_the_peek else "ace-or-ten"
        if peek == "when-insured":
            return up_value == ACE and any(box.insurance for box in round_.boxes)
        return (up_value == ACE and peek != "never") or (up_value == TEN and peek == "ace-or-ten")

    def _peek(self, dealer: list[Card]) -> bool:
        """Return whether the peek finds blackjack. If not, no more is known of the hole card."""
        wanted = _COMPLETES_BLACKJACK[VALUE_INDEX[dealer[0]]]
        chance, has_blackjack = self._unseen.chance_of(wanted), is_two_card_21(dealer[:2])
        if has_blackjack:
            self._unseen.take(dealer[1])
        else:
            self._hole_is_not = wanted
        if self._scope.peek:
            self._trials.add_outcome("dealer-blackjacks", chance, has_blackjack)
        return has_blackjack

    def _split_hands(self, hands: list[HandRecord]) -> None:
        """Draw the cards that a split box got after its first two, in the order dealt."""
        for split_off, hand in turns_after_a_split(hands):
            for card in split_off + (hand.cards[1:2] if hand else []):
                self._draw(card)
            if hand and len(hand.cards) > 2:
                self._hits(hand.cards, "player-busts", hand.chose("double"))

    def _hits(self, cards: list[Card], bust_test: str, is_double: bool = False) -> None:
        """Draw a hand's cards from its third on. Each one that could bust it is a trial."""
        hard = VALUE_INDEX[cards[0]] + VALUE_INDEX[cards[1]] + 2
        for card in cards[2:]:
            chances, value = self._draw(card), VALUE_INDEX[card]
            if 12 <= hard <= 20:
                chance = masked_sum(_MASK_OF_BUSTS[hard], chances)
                self._trials.add_outcome(bust_test, chance, value >= 21 - hard)
            if is_double:
                self._trials.add_outcome("double-tens", element_at(chances, TEN), value == TEN)
            hard, is_double = hard + value + 1, False

    def _hole_card(self, up_card: Card, hole: Card) -> None:
        """Draw the hole card as it is turned over, allowing for what a peek has ruled out."""
        ruled_out, self._hole_is_not = self._hole_is_not, None
        up_value, value, trials = VALUE_INDEX[up_card], VALUE_INDEX[hole], self._trials
        if ruled_out is not None:
            chances = self._draw(hole, self._unseen.chances_of_hole_card(ruled_out))
        else:
            chances = self._draw(hole)
            if (wanted := _COMPLETES_BLACKJACK.get(up_value)) is not None:
                trials.add_outcome(
                    "dealer-blackjacks", element_at(chances, wanted), value == wanted
                )
        trials.add_outcome("hole-card-tens", element_at(chances, TEN), value == TEN)
        chance_of_17 = masked_sum(_MASK_OF_17S[up_value], chances)
        trials.add_outcome("hole-card-17s", chance_of_17, value in _MAKES_17[up_value])


def _first_two_cards(round_: Digest) -> list[tuple[BoxRecord, Card, Card]] | None:
    """Return each box with its first two cards, or None unless the round is dealt and settled."""
    if not (round_.is_settled and round_.dealer):
        return None
    dealt = []
    for box in round_.boxes:
        cards = box.first_two_cards
        if len(cards) < 2:
            return None
        dealt.append((box, cards[0], cards[1]))
    return dealt


@lru_cache(maxsize=1024)
def _pair_payments(rules: Ruleset, stake: int) -> tuple[int, ...]:
    """Return what a mixed, a coloured and a perfect pair pay, if the game has the bet."""
    tiers = (rules.pairs.mixed, rules.pairs.coloured, rules.pairs.perfect) if rules.pairs else ()
    return tuple(payout_at(rules, stake, odds) for odds in tiers)

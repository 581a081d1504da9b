"""Turn a round into trials: go through its cards in the order dealt, each with its chances.

Whether a card is a trial depends on what came before it, never on the card or on what followed.
That is why no way of playing can move a test.
"""

from collections import Counter, defaultdict
from functools import lru_cache

from msgspec import Struct

from domain.cards import RED_SUITS, SUITS, UNKNOWN_TEN, Card
from domain.rules import Ruleset, SideBet, side_bets_of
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
from replay.fairness.digest import Box, Digest
from replay.fairness.side_bets import is_decided_by_the_deal, trial_of
from replay.fairness.sums import UNIT, Sums
from replay.fairness.unseen import ACE, SUIT_INDEX, TEN, TEN_INDEX, VALUE_INDEX, Draws, Unseen
from replay.fairness.vectors import Packed, digit_sum, mask_of, unpack

# In these tables, a value is given by its index.
_COMPLETES_BLACKJACK = {ACE: TEN, TEN: ACE}
_MAKES_17 = {  # By up card, the hole cards that make 17 or more.
    VALUE_INDEX[up]: {VALUE_INDEX[hole] for hole in "A23456789T" if count([up, hole])[0] >= 17}
    for up in "A23456789T"
}
_MASK_OF = [mask_of([value]) for value in range(TEN + 1)]
_MASK_OF_17S = {up: mask_of(holes) for up, holes in _MAKES_17.items()}
_MASK_OF_BUSTS = {hard: mask_of(range(21 - hard, TEN + 1)) for hard in range(12, 21)}


def _suits_by_pair_tier(suit: str) -> list[int]:
    """Return the indexes of the suits that pair with this one: mixed twice, coloured, perfect."""
    is_red = suit in RED_SUITS
    ordered = sorted(SUITS, key=lambda other: ((other in RED_SUITS) == is_red, other == suit))
    return [SUITS.index(other) for other in ordered]


_PAIRING_SUITS = {card: _suits_by_pair_tier(card[1]) for card in SUIT_INDEX}
_MIXED, _COLOURED, _PERFECT = (PAIR_TESTS[tier] for tier in ("mixed", "coloured", "perfect"))


class TrialScope(Struct, frozen=True, gc=False):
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
    """Collects the trials of many rounds, since adding them up in one go is far quicker.

    To add a yes-or-no trial, write `outcomes[test][occurred].append(chance)`. The chance may also
    be given as a vector of chances, masked to those that make the outcome.
    """

    def __init__(self) -> None:
        self.draws = Draws()
        self.outcomes: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        # By test, what each bet returned and was expected to return, for a stake of UNIT.
        self.returns: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def sums(self) -> Sums:
        """Return the sums of each test that has had a trial."""
        by_test = self._sums_of_draws() if self.draws.cards else {}
        for test, (missed, occurred) in self.outcomes.items():
            observed = len(occurred) - occurred.count(0)  # What had no chance is no trial.
            if trials := observed + len(missed) - missed.count(0):
                by_test[test] = [trials, observed * UNIT, digit_sum(sum(missed) + sum(occurred))]
        for test, bets in self.returns.items():
            squares = sum([(observed - expected) ** 2 // UNIT for observed, expected in bets])
            by_test[test] = [len(bets), *map(sum, zip(*bets, strict=True)), squares]
        return by_test

    def _sums_of_draws(self) -> Sums:
        by_test, copies = {}, Counter(self.draws.cards)
        for tests, index_of, chances in (
            (VALUE_TESTS, VALUE_INDEX, self.draws.of_values),
            (TEN_TESTS.values(), TEN_INDEX, self.draws.of_tens),
            (SUIT_TESTS.values(), SUIT_INDEX, self.draws.of_suits),
        ):
            counts = [0] * len(tests)
            for card in copies.keys() & index_of:
                counts[index_of[card]] += copies[card]
            if trials := sum(counts):
                expectations = unpack(chances, len(tests))
                for test, observed, expected in zip(tests, counts, expectations, strict=True):
                    by_test[test] = [trials, observed * UNIT, expected]
        return by_test


class RoundWalker(Struct, gc=False):
    """Takes one round's cards out of `unseen`, and adds the trials that they make to `trials`."""

    rules: Ruleset
    unseen: Unseen
    trials: Trials
    scope: TrialScope = _EVERYTHING
    hole_is_not: int | None = None  # The value that a peek has ruled out.

    def walk(self, round_: Digest) -> None:
        """Go through the round. Raise ImpossibleCardError at a card that the shoe cannot hold."""
        boxes, dealer, unseen = round_.boxes, round_.dealer, self.unseen
        if boxes is None:
            unseen.take_all(round_.cards.split())
            return
        of_boxes = self.trials if self.scope.boxes else Trials()
        self._deal(round_, boxes, of_boxes)
        tests_dealer, up_value = self.scope.dealer, VALUE_INDEX[dealer[0]]
        unseen.draw(dealer[0], self.trials.draws if tests_dealer else Draws())
        ended_at_peek = (
            tests_dealer
            and up_value in _COMPLETES_BLACKJACK
            and self._must_peek(up_value, round_.is_insured)
            and self._peek(dealer)
        )

        for box in boxes:
            if len(box.cards) > 2:
                self._hits(box.cards, of_boxes, "player-busts", box.is_double)
            elif box.turns:
                self._split_hands(box, of_boxes)

        if ended_at_peek:
            unseen.take_all(dealer[2:])
        elif tests_dealer and len(dealer) > 1 and round_.has_a_live_hand:
            self._hole_card(up_value, dealer[1])
            if len(dealer) > 2:
                self._hits(dealer, self.trials, "dealer-busts", False)
        else:
            # Some sources log these only if they matter, so they are seen and never tested.
            unseen.take_all(dealer[1:])

    def _deal(self, round_: Digest, boxes: list[Box], trials: Trials) -> None:
        """Draw each box's first two cards, and add the trials of the side bets."""
        unseen, draws = self.unseen, trials.draws
        for box in boxes:
            unseen.draw(box.cards[0], draws)
        if not round_.named_bets:
            for box in boxes:
                self._second_card(box, trials)
            return
        offers = side_bets_of(self.rules)
        bets = [(offers[bet.name], boxes[bet.box]) for bet in round_.named_bets]
        for box in boxes:
            for bet, its_box in bets:
                if its_box is box and not kind_of(bet).uses_up_card:
                    self._side_bet(bet, box.cards[:1], box.cards[1], trials)
            self._second_card(box, trials)
        for bet, box in bets:
            if self.scope.dealer and kind_of(bet).uses_up_card:
                self._side_bet(bet, box.cards[:2], round_.dealer[0], trials)

    def _second_card(self, box: Box, trials: Trials) -> None:
        """Draw a box's second card, which may make a pair or a blackjack."""
        first, second = box.cards[0], box.cards[1]
        # A ten-value card without its rank is still no pair to any other value.
        if first in SUIT_INDEX and (
            second in SUIT_INDEX or (second[0] == UNKNOWN_TEN and VALUE_INDEX[first] != TEN)
        ):
            by_suit = self.unseen.chances_of_rank(first[0])
            chances = self.unseen.draw(second, trials.draws)
            mixed_1, mixed_2, same_colour, same_suit = _PAIRING_SUITS[first]
            mixed = by_suit[mixed_1] + by_suit[mixed_2]
            coloured, perfect = by_suit[same_colour], by_suit[same_suit]
            suit, outcomes = SUIT_INDEX[second] if first[0] == second[0] else None, trials.outcomes
            outcomes[_MIXED][suit in (mixed_1, mixed_2)].append(mixed)
            outcomes[_COLOURED][suit == same_colour].append(coloured)
            outcomes[_PERFECT][suit == same_suit].append(perfect)
            if box.pairs and self.scope.returns:
                self._pairs_return(box.pairs, mixed, coloured, perfect, trials)
        else:
            chances = self.unseen.draw(second, trials.draws)
        if (wanted := _COMPLETES_BLACKJACK.get(VALUE_INDEX[first])) is not None:
            has_blackjack = VALUE_INDEX[second] == wanted
            trials.outcomes["player-blackjacks"][has_blackjack].append(chances & _MASK_OF[wanted])

    def _side_bet(self, bet: SideBet, before: list[Card], card: Card, trials: Trials) -> None:
        """Add whether the card that decides a side bet wins it. Call this before it is drawn."""
        if is_decided_by_the_deal(bet):
            chance, wins = trial_of(bet, tuple(before), card, self.unseen)
            trials.outcomes[WINS_OF + bet.name][wins].append(chance)

    def _pairs_return(
        self, bet: tuple[int, int], mixed: int, coloured: int, perfect: int, trials: Trials
    ) -> None:
        """Add the return of a Perfect Pairs bet, given the chance of each tier."""
        stake, paid = bet
        if pays := _pair_payments(self.rules, stake):
            expected = (mixed * pays[0] + coloured * pays[1] + perfect * pays[2]) // stake
            # The referee reports a payment beyond these bounds.
            returned = min(paid, max(pays)) * UNIT // stake if paid > 0 else 0
            trials.returns[PAIRS_RETURN].append((returned, expected))

    def _must_peek(self, up_value: int, is_insured: bool) -> bool:
        """Whether the dealer peeks under this card, which is an ace or a ten."""
        peek = self.rules.peek if self.scope.knows_the_peek else "ace-or-ten"
        if up_value == TEN:
            return peek == "ace-or-ten"
        return is_insured if peek == "when-insured" else peek != "never"

    def _peek(self, dealer: list[Card]) -> bool:
        """Return whether the peek finds blackjack. If not, no more is known of the hole card."""
        wanted = _COMPLETES_BLACKJACK[VALUE_INDEX[dealer[0]]]
        chance, has_blackjack = self.unseen.chance_of(wanted), is_two_card_21(dealer[:2])
        if has_blackjack:
            self.unseen.take_all(dealer[1:2])
        else:
            self.hole_is_not = wanted
        if self.scope.peek:
            self.trials.outcomes["dealer-blackjacks"][has_blackjack].append(chance)
        return has_blackjack

    def _chances_after_peek(self) -> Packed | None:
        """Return the next card's chances, if a peek has told something of the hole card."""
        return (
            None if self.hole_is_not is None else self.unseen.chances_after_peek(self.hole_is_not)
        )

    def _split_hands(self, box: Box, trials: Trials) -> None:
        """Draw the cards that a split box got after its first two, in the order dealt."""
        for turn in box.turns:
            for card in turn.before_hits:
                self.unseen.draw(card, trials.draws, self._chances_after_peek())
            if len(turn.cards) > 2:
                self._hits(turn.cards, trials, "player-busts", turn.is_double)

    def _hits(self, cards: list[Card], trials: Trials, bust_test: str, is_double: bool) -> None:
        """Draw a hand's cards from its third on. Each one that could bust it is a trial."""
        hard = VALUE_INDEX[cards[0]] + VALUE_INDEX[cards[1]] + 2
        for card in cards[2:]:
            chances = self.unseen.draw(card, trials.draws, self._chances_after_peek())
            value = VALUE_INDEX[card]
            if 12 <= hard <= 20:
                busts = value >= 21 - hard
                trials.outcomes[bust_test][busts].append(chances & _MASK_OF_BUSTS[hard])
            if is_double:
                trials.outcomes["double-tens"][value == TEN].append(chances & _MASK_OF[TEN])
                is_double = False
            hard += value + 1

    def _hole_card(self, up_value: int, hole: Card) -> None:
        """Draw the hole card as it is turned over, allowing for what a peek has ruled out."""
        unseen, draws, outcomes = self.unseen, self.trials.draws, self.trials.outcomes
        value = VALUE_INDEX[hole]
        if self.hole_is_not is not None:
            chances = unseen.draw(hole, draws, unseen.chances_of_hole_card(self.hole_is_not))
            self.hole_is_not = None
        else:
            chances = unseen.draw(hole, draws)
            if (wanted := _COMPLETES_BLACKJACK.get(up_value)) is not None:
                outcomes["dealer-blackjacks"][value == wanted].append(chances & _MASK_OF[wanted])
        outcomes["hole-card-tens"][value == TEN].append(chances & _MASK_OF[TEN])
        makes_17 = value in _MAKES_17[up_value]
        outcomes["hole-card-17s"][makes_17].append(chances & _MASK_OF_17S[up_value])


@lru_cache(maxsize=1024)
def _pair_payments(rules: Ruleset, stake: int) -> tuple[int, ...]:
    """Return what a mixed, a coloured and a perfect pair pay, if the game has the bet."""
    tiers = (rules.pairs.mixed, rules.pairs.coloured, rules.pairs.perfect) if rules.pairs else ()
    return tuple(payout_at(rules, stake, odds) for odds in tiers)

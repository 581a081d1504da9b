"""Go through a round in the order of the deal, and note each card beside its chances.

Whether a card is a trial is settled by what came before it, never by the card or by what
followed. That is why no way of playing can move a test.
"""

from collections import Counter, defaultdict
from functools import lru_cache

from domain.cards import RED_SUITS, SUITS, UNKNOWN_TEN, Card
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset, SideBet
from domain.scoring import count, is_two_card_21
from domain.side_bets import kind_of
from replay.arithmetic import returned_at
from replay.fairness import catalogue as c
from replay.fairness.rows import Row, mask_of, number_at, numbers_in, sum_under
from replay.fairness.side_bets import first_bets, is_decided_by_the_deal, trial_of
from replay.fairness.sums import UNIT, Sums, add_to
from replay.fairness.unseen import ACE, SLOT, SUIT_SLOT, TEN, TEN_SLOT, Unseen

_COMPLETES = {ACE: TEN, TEN: ACE}
_MAKES_17 = {  # By up card, the hole cards that do.
    SLOT[up]: {SLOT[hole] for hole in "A23456789T" if count([up, hole])[0] >= 17}
    for up in "A23456789T"
}
_MASK_OF_17S = {up: mask_of(holes) for up, holes in _MAKES_17.items()}
_MASK_OF_BUSTS = {hard: mask_of(range(21 - hard, TEN + 1)) for hard in range(12, 21)}


def _by_tier(suit: str) -> list[int]:
    """The slots of the suits that pair with it: two mixed, then coloured, then perfect."""
    is_red = suit in RED_SUITS
    return sorted(range(4), key=lambda x: ((SUITS[x] in RED_SUITS) == is_red, SUITS[x] == suit))


_PARTNERS = {card: _by_tier(card[1]) for card in SUIT_SLOT}
_MIXED, _COLOURED, _PERFECT = (c.PAIR_TESTS[tier] for tier in ("mixed", "coloured", "perfect"))


def cards_in(record: RoundRecord) -> list[Card]:
    cards = []
    for box in record.boxes:
        for hand in box.hands:
            cards += hand.cards
    return cards + record.dealer


class Draws:
    """Gathers the trials of many rounds, since adding them up in one go is far quicker."""

    def __init__(self) -> None:
        self._trials: Sums = defaultdict(lambda: [0, 0, 0])
        self._returns: Sums = {}
        # For the tests of values, tens and suits: the cards, and the sums of their chances.
        self.cards: list[Card] = []
        self.of_values = self.of_tens = self.of_suits = 0

    def sums(self) -> Sums:
        found = {test: list(sums) for test, sums in self._trials.items()} | self._returns
        copies = Counter(self.cards)
        for names, slots, chances in (
            (c.VALUE_TESTS, SLOT, self.of_values),
            (c.TEN_TESTS.values(), TEN_SLOT, self.of_tens),
            (c.SUIT_TESTS.values(), SUIT_SLOT, self.of_suits),
        ):
            seen = [0] * len(names)
            for card in copies.keys() & slots:
                seen[slots[card]] += copies[card]
            if trials := sum(seen):
                expected = numbers_in(chances, len(names))
                for name, came, due in zip(names, seen, expected, strict=True):
                    found[name] = [trials, came * UNIT, due]
        return found

    def trial(self, test: str, chance: int, came: bool) -> None:
        if chance:
            sums = self._trials[test]
            sums[0] += 1
            sums[2] += chance
            if came:
                sums[1] += UNIT

    def returned(self, test: str, seen: int, expected: int) -> None:
        add_to(self._returns, test, (1, seen, expected, (seen - expected) ** 2 // UNIT))


class Walk:
    """Raises ImpossibleCardError at a card that `unseen` does not hold."""

    def __init__(self, rules: Ruleset, unseen: Unseen, draws: Draws) -> None:
        self._rules, self._unseen, self._draws = rules, unseen, draws
        self._hole_is_not: int | None = None

    def through(self, record: RoundRecord, tests_dealer: bool = True) -> None:
        dealt = _as_dealt(record)
        if dealt is None:
            self._unseen.take_all(cards_in(record))
            return
        for _, first, _ in dealt:
            self._draw(first)
        side_bets = first_bets(record, self._rules) if self._rules.side_bets else {}
        for index, (box, first, second) in enumerate(dealt):
            for bet in side_bets:
                if side_bets[bet] == index and not kind_of(bet).uses_up_card:
                    self._side_bet(bet, (first,), second)
            self._second_card(box, first, second)
        dealer = record.dealer
        if tests_dealer:
            for bet, index in side_bets.items():
                if kind_of(bet).uses_up_card:
                    self._side_bet(bet, dealt[index][1:], dealer[0])
            self._draw(dealer[0])
        else:
            self._unseen.take(dealer[0])
        is_over = tests_dealer and self._looks(record) and self._look(dealer)
        for box in record.boxes:
            if len(box.hands) > 1:
                self._split(box.hands)
            elif len((hand := box.hands[0]).cards) > 2:
                self._hits(hand.cards, "player-busts", hand.chose("double"))
        if is_over:
            self._unseen.take_all(dealer[2:])
        elif tests_dealer and len(dealer) > 1 and _has_a_live_hand(record, self._rules):
            self._hole_card(dealer[0], dealer[1])
            if len(dealer) > 2:
                self._hits(dealer, "dealer-busts")
        else:
            # Some sources log these only if they matter, so they are seen and never tested.
            self._unseen.take_all(dealer[1:])

    def _draw(self, card: Card, chances: Row | None = None) -> Row:
        """Returns the chances that each value had."""
        if self._hole_is_not is not None:
            chances = self._unseen.chances_after_look(self._hole_is_not)
        of_values, of_tens, of_suits = self._unseen.take(card)
        if chances is None:
            chances = of_values
        draws = self._draws
        draws.cards.append(card)
        draws.of_values += chances
        if of_tens:
            draws.of_tens += of_tens
        draws.of_suits += of_suits
        return chances

    def _second_card(self, box: BoxRecord, first: Card, second: Card) -> None:
        # A ten-value card without its rank is still no pair to any other value.
        if first in SUIT_SLOT and (
            second in SUIT_SLOT or (second[0] == UNKNOWN_TEN and SLOT[first] != TEN)
        ):
            by_suit = self._unseen.chances_of_rank(first[0])
            chances = self._draw(second)
            self._pair(box.pairs, first, second, by_suit)
        else:
            chances = self._draw(second)
        if (wanted := _COMPLETES.get(SLOT[first])) is not None:
            chance = number_at(chances, wanted)
            self._draws.trial("player-blackjacks", chance, SLOT[second] == wanted)

    def _side_bet(self, bet: SideBet, before: tuple[Card, ...], card: Card) -> None:
        """Note whether the card that decides a side bet wins it. It has not been drawn yet."""
        if is_decided_by_the_deal(bet):
            self._draws.trial(c.WINS_OF + bet.name, *trial_of(bet, before, card, self._unseen))

    def _pair(
        self, bet: SideBetRecord | None, first: Card, second: Card, by_suit: tuple[int, ...]
    ) -> None:
        one, other, alike, same = _PARTNERS[first]
        mixed, coloured, perfect = by_suit[one] + by_suit[other], by_suit[alike], by_suit[same]
        came, draws = SUIT_SLOT[second] if first[0] == second[0] else None, self._draws
        draws.trial(_MIXED, mixed, came in (one, other))
        draws.trial(_COLOURED, coloured, came == alike)
        draws.trial(_PERFECT, perfect, came == same)
        if bet and bet.stake and bet.paid is not None and (pays := _pays(self._rules, bet.stake)):
            expected = (mixed * pays[0] + coloured * pays[1] + perfect * pays[2]) // bet.stake
            paid = min(max(bet.paid, 0), max(pays))  # More is the referee's business.
            draws.returned(c.PAIRS_RETURN, paid * UNIT // bet.stake, expected)

    def _looks(self, record: RoundRecord) -> bool:
        up, peek = SLOT[record.dealer[0]], self._rules.peek
        if peek == "when-insured":
            return up == ACE and any(box.insurance for box in record.boxes)
        return (up == ACE and peek != "never") or (up == TEN and peek == "ace-or-ten")

    def _look(self, dealer: list[Card]) -> bool:
        """Does he have blackjack? If not, that is all that is known of the hole card."""
        wanted, has_it = _COMPLETES[SLOT[dealer[0]]], is_two_card_21(dealer[:2])
        chance = self._unseen.chance_of(wanted)
        if has_it:
            self._unseen.take(dealer[1])
        else:
            self._hole_is_not = wanted
        self._draws.trial("dealer-blackjacks", chance, has_it)
        return has_it

    def _split(self, hands: list[HandRecord]) -> None:
        resplit = [card for hand in hands[2:] for card in hand.cards[:1]]
        for hand in hands:
            actions = [decision.action for decision in hand.decisions or ()]
            # A card that was split off came as this hand's second. Where the source leaves
            # the decisions out, the first hand is taken to have drawn them all.
            splits = actions.count("split") - (hand is hands[0])
            here = len(resplit) if hand.decisions is None else max(splits, 0)
            for card in resplit[:here] + hand.cards[1:2]:
                self._draw(card)
            del resplit[:here]
            if len(hand.cards) > 2:
                self._hits(hand.cards, "player-busts", "double" in actions)
        for card in resplit:
            self._draw(card)

    def _hits(self, cards: list[Card], test: str, is_double: bool = False) -> None:
        hard = SLOT[cards[0]] + SLOT[cards[1]] + 2
        for card in cards[2:]:
            chances, slot = self._draw(card), SLOT[card]
            if 12 <= hard <= 20:
                self._draws.trial(test, sum_under(_MASK_OF_BUSTS[hard], chances), slot >= 21 - hard)
            if is_double:
                self._draws.trial("double-tens", number_at(chances, TEN), slot == TEN)
            hard, is_double = hard + slot + 1, False

    def _hole_card(self, up: Card, hole: Card) -> None:
        is_not, self._hole_is_not = self._hole_is_not, None
        shown, slot, draws = SLOT[up], SLOT[hole], self._draws
        if is_not is not None:
            chances = self._draw(hole, self._unseen.chances_of_hole_card(is_not))
        else:
            chances = self._draw(hole)
            if (wanted := _COMPLETES.get(shown)) is not None:
                draws.trial("dealer-blackjacks", number_at(chances, wanted), slot == wanted)
        draws.trial("hole-card-tens", number_at(chances, TEN), slot == TEN)
        of_17s = sum_under(_MASK_OF_17S[shown], chances)
        draws.trial("hole-card-17s", of_17s, slot in _MAKES_17[shown])


def _as_dealt(record: RoundRecord) -> list[tuple[BoxRecord, Card, Card]] | None:
    """Each box with its first two cards. None unless the round was dealt in full and settled."""
    if record.status != "settled" or not record.dealer:
        return None
    dealt = []
    for box in record.boxes:
        cards = box.first_two_cards
        if len(cards) < 2:
            return None
        dealt.append((box, cards[0], cards[1]))
    return dealt


@lru_cache(maxsize=1024)
def _pays(rules: Ruleset, stake: int) -> tuple[int, ...]:
    """What a mixed, a coloured and a perfect pair return, if the game has the bet."""
    tiers = (rules.pairs.mixed, rules.pairs.coloured, rules.pairs.perfect) if rules.pairs else ()
    return tuple(returned_at(rules, stake, odds) for odds in tiers)


def _has_a_live_hand(record: RoundRecord, rules: Ruleset) -> bool:
    """One that the dealer has to play against, whatever his hole card."""
    for box in record.boxes:
        for hand in box.hands:
            total = count(hand.cards)[0]
            is_blackjack = total == 21 and len(hand.cards) == 2 and len(box.hands) == 1
            is_charlie = rules.charlie is not None and len(hand.cards) >= rules.charlie.cards
            if total <= 21 and not (is_blackjack or is_charlie or hand.chose("surrender")):
                return True
    return False

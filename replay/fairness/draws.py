"""Go through a round in the order of the deal, and note each card beside its chances.

Whether a card is a trial is settled by what came before it, never by the card or by what
followed. That is why no way of playing can move a test.
"""

from collections.abc import Sequence

from domain.cards import RED_SUITS, SUITS, UNKNOWN_TEN, Card
from domain.record import BoxRecord, HandRecord, RoundRecord
from domain.rules import Ruleset
from replay.arithmetic import count, is_two_card_21, returned_at
from replay.fairness import catalogue as c
from replay.fairness.sums import UNIT, Sums, add_to
from replay.fairness.unseen import ACE, SLOT, TEN, Unseen

_COMPLETES = {ACE: TEN, TEN: ACE}
_MAKES_17 = {  # By up card, the hole cards that do.
    SLOT[up]: {SLOT[hole] for hole in "A23456789T" if count([up, hole])[0] >= 17}
    for up in "A23456789T"
}
_VALUES, _TENS, _SUITS = c.VALUE_TESTS, tuple(c.TEN_TESTS.values()), tuple(c.SUIT_TESTS.values())


def cards_in(record: RoundRecord) -> list[Card]:
    return [card for box in record.boxes for x in box.hands for card in x.cards] + record.dealer


class Draws:
    """Gathers the trials of many rounds, since adding them up in one go is far quicker."""

    def __init__(self) -> None:
        self._sums: Sums = {}
        # For tests that go together: the chances at each card, and which of them it was.
        self._families: dict[Sequence[str], tuple[list[list[int]], list[int]]] = {
            names: ([], []) for names in (_VALUES, _TENS, _SUITS)
        }

    def sums(self) -> Sums:
        found = dict(self._sums)
        for names, (chances, drawn) in self._families.items():
            for slot, column in enumerate(zip(*chances, strict=True)):
                found[names[slot]] = [len(drawn), drawn.count(slot) * UNIT, sum(column)]
        return found

    def trial(self, test: str, chance: int, came: bool) -> None:
        if chance:
            sums = self._sums.setdefault(test, [0, 0, 0])
            sums[0] += 1
            sums[1] += came * UNIT
            sums[2] += chance

    def one_of(self, names: Sequence[str], chances: list[int], slot: int) -> None:
        family = self._families[names]
        family[0].append(chances)
        family[1].append(slot)

    def returned(self, test: str, seen: int, expected: int) -> None:
        add_to(self._sums, test, (1, seen, expected, (seen - expected) ** 2 // UNIT))


class Walk:
    """Raises ImpossibleCardError at a card that `unseen` does not hold."""

    def __init__(self, rules: Ruleset, unseen: Unseen, draws: Draws) -> None:
        self._rules, self._unseen, self._draws = rules, unseen, draws
        self._hole_is_not: int | None = None

    def through(self, record: RoundRecord, tests_dealer: bool = True) -> None:
        if record.status != "settled" or not _is_dealt(record):
            self._unseen.take_all(cards_in(record))
            return
        dealt = [(box, box.first_two_cards) for box in record.boxes]
        for _, (first, _) in dealt:
            self._draw(first)
        for box, (first, second) in dealt:
            self._second_card(box, first, second)
        up, *hidden = record.dealer
        if tests_dealer:
            self._draw(up)
        else:
            self._unseen.take(up)
        is_over = tests_dealer and self._looks(record) and self._look(up, hidden)
        for box in record.boxes:
            self._play(box)
        if is_over:
            self._unseen.take_all(hidden[1:])
        elif (
            tests_dealer
            and hidden
            and any(_is_live(box, x) for box in record.boxes for x in box.hands)
        ):
            self._hole_card(up, hidden[0])
            self._hits([up, *hidden], "dealer-busts")
        else:
            # Some sources log these only if they matter, so they are seen and never tested.
            self._unseen.take_all(hidden)

    def _draw(self, card: Card, chances: list[int] | None = None) -> list[int]:
        """Returns the chances that each value had."""
        unseen, draws, rank = self._unseen, self._draws, card[0]
        chances = chances or unseen.chances(self._hole_is_not)
        tens = unseen.chances_of_tens() if rank in c.TEN_TESTS else None
        suits = unseen.chances_of_suits(rank) if _is_known(card) else None
        unseen.take(card)
        draws.one_of(_VALUES, chances, SLOT[rank])
        if tens:
            draws.one_of(_TENS, tens, "TJQK".index(rank))
        if suits:
            draws.one_of(_SUITS, suits, SUITS.index(card[1]))
        return chances

    def _second_card(self, box: BoxRecord, first: Card, second: Card) -> None:
        # A ten-value card without its rank is still no pair to any other value.
        is_a_miss = second[0] == UNKNOWN_TEN and SLOT[first[0]] != TEN
        can_pair = _is_known(first) and (_is_known(second) or is_a_miss)
        tiers = self._chances_of_pairs(first) if can_pair else {}
        chances = self._draw(second)
        if (wanted := _COMPLETES.get(SLOT[first[0]])) is not None:
            self._draws.trial("player-blackjacks", chances[wanted], SLOT[second[0]] == wanted)
        dealt = _tier(first[1], second[1]) if tiers and first[0] == second[0] else None
        for tier, chance in tiers.items():
            self._draws.trial(c.PAIR_TESTS[tier], chance, tier == dealt)
        bet, rules = box.pairs, self._rules
        if tiers and rules.pairs and bet and bet.stake and bet.paid is not None:
            pays = {x: returned_at(rules, bet.stake, getattr(rules.pairs, x)) for x in tiers}
            expected = sum(tiers[tier] * pays[tier] for tier in tiers) // bet.stake
            paid = min(max(bet.paid, 0), max(pays.values()))  # More is the referee's business.
            self._draws.returned(c.PAIRS_RETURN, paid * UNIT // bet.stake, expected)

    def _chances_of_pairs(self, first: Card) -> dict[str, int]:
        rank, unseen = first[0], self._unseen
        chance = unseen.chances()[SLOT[rank]]
        if rank in c.TEN_TESTS:
            chance = chance * unseen.chances_of_tens()["TJQK".index(rank)] // UNIT
        tiers = dict.fromkeys(c.PAIR_TESTS, 0)
        for suit, share in zip(SUITS, unseen.chances_of_suits(rank), strict=True):
            tiers[_tier(first[1], suit)] += chance * share // UNIT
        return tiers

    def _looks(self, record: RoundRecord) -> bool:
        up, peek = SLOT[record.dealer[0][0]], self._rules.peek
        if peek == "when-insured":
            return up == ACE and any(box.insurance for box in record.boxes)
        return (up == ACE and peek != "never") or (up == TEN and peek == "ace-or-ten")

    def _look(self, up: Card, hidden: list[Card]) -> bool:
        """Does he have blackjack? If not, that is all that is known of the hole card."""
        wanted, has_it = _COMPLETES[SLOT[up[0]]], is_two_card_21([up, *hidden[:1]])
        chance = self._unseen.chances()[wanted]
        if has_it:
            self._unseen.take(hidden[0])
        else:
            self._hole_is_not = wanted
        self._draws.trial("dealer-blackjacks", chance, has_it)
        return has_it

    def _play(self, box: BoxRecord) -> None:
        hands = box.hands
        resplit = [card for hand in hands[2:] for card in hand.cards[:1]]
        for hand in hands:
            actions = [decision.action for decision in hand.decisions or ()]
            if hands[1:]:
                # A card that was split off came as this hand's second. Where the source leaves
                # the decisions out, the first hand is taken to have drawn them all.
                splits = actions.count("split") - (hand is hands[0])
                here = len(resplit) if hand.decisions is None else max(splits, 0)
                for card in resplit[:here] + hand.cards[1:2]:
                    self._draw(card)
                del resplit[:here]
            self._hits(hand.cards, "player-busts", "double" in actions)
        for card in resplit:
            self._draw(card)

    def _hits(self, cards: list[Card], test: str, is_double: bool = False) -> None:
        hard = sum(SLOT[card[0]] + 1 for card in cards[:2])
        for card in cards[2:]:
            chances, slot = self._draw(card), SLOT[card[0]]
            if 12 <= hard <= 20:
                self._draws.trial(test, sum(chances[21 - hard :]), slot >= 21 - hard)
            if is_double:
                self._draws.trial("double-tens", chances[TEN], slot == TEN)
            hard, is_double = hard + slot + 1, False

    def _hole_card(self, up: Card, hole: Card) -> None:
        has_looked, slot, trial = self._hole_is_not is not None, SLOT[hole[0]], self._draws.trial
        chances = self._draw(hole, self._unseen.chances_of_hole_card(self._hole_is_not))
        self._hole_is_not = None
        if not has_looked and (wanted := _COMPLETES.get(SLOT[up[0]])) is not None:
            trial("dealer-blackjacks", chances[wanted], slot == wanted)
        trial("hole-card-tens", chances[TEN], slot == TEN)
        making = _MAKES_17[SLOT[up[0]]]
        trial("hole-card-17s", sum(chances[x] for x in making), slot in making)


def _is_dealt(record: RoundRecord) -> bool:
    return bool(record.dealer) and all(len(box.first_two_cards) == 2 for box in record.boxes)


def _is_known(card: Card) -> bool:
    return len(card) == 2 and card[0] != UNKNOWN_TEN


def _tier(first_suit: str, second_suit: str) -> str:
    if first_suit == second_suit:
        return "perfect"
    return "coloured" if (first_suit in RED_SUITS) == (second_suit in RED_SUITS) else "mixed"


def _is_live(box: BoxRecord, hand: HandRecord) -> bool:
    """The dealer has to play against it, whatever his hole card."""
    if count(hand.cards)[0] > 21 or (len(box.hands) == 1 and is_two_card_21(hand.cards)):
        return False
    return all(decision.action != "surrender" for decision in hand.decisions or ())

"""A quick stand-in for a game server that pays `five-box` correctly, and may rig the cards."""

from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

from domain.cards import DECK, RED_SUITS
from domain.money import Currency
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset
from domain.scoring import VALUE, count, is_two_card_21
from domain.table.hand import Hand
from service.simulation.strategy import basic_strategy

STYLES = ("basic", "never-bust", "random", "counter")
FAULTS = {
    "safe-cards": "One in five cards that would bust the dealer is swapped for a safe one",
    "short-of-tens": "A quarter of the tens and pictures are missing from the shoe",
    "broken-pairs": "Half of all perfect pairs are broken up",
}

_EUR = Currency("EUR", 2)
_HI_LO = {rank: (value < 7) - (value > 9) for rank, value in VALUE.items()}


@dataclass
class Server:
    """Deals rounds to one player who plays in one of `STYLES`, with one of `FAULTS` or none."""

    rules: Ruleset
    random: Random
    style: str = "basic"
    fault: str | None = None
    names_shoes: bool = True
    logs_idle_hole_card: bool = True  # When the dealer has nothing to play for.
    spreads: bool = False  # A counter then takes five boxes on a good count.
    rounds: int = 0
    shoes: int = 0
    running_count: int = 0
    cut: int = 0
    cards: list[str] = field(default_factory=list)

    def round(self) -> RoundRecord:
        if len(self.cards) <= self.cut:
            self._shuffle()
        self.rounds += 1
        edge = int(self._true_count()) if self.style == "counter" else 0
        bet, numbers = 1000 * min(max(edge, 1), 8), range(1, 6 if self.spreads and edge > 1 else 2)
        hands = [HandRecord([self._draw()], [], bet) for _ in numbers]
        hole = self.cards.pop()
        boxes = [
            self._second_card(number, hand) for number, hand in zip(numbers, hands, strict=True)
        ]
        dealer = [self._draw(), hole]
        looks = self.rules.peek == "ace-or-ten"
        for box in () if looks and is_two_card_21(dealer) else boxes:
            self._play(box, dealer[0])
        self.running_count += _HI_LO[hole[0]]
        live = [hand for box in boxes for hand in box.hands if count(hand.cards)[0] <= 21]
        dealer_plays = len(live) > sum(map(_has_blackjack, boxes))
        while dealer_plays and count(dealer)[0] < 17:
            cheats = self.fault == "safe-cards" and self.random.random() < 0.2
            dealer.append(
                self._draw((lambda card: count([*dealer, card])[0] > 21) if cheats else None)
            )
        for box in boxes:
            _settle(box, dealer)
        if not (dealer_plays or self.logs_idle_hole_card or is_two_card_21(dealer)):
            dealer.pop()
        shoe = f"s-{self.shoes}" if self.names_shoes else None
        return RoundRecord(f"r-{self.rounds}", "default", boxes, dealer, table="t1", shoe=shoe)

    def _shuffle(self) -> None:
        self.cards = list(DECK * self.rules.decks)
        if self.fault == "short-of-tens":
            tens = [card for card in self.cards if VALUE[card[0]] == 10]
            for card in self.random.sample(tens, len(tens) // 4):
                self.cards.remove(card)
        self.random.shuffle(self.cards)
        self.cut = int(len(self.cards) * (1 - self.rules.cut_card))
        self.shoes, self.running_count = self.shoes + 1, 0

    def _true_count(self) -> float:
        return self.running_count * 52 / len(self.cards)

    def _draw(self, is_unwanted: Callable[[str], bool] | None = None) -> str:
        """Draw the next card. If it is unwanted, swap it first for one that is not."""
        cards = self.cards
        if is_unwanted and is_unwanted(cards[-1]):
            other = self.random.choice(
                [place for place, card in enumerate(cards) if not is_unwanted(card)] or [-1]
            )
            cards[-1], cards[other] = cards[other], cards[-1]
        self.running_count += _HI_LO[cards[-1][0]]
        return cards.pop()

    def _second_card(self, number: int, hand: HandRecord) -> BoxRecord:
        """Deal a hand's second card, settle its pairs bet, and return its box."""
        first = hand.cards[0]
        cheats = self.fault == "broken-pairs" and self.random.random() < 0.5
        hand.cards.append(second := self._draw(first.__eq__ if cheats else None))
        alike = (first[1] in RED_SUITS) == (second[1] in RED_SUITS)
        pays = (first[0] == second[0]) * (31 if first == second else 11 if alike else 6)
        return BoxRecord(number, "p", _EUR, hand.stake, [hand], SideBetRecord(100, 100 * pays))

    def _play(self, box: BoxRecord, up: str) -> None:
        for hand in box.hands:  # Splits add to the list.
            while True:
                if len(hand.cards) == 1:
                    hand.cards.append(self._draw())
                if count(hand.cards)[0] >= 21 or (box.hands[1:] and hand.cards[0][0] == "A"):
                    break
                action = self._choose(box, hand.cards, up)
                hand.decisions.append(Decision(action))
                if action == "split":
                    box.hands.append(HandRecord([hand.cards.pop()], [], box.bet))
                elif action != "stand":
                    hand.cards.append(self._draw())
                if action in ("stand", "double"):
                    hand.stake *= 1 + (action == "double")
                    break

    def _choose(self, box: BoxRecord, cards: list[str], up: str) -> str:
        legal, (total, is_soft) = ["hit", "stand"], count(cards)
        if len(cards) == 2:
            is_pair = VALUE[cards[0][0]] == VALUE[cards[1][0]]
            legal += ["double"] + ["split"] * (is_pair and len(box.hands) < self.rules.max_hands)
        if self.style == "random":
            return self.random.choice(legal)
        if self.style == "never-bust":
            return "hit" if total < (18 if is_soft else 12) else "stand"
        action = basic_strategy(Hand(cards=cards), up, legal)
        is_stiff = action == "hit" and total >= 12 and not is_soft
        # A rough form of the counter's departures: the richer the shoe, the sooner they stand.
        stands = self.style == "counter" and is_stiff and self._true_count() > 2 * (16 - total)
        return "stand" if stands else action


def _has_blackjack(box: BoxRecord) -> bool:
    return len(box.hands) == 1 and is_two_card_21(box.hands[0].cards)


def _settle(box: BoxRecord, dealer: list[str]) -> None:
    """Set what each hand is paid. A dealer's blackjack counts as 22, and a bust as 0."""
    house = 22 if is_two_card_21(dealer) else (total := count(dealer)[0]) * (total <= 21)
    for hand in box.hands:
        if _has_blackjack(box):
            hand.paid = hand.stake if house == 22 else hand.stake * 5 // 2
        else:
            own = count(hand.cards)[0]
            hand.paid = hand.stake * (own <= 21) * ((own > house) + (own >= house))

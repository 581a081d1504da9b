"""Deal and pay rounds at a live table, with a shared hand or with seven seats.

It has its own play and its own payments, so that the referee can be checked against it.
"""

from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from random import Random

from msgspec.structs import replace

from domain.cards import DECK
from domain.money import Currency
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord
from domain.rules import Ruleset
from importers.rulesets.loading import ruleset_from, settings_of
from replay.fairness.digest import digest_of_round
from replay.fairness.monitor import Monitor, MonitorResults, MonitorState
from replay.fairness.unseen import Unseen
from tests.support.live import FREE_BET, LIVE
from tests.support.rounds import NOON

STYLES = ("sensible", "never-bust", "like-the-dealer", "random")

_EXTRAS = {
    "pairs": {"mixed": "6:1", "coloured": "12:1", "perfect": "25:1"},
    "side_bets": {
        "bust": {"kind": "dealer-bust", "pays": {f"cards_{n}": n - 2 for n in range(3, 9)}}
    },
}
SHARED = ruleset_from(settings_of(FREE_BET) | _EXTRAS | {"expected_rtp": "98.5%"})
SEVEN_SEATS = ruleset_from(settings_of(LIVE) | _EXTRAS | {"expected_rtp": "99.3%"})

_EUR = Currency("EUR", 2)


def _value(card):
    return min("A23456789TJQK".index(card[0]) + 1, 10)


def _hard(cards):
    return sum(map(_value, cards))


def _total(cards):
    hard = _hard(cards)
    return hard + 10 if hard < 12 and any(card[0] == "A" for card in cards) else hard


def _is_blackjack(cards):
    return len(cards) == 2 and _total(cards) == 21


@dataclass
class LiveTable:
    """A table with one split at most and no double after it. Each seat keeps one of `STYLES`."""

    rules: Ruleset
    random: Random
    players: int = 7
    names_shoes: bool = True
    logs_idle_hole_card: bool = True
    saves_dealer: float = 0  # The share of cards that would bust the dealer that are swapped.
    lacks: str = ""  # Ranks that are taken out of the decks.
    rounds: int = 0
    shoes: int = 0
    cards: list[str] = field(default_factory=list)

    def round(self):
        rules = self.rules
        if len(self.cards) < 26 * rules.decks:
            self.cards = [card for card in DECK * rules.decks if card[0] not in self.lacks]
            self.random.shuffle(self.cards)
            self.shoes += 1
        row = [self.cards.pop(), self.cards.pop()] if rules.shared_hand else None
        boxes = [self._deal(number, row) for number in range(1, self.players + 1)]
        dealer = [self.cards.pop(), self.cards.pop()]
        peeks = _value(dealer[0]) in {"never": (), "ace": (1,), "ace-or-ten": (1, 10)}[rules.peek]
        for box in () if peeks and _is_blackjack(dealer) else boxes:
            draws = self._from_the_row(row) if row else iter(self.cards.pop, None)
            self._play(box, _value(dealer[0]), draws)
        is_needed = any(box.other_bets or self._waits(box) for box in boxes)
        while is_needed and self._dealer_draws_on(dealer):
            dealer.append(self._dealers_card(dealer))
        boxes = [self._settle(box, dealer) for box in boxes]
        if not (is_needed or self.logs_idle_hole_card or any(map(self._has_blackjack, boxes))):
            dealer = dealer if peeks and _is_blackjack(dealer) else dealer[:1]
        self.rounds += 1
        return RoundRecord(
            f"r-{self.rounds}",
            "default",
            boxes,
            dealer,
            time=NOON + timedelta(minutes=self.rounds),
            table="studio",
            shoe=f"s-{self.shoes}" if self.names_shoes else None,
        )

    def _deal(self, number, row):
        bet = 200 * self.random.randint(1, 10)
        hand = HandRecord(row[:2] if row else [self.cards.pop(), self.cards.pop()], [], bet)
        box = BoxRecord(number, f"p-{number}", _EUR, bet, [hand])
        box.pairs = SideBetRecord(100) if self.rules.pairs and number % 2 else None
        if self.rules.side_bets and number % 3 == 1 and self.rounds % 2:
            box.other_bets = [SideBetRecord(100, name="bust")]
        return box

    def _from_the_row(self, row):
        for place in count(2):
            if place == len(row):
                row.append(self.cards.pop())
            yield row[place]

    def _play(self, box, up, draws):
        for hand in box.hands:  # A split adds to the list.
            while True:
                if len(hand.cards) == 1:
                    hand.cards.append(next(draws))
                is_split_ace = len(box.hands) > 1 and hand.cards[0][0] == "A"
                if _total(hand.cards) >= 21 or is_split_ace or self._is_charlie(hand):
                    break
                action = self._choose(box, hand.cards, up)
                hand.decisions.append(Decision(action))
                if action == "split":
                    box.hands.append(HandRecord([hand.cards.pop()], [], box.bet))
                elif action in ("hit", "double"):
                    hand.cards.append(next(draws))
                if action not in ("hit", "split"):
                    break

    def _choose(self, box, cards, up):
        style, total = STYLES[(box.number - 1) % len(STYLES)], _total(cards)
        is_fresh, is_soft = len(cards) == 2 and len(box.hands) == 1, total != _hard(cards)
        may_split = is_fresh and _value(cards[0]) == _value(cards[1])
        if style == "random":
            legal = ["hit", "stand"] + ["double"] * is_fresh + ["split"] * may_split
            return self.random.choice(legal + ["cash-out"] * self.rules.cash_out)
        if style != "sensible":
            return "hit" if total < (12 if style == "never-bust" else 17) else "stand"
        if may_split and _value(cards[0]) not in (4, 5, 10):
            return "split"
        if is_fresh and total in (10, 11) and 1 < up < total:
            return "double"
        if self.rules.cash_out and total in (14, 15, 16) and not is_soft and up in (1, 9, 10):
            return "cash-out"
        return "hit" if total < (18 if is_soft else 12 if 1 < up < 7 else 17) else "stand"

    def _is_charlie(self, hand):
        return bool(self.rules.charlie) and len(hand.cards) >= self.rules.charlie.cards

    def _has_blackjack(self, box):
        return len(box.hands) == 1 and _is_blackjack(box.hands[0].cards)

    def _waits(self, box):
        return not self._has_blackjack(box) and any(
            _total(hand.cards) <= 21 and not (hand.chose("cash-out") or self._is_charlie(hand))
            for hand in box.hands
        )

    def _dealer_draws_on(self, cards):
        hits_soft_17 = self.rules.dealer == "hit-soft-17"
        return _total(cards) < 17 or (hits_soft_17 and (_total(cards), _hard(cards)) == (17, 7))

    def _dealers_card(self, dealer):
        cards = self.cards
        if _total([*dealer, cards[-1]]) > 21 and self.random.random() < self.saves_dealer:
            safe = [place for place, card in enumerate(cards) if _total([*dealer, card]) <= 21]
            other = self.random.choice(safe or [-1])
            cards[-1], cards[other] = cards[other], cards[-1]
        return cards.pop()

    def _settle(self, box, dealer):
        """Pay the box. At seven seats it gets bets behind, and may be another operator's."""
        first, second = box.first_two_cards
        if box.pairs:
            is_one_colour = (first[1] in "HD") == (second[1] in "HD")
            returned = 26 if first == second else 13 if is_one_colour else 7
            box.pairs.paid = box.pairs.stake * returned * (first[0] == second[0])
        for bet in box.other_bets:
            bet.paid = bet.stake * (min(len(dealer), 8) - 1) * (_total(dealer) > 21)
        free, returns = self.rules.free_bets, [self._returns(box, one, dealer) for one in box.hands]
        for number, (hand, share) in enumerate(zip(box.hands, returns, strict=True)):
            doubles, two_cards = hand.chose("double"), hand.cards[:2]
            is_free_double = doubles and 9 <= _total(two_cards) <= 11
            free_bets = is_free_double + (number > 0 and _value(first) != 10) if free else 0
            hand.stake = box.bet * (1 + doubles - free_bets)
            hand.paid = int(hand.stake * share) + box.bet * free_bets * (share > 1)
        if self.rules.shared_hand:
            return box
        behind = [self._bet_behind(box, returns, n) for n in range(self.random.randint(0, 3))]
        if box.number % 3 == 0:
            hands = [HandRecord(hand.cards, hand.decisions, 0) for hand in box.hands]
            box = BoxRecord.without_player(box.number, hands)
        return replace(box, behind=behind)

    def _bet_behind(self, box, returns, number):
        follows = self.random.random() < 0.5
        stakes = [100 * hand.stake // box.bet * follows for hand in box.hands]
        stakes[0] = stakes[0] or 100
        hands = [
            HandRecord([], None, stake, int(stake * share))
            for stake, share in zip(stakes, returns, strict=True)
        ]
        return BoxRecord(box.number, f"b-{box.number}-{number}", _EUR, 100, hands, is_behind=True)

    def _returns(self, box, hand, dealer):
        """Return what the hand gives back for each unit staked."""
        own, house = _total(hand.cards), _total(dealer)
        if hand.chose("cash-out"):
            return 1.25  # Far more than most such hands are worth.
        if own > 21 or self._is_charlie(hand):
            return 2 * (own <= 21)
        if self._has_blackjack(box):
            return 1 if _is_blackjack(dealer) else 2.5
        if _is_blackjack(dealer):
            return 0
        if house > 21:
            return 1 if house == 22 and self.rules.dealer_22 == "pushes" else 2
        return (own > house) + (own >= house)


def parts_of(record):
    """Return a partial record for each player. Those who were paid the most come first."""
    boxes = []
    for box in record.boxes:
        hands = [HandRecord(hand.cards, hand.decisions, 0) for hand in box.hands]
        cards_only = BoxRecord.without_player(box.number, hands)
        boxes.append(replace(box, behind=[]))
        boxes += [replace(cards_only, behind=[bet]) for bet in box.behind]
    boxes.sort(key=lambda box: -sum(bet.paid_in_all for bet in box.bettors))
    return [replace(record, boxes=[box], is_partial=True) for box in boxes]


def monitored(records, rules):
    """Return the results of a home's first table, once it has had these rounds."""
    monitor = Monitor(rules, "real", 1, MonitorResults(), MonitorState())
    name = shoe = None
    for record in records:
        if record.shoe != name:
            name, shoe = record.shoe, Unseen(rules.decks)
        digest = digest_of_round(record, rules)
        monitor.add_money([digest])
        if monitor.add_round(digest, shoe) is None:
            shoe = None
    return monitor.results

"""The state of a round at the table. Only events change it, so it can be rebuilt from them."""

from collections.abc import Iterable
from typing import get_args

from domain.errors import RefusedError
from domain.events import (
    BetPlaced,
    BetSettled,
    CardDealt,
    DealerLooked,
    DecisionMade,
    Event,
    HandSplit,
    InsuranceDeclined,
    RoundClosed,
    RoundOpened,
    RoundVoided,
    SideBetPlaced,
    StakeChanged,
    TableAction,
)
from domain.rounds.fold import fold, opening_of
from domain.rules import Ruleset
from domain.streams import Entry
from domain.table.hand import Box, Hand, pips
from domain.table.payouts import half

_DOUBLE_ON = {"9-11": (9, 10, 11), "10-11": (10, 11)}
_ACTIONS: tuple[TableAction, ...] = get_args(TableAction)


class Round:
    """The cards and bets of one round, whose turn it is, and what the rules let them do."""

    def __init__(self, rules: Ruleset, events: Iterable[Event] = ()) -> None:
        self.rules = rules
        self.id = ""
        self.events: list[Event] = []
        self.boxes: dict[int, Box] = {}
        self.dealer = Hand()
        self.up_card = ""
        self.dealer_has_looked = False
        self.is_over = False
        for event in events:
            self.apply(event)

    @property
    def version(self) -> int:
        return len(self.events)

    @property
    def voided(self) -> RoundVoided | None:
        return next((event for event in self.events if isinstance(event, RoundVoided)), None)

    @property
    def cards_reached(self) -> int:
        """How many cards have been dealt from the shoe, in this round and those before it."""
        before = opening_of(self.events).cards_before or 0
        return before + sum(type(event) is CardDealt for event in self.events)

    def apply(self, event: Event) -> None:
        self.events.append(event)
        match event:
            case CardDealt():
                self._take_card(event)
            case DecisionMade(box=box, hand=number, action=action):
                hand = self._hand(box, number)
                hand.stood = action == "stand"
                hand.doubled = action == "double"
                hand.surrendered = action == "surrender"
            case BetSettled(box=box, hand=int(number)):
                self._hand(box, number).settled = True
            case BetSettled(box=box, bet=bet):
                del self.boxes[box].side_bets[bet]
            case RoundOpened(round=round_id):
                self.id = round_id
            case BetPlaced(box=box, player=player, stake=stake):
                self.boxes[box] = Box(box, player, stake, [Hand(1, stake)])
            case SideBetPlaced():
                self._take_side_bet(event)
            case InsuranceDeclined(box=box):
                self.boxes[box].insured = False
            case StakeChanged(box=box, hand=number, amount=amount):
                self._hand(box, number).stake += amount
            case HandSplit(box=box, from_hand=int(number)):
                self._split(self.boxes[box], self._hand(box, number))
            case DealerLooked():
                self.dealer_has_looked = True
            case RoundClosed() | RoundVoided():
                self.is_over = True

    def _hand(self, box: int, number: int) -> Hand:
        return self.boxes[box].hands[number - 1]

    def _take_card(self, event: CardDealt) -> None:
        hand = self._hand(event.box, event.hand) if event.to == "hand" else self.dealer
        hand.cards.append(event.card)
        if event.to == "up":
            self.up_card = event.card

    def _take_side_bet(self, event: SideBetPlaced) -> None:
        box = self.boxes[event.box]
        box.side_bets[event.bet] = event.stake
        if event.bet == "insurance":
            box.insured = True
            if self.rules.insurance == "from-bet":
                box.bet -= event.stake

    def _split(self, box: Box, hand: Hand) -> None:
        hand.is_split = True
        free = box.bet if self.rules.free_split else 0
        number, card = len(box.hands) + 1, hand.cards.pop()
        box.hands.append(Hand(number, on_the_house=free, cards=[card], is_split=True))

    @property
    def box_to_insure(self) -> Box | None:
        """The box that is being offered insurance now."""
        rules = self.rules
        if self.is_over or rules.insurance == "none" or self.up_card[:1] != "A":
            return None
        for box in self.boxes.values():
            # A bet of one minor unit has no half to insure with.
            if box.insured is not None or not 0 < half(rules, box.bet) < box.bet:
                continue
            if rules.insure_blackjack or not box.hands[0].is_blackjack:
                return box
        return None

    @property
    def turn(self) -> tuple[Box, Hand] | None:
        """The hand that plays next, once insurance is out of the way."""
        if not self.is_over:
            for box in self.boxes.values():
                for hand in box.hands:
                    if not self._is_done(box, hand):
                        return box, hand
        return None

    def _is_done(self, box: Box, hand: Hand) -> bool:
        if len(hand.cards) < 2:
            return False
        if hand.stood or hand.surrendered or hand.doubled or hand.total >= 21:
            return True
        return self._takes_no_cards(hand) and self._why_no_split(box, hand) is not None

    def _takes_no_cards(self, hand: Hand) -> bool:
        return hand.is_split_ace and not self.rules.hit_split_aces

    def legal_actions(self, box: Box, hand: Hand) -> list[TableAction]:
        return [action for action in _ACTIONS if self._why_not(action, box, hand) is None]

    def require_legal(self, action: TableAction, box: Box, hand: Hand) -> None:
        if forbidden := self._why_not(action, box, hand):
            clause, reason = forbidden
            raise RefusedError(action, clause, reason)

    def _why_not(self, action: TableAction, box: Box, hand: Hand) -> tuple[str, str] | None:
        """Return the clause and the reason that forbid an action on the hand in play, if any."""
        if action in ("hit", "double") and self._takes_no_cards(hand):
            return "split", "a split ace gets one card only"
        reason = None
        if action == "double":
            reason = self._why_no_double(hand)
        elif action == "split":
            reason = self._why_no_split(box, hand)
        elif action == "surrender":
            if self.rules.surrender == "none":
                reason = "this game has no surrender"
            elif hand.is_split or len(hand.cards) > 2:
                reason = "it has to be the box's first decision"
        return None if reason is None else (action, reason)

    def _why_no_double(self, hand: Hand) -> str | None:
        allowed = self.rules.double
        if allowed == "none":
            return "this game has no doubling"
        if len(hand.cards) > 2:
            return "only a hand's first two cards may be doubled"
        if hand.is_split and not self.rules.double_after_split:
            return "a split hand may not double"
        if allowed != "any-two" and (hand.is_soft or hand.total not in _DOUBLE_ON[allowed]):
            return f"only a hard {allowed} may be doubled"
        return None

    def _why_no_split(self, box: Box, hand: Hand) -> str | None:
        if len(hand.cards) > 2:
            return "only a hand's first two cards may be split"
        first, second = hand.cards
        alike = first[0] == second[0] if self.rules.split == "rank" else pips(first) == pips(second)
        if not alike:
            return f"{first} and {second} differ in {self.rules.split}"
        if len(box.hands) >= self.rules.max_hands:
            return f"the box has reached its limit of {self.rules.max_hands} hands"
        if hand.is_split_ace and not self.rules.resplit_aces:
            return "aces split only once"
        return None


def project_round(rules: Ruleset, _: Round | None, history: Iterable[Entry]) -> Round:
    """Rebuild a round from its whole stream. With `rules` bound, it is a `projector_func`."""
    events = [entry.event for entry in history]
    fold(events)  # It raises if they do not fit together, which `Round.apply` takes for granted.
    return Round(rules, events)

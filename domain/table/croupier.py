"""Carry out a move that the table has accepted, and play on until a player is needed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from domain.events import (
    Action,
    BetSettled,
    CardDealt,
    Chooser,
    DealerLooked,
    DecisionMade,
    ErasableVoid,
    Event,
    HandSplit,
    InsuranceDeclined,
    RoundClosed,
    RoundVoided,
    SideBetKind,
    SideBetPlaced,
    StakeChanged,
)
from domain.table import payouts
from domain.table.hand import Box, Hand, pips
from domain.table.round import Round
from domain.table.shoe import Shoe, ShoeEmptyError


class Croupier:
    """Deals and pays for one move, by applying events to the round. It refuses nothing."""

    def __init__(self, round_: Round, shoe: Shoe, at: datetime) -> None:
        self._round = round_
        self._apply = round_.apply
        self._rules = round_.rules
        self._shoe = shoe
        self._at = at

    def deal(self, opening: list[Event], nonce: str) -> None:
        """Apply the opening events and deal the first cards. The nonce goes with the hole card."""
        for event in opening:
            self._apply(event)
        with self._then_play_on():
            self._deal_to_each_box()
            self._apply(CardDealt(self._shoe.draw(), "hole", nonce=nonce))
            self._deal_to_each_box()
            self._apply(CardDealt(self._shoe.draw(), "up"))
            self._settle_pairs()

    def insure(self, box: Box, by: Chooser) -> None:
        with self._then_play_on():
            stake = payouts.half(self._rules, box.bet)
            if self._rules.insurance == "from-bet":
                self._apply(StakeChanged(box.number, 1, -stake, self._at))
            self._apply(SideBetPlaced(box.number, "insurance", stake, at=self._at, by=by))

    def decline_insurance(self, box: Box, by: Chooser) -> None:
        with self._then_play_on():
            self._apply(InsuranceDeclined(box.number, self._at, by))

    def play(self, box: Box, hand: Hand, action: Action, cost: int, by: Chooser) -> None:
        with self._then_play_on():
            self._apply(DecisionMade(box.number, hand.number, action, self._at, by))
            staked = hand
            if action == "split":
                self._apply(HandSplit(box.number, len(box.hands) + 1, hand.number))
                staked = box.hands[-1]
            if cost:
                self._apply(StakeChanged(box.number, staked.number, cost, self._at))
            if action in ("hit", "double"):
                self._deal_to(box, hand)
            if hand.is_bust:
                self._settle_hand(box, hand, 0)
            elif hand.surrendered:
                self._settle_hand(box, hand, payouts.half(self._rules, hand.stake))

    def void(self, reason: str, by: str | None = None) -> None:
        """Void the round, and return every stake that the cards have not yet decided.

        If it is `by` a member of staff, `reason` is the salted hash of what they typed.
        """
        insured = [box for box in self._round.boxes.values() if box.insured]
        # The dealer has looked exactly when insurance has been settled.
        looked = "insurance" not in insured[0].side_bets if insured else None
        self._settle_pairs()
        for box in self._round.boxes.values():
            for bet in ("pairs", "insurance"):
                self._settle_side_bet(box, bet, lambda stake: stake)
        for box, hand in self._unsettled_hands():
            self._settle_hand(box, hand, hand.stake)
        ending = RoundVoided if by is None else ErasableVoid
        self._apply(ending(reason, self._at, looked, by))

    @contextmanager
    def _then_play_on(self) -> Iterator[None]:
        """Play on after the block. If the shoe runs out in either, void the round."""
        try:
            yield
            self._play_on()
        except ShoeEmptyError:
            self.void("the shoe ran out")

    def _play_on(self) -> None:
        """Deal, draw and settle until a player has to decide, or the round is over."""
        round_ = self._round
        if round_.box_to_insure:
            return
        if not round_.dealer_has_looked and self._dealer_looks():
            self._apply(DealerLooked())
            self._settle_insurance()
            if round_.dealer.is_blackjack:
                self._close()
                return
        while turn := round_.turn:
            box, hand = turn
            if len(hand.cards) >= 2:
                return
            self._deal_to(box, hand)
        self._settle_insurance()  # All hands are played, so the dealer looks now at the latest.
        totals = [hand.total for _, hand in self._unsettled_hands() if not hand.is_blackjack]
        while totals and self._dealer_draws(max(totals)):
            self._apply(CardDealt(self._shoe.draw(), "draw"))
        self._close()

    def _dealer_looks(self) -> bool:
        up = pips(self._round.up_card)
        return {
            "never": False,
            "when-insured": any(box.insured for box in self._round.boxes.values()),
            "ace": up == 1,
            "ace-or-ten": up in (1, 10),
        }[self._rules.peek]

    def _dealer_draws(self, best_hand: int) -> bool:
        dealer = self._round.dealer
        if self._rules.dealer == "match-best-hand":
            return dealer.total < best_hand
        if dealer.total == 17:
            return self._rules.dealer == "hit-soft-17" and dealer.is_soft
        return dealer.total < 17

    def _close(self) -> None:
        for box, hand in self._unsettled_hands():
            paid = payouts.pay_hand(self._rules, box, hand, self._round.dealer)
            self._settle_hand(box, hand, paid)
        self._apply(RoundClosed(self._at))

    def _settle_pairs(self) -> None:
        for box in self._round.boxes.values():
            cards = box.hands[0].cards
            if "pairs" in box.side_bets and len(cards) == 2:
                paid = payouts.pay_pairs(self._rules, box.side_bets["pairs"], *cards)
                self._apply(BetSettled(box.number, "pairs", paid, at=self._at))

    def _settle_insurance(self) -> None:
        dealer = self._round.dealer
        for box in self._round.boxes.values():
            self._settle_side_bet(
                box, "insurance", lambda stake: payouts.pay_insurance(self._rules, stake, dealer)
            )

    def _settle_side_bet(self, box: Box, bet: SideBetKind, pay: Callable[[int], int]) -> None:
        if bet in box.side_bets:
            self._apply(BetSettled(box.number, bet, pay(box.side_bets[bet]), at=self._at))

    def _settle_hand(self, box: Box, hand: Hand, paid: int) -> None:
        self._apply(BetSettled(box.number, "main", paid, hand.number, at=self._at))

    def _unsettled_hands(self) -> list[tuple[Box, Hand]]:
        boxes = self._round.boxes.values()
        return [(box, hand) for box in boxes for hand in box.hands if not hand.settled]

    def _deal_to_each_box(self) -> None:
        for box in self._round.boxes.values():
            self._deal_to(box, box.hands[0])

    def _deal_to(self, box: Box, hand: Hand) -> None:
        self._apply(CardDealt(self._shoe.draw(), "hand", box.number, hand.number))

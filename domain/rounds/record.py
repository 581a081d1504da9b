"""The record of a round: its cards, decisions and money, with no rule applied."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from domain.cards import Card
from domain.events import Action, Chooser, RoundSeeded
from domain.money import Currency
from domain.rules import PAIRS, Ruleset

Status = Literal["settled", "void", "open"]


class Decision(Struct, frozen=True, gc=False):
    action: Action
    at: datetime | None = None
    by: Chooser | None = None


class HandRecord(Struct, gc=False):
    cards: list[Card]
    decisions: list[Decision] | None  # None when the source left them out.
    stake: int
    paid: int | None = None  # Stake included. None if unsettled, or the box was paid as a whole.

    def chose(self, action: Action) -> bool:
        for decision in self.decisions or ():  # noqa: SIM110  (`any` is three times slower)
            if decision.action == action:
                return True
        return False


class SideBetRecord(Struct, gc=False):
    stake: int
    paid: int | None = None
    name: str | None = None  # Pairs and insurance have none.


class BoxRecord(Struct, gc=False):
    """One betting position: its player, its hands and its other bets. Amounts are minor units."""

    number: int
    player: str
    currency: Currency
    bet: int  # The opening bet. A hand's `stake` also includes its double.
    hands: list[HandRecord]
    pairs: SideBetRecord | None = None
    insurance: SideBetRecord | None = None
    insurance_declined: bool = False
    other_bets: list[SideBetRecord] = field(default_factory=list)
    paid: int | None = None  # For all hands together, where the source knows no more.
    paid_includes_insurance: bool = False
    stakes_derived: bool = False  # Worked out from the rules, as the source does not give them.

    @property
    def side_bets(self) -> list[SideBetRecord]:
        """The Perfect Pairs bet and the named side bets. Insurance is not among them."""
        return [self.pairs, *self.other_bets] if self.pairs else self.other_bets

    @property
    def extra_bets(self) -> list[tuple[str, SideBetRecord]]:
        """The side bets and the insurance, each with a name to show."""
        bets = [(bet.name or PAIRS, bet) for bet in self.side_bets]
        return [*bets, ("insurance", self.insurance)] if self.insurance else bets

    @property
    def staked_in_all(self) -> int:
        return sum(bet.stake for bet in (*self.hands, self.insurance, *self.side_bets) if bet)

    @property
    def paid_in_all(self) -> int:
        bets = (*self.hands, self.insurance, *self.side_bets)
        return (self.paid or 0) + sum(bet.paid or 0 for bet in bets if bet)

    def pay_together(self, paid: int | None) -> None:
        """Record a payment that the source gives for the box as a whole.

        If the box has one hand it goes on that hand, unless it includes insurance or is negative.
        """
        if len(self.hands) == 1 and not self.paid_includes_insurance and (paid or 0) >= 0:
            self.hands[0].paid = paid
        else:
            self.paid = paid

    @property
    def first_two_cards(self) -> list[Card]:
        """The box's first two cards as dealt. After a split they start hands 1 and 2."""
        if len(self.hands) == 1:
            return self.hands[0].cards[:2]
        return self.hands[0].cards[:1] + self.hands[1].cards[:1]


class RoundRecord(Struct, gc=False):
    round: str
    source: str
    boxes: list[BoxRecord]  # In box order.
    dealer: list[Card]  # Up card, hole card, draws.
    status: Status = "settled"
    reason: str | None = None
    time: datetime | None = None
    table: str | None = None
    shoe: str | None = None
    dealer_looked: bool | None = None  # Whether the dealer had peeked before a void, if known.
    seeds: RoundSeeded | None = None

    def has_own_shuffle(self, rules: Ruleset) -> bool:
        """Whether the round's seeds shuffled a shoe for this round alone."""
        return self.seeds is not None and self.shoe is None and not rules.cut_card

    @property
    def play_has_begun(self) -> bool:
        """Whether anything has happened after the deal: a decision, a split or a further card."""
        hands = [hand for box in self.boxes for hand in box.hands]
        if len(hands) > len(self.boxes) or len(self.dealer) > 2:
            return True
        return any(hand.decisions or len(hand.cards) > 2 for hand in hands)

    @property
    def dealer_shown(self) -> list[Card]:
        """The dealer's cards that anyone may see. While a round is open, that is the up card."""
        return self.dealer[:1] if self.status == "open" else self.dealer

"""The record of a round: its cards, decisions and money, with no rule applied."""

from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from domain.cards import Card
from domain.events import Action, Chooser, RoundSeeded, UnknownKind
from domain.money import Currency
from domain.rules import PAIRS, Ruleset

Status = Literal["settled", "void", "open"]

MAX_PLAYERS = 5000  # In one round. A player counts once for each box that they bet on or behind.

_NO_CURRENCY = Currency("XXX", 2)


class Unknown(NamedTuple):
    """A word of the source that its reader did not understand."""

    what: UnknownKind
    word: str


# On a bet behind a split whose one stake is more than its bet, and so may be a sum.
ONE_STAKE = Unknown("form", "one stake for several hands")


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
    """One betting position: its player, its hands and its other bets. Amounts are minor units.

    A bet behind is a `BoxRecord` too, with the number of its box. As it is kept in `behind`, its
    hands have money only. `bettors` gives it the box's cards and decisions.
    """

    number: int
    player: str  # Empty if the box has cards only.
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
    behind: list["BoxRecord"] = field(default_factory=list)  # In the order of their players.
    is_behind: bool = False
    unknown: tuple[Unknown, ...] = ()

    @classmethod
    def without_player(cls, number: int, hands: list[HandRecord]) -> "BoxRecord":
        """Make a box that has cards and no money."""
        return cls(number, "", _NO_CURRENCY, 0, hands)

    def without_money(self) -> "BoxRecord":
        """Return the box with its cards, decisions and unknown words, and nobody's bets."""
        hands = [HandRecord(hand.cards, hand.decisions, 0) for hand in self.hands]
        return replace(self.without_player(self.number, hands), unknown=self.unknown)

    @property
    def bettors(self) -> list["BoxRecord"]:
        """The box if it has a player, and then each bet behind it as a box of its own."""
        return ([self] if self.player else []) + [self._with_own_play(bet) for bet in self.behind]

    def _with_own_play(self, bet: "BoxRecord") -> "BoxRecord":
        hands = [
            HandRecord(own.cards, own.decisions, money.stake, money.paid)
            for own, money in zip(self.hands, bet.hands, strict=True)
        ]
        return replace(bet, hands=hands, unknown=self.unknown + bet.unknown)

    @property
    def lacks_its_cards(self) -> bool:
        """Whether the box is known only from the bets behind it."""
        return not self.player and not any(hand.cards for hand in self.hands)

    @property
    def lacks_its_main_bet(self) -> bool:
        """Whether this one of the `bettors` has only bets that are not understood as a hand's.

        Its bet of nothing, and its place on the box or behind it, are then only where a reader
        put it. The source said neither.
        """
        if self.bet or self.paid or any(hand.stake or hand.paid for hand in self.hands):
            return False
        return bool(self.other_bets) and any(what == "bet" for what, _ in self.unknown)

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
    is_partial: bool = False  # It has only some of the round's players.
    unknown: tuple[Unknown, ...] = ()
    # As `domain.tags.tag_text` writes them, for those of the `tag_holders` that have any.
    tags: dict[str, str] = field(default_factory=dict)

    @property
    def bettors(self) -> list[BoxRecord]:
        """Everyone's money: each box that has a player, and each bet behind, in box order.

        Use this for players and money, and `boxes` for cards.
        """
        for box in self.boxes:
            if box.behind or not box.player:
                return [bettor for box in self.boxes for bettor in box.bettors]
        return self.boxes

    def bettors_by_player(self) -> dict[str, list[BoxRecord]]:
        """Group the `bettors`, without the other players' bets behind them."""
        grouped: dict[str, list[BoxRecord]] = {}
        for bettor in self.bettors:
            grouped.setdefault(bettor.player, []).append(replace(bettor, behind=[]))
        return grouped

    @property
    def tag_holders(self) -> list[str]:
        """Its players. In a record with cards only, "" stands in for them."""
        players = (bet.player for box in self.boxes for bet in (box, *box.behind) if bet.player)
        return list(dict.fromkeys(players)) or [""]

    def players_by_tags(self) -> dict[str, list[str]]:
        """Group the `tag_holders` by their tags. Those who have none are under ""."""
        grouped: dict[str, list[str]] = {}
        for player in self.tag_holders:
            grouped.setdefault(self.tags.get(player, ""), []).append(player)
        return grouped

    @property
    def player_count(self) -> int:
        """How many `bettors` it has."""
        return sum(bool(box.player) + len(box.behind) for box in self.boxes)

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

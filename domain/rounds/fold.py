"""From a round's events to its record. This is book-keeping: it knows no rule of the game."""

from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from domain import events as e
from domain.errors import DamagedJournalError
from domain.money import currency_of
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord, SideBetRecord

_Steps = dict[type[e.Event], Callable[["Layout", Any], None]]


def opening_of(events: Sequence[e.Event]) -> e.RoundOpened:
    if not events or not isinstance(events[0], e.RoundOpened):
        raise DamagedJournalError("A round's events do not start with its opening.")
    return events[0]


def fold(events: Sequence[e.Event]) -> RoundRecord:
    """The round after all of `events`."""
    layout = Layout(opening_of(events))
    layout.extend(events[1:])
    return layout.record


class Layout:
    """A record that grows one event at a time."""

    def __init__(self, opened: e.RoundOpened) -> None:
        self.record = record = RoundRecord(opened.round, opened.source, [], [], "open")
        record.time, record.table, record.shoe = opened.played_at, opened.table, opened.shoe
        self.boxes: dict[int, BoxRecord] = {}
        self._steps = _WHILE_OPEN
        self._version = 1
        self._up: list[str] = []
        self._hole: list[str] = []

    def add(self, event: e.Event) -> None:
        self.extend((event,))

    def extend(self, events: Iterable[e.Event]) -> None:
        try:
            for event in events:
                self._version += 1
                self._steps[type(event)](self, event)
        except LookupError:
            raise DamagedJournalError(
                f"Event {self._version} of round {self.record.source}/{self.record.round} "
                f"({type(event).__name__}) does not fit the events before it."
            ) from None

    def hand(self, box: int, number: int) -> HandRecord:
        if number < 1:
            raise LookupError
        return self.boxes[box].hands[number - 1]

    def _seeded(self, event: e.RoundSeeded) -> None:
        _require(self.record.seeds is None)
        self.record.seeds = event

    def _bet(self, event: e.BetPlaced) -> None:
        if event.box in self.boxes:
            raise LookupError
        currency, hand = currency_of(event.currency, event.digits), HandRecord([], [], event.stake)
        box = BoxRecord(event.box, event.player, currency, event.stake, [hand])
        self.boxes[event.box] = box
        insort(self.record.boxes, box, key=_NUMBER)

    def _side_bet(self, event: e.SideBetPlaced) -> None:
        box, bet = self.boxes[event.box], SideBetRecord(event.stake, name=event.name)
        if event.bet == "other":
            box.other_bets.append(bet)
        else:
            _require(getattr(box, event.bet) is None)
            setattr(box, event.bet, bet)

    def _declined(self, event: e.InsuranceDeclined) -> None:
        self.boxes[event.box].insurance_declined = True

    def _stake(self, event: e.StakeChanged) -> None:
        self.hand(event.box, event.hand).stake += event.amount

    def _stakes_derived(self, event: e.StakesDerived) -> None:
        self.boxes[event.box].stakes_derived = True

    def _card(self, event: e.CardDealt) -> None:
        if event.to == "hand":
            self.hand(event.box, event.hand).cards.append(event.card)
        elif event.to == "draw":
            _require(len(self.record.dealer) >= 2)
            self.record.dealer.append(event.card)
        else:
            place = self._up if event.to == "up" else self._hole
            _require(not place)
            place.append(event.card)
            # A hole card on its own must not pass for the up card.
            self.record.dealer = self._up + self._hole if self._up else []

    def _decision(self, event: e.DecisionMade) -> None:
        hand = self.hand(event.box, event.hand)
        if hand.decisions is None:
            hand.decisions = []
        hand.decisions.append(Decision(event.action, event.at, event.by))

    def _omitted(self, event: e.DecisionsOmitted) -> None:
        hand = self.hand(event.box, event.hand)
        _require(not hand.decisions)
        hand.decisions = None

    def _split(self, event: e.HandSplit) -> None:
        hands = self.boxes[event.box].hands
        _require(event.new_hand == len(hands) + 1)
        cards = [self.hand(event.box, event.from_hand).cards.pop(1)] if event.from_hand else []
        hands.append(HandRecord(cards, [], 0))

    def _settled(self, event: e.BetSettled) -> None:
        box = self.boxes[event.box]
        bet: BoxRecord | HandRecord | SideBetRecord | None
        if event.bet == "other":
            bet = box.other_bets[event.number - 1] if event.number else None
        elif event.bet != "main":
            bet = getattr(box, event.bet)
            _require(event.bet == "pairs" or not box.paid_includes_insurance)
        elif event.hand:
            bet = self.hand(event.box, event.hand)
            _require(box.paid is None)
        else:
            bet = box
            _require(all(hand.paid is None for hand in box.hands))
            if event.with_insurance:
                _require(box.insurance is not None and box.insurance.paid is None)
                box.paid_includes_insurance = True
        if bet is None or bet.paid is not None:
            raise LookupError
        bet.paid = event.paid

    def _closed(self, _: e.RoundClosed) -> None:
        _require(bool(self.boxes))
        self.record.status, self._steps = "settled", _AT_ANY_TIME

    def _voided(self, event: e.RoundVoided) -> None:
        self.record.status, self.record.reason = "void", event.reason
        self.record.dealer_looked = event.dealer_looked
        self._steps = _AT_ANY_TIME

    def _continued(self, event: e.RoundContinued) -> None:
        self.record.time = self.record.time or event.played_at

    def _moves_nothing(self, _: e.Event) -> None:
        pass


def _require(fits: bool) -> None:
    if not fits:
        raise LookupError


_NUMBER = attrgetter("number")
_AT_ANY_TIME: _Steps = dict.fromkeys(
    (e.RoundContested, e.VersionAccepted, e.VersionReplaced), Layout._moves_nothing
)
_WHILE_OPEN: _Steps = {
    e.RoundSeeded: Layout._seeded,
    e.BetPlaced: Layout._bet,
    e.SideBetPlaced: Layout._side_bet,
    e.InsuranceDeclined: Layout._declined,
    e.StakeChanged: Layout._stake,
    e.StakesDerived: Layout._stakes_derived,
    e.CardDealt: Layout._card,
    e.DecisionMade: Layout._decision,
    e.DecisionsOmitted: Layout._omitted,
    e.HandSplit: Layout._split,
    e.BetSettled: Layout._settled,
    e.RoundClosed: Layout._closed,
    e.RoundVoided: Layout._voided,
    e.DealerLooked: Layout._moves_nothing,
    e.RoundContinued: Layout._continued,
    **_AT_ANY_TIME,
}

"""Build a round's record from its events. No rule of the game is applied here."""

from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any

from domain import events
from domain.errors import DamagedJournalError
from domain.money import currency_of
from domain.rounds.record import (
    BoxRecord,
    Decision,
    HandRecord,
    RoundRecord,
    SideBetRecord,
    Unknown,
)
from domain.tags import tag_text

_Handlers = dict[type[events.Event], Callable[["RecordBuilder", Any], None]]


def opening_of(round_events: Sequence[events.Event]) -> events.RoundOpened:
    """Return the event that opens the round, which has to be the first."""
    if not round_events or not isinstance(round_events[0], events.RoundOpened):
        raise DamagedJournalError("A round's events do not start with its opening.")
    return round_events[0]


def fold(round_events: Sequence[events.Event]) -> RoundRecord:
    """Return the record of the round as it is after all of `round_events`."""
    builder = RecordBuilder(opening_of(round_events))
    builder.extend(round_events[1:])
    return builder.record


class RecordBuilder:
    """Builds a round's `record` one event at a time.

    A handler raises LookupError when its event does not fit those before it. `extend` reports
    that as damage to the journal. The handlers of the commonest events raise it themselves,
    which saves a call for each check.
    """

    def __init__(self, opened: events.RoundOpened) -> None:
        self.record = record = RoundRecord(opened.round, opened.source, [], [], "open")
        record.time, record.table, record.shoe = opened.played_at, opened.table, opened.shoe
        self.boxes: dict[int, BoxRecord] = {}
        self._behind: dict[tuple[int, str], BoxRecord] = {}  # By box and player.
        self._handlers = _WHILE_OPEN
        self._version = 1
        self._up_card: list[str] = []
        self._hole_card: list[str] = []

    def add(self, event: events.Event) -> None:
        self.extend((event,))

    def extend(self, round_events: Iterable[events.Event]) -> None:
        try:
            for event in round_events:
                self._version += 1
                self._handlers[type(event)](self, event)
        except LookupError:
            raise DamagedJournalError(
                f"Event {self._version} of round {self.record.source}/{self.record.round} "
                f"({type(event).__name__}) does not fit the events before it."
            ) from None

    def hand(self, box: int, number: int) -> HandRecord:
        return _hand_of(self.boxes[box], number)

    def bettor(self, event: events.MoneyEvent) -> BoxRecord:
        """Return the box, or the bet behind it, whose money the event moves."""
        if type(event) in events.MONEY_BEHIND:  # Several times quicker than `isinstance`.
            return self._behind[event.box, event.player]  # type: ignore[union-attr]
        return self.boxes[event.box]

    def _round_seeded(self, event: events.RoundSeeded) -> None:
        _require(self.record.seeds is None)
        self.record.seeds = event

    def _round_tagged(self, event: events.RoundTagged) -> None:
        text = tag_text(event.tags)
        for player in event.players or self.record.tag_holders:
            self.record.tags.setdefault(player, text)

    def _bet_placed(self, event: events.BetPlaced) -> None:
        currency = currency_of(event.currency, event.digits)
        hand = HandRecord([], [], event.stake)
        self._add_box(BoxRecord(event.box, event.player, currency, event.stake, [hand]))

    def _box_dealt_in(self, event: events.BoxDealtIn) -> None:
        self._add_box(BoxRecord.without_player(event.box, [HandRecord([], [], 0)]))

    def _add_box(self, box: BoxRecord) -> None:
        if box.number in self.boxes:
            raise LookupError
        self.boxes[box.number] = box
        insort(self.record.boxes, box, key=_BOX_NUMBER)

    def _bet_placed_behind(self, event: events.BetPlacedBehind) -> None:
        box, key = self.boxes[event.box], (event.box, event.player)
        _require(key not in self._behind and len(box.hands) == 1)
        currency, hand = currency_of(event.currency, event.digits), HandRecord([], [], event.stake)
        bet = BoxRecord(event.box, event.player, currency, event.stake, [hand], is_behind=True)
        self._behind[key] = bet
        insort(box.behind, bet, key=_PLAYER)

    def _not_understood(self, event: events.NotUnderstood) -> None:
        subject: RoundRecord | BoxRecord = self.boxes[event.box] if event.box else self.record
        if event.behind:
            subject = self._behind[event.box, event.behind]
        subject.unknown += (Unknown(event.what, event.word),)

    def _side_bet_placed(self, event: events.SideBetPlaced) -> None:
        box, bet = self.bettor(event), SideBetRecord(event.stake, name=event.name)
        if event.bet == "other":
            box.other_bets.append(bet)
        else:
            _require(getattr(box, event.bet) is None)
            setattr(box, event.bet, bet)

    def _insurance_declined(self, event: events.InsuranceDeclined) -> None:
        self.boxes[event.box].insurance_declined = True

    def _stake_changed(self, event: events.StakeChanged) -> None:
        _hand_of(self.bettor(event), event.hand).stake += event.amount

    def _stakes_derived(self, event: events.StakesDerived) -> None:
        self.boxes[event.box].stakes_derived = True

    def _card_dealt(self, event: events.CardDealt) -> None:
        to = event.to
        if to == "hand":
            if event.hand < 1:
                raise LookupError
            self.boxes[event.box].hands[event.hand - 1].cards.append(event.card)
        elif to == "draw":
            if len(self.record.dealer) < 2:
                raise LookupError
            self.record.dealer.append(event.card)
        else:
            place = self._up_card if to == "up" else self._hole_card
            if place:
                raise LookupError
            place.append(event.card)
            if self._up_card:  # A hole card on its own must not pass for the up card.
                self.record.dealer = self._up_card + self._hole_card

    def _decision_made(self, event: events.DecisionMade) -> None:
        hand = _hand_of(self.boxes[event.box], event.hand)
        if hand.decisions is None:
            hand.decisions = []
        hand.decisions.append(Decision(event.action, event.at, event.by))

    def _decisions_omitted(self, event: events.DecisionsOmitted) -> None:
        hand = self.hand(event.box, event.hand)
        _require(not hand.decisions)
        hand.decisions = None

    def _hand_split(self, event: events.HandSplit) -> None:
        hands = self.boxes[event.box].hands
        _require(event.new_hand == len(hands) + 1)
        cards = [self.hand(event.box, event.from_hand).cards.pop(1)] if event.from_hand else []
        hands.append(HandRecord(cards, [], 0))
        for bet in self.boxes[event.box].behind:
            bet.hands.append(HandRecord([], [], 0))

    def _bet_settled(self, event: events.BetSettled) -> None:
        box = self.bettor(event)
        bet: BoxRecord | HandRecord | SideBetRecord | None
        if event.bet == "other":
            bet = box.other_bets[event.number - 1] if event.number else None
        elif event.bet != "main":
            bet = getattr(box, event.bet)
            _require(event.bet == "pairs" or not box.paid_includes_insurance)
        elif event.hand:
            bet = _hand_of(box, event.hand) if box.paid is None else None
        else:
            bet = box
            _require(all(hand.paid is None for hand in box.hands))
            if event.with_insurance:
                _require(box.insurance is not None and box.insurance.paid is None)
                box.paid_includes_insurance = True
        if bet is None or bet.paid is not None:
            raise LookupError
        bet.paid = event.paid

    def _round_closed(self, _: events.RoundClosed) -> None:
        if not self.boxes:
            raise LookupError
        self.record.status = "settled"
        self._handlers = _AT_ANY_TIME

    def _round_voided(self, event: events.RoundVoided) -> None:
        self.record.status, self.record.reason = "void", events.sealed_reason(event)
        self.record.dealer_looked = event.dealer_looked
        self._handlers = _AT_ANY_TIME

    def _round_continued(self, event: events.RoundContinued) -> None:
        self.record.time = self.record.time or event.played_at

    def _part_recorded(self, event: events.PartRecorded) -> None:
        _require(not self.boxes)  # `domain.rounds.parts` joins several parts.
        self.record.is_partial = not event.is_whole

    def _ignore(self, _: events.Event) -> None:
        pass


def _hand_of(box: BoxRecord, number: int) -> HandRecord:
    if number < 1:
        raise LookupError
    return box.hands[number - 1]


def _require(fits: bool) -> None:
    if not fits:
        raise LookupError


_BOX_NUMBER = attrgetter("number")
_PLAYER = attrgetter("player")
_AT_ANY_TIME: _Handlers = dict.fromkeys(
    (events.RoundContested, events.VersionAccepted, events.VersionReplaced), RecordBuilder._ignore
)
_WHILE_OPEN: _Handlers = {
    events.RoundSeeded: RecordBuilder._round_seeded,
    events.RoundTagged: RecordBuilder._round_tagged,
    events.BetPlaced: RecordBuilder._bet_placed,
    events.SideBetPlaced: RecordBuilder._side_bet_placed,
    events.InsuranceDeclined: RecordBuilder._insurance_declined,
    events.StakeChanged: RecordBuilder._stake_changed,
    events.StakesDerived: RecordBuilder._stakes_derived,
    events.CardDealt: RecordBuilder._card_dealt,
    events.DecisionMade: RecordBuilder._decision_made,
    events.DecisionsOmitted: RecordBuilder._decisions_omitted,
    events.HandSplit: RecordBuilder._hand_split,
    events.BetSettled: RecordBuilder._bet_settled,
    events.BoxDealtIn: RecordBuilder._box_dealt_in,
    events.BetPlacedBehind: RecordBuilder._bet_placed_behind,
    events.SideBetPlacedBehind: RecordBuilder._side_bet_placed,
    events.StakeChangedBehind: RecordBuilder._stake_changed,
    events.BetSettledBehind: RecordBuilder._bet_settled,
    events.NotUnderstood: RecordBuilder._not_understood,
    events.PartRecorded: RecordBuilder._part_recorded,
    events.RoundClosed: RecordBuilder._round_closed,
    events.RoundVoided: RecordBuilder._round_voided,
    events.ErasableVoid: RecordBuilder._round_voided,
    events.DealerLooked: RecordBuilder._ignore,
    events.RoundContinued: RecordBuilder._round_continued,
    **_AT_ANY_TIME,
}

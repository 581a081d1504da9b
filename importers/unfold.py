"""From a record to events, in the order in which a table would have made them.

`fold` gives the same record back, however wrongly the round was played.
"""

from collections.abc import Iterator

from domain import events as e
from domain.record import BoxRecord, HandRecord, RoundRecord
from domain.rules import Ruleset


def unfold(record: RoundRecord, rules: Ruleset) -> list[e.Event]:
    """Every event of the round after its opening."""
    events: list[e.Event] = []
    for box in record.boxes:
        events.append(e.BetPlaced(box.number, box.player, *box.currency, box.bet))
        if box.pairs:
            events.append(e.SideBetPlaced(box.number, "pairs", box.pairs.stake))
        for bet in box.other_bets:
            events.append(e.SideBetPlaced(box.number, "other", bet.stake, bet.name))
    events += _deal(record)
    for box in record.boxes:
        if box.pairs and box.pairs.paid is not None:
            events.append(e.BetSettled(box.number, "pairs", box.pairs.paid))
    for box in record.boxes:
        if aside := _set_aside(box, rules):
            events.append(e.StakeChanged(box.number, 1, -aside))
        if box.insurance:
            events.append(e.SideBetPlaced(box.number, "insurance", box.insurance.stake))
        if box.insurance_declined:
            events.append(e.InsuranceDeclined(box.number))
    for box in record.boxes:
        _Hands(box, box.bet - _set_aside(box, rules), events).play()
    events += [e.CardDealt(card, "draw") for card in record.dealer[2:]]
    for box in record.boxes:
        events += _settlements(box)
    if record.status == "settled":
        events.append(e.RoundClosed())
    elif record.status == "void":
        events.append(e.RoundVoided(record.reason or ""))
    return events


def _was_split(box: BoxRecord) -> bool:
    """Hand 2 can only have come from hand 1, whether or not a decision says so."""
    return len(box.hands) > 1 and bool(box.hands[0].cards and box.hands[1].cards)


def _dealt(box: BoxRecord) -> list[str]:
    return box.first_two_cards if _was_split(box) else box.hands[0].cards[:2]


def _deal(record: RoundRecord) -> Iterator[e.Event]:
    dealt = [(box.number, _dealt(box)) for box in record.boxes]
    yield from (e.CardDealt(cards[0], "hand", box, 1) for box, cards in dealt if cards)
    if len(record.dealer) > 1:
        yield e.CardDealt(record.dealer[1], "hole")
    yield from (e.CardDealt(cards[1], "hand", box, 1) for box, cards in dealt if cards[1:])
    if record.dealer:
        yield e.CardDealt(record.dealer[0], "up")


def _set_aside(box: BoxRecord, rules: Ruleset) -> int:
    """What insurance took out of the bet, where hand 1's stake shows that it did."""
    if not box.insurance or rules.insurance != "from-bet":
        return 0
    hand, rest = box.hands[0], box.bet - box.insurance.stake
    return box.insurance.stake if hand.stake == (2 * rest if _doubled(hand) else rest) else 0


def _doubled(hand: HandRecord) -> bool:
    return any(decision.action == "double" for decision in hand.decisions or ())


class _Hands:
    """Plays a box's hands out in number order, keeping track of what each already holds."""

    def __init__(self, box: BoxRecord, bet_in_play: int, events: list[e.Event]) -> None:
        self._box = box
        self._events = events
        self._bet = bet_in_play
        self._stakes = [bet_in_play]
        # How many of its final cards each hand holds.
        self._held = [1 if _was_split(box) else len(_dealt(box))]

    def play(self) -> None:
        for number, hand in enumerate(self._box.hands, 1):
            if number > len(self._held):
                self._open(from_hand=None)
            self._play(number, hand)

    def _play(self, number: int, hand: HandRecord) -> None:
        decisions = hand.decisions or []
        if hand.decisions is None:
            self._events.append(e.DecisionsOmitted(self._box.number, number))
        split_is_logged = bool(decisions) and decisions[0].action == "split"
        if number == 1 and _was_split(self._box) and not split_is_logged:
            self._open(from_hand=1)
        for decision in decisions:
            splits = decision.action == "split" and self._can_split(number)
            if not splits:
                self._deal_up_to(number, 2)
            elif len(self._held) > 1:
                # A later pair: the card that made it ended up as the first of the next hand.
                self._deal_up_to(number, 1)
                self._deal(number, self._box.hands[len(self._held)].cards[0])
            self._events.append(
                e.DecisionMade(self._box.number, number, decision.action, decision.at, decision.by)
            )
            if splits:
                self._open(from_hand=number)
            elif decision.action == "double":
                self._stake(number, hand.stake)
            if decision.action in ("hit", "double"):
                self._deal_up_to(number, self._held[number - 1] + 1)
        self._stake(number, hand.stake)
        self._deal_up_to(number, len(hand.cards))

    def _can_split(self, number: int) -> bool:
        hands, opened = self._box.hands, len(self._held)
        if opened == 1:
            return _was_split(self._box)
        if opened == len(hands) or self._held[number - 1] > 1:
            return False
        return bool(hands[number - 1].cards and hands[opened].cards)

    def _open(self, from_hand: int | None) -> None:
        self._held.append(1 if from_hand else 0)
        self._stakes.append(0)
        number = len(self._held)
        self._events.append(e.HandSplit(self._box.number, number, from_hand))
        hand = self._box.hands[number - 1]
        # What a later double added goes on with the double.
        self._stake(number, max(hand.stake - self._bet, 0) if _doubled(hand) else hand.stake)

    def _stake(self, number: int, stake: int) -> None:
        if change := stake - self._stakes[number - 1]:
            self._events.append(e.StakeChanged(self._box.number, number, change))
            self._stakes[number - 1] = stake

    def _deal_up_to(self, number: int, held: int) -> None:
        for card in self._box.hands[number - 1].cards[self._held[number - 1] : held]:
            self._deal(number, card)
            self._held[number - 1] += 1

    def _deal(self, number: int, card: str) -> None:
        self._events.append(e.CardDealt(card, "hand", self._box.number, number))


def _settlements(box: BoxRecord) -> Iterator[e.Event]:
    if box.insurance and box.insurance.paid is not None:
        yield e.BetSettled(box.number, "insurance", box.insurance.paid)
    for number, hand in enumerate(box.hands, 1):
        if hand.paid is not None:
            yield e.BetSettled(box.number, "main", hand.paid, number)
    if box.paid is not None:
        yield e.BetSettled(box.number, "main", box.paid, with_insurance=box.paid_includes_insurance)
    for number, bet in enumerate(box.other_bets, 1):
        if bet.paid is not None:
            yield e.BetSettled(box.number, "other", bet.paid, number=number)

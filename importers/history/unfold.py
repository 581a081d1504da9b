"""From a record to events, in the order in which a table would have made them.

`fold` gives the same record back, however wrongly the round was played.
"""

from collections.abc import Iterator

from domain import events as e
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord
from domain.rules import Ruleset

Pair = tuple[BoxRecord, BoxRecord]  # A box as the record has it, and as far as it was known.


def unfold(record: RoundRecord, rules: Ruleset, since: RoundRecord | None = None) -> list[e.Event]:
    """Every event after the round's opening, or only those that `since` does not have yet.

    Whether `since` really is an earlier part of the record is for the caller to check.
    """
    known = {box.number: box for box in since.boxes} if since else {}
    dealer_had = len(since.dealer) if since else 0
    boxes = [(box, known.get(box.number) or _just_opened(box)) for box in record.boxes]
    events: list[e.Event] = [record.seeds] if record.seeds and not (since and since.seeds) else []
    for box, had in boxes:
        if box.number not in known:
            events.append(e.BetPlaced(box.number, box.player, *box.currency, box.bet))
        if box.stakes_derived and not had.stakes_derived:
            events.append(e.StakesDerived(box.number))
        if box.pairs and not had.pairs:
            events.append(e.SideBetPlaced(box.number, "pairs", box.pairs.stake))
        for bet in box.other_bets[len(had.other_bets) :]:
            events.append(e.SideBetPlaced(box.number, "other", bet.stake, bet.name))
    events += _deal(boxes, record.dealer, dealer_had)
    for box, had in boxes:
        if box.pairs and box.pairs.paid is not None and box.pairs != had.pairs:
            events.append(e.BetSettled(box.number, "pairs", box.pairs.paid))
    hands = [_Hands(box, had, rules, events) for box, had in boxes]
    for box_hands in hands:
        box_hands.insure()
    for box_hands in hands:
        box_hands.play()
    events += [e.CardDealt(card, "draw") for card in record.dealer[max(dealer_had, 2) :]]
    for box, had in boxes:
        settled = list(_settlements(had))
        events += [event for event in _settlements(box) if event not in settled]
    if record.status == "settled":
        events.append(e.RoundClosed())
    elif record.status == "void":
        events.append(e.RoundVoided(record.reason or "", dealer_looked=record.dealer_looked))
    return events


def _just_opened(box: BoxRecord) -> BoxRecord:
    return BoxRecord(box.number, box.player, box.currency, box.bet, [HandRecord([], [], box.bet)])


def _dealt(box: BoxRecord) -> list[str]:
    """Hand 2 can only have come from hand 1, whether or not a decision says so."""
    was_split = len(box.hands) > 1 and box.hands[0].cards and box.hands[1].cards
    return box.first_two_cards if was_split else box.hands[0].cards[:2]


def _deal(boxes: list[Pair], dealer: list[str], dealer_had: int) -> Iterator[e.Event]:
    dealt = [(box.number, _dealt(box), len(_dealt(had))) for box, had in boxes]
    dealers: tuple[tuple[e.Place, int], ...] = ("hole", 1), ("up", 0)
    for index, (place, dealers_index) in enumerate(dealers):
        for box, cards, had in dealt:
            if had <= index < len(cards):
                yield e.CardDealt(cards[index], "hand", box, 1)
        if dealer_had <= dealers_index < len(dealer):
            yield e.CardDealt(dealer[dealers_index], place)


def _set_aside(box: BoxRecord, rules: Ruleset) -> int:
    """What insurance took out of the bet, where hand 1's stake shows that it did."""
    if not box.insurance or rules.insurance != "from-bet":
        return 0
    hand, rest = box.hands[0], box.bet - box.insurance.stake
    return box.insurance.stake if hand.stake == (2 * rest if _doubled(hand) else rest) else 0


def _doubled(hand: HandRecord) -> bool:
    return any(decision.action == "double" for decision in hand.decisions or ())


class _Hands:
    """Plays a box's hands out in number order, from where they are known to stand."""

    def __init__(
        self, box: BoxRecord, had: BoxRecord, rules: Ruleset, events: list[e.Event]
    ) -> None:
        self._box = box
        self._had = had
        self._rules = rules
        self._aside = _set_aside(box, rules)
        self._events = events
        self._splits = 0  # Decisions to split so far. The first opens hand 2, and so on.
        self._stakes = [hand.stake for hand in had.hands]
        self._held = [list(hand.cards) for hand in had.hands]
        if len(had.hands) == 1 and len(self._held[0]) < 2:
            self._held[0] = list(_dealt(box))

    def insure(self) -> None:
        box, had = self._box, self._had
        if box.insurance and not had.insurance:
            self._stake(1, self._stakes[0] - self._aside)
            self._events.append(e.SideBetPlaced(box.number, "insurance", box.insurance.stake))
        if box.insurance_declined and not had.insurance_declined:
            self._events.append(e.InsuranceDeclined(box.number))

    def play(self) -> None:
        for number, hand in enumerate(self._box.hands, 1):
            if number > len(self._held):
                self._open(from_hand=None)
            self._play(number, hand)

    def _play(self, number: int, hand: HandRecord) -> None:
        had = self._had.hands[number - 1].decisions if number <= len(self._had.hands) else []
        decisions = hand.decisions or []
        if hand.decisions is None and had is not None:
            self._events.append(e.DecisionsOmitted(self._box.number, number))
        if not decisions or decisions[0].action != "split":
            self._split_unlogged(number, hand)
        held = 2
        for index, decision in enumerate(decisions):
            action = decision.action
            self._splits += action == "split"
            splits = action == "split" and self._make_pair(number)
            if action != "split":
                self._deal_up_to(number, held)
            if index >= len(had or ()):
                made = e.DecisionMade(self._box.number, number, action, decision.at, decision.by)
                self._events.append(made)
            if splits:
                self._open(from_hand=number)
            elif action == "double":
                self._stake(number, hand.stake)
            if action in ("hit", "double"):
                held += 1
                self._deal_up_to(number, held)
        self._stake(number, hand.stake)
        self._deal_up_to(number, len(hand.cards))

    def _next_hands_card(self) -> list[str]:
        unopened = self._box.hands[len(self._held) :]
        return unopened[0].cards[:1] if unopened else []

    def _split_unlogged(self, number: int, hand: HandRecord) -> None:
        """The hand holds the card that the next hand ended up with."""
        if len(self._held) >= len(self._box.hands):
            return
        held = self._held[number - 1]
        is_own = held == hand.cards[:2] and len(self._held) > 1
        if len(held) == 2 and held[1:] == self._next_hands_card() and not is_own:
            self._open(from_hand=number)

    def _make_pair(self, number: int) -> bool:
        """Give the hand the card that its split parts with. False if there is no split to make."""
        card, held = self._next_hands_card(), self._held[number - 1]
        if self._splits < len(self._held) or not card or not self._box.hands[number - 1].cards:
            return False
        self._deal_up_to(number, 1)
        if len(held) == 1:
            self._deal(number, card[0])
        return held[1:] == card

    def _open(self, from_hand: int | None) -> None:
        self._held.append([self._held[from_hand - 1].pop()] if from_hand else [])
        self._stakes.append(0)
        number = len(self._held)
        self._events.append(e.HandSplit(self._box.number, number, from_hand))
        hand, bet = self._box.hands[number - 1], self._box.bet - self._aside
        # What a later double added goes on with the double.
        stake = hand.stake
        if _doubled(hand):
            is_for_less = self._rules.double_for_less and not self._rules.free_split
            stake = min(stake, bet) if is_for_less else max(stake - bet, 0)
        self._stake(number, stake)

    def _stake(self, number: int, stake: int) -> None:
        if change := stake - self._stakes[number - 1]:
            self._events.append(e.StakeChanged(self._box.number, number, change))
            self._stakes[number - 1] = stake

    def _deal_up_to(self, number: int, held: int) -> None:
        if (has := len(self._held[number - 1])) < held:
            for card in self._box.hands[number - 1].cards[has:held]:
                self._deal(number, card)

    def _deal(self, number: int, card: str) -> None:
        self._held[number - 1].append(card)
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

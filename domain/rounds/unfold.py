"""Turn a round's record into events, in the order in which a table would have made them.

`fold` gives the same record back, however wrongly the round was played.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import asdict

from domain.events import (
    MONEY_BEHIND,
    BetPlaced,
    BetSettled,
    BoxDealtIn,
    CardDealt,
    DecisionMade,
    DecisionsOmitted,
    Event,
    HandSplit,
    InsuranceDeclined,
    NotUnderstood,
    Place,
    RoundClosed,
    RoundTagged,
    RoundVoided,
    SideBetPlaced,
    StakeChanged,
    StakesDerived,
)
from domain.rounds.free_bets import is_split_with_a_free_bet
from domain.rounds.record import BoxRecord, HandRecord, RoundRecord, Unknown
from domain.rules import Ruleset
from domain.tags import tags_from

# A box as the record has it, and as the events that are already stored left it.
_BoxAndBefore = tuple[BoxRecord, BoxRecord]
_TWINS: dict[object, Callable[..., Event]] = {twin.__base__: twin for twin in MONEY_BEHIND}
# In the order dealt, each with its index in a record's `dealer`.
_DEALERS_OPENING_CARDS: tuple[tuple[Place, int], ...] = ("hole", 1), ("up", 0)


def unfold(
    record: RoundRecord, rules: Ruleset | None, since: RoundRecord | None = None
) -> list[Event]:
    """Return every event after the round's opening, or only those that `since` lacks.

    Whether `since` really is an earlier part of the record is for the caller to check. The
    rules only decide at which step a stake is placed.
    """
    known = {box.number: box for box in since.boxes} if since else {}
    dealer_cards_before = len(since.dealer) if since else 0
    boxes = [(box, known.get(box.number) or _just_opened(box)) for box in record.boxes]
    events: list[Event] = [record.seeds] if record.seeds and not (since and since.seeds) else []
    events += _not_understood(record.unknown, since.unknown if since else ())
    for box, before in boxes:
        events += _opening_bets(box, before, is_new=box.number not in known)
        if box.unknown:
            events += _not_understood(box.unknown, before.unknown, box.number)
        for bet, earlier, is_new in _bets_behind(box, before) if box.behind else ():
            events += _as_behind(bet, _opening_bets(bet, earlier, is_new))
            events += _not_understood(bet.unknown, earlier.unknown, box.number, bet.player)
    if record.tags:
        events += _new_tags(record, since.tags if since else {})
    events += _opening_deal(boxes, record.dealer, dealer_cards_before)
    for box, before in boxes:
        if box.pairs and box.pairs.paid is not None and box.pairs != before.pairs:
            events.append(BetSettled(box.number, "pairs", box.pairs.paid))

    plays = [_BoxPlay(box, before, rules, events) for box, before in boxes]
    for box_play in plays:
        box_play.insure()
    for box_play in plays:
        box_play.play()
    events += [CardDealt(card, "draw") for card in record.dealer[max(dealer_cards_before, 2) :]]
    for box, before in boxes:
        events += _new_settlements(box, before)
        for bet, earlier, _ in _bets_behind(box, before) if box.behind else ():
            events += _as_behind(bet, _new_settlements(bet, earlier))
    if record.status == "settled":
        events.append(RoundClosed())
    elif record.status == "void":
        events.append(RoundVoided(record.reason or "", dealer_looked=record.dealer_looked))
    return events


def _just_opened(box: BoxRecord) -> BoxRecord:
    """Return the box as it stood when its bet was placed, before anything else."""
    return BoxRecord(box.number, box.player, box.currency, box.bet, [HandRecord([], [], box.bet)])


def _opening_bets(box: BoxRecord, before: BoxRecord, is_new: bool) -> list[Event]:
    events: list[Event] = []
    if is_new and box.player:
        code, digits = box.currency
        events.append(BetPlaced(box.number, box.player, code, digits, box.bet))
    elif is_new:
        events.append(BoxDealtIn(box.number))
    if box.stakes_derived and not before.stakes_derived:
        events.append(StakesDerived(box.number))
    if box.pairs and not before.pairs:
        events.append(SideBetPlaced(box.number, "pairs", box.pairs.stake))
    for bet in box.other_bets[len(before.other_bets) :]:
        events.append(SideBetPlaced(box.number, "other", bet.stake, bet.name))
    return events


def _new_tags(record: RoundRecord, before: dict[str, str]) -> Iterator[RoundTagged]:
    """Yield the tags of the players who had none before. Most rounds need name no player."""
    grouped = record.players_by_tags()
    for text, players in grouped.items():
        if text and (new := tuple(player for player in players if player not in before)):
            yield RoundTagged(tags_from(text), new if len(grouped) > 1 else ())


def _not_understood(
    words: Sequence[Unknown], before: Sequence[Unknown], box: int = 0, behind: str | None = None
) -> list[Event]:
    return [NotUnderstood(what, word, box, behind) for what, word in words[len(before) :]]


def _bets_behind(box: BoxRecord, before: BoxRecord) -> Iterator[tuple[BoxRecord, BoxRecord, bool]]:
    """Yield each bet behind the box, that bet as it was before, and whether it is new."""
    known = {bet.player: bet for bet in before.behind}
    for bet in box.behind:
        yield bet, known.get(bet.player) or _just_opened(bet), bet.player not in known


def _as_behind(bet: BoxRecord, events: Iterable[Event]) -> list[Event]:
    """Turn events about a box's money into their twins, about this bet behind it."""
    return [_TWINS[type(event)](**asdict(event) | {"player": bet.player}) for event in events]


def _opening_cards(box: BoxRecord) -> list[str]:
    """Return the box's first two cards, before any split.

    Hand 2 can only have come from hand 1, whether or not a decision says so.
    """
    was_split = len(box.hands) > 1 and box.hands[0].cards and box.hands[1].cards
    return box.first_two_cards if was_split else box.hands[0].cards[:2]


def _opening_deal(
    boxes: list[_BoxAndBefore], dealer: list[str], dealer_cards_before: int
) -> Iterator[Event]:
    """Yield the opening deal: a card to each box, the hole card, a second each, the up card."""
    dealt = [
        (box.number, _opening_cards(box), len(_opening_cards(before))) for box, before in boxes
    ]
    for index, (place, dealers_index) in enumerate(_DEALERS_OPENING_CARDS):
        for box, cards, cards_before in dealt:
            if cards_before <= index < len(cards):
                yield CardDealt(cards[index], "hand", box, 1)
        if dealer_cards_before <= dealers_index < len(dealer):
            yield CardDealt(dealer[dealers_index], place)


def _insurance_from_bet(box: BoxRecord, rules: Ruleset | None) -> int:
    """Return what insurance took out of the bet, if hand 1's stake shows that it did."""
    if not (box.insurance and rules) or rules.insurance != "from-bet":
        return 0
    hand, rest = box.hands[0], box.bet - box.insurance.stake
    return box.insurance.stake if hand.stake == (2 * rest if hand.chose("double") else rest) else 0


class _BoxPlay:
    """Appends the events of a box's hands in number order, from where earlier events left them."""

    def __init__(
        self, box: BoxRecord, before: BoxRecord, rules: Ruleset | None, events: list[Event]
    ) -> None:
        self._box = box
        self._before = before
        self._rules = rules
        self._insured_from_bet = _insurance_from_bet(box, rules)
        self._events = events
        self._splits = 0  # Decisions to split so far. The first opens hand 2, and so on.
        self._stakes = [hand.stake for hand in before.hands]
        self._cards = [list(hand.cards) for hand in before.hands]  # Of each hand, so far.
        if len(before.hands) == 1 and len(self._cards[0]) < 2:
            self._cards[0] = list(_opening_cards(box))

    def insure(self) -> None:
        box, before = self._box, self._before
        if box.insurance and not before.insurance:
            self._set_stake(1, self._stakes[0] - self._insured_from_bet)
            self._events.append(SideBetPlaced(box.number, "insurance", box.insurance.stake))
        if box.insurance_declined and not before.insurance_declined:
            self._events.append(InsuranceDeclined(box.number))
        for bet, earlier, _ in _bets_behind(box, before) if box.behind else ():
            if bet.insurance and not earlier.insurance:
                insured = SideBetPlaced(box.number, "insurance", bet.insurance.stake)
                self._events += _as_behind(bet, [insured])

    def play(self) -> None:
        for number, hand in enumerate(self._box.hands, 1):
            if number > len(self._cards):
                self._open_hand(from_hand=None)
            self._play_hand(number, hand)
        for bet, earlier, _ in _bets_behind(self._box, self._before) if self._box.behind else ():
            self._events += _as_behind(bet, _stake_changes(bet, earlier))

    def _play_hand(self, number: int, hand: HandRecord) -> None:
        hands_before = self._before.hands
        made_before = hands_before[number - 1].decisions if number <= len(hands_before) else []
        decisions = hand.decisions or []
        if hand.decisions is None and made_before is not None:
            self._events.append(DecisionsOmitted(self._box.number, number))
        if not decisions or decisions[0].action != "split":
            self._split_unlogged(number, hand)
        card_count = 2
        for index, decision in enumerate(decisions):
            action = decision.action
            self._splits += action == "split"
            splits = action == "split" and self._make_pair(number)
            if action != "split":
                self._deal_up_to(number, card_count)
            if index >= len(made_before or ()):
                made = DecisionMade(self._box.number, number, action, decision.at, decision.by)
                self._events.append(made)
            if splits:
                self._open_hand(from_hand=number)
            elif action == "double":
                self._set_stake(number, hand.stake)
            if action in ("hit", "double"):
                card_count += 1
                self._deal_up_to(number, card_count)
        self._set_stake(number, hand.stake)
        self._deal_up_to(number, len(hand.cards))

    def _next_hands_card(self) -> list[str]:
        """Return the first card of the next hand to be opened, in a list that may be empty."""
        unopened = self._box.hands[len(self._cards) :]
        return unopened[0].cards[:1] if unopened else []

    def _split_unlogged(self, number: int, hand: HandRecord) -> None:
        """Split without a decision, if the hand's second card is the next hand's first."""
        if len(self._cards) >= len(self._box.hands):
            return
        cards = self._cards[number - 1]
        keeps_both = cards == hand.cards[:2] and len(self._cards) > 1
        if len(cards) == 2 and cards[1:] == self._next_hands_card() and not keeps_both:
            self._open_hand(from_hand=number)

    def _make_pair(self, number: int) -> bool:
        """Deal the hand the card that it will split off. Return False if it cannot be split."""
        card, cards = self._next_hands_card(), self._cards[number - 1]
        if self._splits < len(self._cards) or not card or not self._box.hands[number - 1].cards:
            return False
        self._deal_up_to(number, 1)
        if len(cards) == 1:
            self._deal(number, card[0])
        return cards[1:] == card

    def _open_hand(self, from_hand: int | None) -> None:
        """Open the next hand with its stake, and with the last card of `from_hand` if given."""
        self._cards.append([self._cards[from_hand - 1].pop()] if from_hand else [])
        self._stakes.append(0)
        number = len(self._cards)
        self._events.append(HandSplit(self._box.number, number, from_hand))
        hand, bet = self._box.hands[number - 1], self._box.bet - self._insured_from_bet
        # The part of the stake that a later double added is placed with that double.
        stake = hand.stake
        if hand.chose("double"):
            stake = min(stake, bet) if self._split_costs_the_bet() else max(stake - bet, 0)
        self._set_stake(number, stake)

    def _split_costs_the_bet(self) -> bool:
        """Whether a doubled split hand began with one bet, since its double may have cost less."""
        rules = self._rules
        if rules is None or rules.free_split or is_split_with_a_free_bet(rules, self._box):
            return False
        return rules.double_for_less or rules.free_bets is not None

    def _set_stake(self, number: int, stake: int) -> None:
        if change := stake - self._stakes[number - 1]:
            self._events.append(StakeChanged(self._box.number, number, change))
            self._stakes[number - 1] = stake

    def _deal_up_to(self, number: int, card_count: int) -> None:
        if (dealt := len(self._cards[number - 1])) < card_count:
            for card in self._box.hands[number - 1].cards[dealt:card_count]:
                self._deal(number, card)

    def _deal(self, number: int, card: str) -> None:
        self._cards[number - 1].append(card)
        self._events.append(CardDealt(card, "hand", self._box.number, number))


def _stake_changes(bet: BoxRecord, before: BoxRecord) -> Iterator[Event]:
    """Yield what a bet behind added to each hand, in following the box's doubles and splits."""
    stakes_before = dict(enumerate((hand.stake for hand in before.hands), 1))
    for number, hand in enumerate(bet.hands, 1):
        if change := hand.stake - stakes_before.get(number, 0):
            yield StakeChanged(bet.number, number, change)


def _new_settlements(box: BoxRecord, before: BoxRecord) -> list[Event]:
    events, settled = _settlements(box), _settlements(before)
    return [event for event in events if event not in settled] if settled else events


def _settlements(box: BoxRecord) -> list[Event]:
    events: list[Event] = []
    if box.insurance and box.insurance.paid is not None:
        events.append(BetSettled(box.number, "insurance", box.insurance.paid))
    for number, hand in enumerate(box.hands, 1):
        if hand.paid is not None:
            events.append(BetSettled(box.number, "main", hand.paid, number))
    if box.paid is not None:
        with_insurance = box.paid_includes_insurance
        events.append(BetSettled(box.number, "main", box.paid, with_insurance=with_insurance))
    for number, bet in enumerate(box.other_bets, 1):
        if bet.paid is not None:
            events.append(BetSettled(box.number, "other", bet.paid, number=number))
    return events

"""Read the cards and decisions of the dealer, a seat, or a player of a shared hand.

Nothing here raises. What does not fit the known or guessed form is returned as an unknown word.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from marshmallow import ValidationError

from domain.cards import Card
from domain.events import UnknownKind
from domain.rounds.record import Unknown
from domain.scoring import VALUE, count, is_two_card_21
from importers.history.fast_load import Data
from importers.history.schema import MAX_CARDS, MAX_HANDS
from importers.parsing import fields
from importers.parsing.play import read_card
from importers.parsing.times import TimeReader
from importers.suppliers.evolution.schema import as_object, as_word

_DECISIONS: dict[str, Data] = {
    "Hit": {"action": "hit"},
    "Stand": {"action": "stand"},
    "AutoStand": {"action": "stand", "by": "system"},
    "EarlyCashOut": {"action": "cash-out"},
    "DoubleDown": {"action": "double"},  # A guess, as is the next.
    "Split": {"action": "split"},
}
# The outcomes that say no more than the cards do.
_PLAIN_OUTCOMES = ("win", "won", "lose", "lost", "loss", "bust", "push", "tie", "blackjack")
_CARDS = fields.Items(read_card, MAX_CARDS)
_CARD = re.compile("[2-9TJQKA][CDHS]")
_TIMES = TimeReader(order=None, zone=None, note=lambda _: None)


@dataclass
class Play:
    """The hands of one box as round history, without their money."""

    hands: list[Data] = field(default_factory=list)
    unknown: set[Unknown] = field(default_factory=set)
    was_insured: bool = False  # By someone, who may be behind the seat.

    @classmethod
    def without_cards(cls, what: UnknownKind, word: str) -> "Play":
        return cls([{"cards": [], "actions": None}], {Unknown(what, word)})

    def hands_that_chose(self, action: str) -> list[int]:
        """Return the index of a hand for each time that it took the action."""
        return [
            index
            for index, hand in enumerate(self.hands)
            for each in _actions(hand)
            if each == action
        ]

    @property
    def is_blackjack(self) -> bool:
        return len(self.hands) == 1 and is_two_card_21(self.hands[0]["cards"])


def read_dealer(result: Data, key: str, unknown: set[Unknown]) -> list[Card]:
    """Return the dealer's cards, and add to `unknown` whatever casts doubt on them."""
    if not isinstance(dealer := result.get(key), dict):
        unknown.add(Unknown("form", f"no {key}"))
        return []
    cards = _read_cards(dealer, unknown)
    if dealer.get("isBlackjack") not in (None, is_two_card_21(cards)):
        unknown.add(Unknown("form", "isBlackjack"))
    return cards


def read_seat(seat: Any) -> Play:
    """Read one of `result.seats`. A split's second hand is guessed to be its `splitHand`."""
    seat = as_object(seat)
    if isinstance(second := seat.get("splitHand"), dict) and second:
        play = _read_hands([seat | {"splitHand": None}, second], "splitHand")
    else:
        play = _read_hands([seat], "Split")
        if second:
            play.unknown.add(Unknown("form", "splitHand"))
    play.was_insured = bool(seat.get("insuranceOutcome"))
    return play


def read_shared_hands(hands: Any, dealt: Any) -> Play:
    """Read a participant's `hands`, which should take their cards from the row that was `dealt`."""
    hands = as_object(hands)
    if not 0 < len(hands) <= MAX_HANDS:
        return Play.without_cards("form", "no hands")
    names = sorted(hands)
    play = _read_hands([as_object(hands[name]) for name in names], as_word(names[-1]))
    cards = [hand["cards"] for hand in play.hands]
    row = [card for each in cards for card in each[:1]]
    row += [card for each in cards for card in each[1:]]
    if not isinstance(dealt, list) or dealt[: len(row)] != row:
        play.unknown.add(Unknown("form", "dealtToPlayer"))
    return play


def _read_hands(hands: list[Data], word_for_a_split: str) -> Play:
    play = Play()
    for hand in hands:
        cards, actions = _read_cards(hand, play.unknown), _read_decisions(hand, play.unknown)
        play.hands.append({"cards": cards, "actions": actions})
        play.unknown.update(_doubts_about_decisions(play.hands[-1]))
        if not _is_explained(hand.get("outcome"), _actions(play.hands[-1])):
            play.unknown.add(Unknown("status", as_word(hand["outcome"])))
    # Doubles and splits have not been seen, so an odd one may be our mistake and not the dealer's.
    if len(hands) > 1 or play.hands_that_chose("split"):
        if not _is_a_plain_split(play):
            play.unknown.add(Unknown("form", word_for_a_split))
    elif play.hands_that_chose("double") and not _has_the_cards_it_asked_for(play.hands[0]):
        play.unknown.add(Unknown("form", "DoubleDown"))
    return play


def _read_cards(hand: Data, unknown: set[Unknown]) -> list[Card]:
    if hand.get("bonusCards"):
        unknown.add(Unknown("form", "bonusCards"))
    for key, value in hand.items():
        if key != "cards" and _holds_cards(value):
            unknown.add(Unknown("form", as_word(key)))
    try:
        cards: list[Card] = _CARDS.read(hand.get("cards"))
    except (ValueError, ValidationError):
        cards = []
    if not cards:
        unknown.add(Unknown("form", "cards"))
    elif hand.get("score") is not None:
        total, is_soft = count(cards)
        if str(hand["score"]).removesuffix(".0") not in (str(total), str(total - 10 * is_soft)):
            unknown.add(Unknown("form", f"score {as_word(hand['score'])}"))
    return cards


def _holds_cards(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_holds_cards, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and _CARD.fullmatch(value) is not None


def _read_decisions(hand: Data, unknown: set[Unknown]) -> list[Data] | None:
    """Return the hand's actions, or None if they are left out or not all understood."""
    if (decisions := hand.get("decisions")) is None:
        return None
    if not isinstance(decisions, list) or len(decisions) > MAX_CARDS:
        unknown.add(Unknown("form", "decisions"))
        return None
    words = [as_word(each.get("type") if isinstance(each, dict) else each) for each in decisions]
    if strange := {Unknown("decision", word) for word in words if word not in _DECISIONS}:
        unknown |= strange
        return None
    actions: list[Data] = []
    for word, decision in zip(words, decisions, strict=True):
        # The table may close a hand that has already stood.
        if word != "AutoStand" or not actions or actions[-1]["action"] != "stand":
            actions.append(_DECISIONS[word] | {"at": _time(as_object(decision).get("recordedAt"))})
    return actions


def _time(value: object) -> object:
    """Return a decision's time if it can be read. No verdict rests on it."""
    try:
        _TIMES.read(value)
    except (ValueError, ValidationError):
        return None
    return value


def _actions(hand: Data) -> list[str]:
    return [decision["action"] for decision in hand["actions"] or ()]


def _doubts_about_decisions(hand: Data) -> Iterator[Unknown]:
    """Yield what may be Evolution's way of listing decisions, and not an illegal move."""
    actions = _actions(hand)
    if hand["actions"] == [] and len(hand["cards"]) > 2:
        yield Unknown("form", "draws without decisions")
    if "stand" in actions and "cash-out" in actions:
        yield Unknown("decision", "EarlyCashOut with Stand")


def _is_explained(outcome: object, actions: list[str]) -> bool:
    if outcome == "EarlyCashOut":
        return "cash-out" in actions
    return not outcome or as_word(outcome).lower() in _PLAIN_OUTCOMES


def _is_a_plain_split(play: Play) -> bool:
    """Whether a pair was split once, as the first decision, and each hand has its own cards."""
    hands = play.hands
    return (
        len(hands) == 2
        and play.hands_that_chose("split") == [0]
        and _actions(hands[0])[0] == "split"
        and not any("stand" in _actions(hand)[:-1] for hand in hands)
        and all(map(_has_the_cards_it_asked_for, hands))
        and len({VALUE[hand["cards"][0][0]] for hand in hands}) == 1
    )


def _has_the_cards_it_asked_for(hand: Data) -> bool:
    actions = _actions(hand)
    return len(hand["cards"]) == 2 + actions.count("hit") + actions.count("double")

"""What the rules let a hand do at one moment, by the same tests that judge what it did."""

from typing import get_args

from domain.events import Action
from domain.rounds.record import BoxRecord
from domain.scoring import count
from replay.case import Case
from replay.referee.decisions import Play, check_decision, check_split_cards

_AFTER_TWO_CARDS: tuple[Action, ...] = ("hit", "double", "surrender", "even-money")


def choices_open(case: Case, box: BoxRecord, number: int) -> list[Action]:
    """`box` is as it lay at that moment. The player's funds are not looked at."""
    hand = box.hands[number - 1]
    cards = hand.cards
    made: list[Action] = [x.action for x in hand.decisions or () if x.action != "split"]
    if len(cards) < 2:
        return []
    play = Play(number, hand, made, *count(cards), len(box.hands) > 1, False, False, False)
    last = made[-1] if made else None
    legal = [x for x in _AFTER_TWO_CARDS if not check_decision(case, play, x, last, len(cards))]
    firsts = [each.cards[0] for each in box.hands if each.cards]
    may_split = len(cards) == 2 and not made and not case.ended_at_peek
    if may_split and not check_split_cards(case.rules, [*firsts, cards[1]]):
        legal.append("split")
    return [
        action for action in get_args(Action) if action in legal or (legal and action == "stand")
    ]

"""The table at every step of a round. The page holds them all, and shows one step's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from domain import events as e
from domain.cards import BACK
from domain.rounds.fold import Layout, opening_of
from domain.rounds.record import BoxRecord
from domain.scoring import total_in_words
from replay.referee.steps import Step

T = TypeVar("T")


class Hand(NamedTuple):
    cards: tuple[str, ...]
    total: str
    stake: int = 0
    paid: int | None = None


class Bet(NamedTuple):
    name: str
    stake: int | None
    paid: int | None


@dataclass
class Spot(Generic[T]):
    """What lay in one place, from each of these steps until the next of them."""

    changes: list[tuple[int, T]] = field(default_factory=list)

    def put(self, step: int, what: T) -> None:
        if not self.changes or self.changes[-1][1] != what:
            self.changes.append((step, what))


@dataclass
class Box:
    hands: dict[int, Spot[Hand]] = field(default_factory=dict)
    bets: Spot[tuple[Bet, ...]] = field(default_factory=Spot)


@dataclass
class Felt:
    dealer: Spot[Hand] = field(default_factory=Spot)
    boxes: dict[int, Box] = field(default_factory=dict)


def felt_of(events: Sequence[e.Event], steps: Sequence[Step]) -> Felt:
    felt, layout, version = Felt(), Layout(opening_of(events)), 1
    has_hole_card = is_shown = False
    for number, step in enumerate(steps, 1):
        is_shown |= step.shows_hole_card
        for event in events[version : step.event - step.shows_hole_card]:
            layout.add(event)
            version += 1
            has_hole_card |= isinstance(event, e.CardDealt) and event.to == "hole"
        cards = layout.record.dealer
        seen = cards if is_shown else [*cards[:1], *[BACK] * has_hole_card, *cards[2:]]
        is_counted = cards and (is_shown or not cards[2:])
        total = total_in_words(cards if is_shown else cards[:1]) if is_counted else ""
        felt.dealer.put(number, Hand(tuple(seen), total))
        if step.box is not None:
            _lay(felt.boxes.setdefault(step.box, Box()), layout.boxes[step.box], number)
    return felt


def _lay(box: Box, record: BoxRecord, step: int) -> None:
    for number, hand in enumerate(record.hands, 1):
        total = total_in_words(hand.cards, len(record.hands) > 1) if hand.cards else ""
        box.hands.setdefault(number, Spot()).put(
            step, Hand(tuple(hand.cards), total, hand.stake, hand.paid)
        )
    bets = [Bet(bet.name or name.title(), bet.stake, bet.paid) for name, bet in record.extra_bets]
    box.bets.put(step, (*bets, *([] if record.paid is None else [Bet("Box", None, record.paid)])))

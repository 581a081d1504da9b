"""What lay on the table at each step of a round. The replay's page holds it all, and shows one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from domain.cards import BACK
from domain.events import MONEY_BEHIND, CardDealt, Event
from domain.rounds.fold import RecordBuilder, opening_of
from domain.rounds.record import BoxRecord
from domain.scoring import total_in_words
from replay.referee.steps import Step

Content = TypeVar("Content")


class Hand(NamedTuple):
    cards: tuple[str, ...]
    total: str
    stake: int = 0
    paid: int | None = None
    free_bets: int = 0
    is_cashed_out: bool = False


class Bet(NamedTuple):
    name: str
    stake: int | None
    paid: int | None


@dataclass
class Spot(Generic[Content]):
    """One place on the table: each step at which it changed, with what then lay there."""

    changes: list[tuple[int, Content]] = field(default_factory=list)

    def put(self, step: int, content: Content) -> None:
        if not self.changes or self.changes[-1][1] != content:
            self.changes.append((step, content))


@dataclass
class Box:
    hands: dict[int, Spot[Hand]] = field(default_factory=dict)
    bets: Spot[tuple[Bet, ...]] = field(default_factory=Spot)
    behind: dict[str, Spot[Bet]] = field(default_factory=dict)  # By player.
    free_bets: Counter[int] = field(default_factory=Counter)  # By hand.


@dataclass
class Felt:
    dealer: Spot[Hand] = field(default_factory=Spot)
    boxes: dict[int, Box] = field(default_factory=dict)


def felt_of(events: Sequence[Event], steps: Sequence[Step]) -> Felt:
    """Lay out a round step by step. The hole card is face down until the step that shows it.

    A box or a bet behind that has no step is left out.
    """
    felt, builder, version = Felt(), RecordBuilder(opening_of(events)), 1
    has_hole_card = is_shown = False
    for number, step in enumerate(steps, 1):
        is_shown |= step.shows_hole_card
        for event in events[version : step.event - step.shows_hole_card]:
            builder.add(event)
            version += 1
            has_hole_card |= isinstance(event, CardDealt) and event.to == "hole"
        cards = builder.record.dealer
        face_down = [BACK] if has_hole_card else []
        seen = cards if is_shown else cards[:1] + face_down + cards[2:]
        is_counted = cards and (is_shown or not cards[2:])
        total = total_in_words(cards if is_shown else cards[:1]) if is_counted else ""
        felt.dealer.put(number, Hand(tuple(seen), total))
        if step.box is None:
            continue
        box = felt.boxes.setdefault(step.box, Box())
        if isinstance(last := events[step.event - 1], MONEY_BEHIND):
            _lay_out_bet_behind(box, builder.bettor(last), number)
        else:
            box.free_bets[step.hand or 1] += step.adds_a_free_bet
            _lay_out_box(box, builder.boxes[step.box], number)
    return felt


def _lay_out_bet_behind(box: Box, record: BoxRecord, step: int) -> None:
    is_paid = any(bet and bet.paid is not None for bet in (record, record.insurance, *record.hands))
    bet = Bet(record.player, record.staked_in_all, record.paid_in_all if is_paid else None)
    box.behind.setdefault(record.player, Spot()).put(step, bet)


def _lay_out_box(box: Box, record: BoxRecord, step: int) -> None:
    for number, hand in enumerate(record.hands, 1):
        total = total_in_words(hand.cards, len(record.hands) > 1) if hand.cards else ""
        free_bets, is_cashed_out = box.free_bets[number], hand.chose("cash-out")
        box.hands.setdefault(number, Spot()).put(
            step, Hand(tuple(hand.cards), total, hand.stake, hand.paid, free_bets, is_cashed_out)
        )
    bets = [Bet(bet.name or name.title(), bet.stake, bet.paid) for name, bet in record.extra_bets]
    if record.paid is not None:
        bets.append(Bet("Box", None, record.paid))
    box.bets.put(step, tuple(bets))

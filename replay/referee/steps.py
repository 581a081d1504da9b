"""Tell a round step by step, with running totals."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from domain import events as e
from domain.rounds.fold import Layout, fold, opening_of
from domain.rounds.record import BoxRecord
from domain.rules import Ruleset
from domain.scoring import count, total_in_words
from domain.times import format_time
from replay.case import Case
from replay.referee.choices import choices_open

_TO_INSURE = ("insure", "decline")
_DOES = {
    "hit": "hits",
    "stand": "stands",
    "double": "doubles",
    "split": "splits",
    "surrender": "surrenders",
    "even-money": "takes even money",
}


class Step(Struct):
    event: int  # Its version in the round's stream.
    text: str
    box: int | None = None
    hand: int | None = None
    cards: Sequence[str] = ()  # Of the hand or dealer concerned, after this step.
    total: int | None = None
    total_in_words: str = ""
    at: datetime | None = None
    choices: Sequence[str] | None = None  # At a decision, those that the rules left open.
    chosen: str | None = None  # None too where the source left the decisions out.
    by: e.Chooser | None = None
    shows_hole_card: bool = False  # Then it comes just before its event.


def step_json(step: Step) -> dict[str, Any]:
    return {
        "event": step.event,
        "text": step.text,
        "box": step.box,
        "hand": step.hand,
        "cards": list(step.cards),
        "total": step.total,
        "at": format_time(step.at) if step.at else None,
        "choices": None if step.choices is None else list(step.choices),
        "chosen": step.chosen,
        "by": step.by,
    }


def tell(events: Sequence[e.Event], rules: Ruleset) -> list[Step]:
    teller = _Teller(events, Case(fold(events), rules, witnessed=False))
    for version, event in enumerate(events[1:], 2):
        teller.hear(version, event)
    return teller.steps


class _Teller:
    def __init__(self, events: Sequence[e.Event], case: Case) -> None:
        self.steps: list[Step] = []
        self._case = case
        self._layout = Layout(opening_of(events))
        self._version = 1
        self._at: datetime | None = None
        self._is_over = any(isinstance(event, e.RoundClosed | e.RoundVoided) for event in events)
        self._hole_shown = False
        # The hole card is turned over after the players' last move.
        self._last_move = max(
            (version for version, event in enumerate(events, 1) if _is_player_move(event)),
            default=0,
        )

    def hear(self, version: int, event: e.Event) -> None:
        self._version, self._at = version, None
        if version > self._last_move and _follows_the_hole_card(event):
            self._show_hole_card()
        decision = self._decision(event)
        self._layout.add(event)
        self._at = getattr(event, "at", None)
        self._tell(event)
        if decision:
            step = self.steps[-1]
            step.choices, step.chosen, step.by = decision

    def _decision(self, event: e.Event) -> tuple[Sequence[str], str, e.Chooser | None] | None:
        boxes = self._layout.boxes
        if isinstance(event, e.DecisionMade):
            return choices_open(self._case, boxes[event.box], event.hand), event.action, event.by
        match event:
            case e.SideBetPlaced(bet="insurance") | e.InsuranceDeclined():
                choices = () if self._case.why_no_insurance(boxes[event.box]) else _TO_INSURE
                return choices, _TO_INSURE[isinstance(event, e.InsuranceDeclined)], event.by
        return None

    def _tell(self, event: e.Event) -> None:
        match event:
            case e.CardDealt():
                self._card(event)
            case e.BetPlaced() | e.SideBetPlaced() | e.StakeChanged() | e.BetSettled():
                box = self._layout.boxes[event.box]
                self._say(_money_in_words(event, box), event.box, getattr(event, "hand", None))
            case e.DecisionMade(box=box, hand=hand):
                text = f"{self._who(box, hand)} {_DOES[event.action]}{_chooser(event.by)}."
                self._say_of_hand(text, box, hand)
            case e.HandSplit(box=box, new_hand=hand):
                self._say_of_hand(f"Box {box} opens hand {hand}.", box, hand)
            case e.DecisionsOmitted(box=box, hand=hand):
                self._say(f"{self._who(box, hand)}: the source gives no decisions.", box, hand)
            case e.StakesDerived(box=box):
                self._say(f"Box {box}: its stakes are worked out from the rules.", box)
            case e.InsuranceDeclined(box=box):
                self._say(f"Box {box} declines insurance{_chooser(event.by)}.", box)
            case _:
                self._say(_round_in_words(event))

    def _card(self, event: e.CardDealt) -> None:
        dealer = self._layout.record.dealer
        if event.to == "hand":
            text = f"{self._who(event.box, event.hand)} gets {event.card}."
            self._say_of_hand(text, event.box, event.hand)
        elif event.to == "hole":
            self._say("The dealer's hole card is dealt face down.")
        elif event.to == "up":
            self._say(f"The dealer shows {event.card}.", cards=dealer[:1])
        elif self._is_over:
            self._say(f"The dealer draws {event.card}.", cards=dealer)
        else:
            self._say(f"The dealer draws {event.card}.")  # His total would tell the hole card.

    def _show_hole_card(self) -> None:
        dealer = self._layout.record.dealer
        if self._is_over and not self._hole_shown and len(dealer) >= 2:
            self._hole_shown = True
            self._say(f"The dealer's hole card is {dealer[1]}.", cards=dealer)
            self.steps[-1].shows_hole_card = True

    def _who(self, box: int, hand: int) -> str:
        return _hand_name(self._layout.boxes[box], hand).capitalize()

    def _say_of_hand(self, text: str, box: int, hand: int) -> None:
        self._say(text, box, hand, self._layout.hand(box, hand).cards)

    def _say(
        self, text: str, box: int | None = None, hand: int | None = None, cards: Sequence[str] = ()
    ) -> None:
        step = Step(self._version, text, box, hand, tuple(cards), at=self._at)
        if cards:
            split = box is not None and len(self._layout.boxes[box].hands) > 1
            step.total, step.total_in_words = count(cards)[0], total_in_words(cards, split)
        self.steps.append(step)


def _is_player_move(event: e.Event) -> bool:
    if isinstance(event, e.CardDealt):
        return event.to != "draw"
    return isinstance(event, e.DecisionMade)


def _follows_the_hole_card(event: e.Event) -> bool:
    if isinstance(event, e.BetSettled):
        return event.bet != "pairs"
    return isinstance(event, e.CardDealt | e.RoundClosed | e.RoundVoided)


def _hand_name(box: BoxRecord, hand: int) -> str:
    return f"box {box.number}, hand {hand}" if len(box.hands) > 1 else f"box {box.number}"


def _chooser(by: e.Chooser | None) -> str:
    return ", by a time-out" if by == "system" else ""


def _money_in_words(
    event: e.BetPlaced | e.SideBetPlaced | e.StakeChanged | e.BetSettled, box: BoxRecord
) -> str:
    money = box.currency.format
    match event:
        case e.BetPlaced(stake=stake):
            return f"{box.player} bets {money(stake)} {box.currency.code} on box {box.number}."
        case e.SideBetPlaced(stake=stake):
            what = event.name or event.bet
            return f"Box {box.number} puts {money(stake)} on {what}{_chooser(event.by)}."
        case e.StakeChanged(hand=hand, amount=amount):
            change = f"{'rises' if amount > 0 else 'falls'} by {money(abs(amount))}"
            stake = box.hands[hand - 1].stake
            return f"The stake on {_hand_name(box, hand)} {change}, to {money(stake)}."
        case e.BetSettled(paid=paid):
            return f"{_bet_name(event, box)} is paid {money(paid) if paid else 'nothing'}."


def _bet_name(event: e.BetSettled, box: BoxRecord) -> str:
    if event.hand:
        return _hand_name(box, event.hand).capitalize()
    if event.bet == "main":
        return f"Box {box.number}{', with its insurance,' if event.with_insurance else ''}"
    name = box.other_bets[event.number - 1].name if event.number else event.bet
    return f"The {name} bet on box {box.number}"


def _round_in_words(event: e.Event) -> str:
    match event:
        case e.RoundSeeded(nonce=nonce):
            return f"The source says that it deals from its committed seeds, with nonce {nonce}."
        case e.DealerLooked():
            return "The dealer looks at his hole card."
        case e.RoundVoided(reason=reason):
            return f"The round is voided: {reason}"
        case e.RoundContinued():
            return "A later record continues the round."
        case e.RoundContested():
            return "The source sends the round again, with other content."
        case e.VersionAccepted(reason=reason):
            return f"This version of the round is accepted: {reason}"
        case e.VersionReplaced():
            return "Another version of the round is accepted."
        case _:
            return "The round is over."

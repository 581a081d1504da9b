"""Describe a round step by step, with running totals and the choices at each decision."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct

from domain import events
from domain.events import ROUND_ENDINGS, Chooser, Event
from domain.rounds.fold import RecordBuilder, fold, opening_of
from domain.rounds.free_bets import doubles_with_a_free_bet, is_split_with_a_free_bet
from domain.rounds.record import BoxRecord
from domain.rules import Ruleset
from domain.scoring import count, total_in_words
from domain.times import format_time
from replay.reasons import Reason
from replay.referee.choices import legal_actions
from replay.referee.unknown import reasons_against_judging
from replay.review import Review

_PRESENT_TENSE = {
    "hit": "hits",
    "stand": "stands",
    "double": "doubles",
    "split": "splits",
    "surrender": "surrenders",
    "even-money": "takes even money",
    "cash-out": "cashes out",
}

# Whether to give the steps of a box, or those of the named player's bet behind it.
StepFilter = Callable[[int, str | None], bool]


class Step(Struct):
    """One line of a round's replay."""

    event: int  # Its version in the round's stream.
    text: str
    box: int | None = None
    hand: int | None = None
    cards: Sequence[str] = ()  # Of the hand or dealer concerned, after this step.
    total: int | None = None
    total_in_words: str = ""
    at: datetime | None = None
    choices: Sequence[str] | None = None  # At a decision, those left open, if the rules are known.
    chosen: str | None = None  # None too where the source left the decisions out.
    by: Chooser | None = None
    shows_hole_card: bool = False  # Such a step has no event of its own, and precedes `event`.
    behind: str | None = None  # The player, if the step is about their bet behind the box.
    adds_a_free_bet: bool = False  # To its hand.


def step_json(step: Step) -> dict[str, Any]:
    return {
        "event": step.event,
        "text": step.text,
        "box": step.box,
        "hand": step.hand,
        "behind": step.behind,
        "cards": list(step.cards),
        "total": step.total,
        "at": format_time(step.at) if step.at else None,
        "choices": None if step.choices is None else list(step.choices),
        "chosen": step.chosen,
        "by": step.by,
    }


def steps_of(
    round_events: Sequence[Event],
    rules: Ruleset,
    is_told: StepFilter | None = None,
    *,
    hides_players: bool = False,
) -> list[Step]:
    """Return a step for each event of play, and one where the hole card is turned.

    No step of an open round gives its hole card away, and none tells of a main bet that the source
    did not give. With `hides_players`, a box with cards only may have had a player.
    """
    review = Review(fold(round_events), rules, at_built_in_table=False)
    narrator = _Narrator(round_events, review, hides_players)
    for version, event in enumerate(round_events[1:], 2):
        box = getattr(event, "box", 0)
        is_left_out = is_told and box and not is_told(box, _player_behind(event))
        if is_left_out or type(event) is events.RoundTagged or narrator.is_of_no_bet(event):
            narrator.skip(event)
        else:
            narrator.add(version, event)
    return narrator.steps


class _Narrator:
    def __init__(self, round_events: Sequence[Event], review: Review, hides_players: bool) -> None:
        self.steps: list[Step] = []
        self._hides_players = hides_players
        self._review = review
        self._is_judged = not reasons_against_judging(review.record, review.rules)
        self._unjudged_boxes = {box.number for box in review.record.boxes if box.unknown}
        self._without_a_main_bet = {
            (bettor.number, bettor.player if bettor.is_behind else None)
            for bettor in review.record.bettors
            if bettor.lacks_its_main_bet
        }
        self._builder = RecordBuilder(opening_of(round_events))
        self._version = 1
        self._time: datetime | None = None
        self._is_over = any(type(event) in ROUND_ENDINGS for event in round_events)
        self._hole_card_shown = False
        # The hole card is turned over after the players' last move.
        self._last_move = max(
            (version for version, event in enumerate(round_events, 1) if _is_player_move(event)),
            default=0,
        )

    def is_of_no_bet(self, event: Event) -> bool:
        """Whether the event only places or settles a main bet that the source did not give."""
        is_settled = isinstance(event, events.BetSettled) and event.bet == "main"
        is_of_a_main_bet = is_settled or isinstance(event, events.BetPlaced)
        return is_of_a_main_bet and self._lacks_a_main_bet(event)

    def _lacks_a_main_bet(self, event: Event) -> bool:
        return (getattr(event, "box", 0), _player_behind(event)) in self._without_a_main_bet

    def skip(self, event: Event) -> None:
        self._builder.add(event)

    def add(self, version: int, event: Event) -> None:
        self._version, self._time = version, None
        if version > self._last_move and _follows_the_hole_card(event):
            self._show_hole_card()
        decision = self._decision(event)  # Its choices depend on the table before the event.
        self._builder.add(event)
        self._time = getattr(event, "at", None)
        self._describe(event)
        step = self.steps[-1]
        step.behind = _player_behind(event)
        if decision:
            step.choices, step.chosen, step.by = decision
            if self._review.rules.assumed or not self._is_understood(step.box):
                step.choices = None
        if self._adds_a_free_bet(event) and self._is_understood(step.box):
            step.text += " The rules make that a free bet."
            step.adds_a_free_bet = True

    def _is_understood(self, box: int | None) -> bool:
        return self._is_judged and box not in self._unjudged_boxes

    def _adds_a_free_bet(self, event: Event) -> bool:
        rules = self._review.rules
        match event:
            case events.DecisionMade(action="double"):
                return doubles_with_a_free_bet(rules, self._builder.hand(event.box, event.hand))
            case events.HandSplit():
                return is_split_with_a_free_bet(rules, self._builder.boxes[event.box])
        return False

    def _decision(self, event: Event) -> tuple[Sequence[str], str, Chooser | None] | None:
        """If the event is a decision, return the choices, the one made, and who made it."""
        boxes = self._builder.boxes
        if isinstance(event, events.DecisionMade):
            return legal_actions(self._review, boxes[event.box], event.hand), event.action, event.by
        match event:
            case events.SideBetPlaced(bet="insurance") | events.InsuranceDeclined():
                is_offered = not self._review.why_no_insurance(boxes[event.box])
                chosen = "decline" if isinstance(event, events.InsuranceDeclined) else "insure"
                return ("insure", "decline") if is_offered else (), chosen, event.by
        return None

    def _describe(self, event: Event) -> None:
        match event:
            case events.CardDealt():
                self._describe_card(event)
            case events.SideBetPlaced() | events.BetSettled() if self._lacks_a_main_bet(event):
                self._say(_unplaced_in_words(event, self._builder.bettor(event)), event.box)
            case _ if isinstance(event, events.MoneyEvent):
                bettor = self._builder.bettor(event)
                text = (_behind_in_words if bettor.is_behind else _money_in_words)(event, bettor)
                self._say(text, event.box, getattr(event, "hand", None))
            case events.DecisionMade(box=box, hand=hand, action=action):
                text = f"{self._who(box, hand)} {_PRESENT_TENSE[action]}{_by_whom(event.by)}."
                self._say_of_hand(text, box, hand)
            case events.BoxDealtIn(box=box) if self._hides_players:
                self._say(f"Box {box} is dealt in. This copy has only its cards.", box)
            case events.BoxDealtIn(box=box):
                may_be_ours = any(number == box for number, _ in self._without_a_main_bet)
                whose = "does not show whose it is" if may_be_ours else "no player"
                self._say(f"Box {box} is dealt in. The record has its cards, and {whose}.", box)
            case events.NotUnderstood():
                self._say(
                    _unknown_in_words(event, self._lacks_a_main_bet(event)), event.box or None
                )
            case events.HandSplit(box=box, new_hand=hand):
                self._say_of_hand(f"Box {box} opens hand {hand}.", box, hand)
            case events.DecisionsOmitted(box=box, hand=hand):
                why = "the source gives no decisions"
                why += "" if self._is_understood(box) else " that could be read"
                self._say(f"{self._who(box, hand)}: {why}.", box, hand)
            case events.StakesDerived(box=box):
                self._say(f"Box {box}: its stakes are worked out from the rules.", box)
            case events.InsuranceDeclined(box=box):
                self._say(f"Box {box} declines insurance{_by_whom(event.by)}.", box)
            case _:
                self._say(_round_event_in_words(event))

    def _describe_card(self, event: events.CardDealt) -> None:
        dealer = self._builder.record.dealer
        if event.to == "hand":
            text = f"{self._who(event.box, event.hand)} gets {event.card}."
            self._say_of_hand(text, event.box, event.hand)
        elif event.to == "hole":
            self._say("The dealer's hole card is dealt face down.")
        elif event.to == "up":
            self._say(f"The dealer shows {event.card}.", cards=dealer[:1])
        else:
            # While the round is open, the dealer's total would give the hole card away.
            self._say(f"The dealer draws {event.card}.", cards=dealer if self._is_over else ())

    def _show_hole_card(self) -> None:
        dealer = self._builder.record.dealer
        if self._is_over and not self._hole_card_shown and len(dealer) >= 2:
            self._hole_card_shown = True
            self._say(f"The dealer's hole card is {dealer[1]}.", cards=dealer)
            self.steps[-1].shows_hole_card = True

    def _who(self, box: int, hand: int) -> str:
        return _hand_name(self._builder.boxes[box], hand).capitalize()

    def _say_of_hand(self, text: str, box: int, hand: int) -> None:
        self._say(text, box, hand, self._builder.hand(box, hand).cards)

    def _say(
        self, text: str, box: int | None = None, hand: int | None = None, cards: Sequence[str] = ()
    ) -> None:
        step = Step(self._version, text, box, hand, tuple(cards), at=self._time)
        if cards:
            is_split = box is not None and len(self._builder.boxes[box].hands) > 1
            step.total, step.total_in_words = count(cards)[0], total_in_words(cards, is_split)
        self.steps.append(step)


def _player_behind(event: Event) -> str | None:
    """Return the player, if the event is about their bet behind a box."""
    if isinstance(event, events.MONEY_BEHIND):
        return event.player
    return event.behind if isinstance(event, events.NotUnderstood) else None


def _is_player_move(event: Event) -> bool:
    """Whether the event is a decision, or any card but one of the dealer's draws."""
    if isinstance(event, events.CardDealt):
        return event.to != "draw"
    return isinstance(event, events.DecisionMade)


def _follows_the_hole_card(event: Event) -> bool:
    """Whether the event, coming after the players' last move, needs the hole card to be seen."""
    if isinstance(event, events.BetSettled):
        return event.bet != "pairs"
    return isinstance(event, events.CardDealt) or type(event) in ROUND_ENDINGS


def _hand_name(box: BoxRecord, hand: int) -> str:
    return f"box {box.number}, hand {hand}" if len(box.hands) > 1 else f"box {box.number}"


def _by_whom(chooser: Chooser | None) -> str:
    return ", by a time-out" if chooser == "system" else ""


def _money_in_words(event: events.MoneyEvent, box: BoxRecord) -> str:
    money = box.currency.format
    match event:
        case events.BetPlaced(stake=stake):
            return f"{box.player} bets {money(stake)} {box.currency.code} on box {box.number}."
        case events.SideBetPlaced(stake=stake):
            what = event.name or event.bet
            return f"Box {box.number} puts {money(stake)} on {what}{_by_whom(event.by)}."
        case events.StakeChanged(hand=hand, amount=amount):
            change = f"{'rises' if amount > 0 else 'falls'} by {money(abs(amount))}"
            stake = box.hands[hand - 1].stake
            return f"The stake on {_hand_name(box, hand)} {change}, to {money(stake)}."
        case events.BetSettled(paid=paid):
            return f"{_bet_name(event, box)} is paid {money(paid) if paid else 'nothing'}."


def _behind_in_words(event: events.MoneyEvent, bet: BoxRecord) -> str:
    money, who = bet.currency.format, f"{bet.player}, behind box {bet.number},"
    match event:
        case events.BetPlaced(stake=stake):
            return f"{bet.player} bets {money(stake)} {bet.currency.code} behind box {bet.number}."
        case events.SideBetPlaced(stake=stake):
            return f"{who} puts {money(stake)} on {event.name or event.bet}."
        case events.StakeChanged(hand=hand, amount=amount):
            change = f"adds {money(amount)} to" if amount > 0 else f"takes {money(-amount)} off"
            return f"{who} {change} {f'hand {hand}' if bet.hands[1:] else 'the stake'}."
        case events.BetSettled(paid=paid):
            on_hand = f" on hand {event.hand}" if event.hand and bet.hands[1:] else ""
            on = on_hand if event.bet == "main" else f" on {event.bet}"
            return f"{who} is paid {money(paid) if paid else 'nothing'}{on}."


def _unplaced_in_words(event: events.SideBetPlaced | events.BetSettled, bet: BoxRecord) -> str:
    """Describe the money of a player who may be on the box or behind it."""
    money = bet.currency.format
    if isinstance(event, events.SideBetPlaced):
        what = f"{money(event.stake)} {bet.currency.code} on {event.name or event.bet}"
        return f"{bet.player} puts {what}, which the source lists with box {bet.number}."
    name = bet.other_bets[event.number - 1].name if event.number else event.bet
    return f"{bet.player} is paid {money(event.paid) if event.paid else 'nothing'} on {name}."


def _unknown_in_words(event: events.NotUnderstood, lacks_a_main_bet: bool) -> str:
    subject = f"Box {event.box}" if event.box else "The round"
    if event.behind:
        where = "" if lacks_a_main_bet else f" behind box {event.box}"
        subject = f"The bet of {event.behind}{where}"
    return f"{subject} is not judged: {Reason(event.what, event.word).in_words}."


def _bet_name(event: events.BetSettled, box: BoxRecord) -> str:
    if event.hand:
        return _hand_name(box, event.hand).capitalize()
    if event.bet == "main":
        return f"Box {box.number}{', with its insurance,' if event.with_insurance else ''}"
    name = box.other_bets[event.number - 1].name if event.number else event.bet
    return f"The {name} bet on box {box.number}"


def _round_event_in_words(event: Event) -> str:
    match event:
        case events.RoundSeeded(nonce=nonce):
            return f"The source says that it deals from its committed seeds, with nonce {nonce}."
        case events.DealerLooked():
            return "The dealer looks at his hole card."
        case events.RoundVoided():
            return f"The round is voided: {events.sealed_reason(event)}"
        case events.RoundContinued():
            return "A later record continues the round."
        case events.PartRecorded(is_whole=is_whole):
            return f"The source gives {'all' if is_whole else 'only some'} of the round's players."
        case events.RoundContested():
            return "The source sends the round again, with other content."
        case events.VersionAccepted(reason=reason):
            return f"This version of the round is accepted: {reason}"
        case events.VersionReplaced():
            return "Another version of the round is accepted."
        case _:
            return "The round is over."

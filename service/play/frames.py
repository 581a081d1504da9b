"""What a player sees on the felt, frame by frame. Cards reach the page only through here."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from domain.cards import BACK
from domain.events import (
    ROUND_ENDINGS,
    BetSettled,
    CardDealt,
    Event,
    HandSplit,
    SideBetPlaced,
    StakeChanged,
)
from domain.money import Currency
from domain.table import payouts
from domain.table.bets import Bets
from domain.table.hand import Box, Hand
from domain.table.round import Round
from domain.table.table import change_in_balance

Json = dict[str, Any]
BetKey = tuple[int, str, int | None]  # The box, the kind of bet, and the hand.
Turn = tuple[int, int] | None  # The box and the hand.


class _Settled(NamedTuple):
    result: str
    paid: int


def total_of(hand: Hand) -> str:
    """Word a hand's total as the felt shows it."""
    if hand.is_blackjack:
        return "blackjack"
    if hand.is_soft and len(hand.cards) == 1:
        return "ace"
    return f"soft {hand.total}" if hand.is_soft and hand.total < 21 else str(hand.total)


def turn_in(round_: Round) -> tuple[Box, Hand] | None:
    """Return the hand that the player is being asked about, for insurance or for play."""
    box = round_.box_to_insure
    return (box, box.hands[0]) if box else round_.turn


def betting_frame(bets: Bets, balance: int, currency: Currency) -> Json:
    """Return the frame that shows the chips before the deal."""

    def unsettled(stake: int) -> Json:
        return {"stake": currency.format(stake), "paid": None, "result": None}

    laid = sorted(bets.by_box.items())
    main, pairs = sum(bet.main for _, bet in laid), sum(bet.pairs for _, bet in laid)
    boxes = [
        {"box": box, "main": currency.format(bet.main), "hands": [], "insurance": None}
        | {"pairs": unsettled(bet.pairs) if bet.pairs else None}
        for box, bet in laid
    ]
    meters = _meters(currency, balance - main - pairs, main, pairs, 0)
    return {"meters": meters, "dealer": {"cards": [], "total": None}, "boxes": boxes, "turn": None}


def round_frames(round_: Round, since: int | None, balance: int, currency: Currency) -> list[Json]:
    """Return a frame for each visible change after version `since`, ending with the present one."""
    felt = _Felt(round_, balance, currency)
    frames: list[Json] = []
    for turn in felt.moments():
        if since is not None and felt.round.version > since:
            frames.append(felt.frame(turn))
    frames.append(felt.frame(_turn_numbers(turn_in(round_))))
    return [frame for frame, _ in groupby(frames)]


class _Felt:
    """Plays a round back event by event. `whole` is the round as far as it has been played."""

    def __init__(self, whole: Round, balance: int, currency: Currency) -> None:
        self.round = Round(whole.rules)
        self._whole = whole
        self._currency = currency
        self._void = whole.voided
        self._shows_hole_card = False
        self._side_stakes: dict[BetKey, int] = {}
        self._settled: dict[BetKey, _Settled] = {}
        self._balance_before = balance - sum(map(change_in_balance, whole.events))

    def moments(self) -> Iterator[Turn]:
        """Apply the round's events. At each visible change, yield the hand to highlight."""
        events = self._whole.events
        players_end = max(
            version for version, event in enumerate(events, 1) if not self._is_dealers_part(event)
        )
        for event, following in zip(events, [*events[1:], None], strict=True):
            is_dealt = bool(self.round.up_card)
            self._apply(event)
            if _is_visible(event, following):
                is_players_part = is_dealt and self.round.version <= players_end
                yield self._turn_at(event) if is_players_part else None
            if self._whole.is_over and self.round.version == players_end:
                self._shows_hole_card = True
                yield None

    def frame(self, turn: Turn) -> Json:
        dealer, boxes = self.round.dealer, self.round.boxes.values()
        seen = dealer if self._shows_hole_card else Hand(cards=dealer.cards[1:])
        hidden = [BACK] * (len(dealer.cards) - len(seen.cards))
        pairs = sum(stake for key, stake in self._side_stakes.items() if key[1] == "pairs")
        bet = sum(map(_main_stake, boxes)) + sum(self._side_stakes.values()) - pairs
        win = sum(settled.paid for settled in self._settled.values())
        balance = self._balance_before - bet - pairs + win
        return {
            "meters": _meters(self._currency, balance, bet, pairs, win),
            "dealer": {
                "cards": hidden + seen.cards,
                "total": total_of(seen) if seen.cards else None,
            },
            "boxes": list(map(self._box, boxes)),
            "turn": turn and {"box": turn[0], "hand": turn[1]},
        }

    def _turn_at(self, event: Event) -> Turn:
        """Return the hand to highlight. It stays so for its last card, though play has moved on."""
        match event:
            case CardDealt(box=box, hand=hand) | BetSettled(box=box, hand=int(hand)):
                return box, hand
            case StakeChanged(box=box, hand=hand) if self.round.boxes[box].hands[hand - 1].doubled:
                return box, hand
            case StakeChanged() | HandSplit():
                return _turn_numbers(self.round.turn)
        return None

    def _is_dealers_part(self, event: Event) -> bool:
        """Say whether an event can come after the hole card is turned over."""
        match event:
            case BetSettled(box=box, hand=int(number)):
                hand = self._whole.boxes[box].hands[number - 1]
                return not (hand.is_bust or hand.surrendered)
            case BetSettled(bet="insurance") | CardDealt(to="draw"):
                return True
        return type(event) in ROUND_ENDINGS

    def _apply(self, event: Event) -> None:
        self.round.apply(event)
        if isinstance(event, SideBetPlaced):
            self._side_stakes[event.box, event.bet, None] = event.stake
        elif isinstance(event, BetSettled):
            key = event.box, event.bet, event.hand
            self._settled[key] = _Settled(self._result(event), event.paid)

    def _result(self, settled: BetSettled) -> str:
        hand = self.round.boxes[settled.box].hands[(settled.hand or 1) - 1]
        if settled.bet == "pairs":
            return (payouts.pair_of(*hand.cards) or "lose") if len(hand.cards) > 1 else "void"
        if settled.bet == "insurance":
            is_returned = self._void and not self._void.dealer_looked
            return "void" if is_returned else "win" if settled.paid else "lose"
        if hand.is_bust or hand.surrendered:
            return "too-many" if hand.is_bust else "surrender"
        return (
            "void" if self._void else payouts.result_of(self.round.rules, hand, self.round.dealer)
        )

    def _box(self, box: Box) -> Json:
        hands = [
            {"cards": list(hand.cards), "total": total_of(hand) if hand.cards else None}
            | self._bet((box.number, "main", hand.number), hand.stake)
            for hand in box.hands
        ]
        found = {"box": box.number, "main": self._currency.format(_main_stake(box)), "hands": hands}
        for kind in "pairs", "insurance":
            stake = self._side_stakes.get(key := (box.number, kind, None))
            found[kind] = None if stake is None else self._bet(key, stake)
        return found

    def _bet(self, key: BetKey, stake: int) -> Json:
        settled, amount = self._settled.get(key), self._currency.format
        paid, result = (amount(settled.paid), settled.result) if settled else (None, None)
        return {"stake": amount(stake), "paid": paid, "result": result}


def _is_visible(event: Event, following: Event | None) -> bool:
    match event:
        case StakeChanged(amount=amount):
            return amount > 0  # Money taken off shows with the insurance that it pays for.
        case HandSplit():
            return not isinstance(following, StakeChanged)
    return isinstance(event, CardDealt | BetSettled) or (
        isinstance(event, SideBetPlaced) and event.bet == "insurance"
    )


def _turn_numbers(turn: tuple[Box, Hand] | None) -> Turn:
    return (turn[0].number, turn[1].number) if turn else None


def _main_stake(box: Box) -> int:
    return sum(hand.stake for hand in box.hands)


def _meters(currency: Currency, balance: int, bet: int, pairs: int, win: int) -> Json:
    meters = {"balance": balance, "bet": bet, "pairs": pairs, "win": win}
    return {name: currency.format(amount) for name, amount in meters.items()}

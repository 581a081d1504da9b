"""Make up a live-dealer table for the demo: bets behind, a box with cards only, and cash-outs."""

from datetime import datetime, timedelta
from random import Random

from msgspec.structs import replace

from domain.rounds.fold import fold
from domain.rounds.record import BoxRecord, Decision, HandRecord, RoundRecord
from domain.rules import Ruleset
from domain.scoring import count
from domain.table.account import Account
from domain.table.table import Table
from service.simulation.players import Players, round_events

TABLE = "studio"
RULES = """\
name = "studio-live"
extends = "five-box"
decks = 8
boxes = 7
pairs = false
cash_out = true
"""

_ROUNDS = 30
_ANOTHER_OPERATORS = "guest"  # The record has only the cards of this player's boxes.
_BETS_BEHIND = (0, 0, 1, 1, 2, 3)
_CASH_OUTS = 2


def live_rounds(
    rules: Ruleset, players: list[str], start: datetime, random: Random
) -> list[RoundRecord]:
    """Play one evening. In one round a winning bet behind gets back only its stake."""
    table = Table(TABLE, replace(rules, cash_out=False), random.randbytes)
    table.open(start)
    seated, standing = [*players[:3], _ANOTHER_OPERATORS], players[3:]
    play = Players(table, [Account(player, table.currency) for player in seated], random)
    times = (start + timedelta(minutes=number) for number in range(_ROUNDS))
    played = [fold(round_events(play.play_round(at))) for at in times]
    boxes = [box for record in played for box in record.boxes]
    for box in random.sample(list(filter(_stood_on_a_weak_hand, boxes)), _CASH_OUTS):
        (hand,) = box.hands
        hand.decisions, hand.paid = [Decision("cash-out")], hand.stake * 4 // 5
    for record in played:
        record.boxes = [_with_bets_behind(box, standing, random) for box in record.boxes]
    behind = (bet.hands[0] for record in played for box in record.boxes for bet in box.behind)
    short = [hand for hand in behind if hand.paid == 2 * hand.stake][-1]
    short.paid = short.stake
    return [replace(record, round=f"{TABLE}-{number}") for number, record in enumerate(played, 1)]


def _stood_on_a_weak_hand(box: BoxRecord) -> bool:
    hand, is_ours = box.hands[0], box.player != _ANOTHER_OPERATORS
    is_plain = len(box.hands) == 1 and len(hand.cards) == 2 and hand.chose("stand")
    return is_ours and is_plain and count(hand.cards)[0] <= 17


def _with_bets_behind(box: BoxRecord, players: list[str], random: Random) -> BoxRecord:
    """Add players who match the box's bet and follow its play."""
    is_ours = box.player != _ANOTHER_OPERATORS
    behind = []
    for player in sorted(random.sample(players, random.choice(_BETS_BEHIND) or not is_ours)):
        hands = [HandRecord([], [], hand.stake, hand.paid) for hand in box.hands]
        behind.append(BoxRecord(box.number, player, box.currency, box.bet, hands, is_behind=True))
    return replace(box if is_ours else box.without_money(), behind=behind)

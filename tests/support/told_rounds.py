"""Three live rounds, and any telling of them: some of their bets, right or wrong, in any form.

Every bet is 10 and wins 20, unless the telling says that it was paid something else.
"""

import csv
import io
import json
from typing import NamedTuple

from tests.support import evolution
from tests.support.live import FREE_BET_FILE, LIVE_FILE, behind, cards_only
from tests.support.rounds import box, hand, round_

STAKE, DUE, SOURCE, TIME = 10, 20, "evolution", "2026-03-01T20:15:00Z"
CARDS = {1: "KH QD", 2: "KS 9D", 3: "JC JD"}


class Bet(NamedTuple):
    player: str
    box: int  # 0 under a shared hand.
    is_behind: bool = False


class Told(NamedTuple):
    """What a record says of a bet."""

    paid: int
    currency: str
    dealer: str


class Game(NamedTuple):
    id: str
    bets: tuple[Bet, ...]
    rules: object  # A file, or None for Evolution's own.


_SEATED = Bet("ada", 1), Bet("ben", 2), Bet("cai", 1, True), Bet("dov", 3, True)
SEATS = Game("seats", (*_SEATED, Bet("ben", 1, True)), LIVE_FILE)
SHARED = Game("shared", tuple(Bet(name, 0) for name in ("ada", "ben", "cai", "dov")), FREE_BET_FILE)
EVOLUTION = Game("e" * 24, _SEATED, None)


def as_history(game, told, is_partial=True):
    boxes = {}
    for bet, one in sorted(told.items(), key=lambda item: item[0].is_behind):
        number, played = bet.box or len(boxes) + 1, hand(CARDS[bet.box or 1], paid=one.paid)
        if bet.is_behind:
            bets = boxes.setdefault(number, cards_only(played, number=number))
            rider = behind((STAKE, one.paid), player=bet.player, opening=STAKE)
            bets.setdefault("behind", []).append(rider)
        else:
            boxes[number] = box(played, number=number, player=bet.player)
    known = {"id": game.id, "source": SOURCE, "time": TIME, "partial": is_partial}
    return round_(one.dealer, *boxes.values(), **known)


def as_sheet(records):
    """The same records as Cutcard's own CSV."""
    rows = []
    for record in records:
        common = {key: record[key] for key in ("round", "source", "time", "currency", "partial")}
        for one in record["boxes"]:
            play = {key: " ".join(one["hands"][0][key]) for key in ("cards", "actions")}
            for bettor in (one, *one.get("behind", ())):
                money = bettor | bettor["hands"][0]
                rows.append(
                    common
                    | {"dealer": " ".join(record["dealer"]), "box": one["box"]}
                    | {key: money.get(key) for key in ("player", "bet", "stake", "paid")}
                    | (play if bettor is one else dict.fromkeys(play))
                    | {"behind": "" if bettor is one else "true"}
                )
    return csv_of(rows)


def csv_of(rows):
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_evolution(game, told):
    players = {}
    for bet, one in told.items():
        entry = {"playerId": bet.player, "currency": "EUR", "bets": [], "seats": {}}
        entry = players.setdefault(bet.player, entry | {"playMode": "RealMoney"})
        code = f"BJ_{'BetBehind' * bet.is_behind}PlaySeat{bet.box}"
        entry["bets"].append(evolution.bet(code, STAKE, one.paid))
        entry["seats"][f"Seat{bet.box}"] = {"betBehind": bet.is_behind}
    seats = {f"Seat{number}": evolution.hand(cards, "Stand") for number, cards in CARDS.items()}
    known = {"id": game.id, "startedAt": TIME, "settledAt": TIME, "status": "Resolved"}
    result = {"dealer": {"cards": one.dealer.split()}, "seats": seats}
    return known | {"gameType": "blackjack", "participants": [*players.values()], "result": result}


def bets_in(exported):
    """Read a round of `cutcard export` back into what it tells of each bet."""
    told, dealer = {}, " ".join(exported["dealer"])
    for one in exported["boxes"]:
        for bettor in (one, *one.get("behind", ())):
            if "player" in bettor:
                number = 0 if exported["round"] == SHARED.id else one["box"]
                bet = Bet(bettor["player"], number, bettor is not one)
                assert bet not in told, f"{bet} is in the round twice"
                currency = bettor.get("currency", exported.get("currency"))
                told[bet] = Told(int(float(bettor["hands"][0]["paid"])), currency, dealer)
    return told


def lines_of(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)

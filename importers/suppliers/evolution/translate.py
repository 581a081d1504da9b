"""Translate one of Evolution's games into round history."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from zlib import crc32

from domain.cards import Card
from domain.rounds.record import Unknown
from importers.history.fast_load import Data
from importers.parsing.fields import error_at
from importers.rulesets.loading import game as shipped_rules
from importers.suppliers.evolution import games
from importers.suppliers.evolution.bets import Bet, Bettor, doubts_about, money_of
from importers.suppliers.evolution.hands import Play, read_dealer, read_seat, read_shared_hands
from importers.suppliers.evolution.schema import as_object, as_word, is_resolved

_SEAT_KEY = re.compile(r"Seat([1-7])(?![0-9])(.*)", re.DOTALL)
_SPARE_BOXES = range(100_000, 900_000)  # For money that is on no seat.


def history_of(game: Data) -> Data:
    """Return the round, as a part: another casino's file may have more of its players.

    Raises ValidationError.
    """
    result, unknown = as_object(game["result"]), set(_doubts_about_the_game(game))
    bettors = list(_bettors(game))
    ruleset = games.RULESETS.get(game["gameType"])
    if ruleset is None:
        has_seats = "seats" in result or any(bet.seat for each, _ in bettors for bet in each.bets)
        ruleset = games.USUAL_RULES if has_seats else games.OTHER_SHARED_RULES
    if shipped_rules(ruleset).shared_hand:
        dealer = read_dealer(result, "dealer" if "dealer" in result else "dealerHand", unknown)
        boxes = []
        for number, (bettor, hands) in enumerate(bettors, 1):
            play = read_shared_hands(hands, result.get("dealtToPlayer"))
            boxes.append(_box(number, play, bettor, dealer))
    else:
        dealer = read_dealer(result, "dealer", unknown)
        boxes = _seats([bettor for bettor, _ in bettors], _read_seats(result, unknown), dealer)
    if not boxes:
        raise error_at("participants", "has no bet, and the game has no seat")
    return {
        "round": game["id"],
        "time": game["startedAt"] or game["settledAt"],
        "table": game["table"],
        "ruleset": ruleset,
        "partial": True,
        "unknown": _words(unknown),
        "dealer": dealer,
        "boxes": boxes,
    }


def _doubts_about_the_game(game: Data) -> Iterator[Unknown]:
    if game["gameSubType"]:
        yield Unknown("game", f"{game['gameType']} {game['gameSubType']}")
    elif game["gameType"] not in games.RULESETS:
        yield Unknown("game", game["gameType"])
    if not is_resolved(game):
        yield Unknown("status", game["status"] or "none")


def _bettors(game: Data) -> Iterable[tuple[Bettor, object]]:
    """Return each player's bets and `hands`. A player who is listed twice comes once."""
    bettors: dict[tuple[str, str], tuple[Bettor, object]] = {}
    for participant in game["participants"]:
        key = participant["playerId"], participant["currency"]
        bettor, _ = bettors.setdefault(key, (Bettor(*key), participant["hands"]))
        bettor.flags |= as_object(participant["seats"])
        if participant["status"] and not is_resolved(participant):
            bettor.unknown.add(Unknown("status", participant["status"]))
        if (participant["playMode"] or "RealMoney").lower() != "realmoney":
            bettor.unknown.add(Unknown("status", participant["playMode"]))
        for bet in participant["bets"]:
            code = as_word(bet["code"])
            if bet["payout"] is None and is_resolved(game) and not bettor.unknown:
                raise error_at("payout", f"is missing from the bet {code}, which was settled")
            bettor.bets.append(Bet(code, bet["stake"], bet["payout"] or Decimal(0)))
    return [bettors[key] for key in sorted(bettors) if bettors[key][0].bets]


def _read_seats(result: Data, unknown: set[Unknown]) -> dict[int, Play]:
    """Return each seat's hands by its number. A key that names no seat goes into `unknown`."""
    plays: dict[int, Play] = {}
    seats = as_object(result.get("seats"))
    for key in sorted(seats):  # So that Seat3 comes before any Seat3Split.
        if (parts := _SEAT_KEY.fullmatch(key)) is None:
            if seats[key]:
                unknown.add(Unknown("form", as_word(key)))
        elif seats[key]:
            play = plays.setdefault(int(parts[1]), read_seat(seats[key]))
            if parts[2]:
                play.unknown.add(Unknown("form", as_word(key)))
    return plays


def _seats(participants: list[Bettor], plays: dict[int, Play], dealer: list[Card]) -> list[Data]:
    """Return a box for each seat, and a spare one for any bets that have no place on a seat."""
    owners: dict[int, Bettor] = {}
    behind: dict[int, dict[str, Bettor]] = {}
    for participant in participants:
        for spot, bettor in participant.by_spot().items():
            if spot is None:
                holder = None
            elif spot.is_behind:
                holder = behind.setdefault(spot.seat, {}).setdefault(bettor.player, bettor)
            else:
                holder = owners.setdefault(spot.seat, bettor)
            if holder is not bettor:
                word = Unknown("bet", min(bettor.bets).code)
                if holder:
                    holder.unknown.add(word)
                # Another part of the round must not give this number to another player.
                number = _SPARE_BOXES[crc32(bettor.player.encode()) % len(_SPARE_BOXES)]
                while number in owners:
                    number += 1
                owners[number], plays[number] = bettor, Play.without_cards("form", word.word)
    boxes = []
    for number in {*plays, *owners, *behind}:
        play = plays.get(number) or Play.without_cards("form", f"no Seat{number}")
        box = _box(number, play, owners.get(number), dealer)
        box["behind"] = [
            money_of(bettor, play)
            | {"unknown": _words(doubts_about(bettor, play, dealer, is_behind=True))}
            for bettor in behind.get(number, {}).values()
        ]
        boxes.append(box)
    return boxes


def _box(number: int, play: Play, owner: Bettor | None, dealer: list[Card]) -> Data:
    if owner is None:
        return {"box": number, "hands": play.hands, "unknown": _words(play.unknown)}
    money = money_of(owner, play)
    return money | {
        "box": number,
        "hands": [hand | stake for hand, stake in zip(play.hands, money["hands"], strict=True)],
        "unknown": _words(play.unknown | doubts_about(owner, play, dealer, is_behind=False)),
    }


def _words(unknown: set[Unknown]) -> list[Data]:
    return [word._asdict() for word in unknown]

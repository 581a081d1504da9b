"""Invented games in the forms of Evolution's history."""

import json
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "examples" / "evolution-history.json"


def sample_games():
    return [game for day in json.loads(SAMPLE.read_text())["data"] for game in day["games"]]


def sample_game(number):
    return sample_games()[number - 1]


def envelope(games):
    days = [{"date": "2026-01-01", "games": list(games)}]
    return {"uuid": "u", "timestamp": "2026-01-01T13:00:00.000000000", "data": days}


def flattened(games):
    return [
        {key: game[key] for key in ("id", "startedAt", "settledAt", "status", "gameType")}
        | {"playerId": participant["playerId"], "result": json.dumps(game["result"])}
        | bet
        for game in games
        for participant in game["participants"]
        for bet in participant["bets"]
    ]


def bet(code, stake, payout):
    return {"code": code, "stake": stake, "payout": payout, "transactionId": "t-1"}


def hand(cards, *decisions):
    return {"cards": cards.split(), "decisions": [{"type": word} for word in decisions]}


def shared_game(game_type="lightningscalablebj", players=2, first=0):
    """Everyone has 13 against 18. Every other player hits and wins, and the rest stand and lose."""
    game = sample_game(1)
    (template,) = game["participants"]
    del template["seats"]
    game["participants"] = [
        template
        | {
            "playerId": f"player-{number}",
            "bets": [bet("SBJ_Main", 10, 20 * (number % 2))],
            "hands": {
                "hand1": hand("8H 5S 7C", "Hit", "Stand") if number % 2 else hand("8H 5S", "Stand")
            },
        }
        for number in range(first, first + players)
    ]
    result = {"dealtToPlayer": ["8H", "5S", "7C"], "dealerHand": {"cards": ["TD", "8S"]}}
    return game | {"id": game_type, "gameType": game_type, "result": result}

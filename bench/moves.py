"""How long a move at the table takes, in a player's first rounds and in his last.

Usage: python bench/moves.py [ROUNDS]

Every round is played through `cutcard serve`, as the page would play it.
"""

import json
import re
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.request import OpenerDirector, Request

from measuring import measure, median_and_95th, print_rows, signed_in

TIMED_ROUNDS = 200
BOXES = {"five-box": 5, "chips": 1}


class Player:
    def __init__(self, url: str, browser: OpenerDirector, game: str) -> None:
        self.url, self.browser, self.game = url, browser, game
        page = browser.open(f"{url}/table?game={game}").read().decode()
        token = re.search('data-csrf="(.*?)"', page)[1]
        self.headers = {"Content-Type": "application/json", "X-CSRFToken": token}
        self.told, self.random = {"version": "none"}, Random(1)
        self.move("sit")

    def move(self, name: str, **details: object) -> float:
        sent = json.dumps({"move": name, "version": self.told["version"], **details}).encode()
        request = Request(f"{self.url}/table/move.json?game={self.game}", sent, self.headers)
        started = time.perf_counter()
        with self.browser.open(request) as response:
            self.told = json.load(response)
        return time.perf_counter() - started

    def play_round(self) -> list[float]:
        """With a bet on every box, and on every pair. Returns the time of each recorded move."""
        if "top-up" in self.told["moves"]:
            self.move("top-up")
        spots = ("main", "pairs") if self.game == "five-box" else ("main",)
        boxes = range(1, BOXES[self.game] + 1)
        bets = [{"box": box, "spot": spot, "amount": "20"} for box in boxes for spot in spots]
        taken = [self.move("deal", bets=bets)]
        while "bet" not in self.told["moves"]:
            taken.append(self.move(self.random.choice(self.told["moves"][:-1])))
        return taken

    def list_rounds(self) -> None:
        """The page does so after each round, which has the referee judge it."""
        self.browser.open(f"{self.url}/table/latest").read()


def main() -> None:
    rounds, rows = int(sys.argv[1]) if sys.argv[1:] else 10_000, {}
    for game in BOXES:
        with TemporaryDirectory() as scratch:
            home, out = Path(scratch, "home"), Path(scratch, "out")
            measure(home, "user", "add", "player", "--role", "player", output=out)
            with signed_in(home, "player") as (url, browser):
                player, played = Player(url, browser, game), []
                for number in range(rounds):
                    played.append(player.play_round())
                    if min(number, rounds - 1 - number) <= TIMED_ROUNDS:
                        player.list_rounds()
            measure(home, "verify", "--json", output=out)
            if json.loads(out.read_text())["verified"] != rounds:
                sys.exit(f"Not every round of {game} verified")
        for first in 0, rounds - TIMED_ROUNDS:
            taken = [x for round_ in played[first : first + TIMED_ROUNDS] for x in round_]
            name = f"`{game}`, rounds {first + 1:,} to {first + TIMED_ROUNDS:,}"
            rows[name] = {"Moves": f"{len(taken):,}"} | median_and_95th(taken)
    print_rows(rows)


if __name__ == "__main__":
    main()

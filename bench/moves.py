"""How long a move at the table takes, in a player's first rounds and in their last.

Usage: python bench/moves.py [ROUNDS]

The timed rounds are played through `cutcard serve`, as the page would play them. Those between
are played in bulk, by the same player at the same table.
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

from service.auth import users
from service.core.home import now, open_home
from service.play import seats, tables
from service.simulation.players import Players

TIMED_ROUNDS = 200
BOXES = {"five-box": 5, "chips": 1}


class Player:
    def __init__(self, url: str, browser: OpenerDirector, game: str) -> None:
        self.url, self.browser, self.game = url, browser, game
        page = browser.open(f"{url}/table?game={game}").read().decode()
        token = re.search('data-csrf="(.*?)"', page)[1]
        self.headers = {"Content-Type": "application/json", "X-CSRFToken": token}
        self.reply, self.random = {"version": "none"}, Random(1)
        self.move("sit")

    def move(self, name: str, **details: object) -> float:
        """Send a move, and return the seconds that the reply took."""
        sent = json.dumps({"move": name, "version": self.reply["version"], **details}).encode()
        request = Request(f"{self.url}/table/move.json?game={self.game}", sent, self.headers)
        started = time.perf_counter()
        with self.browser.open(request) as response:
            self.reply = json.load(response)
        return time.perf_counter() - started

    def play_round(self) -> list[float]:
        """Play with a bet on every box and pair. Return the seconds of each recorded move."""
        if "top-up" in self.reply["moves"]:
            self.move("top-up")
        spots = ("main", "pairs") if self.game == "five-box" else ("main",)
        boxes = range(1, BOXES[self.game] + 1)
        bets = [{"box": box, "spot": spot, "amount": "20"} for box in boxes for spot in spots]
        seconds = [self.move("deal", bets=bets)]
        while "bet" not in self.reply["moves"]:
            seconds.append(self.move(self.random.choice(self.reply["moves"][:-1])))
        return seconds

    def play_timed_rounds(self) -> list[float]:
        self.move("look")
        seconds = []
        for _ in range(TIMED_ROUNDS):
            seconds += self.play_round()
            self.browser.open(f"{self.url}/table/latest").read()  # As the page does.
        return seconds


def play_in_bulk(path: Path, game: str, rounds: int) -> None:
    with open_home(path) as home:
        seat = seats.seat_of(home, users.user_named(home, "player"), game)
        seated = Players(seat.table, [seat.account], Random(1))
        for done in range(0, rounds, 200):
            batch = (seated.play_round(now()) for _ in range(min(200, rounds - done)))
            tables.record(home, seat.table, [entry for entries in batch for entry in entries])
        home.views.catch_up()


def main() -> None:
    rounds, rows = int(sys.argv[1]) if sys.argv[1:] else 10_000, {}
    for game in BOXES:
        with TemporaryDirectory() as scratch:
            home, out = Path(scratch, "home"), Path(scratch, "out")
            measure(home, "user", "add", "player", "--role", "player", output=out)
            with signed_in(home, "player") as (url, browser):
                player = Player(url, browser, game)
                timed = {0: player.play_timed_rounds()}
                play_in_bulk(home, game, rounds - 2 * TIMED_ROUNDS)
                timed[rounds - TIMED_ROUNDS] = player.play_timed_rounds()
            measure(home, "verify", "--json", output=out)
            if json.loads(out.read_text())["verified"] != rounds:
                sys.exit(f"Not every round of {game} verified")
        for first, seconds in timed.items():
            name = f"`{game}`, rounds {first + 1:,} to {first + TIMED_ROUNDS:,}"
            rows[name] = {"Moves": f"{len(seconds):,}"} | median_and_95th(seconds)
    print_rows(rows)


if __name__ == "__main__":
    main()

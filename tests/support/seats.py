"""Play at a user's table as its page does, from shoes that are stacked."""

import re
from copy import copy
from functools import partial

from domain.table.shuffle import shuffle
from domain.table.table import Table
from service.auth import users
from service.play import seats
from tests.support.dashboard import Visitor

# A shoe is stacked by choosing its seed: these were found by counting up until the shuffle began
# as wanted. So the referee can check the shuffle too, and the product has no way in for a stack.
SEEDS = {
    "2C AS JS 5D TC KS 3H 8C JH 5H TC 9D": 4327,
    "AS JH 7H KH 6D JC QC TS AH 9D 8H 8D TS": 52788,
    "8C KS 8D 7H 8C 2C JH AS 9H": 899328,
    "AS JH AS 8D KS AH": 43714,
    "8D JC AD AD": 282,
    "9S 7H QC AH": 559,
    "AS 9S 2C KC 4D": 5678,
    # These are of one deck.
    "7D KC 7C 6D 7H 7S AC JS AS 2C 9S": 663768,
    "9H QH JC 9C": 681,
    "KS TD 9H AC": 631,
    "JH 5H JC AS KS TD": 99,
}


def stack(home, cards, game="five-box", player="player"):
    """Open the player's table with a first shoe that begins with `cards`."""
    if player not in {user.name for user in users.users(home)}:
        users.add_user(home, player, "player", "test")
    seat, seed = (
        seats.seat_of(home, users.user_named(home, player), game),
        SEEDS[cards].to_bytes(32),
    )
    assert " ".join(shuffle(seed, [], seat.rules.decks)).startswith(cards)
    seats.sit(home, seat, lambda _: seed)


def every_shoe_holds(monkeypatch, cards):
    """Stack every shoe. No seed matches, so the referee faults such a shoe once it is retired."""
    monkeypatch.setattr(
        "service.play.tables.Table", partial(Table, shuffle=lambda *_: cards.split())
    )


class Player:
    def __init__(self, dashboard, game="five-box", name="player", role="player"):
        self.visitor, self.game = dashboard.user(role, name), game
        page = self.visitor.get(f"/table?game={game}").response.text
        self.headers = {"X-CSRFToken": re.search('data-csrf="(.*?)"', page)[1]}
        if self.look()["moves"] == ["sit"]:
            self.play("sit")

    def another_tab(self, game):
        tab, name = copy(self), self.visitor.client.application.config["SESSION_COOKIE_NAME"]
        tab.visitor, tab.game = Visitor(self.visitor.client.application), game
        tab.visitor.client.set_cookie(name, self.visitor.client.get_cookie(name).value)
        return tab

    def look(self):
        self.reply = self.visitor.client.get(f"/table.json?game={self.game}").json
        return self.reply

    def send(self, move, **details):
        sent = {
            "move": move,
            "version": self.reply["version"],
            "bets": self.reply["bets"],
        } | details
        address = f"/table/move.json?game={self.game}"
        return self.visitor.client.post(address, json=sent, headers=self.headers)

    def play(self, moves, **details):
        for move in moves.split():
            response = self.send(move, **details)
            assert response.status_code == 200, response.json["error"]
            self.reply = response.json
        return self

    def deal(self, *amounts, pairs=0):
        for box, amount in enumerate(amounts, 1):
            self.play("bet", box=box, spot="main", amount=str(amount))
            if pairs:
                self.play("bet", box=box, spot="pairs", amount=str(pairs))
        return self.play("deal")

    def finish(self):
        while moves := {"decline", "stand"} & set(self.reply["moves"]):
            self.play(moves.pop())
        return self

    @property
    def scene(self):
        return self.reply["scenes"][-1]

    @property
    def meters(self):
        return " ".join(self.scene["meters"][meter] for meter in ("balance", "bet", "pairs", "win"))

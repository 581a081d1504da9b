"""Talk to a running `cutcard serve` on loopback, as a game server or a player would."""

import json
import re
from urllib.error import HTTPError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from service.auth import sessions, tokens, users
from service.core.home import open_home

TIMEOUT_SECONDS = 120


def let_in(home):
    """Returns a token that posts, and the code of a link that signs the player in."""
    with open_home(home, create=True) as opened:
        users.add_user(opened, "player", "player", "test")
        token = tokens.issue(opened, "games", "post", None, None, "test")
        return token, sessions.issue_link(opened, "player", "test")


def address_in(output):
    """From the server's standard output, once it listens."""
    return re.search(r"http://[\d.:]+", output.readline().decode())[0]


class Client:
    def __init__(self):
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor())

    def ask(self, address, body=None, **headers):
        """The status and the text. Raises OSError or HTTPException if the server has gone."""
        sent = None if body is None else json.dumps(body).encode()
        request = Request(address, sent, {"Content-Type": "application/json", **headers})
        try:
            response = self._opener.open(request, timeout=TIMEOUT_SECONDS)
        except HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def post(self, url, token, rounds):
        status, text = self.ask(f"{url}/api/v1/rounds", rounds, Authorization=f"Bearer {token}")
        return status, json.loads(text)


class Player(Client):
    """One session, which any server of the home accepts."""

    def sign_in(self, url, code):
        self.ask(f"{url}/sign-in?code={code}")
        self._csrf = re.search('data-csrf="(.*?)"', self.ask(f"{url}/table?game=chips")[1])[1]
        self.move(url, "sit", {"version": "none"})

    def look(self, url):
        return json.loads(self.ask(f"{url}/table.json?game=chips")[1])

    def move(self, url, name, table):
        sent = {"move": name, "version": table["version"]}
        sent |= {"bets": [{"box": 1, "spot": "main", "amount": "20"}]} if name == "deal" else {}
        return self.ask(f"{url}/table/move.json?game=chips", sent, **{"X-CSRFToken": self._csrf})[0]

    def play_on(self, url):
        """One move. Returns its name and the status of the reply."""
        table = self.look(url)
        moves = table["moves"]
        name = "top-up" if "top-up" in moves else "deal" if "bet" in moves else moves[0]
        return name, self.move(url, name, table)

"""A home in which the player `mine` shares every kind of record with other players."""

from pathlib import Path

import pytest

from tests.support.live import FREE_BET_FILE, LIVE_FILE, behind, cards_only
from tests.support.rounds import box, hand, round_
from tests.support.sheets import at, statement


def seat(player, stake, paid, cards="KS QC", actions="stand", number=1, **more):
    return box(hand(cards, actions, paid, stake), player=player, bet=stake, number=number, **more)


def live(id_, *boxes, dealer="TS 8H", **more):
    return round_(dealer, *boxes, id=id_, time=at(0), **more)


class Crowd:
    """Every other player's id has `rival-` in it, and each of their amounts 4321 or 8642."""

    OTHERS = "rival-", "4321", "8642", "4,321", "8,642", "43.21", "86.42"

    def __init__(self, cutcard, history):
        self._cutcard, self._history = cutcard, history

    def send(self, *rounds, rules=LIVE_FILE):
        return self.load(self._history(*rounds), "--ruleset", rules)

    def load(self, file, *options):
        """Import a file, and return its name."""
        assert "Recorded" in self._cutcard("import", file, *options).out
        return Path(file).name

    def retract(self, file, reason="rival-a asked"):
        assert self._cutcard("retract", file, "--reason", reason).status == 0

    def fill(self):
        """Record rounds of each kind, and return the ids of those that `mine` has a bet in."""
        theirs, mine = "43.21", behind((2, 3), player="mine")
        crowd = [mine, behind((theirs, "86.42"), player="rival-b", opening=theirs)]
        misplayed = seat("rival-c", theirs, 0, "KH 5D 4C", number=2)
        words = [{"what": "bet", "word": "rival-b's 43.21"}]
        unread = seat("rival-b", theirs, 0, "9S 9C", number=3, unknown=words)
        own = seat("mine", 10, 20, "KH QD", behind=crowd[1:], tags={"brand": "Ace"})
        neighbour = seat("rival-a", theirs, "86.42", number=2, tags={"brand": "rival-brand"})
        self.send(
            live("behind", seat("rival-a", theirs, 1, behind=crowd), misplayed, unread),
            live("beside", own, neighbour),
            live("void", own, neighbour, status="void", reason="rival-a cheated", unknown=words),
            live("unseated", cards_only(hand("KH QD"), behind=crowd), dealer="TS 5H"),
            live("theirs", neighbour),
        )
        differs = seat("mine", 10, 25, "KH QD"), seat("rival-z", theirs, 0, number=2)
        self.send(live("beside", *differs))
        for player, stake in ("rival-a", theirs), ("mine", 10), ("rival-b", theirs):
            part = live("shared", seat(player, stake, 17, "AH 7D"), dealer="TS 7H", partial=True)
            self.send(part, rules=FREE_BET_FILE)
        rows = "1 bet 10 beside mine", "2 win 15 beside mine", "3 bet 43.21 beside rival-a"
        self.load(statement(*rows))
        self.load(statement("1 bet 43.21 beside rival-b", "3 bet 5 beside mine"))
        return ["behind", "beside", "void", "unseated", "shared"]

    def work_on_it(self, dashboard):
        """Write on an incident of several players, and pay all who are owed in one round."""
        analyst = dashboard.user(name="staff-ann")
        round_page = analyst.get("/round?id=behind")
        incident = analyst.get(round_page.links("/incidents/")[0])
        assert "rival-a rang" in incident.submit("Add the note", note="rival-a rang").text
        proposed = round_page.submit("Propose", reason="rival-a is short too")
        dashboard.user("admin", "staff-bob").get(proposed.url).submit("Approve")


@pytest.fixture
def crowd(cutcard, history):
    return Crowd(cutcard, history)

"""The stock way to build this: an `eventsourcing` aggregate, its JSON transcoder and SQLite.

It only stores and loads. SQLite's own default, `synchronous=FULL`, makes its commits durable too.

Usage: python bench/stock.py save|get FILE ROUNDS
"""

import sys
from uuid import NAMESPACE_URL, UUID, uuid5

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate, event

EVENTS_PER_ROUND = 14
ROUNDS_PER_COMMIT = 200


class Round(Aggregate):
    @staticmethod
    def create_id(name: str) -> UUID:
        return uuid5(NAMESPACE_URL, name)

    @event("Opened")
    def __init__(self, name: str, table: str, shoe: str, ruleset: str) -> None:
        self.name, self.table, self.shoe, self.ruleset = name, table, shoe, ruleset
        self.stakes: dict[tuple[int, str], int] = {}
        self.paid: dict[tuple[int, str], int] = {}
        self.cards: dict[str, list[str]] = {}
        self.actions: list[str] = []
        self.is_closed = False

    @event("BetPlaced")
    def bet(self, box: int, bet: str, player: str, currency: str, stake: int) -> None:
        self.stakes[box, bet] = stake

    @event("CardDealt")
    def deal(self, card: str, to: str) -> None:
        self.cards.setdefault(to, []).append(card)

    @event("DecisionMade")
    def decide(self, box: int, hand: int, action: str) -> None:
        self.actions.append(action)

    @event("BetSettled")
    def settle(self, box: int, bet: str, paid: int) -> None:
        self.paid[box, bet] = paid

    @event("Closed")
    def close(self) -> None:
        self.is_closed = True


def played(number: int) -> Round:
    round_ = Round(f"r-{number}", "t1", f"s-{number // 50}", "five-box")
    round_.bet(1, "main", "p-17", "EUR", 1000)
    round_.bet(1, "pairs", "p-17", "EUR", 200)
    for card, to in ("8S", "hand"), ("6H", "hole"), ("3D", "hand"), ("TS", "up"):
        round_.deal(card, to)
    round_.settle(1, "pairs", 0)
    round_.decide(1, 1, "hit")
    round_.deal("9C", "hand")
    round_.decide(1, 1, "stand")
    round_.deal("2H", "draw")
    round_.settle(1, "main", 2000)
    round_.close()
    return round_


def main(job: str, file: str, rounds: int) -> None:
    app = Application[UUID]({"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": file})
    with app.recorder.datastore.transaction(commit=False) as cursor:
        cursor.execute("PRAGMA synchronous")
        if cursor.fetchone()[0] < 2:
            sys.exit("This build of SQLite does not commit durably by default.")
    for start in range(0, rounds, ROUNDS_PER_COMMIT):
        numbers = range(start, min(start + ROUNDS_PER_COMMIT, rounds))
        if job == "save":
            app.save(*map(played, numbers))
            continue
        for number in numbers:
            if app.repository.get(Round.create_id(f"r-{number}")).version != EVENTS_PER_ROUND:
                sys.exit(f"Round {number} did not load whole.")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))

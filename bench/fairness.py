"""How soon the fairness tests catch each fault, and how often fair games raise an alarm.

Usage: python bench/fairness.py [RUNS]

RUNS, 100 by default, is for each fault and style. The figures are seeded, and are not times.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from decimal import Decimal
from math import ceil
from random import Random

from measuring import print_rows
from msgspec.structs import replace
from rigged import FAULTS, STYLES, Server

from importers.rulesets.loading import game
from replay.fairness.catalogue import TESTS
from replay.fairness.unseen import Unseen
from replay.fairness.watch import ROUNDS_PER_LOOK, Record, Watch, Workings, p_of

GIVE_UP = 40_000
FAIR_HISTORY = 100_000
RUNS_PER_HISTORY = 50
FAIR_ROUNDS = 20_000

RULES = replace(game("five-box"), expected_rtp=Decimal("0.99479"))
PEEKING = replace(RULES, peek="ace-or-ten", expected_rtp=Decimal("0.9959"))
# A fair run takes each of these in turn, for each style.
RECORDS = [
    {"rules": RULES},
    {"rules": PEEKING, "logs_idle_hole_card": False},
    {"rules": RULES, "names_shoes": False, "spreads": True},
    {"rules": replace(PEEKING, decks=1, cut_card=Decimal("0.5"), expected_rtp=None)},
    {"rules": RULES, "spreads": True, "logs_idle_hole_card": False},
]


class Run:
    """The first table of a home, as the projection would watch it."""

    def __init__(self, server: Server) -> None:
        self.server, self.shoe = server, (None, None)
        self.watch = Watch(server.rules, "real", 1, Record(), Workings())

    def until_an_alarm(self, most: int) -> int | None:
        for played in range(ROUNDS_PER_LOOK, most + 1, ROUNDS_PER_LOOK):
            for _ in range(ROUNDS_PER_LOOK):
                round_ = self.server.round()
                if round_.shoe != self.shoe[0]:
                    self.shoe = round_.shoe, Unseen(self.server.rules.decks)
                self.watch.take(round_, self.shoe[1])
            if self.watch.record.alarms or self.watch.record.impossible:
                return played
        return None


def from_the_start(fault: str, style: str, seed: int, names_shoes: bool = True) -> list[int | None]:
    server = Server(RULES, Random(f"{fault}/{style}/{seed}"), style, fault, names_shoes)
    return [Run(server).until_an_alarm(GIVE_UP)]


def after_a_fair_history(style: str, seeds: range) -> list[int | None]:
    fair, found = Run(Server(RULES, Random(f"history/{style}/{seeds[0]}"), style)), []
    if fair.until_an_alarm(FAIR_HISTORY):
        sys.exit(f"The fair history of {style} raised an alarm")
    for seed in seeds:
        run = deepcopy(fair)
        run.server.fault, run.server.random = "safe-cards", Random(f"late/{style}/{seed}")
        run.server.random.shuffle(run.server.cards)
        found.append(run.until_an_alarm(GIVE_UP))
    return found


def lowest_p_of_a_fair_game(seed: int) -> float:
    style, record = STYLES[seed % len(STYLES)], RECORDS[seed % len(RECORDS)]
    run = Run(Server(random=Random(f"fair/{seed}"), style=style, **record))
    run.until_an_alarm(FAIR_ROUNDS)
    return min(p_of(run.watch.record, "real", 1, test, run.watch.rules) for test in TESTS)


def caught_within(rounds: list[int | None]) -> str:
    ordered = sorted(GIVE_UP + 1 if x is None else x for x in rounds)
    shown = (ordered[ceil(share * len(ordered)) - 1] for share in (0.5, 0.95))
    return " / ".join("never" if x > GIVE_UP else f"{x:,}" for x in shown)


def main() -> None:
    runs = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    groups = [runs[n : n + RUNS_PER_HISTORY] for n in runs[::RUNS_PER_HISTORY]]
    with ProcessPoolExecutor() as pool:
        jobs = {
            words: {x: [pool.submit(from_the_start, fault, x, n) for n in runs] for x in STYLES}
            for fault, words in FAULTS.items()
        }
        jobs[f"The first, after {FAIR_HISTORY:,} fair rounds"] = {
            x: [pool.submit(after_a_fair_history, x, seeds) for seeds in groups] for x in STYLES
        }
        jobs["The first, with no shoe ids"] = {
            x: [pool.submit(from_the_start, "safe-cards", x, n, False) for n in runs]
            for x in STYLES
        }
        lowest = pool.map(lowest_p_of_a_fair_game, range(2 * len(runs)))
        print_rows(
            {
                words: {x: caught_within([n for job in row[x] for n in job.result()]) for x in row}
                for words, row in jobs.items()
            }
        )
        ps = list(lowest)
    alarms = sum(p <= 0.01 for p in ps)
    print(f"\nFair games: {alarms} alarms in {len(ps)} runs. The lowest p was {min(ps):.2g}.")


if __name__ == "__main__":
    main()

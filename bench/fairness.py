"""How soon the fairness tests catch each fault, and how often fair games raise an alarm.

Usage: python bench/fairness.py [RUNS] [live]

RUNS, 100 by default, is for each fault and style. With `live`, RUNS fair live tables are played
instead. The figures are seeded, and are not times.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from decimal import Decimal
from math import ceil
from pathlib import Path
from random import Random

from measuring import print_rows
from msgspec.structs import replace
from rigged import FAULTS, STYLES, Server

sys.path.append(str(Path(__file__).parent.parent))

from importers.rulesets.loading import game
from replay.fairness.catalogue import TESTS, tests_under
from replay.fairness.digest import digest_of_round
from replay.fairness.monitor import (
    ROUNDS_PER_BLOCK,
    Monitor,
    MonitorResults,
    MonitorState,
    p_value_of,
)
from replay.fairness.unseen import Unseen
from tests.support.live_tables import SEVEN_SEATS, SHARED, LiveTable, monitored

GIVE_UP = 40_000
FAIR_HISTORY = 100_000
RUNS_PER_HISTORY = 50
FAIR_ROUNDS = 20_000
FAIR_LIVE_ROUNDS = 10_000

RULES = replace(game("five-box"), expected_rtp=Decimal("0.99479"))
PEEKING = replace(RULES, peek="ace-or-ten", expected_rtp=Decimal("0.9959"))
# A fair run takes each of these in turn, for each style.
FAIR_SERVERS = [
    {"rules": RULES},
    {"rules": PEEKING, "logs_idle_hole_card": False},
    {"rules": RULES, "names_shoes": False, "spreads": True},
    {"rules": replace(PEEKING, decks=1, cut_card=Decimal("0.5"), expected_rtp=None)},
    {"rules": RULES, "spreads": True, "logs_idle_hole_card": False},
]
# A fair live run takes each of these in turn: the rules that are declared, and the table.
ASSUMED = replace(SEVEN_SEATS, assumed=True)
FAIR_LIVE_TABLES = [
    (SHARED, {"rules": SHARED, "players": 12}),
    (SHARED, {"rules": SHARED, "players": 4, "names_shoes": False, "logs_idle_hole_card": False}),
    (SEVEN_SEATS, {"rules": SEVEN_SEATS, "logs_idle_hole_card": False}),
    (ASSUMED, {"rules": replace(SEVEN_SEATS, peek="ace-or-ten", decks=6), "names_shoes": False}),
    (
        ASSUMED,
        {
            "rules": replace(SEVEN_SEATS, peek="never", dealer="hit-soft-17"),
            "players": 2,
            "names_shoes": False,
            "logs_idle_hole_card": False,
        },
    ),
]


class Run:
    """The first table of a home, as the projection would monitor it."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.shoe, self.unseen = None, None
        self.monitor = Monitor(server.rules, "real", 1, MonitorResults(), MonitorState())

    def until_an_alarm(self, most: int) -> int | None:
        """Play until an alarm, and return how many rounds that took. None if `most` raise none."""
        for played in range(ROUNDS_PER_BLOCK, most + 1, ROUNDS_PER_BLOCK):
            for _ in range(ROUNDS_PER_BLOCK):
                round_ = self.server.round()
                if round_.shoe != self.shoe:
                    self.shoe, self.unseen = round_.shoe, Unseen(self.server.rules.decks)
                self.monitor.add_round(digest_of_round(round_, self.server.rules), self.unseen)
            if self.monitor.results.alarms or self.monitor.results.impossible:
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
    style, settings = STYLES[seed % len(STYLES)], FAIR_SERVERS[seed % len(FAIR_SERVERS)]
    run = Run(Server(random=Random(f"fair/{seed}"), style=style, **settings))
    run.until_an_alarm(FAIR_ROUNDS)
    return min(
        p_value_of(run.monitor.results, "real", 1, test, run.monitor.rules) for test in TESTS
    )


def lowest_p_of_a_fair_live_table(seed: int) -> float:
    declared, settings = FAIR_LIVE_TABLES[seed % len(FAIR_LIVE_TABLES)]
    table = LiveTable(random=Random(f"live/{seed}"), **settings)
    results = monitored((table.round() for _ in range(FAIR_LIVE_ROUNDS)), declared)
    return min(p_value_of(results, "real", 1, test, declared) for test in tests_under(declared))


def false_alarms(p_values: list[float]) -> str:
    alarms = sum(p_value <= 0.01 for p_value in p_values)
    return f"{alarms} alarms in {len(p_values)} runs. The lowest p was {min(p_values):.2g}."


def caught_within(rounds: list[int | None]) -> str:
    """Give the median and the 95th percentile of the rounds until an alarm."""
    ordered = sorted(GIVE_UP + 1 if played is None else played for played in rounds)
    shown = (ordered[ceil(share * len(ordered)) - 1] for share in (0.5, 0.95))
    return " / ".join("never" if played > GIVE_UP else f"{played:,}" for played in shown)


def main() -> None:
    runs = range(int(sys.argv[1]) if sys.argv[1:] else 100)
    if sys.argv[2:] == ["live"]:
        print(f"Fair live tables: {false_alarms(list(map(lowest_p_of_a_fair_live_table, runs)))}")
        return
    groups = [runs[start : start + RUNS_PER_HISTORY] for start in runs[::RUNS_PER_HISTORY]]
    with ProcessPoolExecutor() as pool:
        jobs = {
            words: {
                style: [pool.submit(from_the_start, fault, style, seed) for seed in runs]
                for style in STYLES
            }
            for fault, words in FAULTS.items()
        }
        jobs[f"The first, after {FAIR_HISTORY:,} fair rounds"] = {
            style: [pool.submit(after_a_fair_history, style, seeds) for seeds in groups]
            for style in STYLES
        }
        jobs["The first, with no shoe ids"] = {
            style: [
                pool.submit(from_the_start, "safe-cards", style, seed, names_shoes=False)
                for seed in runs
            ]
            for style in STYLES
        }
        lowest = pool.map(lowest_p_of_a_fair_game, range(2 * len(runs)))
        print_rows(
            {
                words: {
                    style: caught_within([played for job in row[style] for played in job.result()])
                    for style in row
                }
                for words, row in jobs.items()
            }
        )
        p_values = list(lowest)
    print(f"\nFair games: {false_alarms(p_values)}")


if __name__ == "__main__":
    main()

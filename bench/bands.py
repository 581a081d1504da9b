"""Measure how often the band of paid over staked holds the true figure (docs/returns.md).

Each style plays one long seeded run, which is cut into samples. The main bet's true figure is taken
to be that of the whole run. The pairs bet's is exact.
"""

import sys
from collections import Counter
from random import Random

from bench.rigged import STYLES, Server
from importers.rulesets.loading import game
from replay.fairness.money import Bet, bets_in, sums_of
from replay.fairness.returns import payouts_of

RULES = game("five-box")
SAMPLE_SIZES = 100, 300, 1000, 3000


def play(style: str, rounds: int) -> list[list[Bet]]:
    server = Server(RULES, Random(style), style, spreads=True)
    return [bets_in(server.round(), RULES) for _ in range(rounds)]


def coverage(rounds: list[list[Bet]], size: int) -> dict[str, Counter[str]]:
    """Count by bet the samples whose true figure lies below, inside or above their band."""
    whole = payouts_of(sums_of(bet for bets in rounds for bet in bets), RULES)
    true = {figures.bet: figures.expected or figures.actual for figures in whole}
    counts = {bet: Counter[str]() for bet in true}
    for start in range(0, len(rounds) - size + 1, size):
        money = sums_of(bet for bets in rounds[start : start + size] for bet in bets)
        for figures in payouts_of(money, RULES):
            if lies := figures._replace(expected=true[figures.bet]).expected_lies:
                counts[figures.bet][lies] += 1
    return counts


def main(rounds: int) -> None:
    print("| Style | Bet | Rounds in a sample | Bands | True figure below | Inside | Above |")
    for style in STYLES:
        played = play(style, rounds)
        for size in SAMPLE_SIZES:
            for bet, counts in coverage(played, size).items():
                if bands := counts.total():
                    shares = (f"{counts[x] / bands:.1%}" for x in ("below", "inside", "above"))
                    print(f"| {style} | {bet} | {size:,} | {bands:,} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 600_000)

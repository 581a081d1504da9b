"""What the tests keep of the rounds. It is all whole numbers, so a rebuild gives the same."""

from collections.abc import Sequence
from operator import add

UNIT = 10**9  # Certainty, or one stake.

# By test: its trials, what was seen, and what was expected. The last two are in UNITs. A return
# adds the squares of the differences.
Sums = dict[str, list[int]]


def add_to(sums: Sums, key: str, amounts: Sequence[int]) -> None:
    sums[key] = list(map(add, sums[key], amounts)) if key in sums else list(amounts)


def add_all(sums: Sums, more: Sums) -> Sums:
    for key, amounts in more.items():
        add_to(sums, key, amounts)
    return sums

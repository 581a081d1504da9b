"""The sums that the tests keep. They are whole numbers, so every machine gets the same."""

from collections.abc import Sequence
from operator import add

UNIT = 10**9  # The fixed-point 1: a certainty, one occurrence or one stake.

# By test: [trials, observed, expected], the last two in UNITs. A test of a return has a fourth
# number, the sum of (observed - expected) squared. `money.sums_of` has sums of its own.
Sums = dict[str, list[int]]


def add_to(sums: Sums, key: str, amounts: Sequence[int]) -> None:
    """Add `amounts` to the sums under one key, number by number."""
    sums[key] = list(map(add, sums[key], amounts)) if key in sums else list(amounts)


def add_all(sums: Sums, more: Sums) -> Sums:
    """Add `more` into `sums`, and return `sums`."""
    for key, amounts in more.items():
        add_to(sums, key, amounts)
    return sums

"""A row of whole numbers held in one integer, so that one addition or product works on them all.

Each card bears on up to eighteen tests, and a loop over them would cost more than all the rest.
The numbers lie 64 bits apart, above their total. None may be negative, or outgrow its bits.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from struct import Struct

Row = int

_BITS = 64
TOTAL = (1 << _BITS) - 1  # `row & TOTAL` is the sum of its numbers.


def row_of(numbers: Sequence[int]) -> Row:
    packed = _layout(len(numbers)).pack(*numbers)
    return int.from_bytes(packed, "little") << _BITS | sum(numbers)


def numbers_in(row: Row, length: int) -> tuple[int, ...]:
    layout = _layout(length)
    return layout.unpack((row >> _BITS).to_bytes(layout.size, "little"))


def number_at(row: Row, place: int) -> int:
    return row >> _BITS * (place + 1) & TOTAL


def one_at(place: int) -> Row:
    return row_of([0] * place + [1])


def mask_of(places: Iterable[int]) -> int:
    """`row & mask` keeps the numbers in these places alone."""
    return sum(TOTAL << _BITS * (place + 1) for place in set(places))


def sum_under(mask: int, row: Row) -> int:
    """As a number leaves the sum of its digits when divided by nine."""
    return (row & mask) % TOTAL


@cache
def _layout(length: int) -> Struct:
    return Struct(f"<{length}Q")

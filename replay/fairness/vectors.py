"""Vectors of whole numbers packed into one integer, so that `+` and `*` work on all at once.

Each card bears on up to eighteen tests, and a loop over them would cost more than all the rest.
The lowest 64 bits hold the vector's total, and each further 64 bits one element. No element may
be negative, or outgrow its bits.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from struct import Struct

Packed = int

_BITS = 64
TOTAL = (1 << _BITS) - 1  # `vector & TOTAL` is the sum of its elements.


def pack(numbers: Sequence[int]) -> Packed:
    """Pack the numbers into a vector."""
    elements = _layout(len(numbers)).pack(*numbers)
    return int.from_bytes(elements, "little") | sum(numbers)


def unpack(vector: Packed, length: int) -> tuple[int, ...]:
    """Unpack a vector of `length` elements."""
    layout = _layout(length)
    return layout.unpack(vector.to_bytes(layout.size, "little"))


def element_at(vector: Packed, index: int) -> int:
    return (vector >> (_BITS * (index + 1))) & TOTAL


def unit_vector(index: int) -> Packed:
    """Return the vector that is 1 at this index, and 0 elsewhere."""
    return pack([0] * index + [1])


def mask_of(indexes: Iterable[int]) -> int:
    """Return the mask for which `vector & mask` keeps only these elements, and drops the total."""
    return sum(TOTAL << (_BITS * (index + 1)) for index in set(indexes))


def digit_sum(masked: int) -> int:
    """Add up the elements that a mask has kept. A plain number under 2**64 - 1 stays as it is.

    They are digits in base 2**64, and a number modulo one less than its base is its digit sum.
    """
    return masked % TOTAL


@cache
def _layout(length: int) -> Struct:
    return Struct(f"<8x{length}Q")  # It skips the total.

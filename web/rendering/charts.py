"""The geometry of the charts, in a box of 1000 by 100 that the page stretches."""

from collections.abc import Sequence
from math import floor
from typing import NamedTuple

from replay.fairness.returns import Return

WIDTH, HEIGHT = 1000, 100

_MIN_BAR_HEIGHT = 3  # One fault among a million has to show.
_MAX_POINTS = 500


class Bar(NamedTuple):
    x: float
    width: float
    height: float


class Line(NamedTuple):
    points: str
    low: int
    high: int
    zero: float | None  # The y of zero, if the line crosses it.


class Funnel(NamedTuple):
    points: str
    band: str
    low: float
    high: float
    expected: float | None  # The y of the expected return, if that is known.
    first: int  # How many bets the chart starts at.


def bars(values: Sequence[int]) -> list[Bar]:
    """Lay out a bar for each count, scaled to the largest."""
    slot, largest = WIDTH / len(values), max(values) or 1
    heights = (value and max(HEIGHT * value / largest, _MIN_BAR_HEIGHT) for value in values)
    return [
        Bar(x=round(index * slot, 1), width=round(slot * 0.85, 1), height=round(height, 1))
        for index, height in enumerate(heights)
    ]


def line(values: Sequence[int]) -> Line:
    """Lay out a line through the values. A long one is thinned, but keeps its ends and extremes."""
    low, high = min(values), max(values)
    stride, last = len(values) // _MAX_POINTS + 1, len(values) - 1
    shown = sorted({*range(0, last, stride), last, values.index(low), values.index(high)})
    points = " ".join(
        f"{round(WIDTH * index / max(last, 1), 1)},{_y_of(values[index], low, high)}"
        for index in shown
    )
    return Line(points, low, high, zero=_y_of(0, low, high) if low < 0 < high else None)


def funnel(course: Sequence[Return]) -> Funnel:
    """Lay out a return to player as bets add up, in the band that luck allows.

    The band is around the expected return, or around the actual one if none is expected.
    """
    first, last, expected = course[0].bets, course[-1].bets, course[-1].expected
    actual, upper, lower = [], [], []
    for point in course:
        middle, margin = point.actual if expected is None else expected, point.margin or 0
        actual.append(point.actual)
        upper.append(middle + margin)
        lower.append(middle - margin)
    low = floor(100 * min(lower + actual)) / 100
    high = floor(100 * max(upper + actual) + 1) / 100

    def points(values: Sequence[float]) -> list[str]:
        return [
            f"{round(WIDTH * (point.bets - first) / (last - first), 1)},{_y_of(value, low, high)}"
            for point, value in zip(course, values, strict=True)
        ]

    return Funnel(
        points=" ".join(points(actual)),
        band=" ".join(points(upper) + points(lower)[::-1]),
        low=low,
        high=high,
        expected=expected and _y_of(expected, low, high),
        first=first,
    )


def _y_of(value: float, low: float, high: float) -> float:
    return round(HEIGHT * (high - value) / (high - low), 1) if high > low else HEIGHT / 2
